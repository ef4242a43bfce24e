package snowflake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// loadBytes keeps a batch, once escaped, below the 16 MB of a VARIANT.
const loadBytes = 2 << 20

type session struct {
	*standard.Conn
	driver                *standard.Driver
	inTransaction, broken bool
	exempt                cloud.Exemptions
	separateViewGrants    bool
}

// ID implements lease.Session.
func (s *session) ID(ctx context.Context) (string, error) {
	rows, err := s.Query(ctx, "SELECT CURRENT_SESSION()")
	return adapters.Text(rows.First()), err
}

func (s *session) reset(ctx context.Context, _ *standard.Conn) error {
	if s.inTransaction {
		if _, err := s.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	if s.broken {
		return errors.New("the session is broken")
	}
	return nil
}

// ended keeps a session out of the pool that may be lost, or about to be fenced.
func (s *session) ended(ctx context.Context, err error) error {
	s.broken = s.broken || err != nil && (ctx.Err() != nil || adapters.Transient(err))
	return err
}

// Exec implements adapters.Conn. It refuses a statement that would commit an open transaction.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	verb := cloud.Verb(statement)
	ends := verb == "COMMIT" || verb == "ROLLBACK"
	if s.inTransaction && !ends && !cloud.IsDML(statement) {
		return 0, cloud.NotInTransaction(verb)
	}
	// A new schema becomes the session's current schema, where the next user's bare names would be looked up.
	s.broken = s.broken || strings.HasPrefix(statement, "CREATE SCHEMA ")
	s.inTransaction = s.inTransaction || verb == "BEGIN"
	rows, err := s.Conn.Exec(ctx, statement)
	s.inTransaction = s.inTransaction && (!ends || err != nil)
	return rows, s.ended(ctx, err)
}

// Query implements adapters.Conn.
func (s *session) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := s.Conn.Query(ctx, query)
	return rows, s.ended(ctx, err)
}

// Describe implements adapters.Conn.
func (s *session) Describe(ctx context.Context, query string) ([]schema.Column, error) {
	var types []columnType
	if _, err := s.Query(context.WithValue(gosnowflake.WithDescribeOnly(ctx), rowTypeKey{}, &types), query); err != nil {
		return nil, err
	}
	if len(types) == 0 {
		return nil, &adapters.Error{Message: "Snowflake described no column of the query", Offset: -1}
	}
	return standard.Map(types, func(t columnType) schema.Column { return schema.Column{Name: t.Name, Type: t.spelled()} }), nil
}

// Load implements adapters.Conn. A batch is one bound JSON string, which needs no stage.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	d := newDialect()
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = plainCast(fmt.Sprintf("CAST(r.value[%d] AS VARCHAR)", i), column.Type)
	}
	insert := "INSERT INTO " + d.Name(table) + " (" + d.List("", schema.Names(columns)) + ") SELECT " +
		strings.Join(cells, ", ") +
		" FROM TABLE(FLATTEN(INPUT => PARSE_JSON(?))) AS r"
	return cloud.Batches(rows, loadBytes, func(batch [][]any) error {
		text, err := json.Marshal(batch)
		if err != nil {
			return err
		}
		_, err = s.SQL.ExecContext(ctx, insert, string(text))
		return s.ended(ctx, s.driver.Error(ctx, err, insert))
	})
}

func resultType(column *sql.ColumnType) string {
	precision, scale, _ := column.DecimalSize()
	length, _ := column.Length()
	t := columnType{Type: column.DatabaseTypeName(), Precision: int(precision), Scale: int(scale), Length: int(length)}
	if strings.HasPrefix(t.Type, "TIME") {
		t.Scale = nanoseconds
	}
	return t.spelled()
}

// plainValue reads the numbers and semi-structured values that the driver gives as text.
func plainValue(value any, t schema.Type) any {
	text, isText := value.(string)
	switch {
	case isText && strings.HasPrefix(t.Text, "NUMBER"):
		return cloud.Exact(text)
	case isText && (t.Text == "VARIANT" || t.Text == "ARRAY" || t.Text == "OBJECT"):
		return cloud.FromJSON(text)
	}
	return value
}
