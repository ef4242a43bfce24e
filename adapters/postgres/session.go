package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// session sends statements by the extended protocol, which takes one at a time.
type session struct {
	// conn is nil after Close, when another user may have it.
	conn *pgconn.PgConn
	pool *pool
}

func (s *session) Close() error {
	if s.conn != nil {
		s.pool.giveBack(s.conn)
		s.conn = nil
	}
	return nil
}

func (s *session) canSend(statement string) error {
	if s.conn == nil {
		return errClosed
	}
	if at := strings.IndexByte(statement, 0); at >= 0 {
		return &adapters.Error{Message: "PostgreSQL cannot take the character NUL", Offset: at, Statement: statement}
	}
	return nil
}

func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	if err := s.canSend(statement); err != nil {
		return 0, err
	}
	tag, err := s.conn.ExecParams(ctx, statement, nil, nil, nil, nil).Close()
	switch {
	case err != nil:
		return 0, failure(ctx, err, statement)
	case statement == "COMMIT" && tag.String() == "ROLLBACK":
		return 0, &adapters.Error{Message: "the transaction was rolled back, as one of its statements had failed", Offset: -1}
	case strings.ContainsAny(tag.String(), "0123456789"):
		return tag.RowsAffected(), nil
	}
	return -1, nil
}

func (s *session) Query(ctx context.Context, query string) (rows adapters.Rows, err error) {
	if err := s.canSend(query); err != nil {
		return rows, err
	}
	reader := s.conn.ExecParams(ctx, query, nil, nil, nil, nil)
	fields := append([]pgconn.FieldDescription(nil), reader.FieldDescriptions()...)
	for reader.NextRow() {
		values := make([]any, len(fields))
		for i, cell := range reader.Values() {
			if cell != nil {
				values[i] = decode(fields[i].DataTypeOID, string(cell))
			}
		}
		rows.Values = append(rows.Values, values)
	}
	if _, err := reader.Close(); err != nil {
		return adapters.Rows{}, failure(ctx, err, query)
	}
	rows.Columns, err = s.columns(ctx, fields)
	return rows, err
}

func (s *session) Describe(ctx context.Context, query string) ([]schema.Column, error) {
	if err := s.canSend(query); err != nil {
		return nil, err
	}
	description, err := s.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, failure(ctx, err, query)
	}
	return s.columns(ctx, description.Fields)
}

type typeID struct {
	oid      uint32
	modifier int32
}

func (s *session) columns(ctx context.Context, fields []pgconn.FieldDescription) ([]schema.Column, error) {
	columns := make([]schema.Column, len(fields))
	for i, field := range fields {
		id := typeID{field.DataTypeOID, field.TypeModifier}
		name, known := s.pool.typeNames.Load(id)
		if !known {
			result := s.conn.ExecParams(ctx, fmt.Sprintf("SELECT format_type(%d, %d)", id.oid, id.modifier), nil, nil,
				nil, nil).Read()
			if result.Err != nil {
				return nil, failure(ctx, result.Err, "")
			}
			name = string(result.Rows[0][0])
			s.pool.typeNames.Store(id, name)
		}
		columns[i] = schema.Column{Name: field.Name, Type: name.(string)}
	}
	return columns, nil
}

var errClosed = standard.Transient("the session has been ended")
