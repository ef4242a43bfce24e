package duckdb

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

func (s *session) Describe(ctx context.Context, query string) (columns []schema.Column, err error) {
	statement := "DESCRIBE " + query
	if s.transaction.isOpen() && s.pool.engine.database.File != "" {
		if failure := s.abortingError(ctx, statement); failure != nil {
			return nil, s.pool.engine.database.hideSecrets(failure)
		}
	}
	err = s.direct(ctx, statement, func(result *mapping.Result) {
		for _, row := range cells(result, 2) {
			columns = append(columns, schema.Column{Name: adapters.Text(row[0]), Type: adapters.Text(row[1])})
		}
	})
	return columns, err
}

// abortingErrors are the kinds of error in binding a query that abort a transaction, as a parser's or a binder's
// do not.
var abortingErrors = map[string]string{
	"io": "IO", "conversion": "Conversion", "invalid input": "Invalid Input", "out of range": "Out of Range",
}

// abortingError finds such an error, a missing file for one, through a function that gives it as a value. DuckDB has
// no savepoints.
func (s *session) abortingError(ctx context.Context, statement string) *adapters.Error {
	const planner = "json_serialize_plan"
	rows, err := s.Lookup(ctx, "SELECT CAST("+planner+"("+text(statement)+") AS VARCHAR)")
	var found struct {
		Type     string `json:"error_type"`
		Message  string `json:"error_message"`
		Position string `json:"position"`
	}
	if err != nil || json.Unmarshal([]byte(adapters.Text(rows.First())), &found) != nil ||
		abortingErrors[found.Type] == "" || strings.HasPrefix(found.Message, planner) {
		return nil
	}
	failure := &adapters.Error{
		Message: abortingErrors[found.Type] + " Error: " + found.Message, Offset: -1, Statement: statement,
		Transient: passingTrouble.MatchString(found.Message),
	}
	if offset, err := strconv.Atoi(found.Position); err == nil && offset <= len(statement) {
		failure.Offset = offset
	}
	return failure
}
