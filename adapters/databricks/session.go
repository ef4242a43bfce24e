package databricks

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// loadBytes keeps a batch, once escaped, well below the 16 MiB of one statement.
const loadBytes = 1 << 20

type session struct {
	*standard.Conn
	id                 string
	exempt             cloud.Exemptions
	separateViewGrants bool
	broken             bool
}

// ID implements lease.Session.
func (s *session) ID(context.Context) (string, error) { return s.id, nil }

func (s *session) reset(context.Context, *standard.Conn) error {
	if s.broken {
		return errors.New("the session is broken")
	}
	return nil
}

// ended closes a session whose statement was cancelled: the driver can cancel a statement only after the first reply,
// whereas closing the session stops it at any time.
func (s *session) ended(ctx context.Context, err error) error {
	s.broken = s.broken || adapters.Transient(err)
	if err != nil && ctx.Err() != nil {
		s.broken = true
		_ = s.Close()
	}
	return err
}

// Exec implements adapters.Conn. The driver's count is 0 where it is unknown.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	_, err := s.Conn.Exec(ctx, statement)
	return -1, s.ended(ctx, err)
}

// Query implements adapters.Conn.
func (s *session) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := s.Conn.Query(ctx, query)
	return rows, s.ended(ctx, err)
}

// Describe implements adapters.Conn.
func (s *session) Describe(ctx context.Context, query string) ([]schema.Column, error) {
	rows, err := standard.Texts(ctx, s, "DESCRIBE QUERY "+query)
	if err != nil {
		return nil, err
	}
	return wholeTypes(ctx, s, describedColumns(rows), query)
}

// Load implements adapters.Conn. A batch is one JSON string, which Spark reads
// far faster than a VALUES list of as many cells.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	d := newDialect()
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = strictCast(fmt.Sprintf("cells[%d]", i), d.ParseType(column.Type))
	}
	return cloud.Batches(rows, loadBytes, func(batch [][]any) error {
		text, err := json.Marshal(batch)
		if err != nil {
			return err
		}
		return standard.Run(ctx, s, "INSERT INTO "+d.Name(table)+" ("+d.List("", schema.Names(columns))+") SELECT "+
			strings.Join(cells, ", ")+
			" FROM (SELECT explode(from_json("+literal(string(text))+
			", 'array<array<string>>', map('mode', 'FAILFAST'))) AS cells)")
	})
}

// plainValue reads the decimals and nested values that the driver gives as text.
func plainValue(value any, t schema.Type) any {
	text, isText := value.(string)
	switch {
	case isText && t.Kind == schema.Decimal:
		return cloud.Exact(text)
	case isText && (t.Text == "ARRAY" || t.Text == "STRUCT" || t.Text == "MAP"):
		return cloud.FromJSON(text)
	}
	return value
}
