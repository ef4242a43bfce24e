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
	// unsettled means that a user may have changed the search path, and with it the spelling of types.
	unsettled bool
	// replaced is the relation that Replace made last, until Grant has seen to it.
	replaced schema.Relation
	// rebuilt is the Exact table that Replace has given an old table's policies.
	rebuilt schema.Relation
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
	statement = s.overCarriedPolicy(statement)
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
				values[i] = s.read(fields[i].DataTypeOID, string(cell))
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

// Describe leaves an open transaction usable if the server rejects the query.
func (s *session) Describe(ctx context.Context, query string) (columns []schema.Column, err error) {
	if err := s.canSend(query); err != nil {
		return nil, err
	}
	var description *pgconn.StatementDescription
	prepare := func() error {
		description, err = s.conn.Prepare(ctx, "", query, nil)
		return failure(ctx, err, query)
	}
	if s.conn.TxStatus() == 'T' {
		err = attempt(ctx, s, prepare)
	} else {
		err = prepare()
	}
	if err != nil {
		return nil, err
	}
	return s.columns(ctx, description.Fields)
}

// firstUserOID follows the ids of the built-in types.
const firstUserOID = 16384

type typeID struct {
	oid      uint32
	modifier int32
}

func (s *session) columns(ctx context.Context, fields []pgconn.FieldDescription) ([]schema.Column, error) {
	columns := make([]schema.Column, len(fields))
	for i, field := range fields {
		id := typeID{field.DataTypeOID, field.TypeModifier}
		name, known := s.pool.typeNames.Load(id)
		if !known || s.unsettled && id.oid >= firstUserOID {
			result := s.conn.ExecParams(ctx, fmt.Sprintf("SELECT format_type(%d, %d)", id.oid, id.modifier), nil, nil,
				nil, nil).Read()
			if result.Err != nil {
				return nil, failure(ctx, result.Err, "")
			}
			name = string(result.Rows[0][0])
			if !s.unsettled {
				s.pool.typeNames.Store(id, name)
			}
		}
		columns[i] = schema.Column{Name: field.Name, Type: name.(string)}
	}
	return columns, nil
}

var errClosed = standard.Transient("the session has been ended")
