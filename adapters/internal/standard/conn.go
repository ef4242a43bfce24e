package standard

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Driver is what differs between database/sql drivers.
type Driver struct {
	// Classify reads an error of the warehouse, and gives nil for any other.
	Classify func(err error, statement string) *adapters.Error
	// Type spells the type of a result's column. If nil, it is the driver's name.
	Type func(*sql.ColumnType) string
	// Value, if set, turns the driver's value of a type into a value that Plain accepts.
	Value func(value any, t schema.Type) any
	// Reset cleans a session for its next user. If nil, no session is used twice.
	Reset func(ctx context.Context, c *Conn) error
}

// Conn is a session of a database/sql driver: all of adapters.Conn but Describe
// and Load, which an adapter adds.
type Conn struct {
	SQL    *sql.Conn
	driver *Driver
}

// Connect takes a session from db.
func (d *Driver) Connect(ctx context.Context, db *sql.DB) (*Conn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, d.Error(ctx, err, "")
	}
	return &Conn{SQL: conn, driver: d}, nil
}

// Error turns a driver's error, if there is one, into an *adapters.Error.
func (d *Driver) Error(ctx context.Context, err error, statement string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return Cancelled(ctx)
	}
	failure := d.Classify(err, statement)
	if failure == nil {
		failure = &adapters.Error{Message: err.Error(), Transient: IsConnectionLoss(err), Offset: -1}
	}
	failure.Statement, failure.Cause = statement, err
	return failure
}

// IsConnectionLoss recognises the errors of a session that has gone.
func IsConnectionLoss(err error) bool {
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed)
}

// Exec implements adapters.Conn.
func (c *Conn) Exec(ctx context.Context, statement string) (int64, error) {
	result, err := c.SQL.ExecContext(ctx, statement)
	if err != nil {
		return 0, c.driver.Error(ctx, err, statement)
	}
	if rows, err := result.RowsAffected(); err == nil {
		return rows, nil
	}
	return -1, nil
}

// Query implements adapters.Conn.
func (c *Conn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	result, err := c.read(ctx, query)
	return result, c.driver.Error(ctx, err, query)
}

func (c *Conn) read(ctx context.Context, query string) (result adapters.Rows, err error) {
	rows, err := c.SQL.QueryContext(ctx, query)
	if err != nil {
		return result, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return result, err
	}
	result.Columns = Map(columns, c.column)
	types := Map(result.Columns, func(c schema.Column) schema.Type { return schema.ParseType(c.Type) })
	targets := make([]any, len(columns))
	for rows.Next() {
		values := make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return adapters.Rows{}, err
		}
		for i, value := range values {
			if value != nil && c.driver.Value != nil {
				value = c.driver.Value(value, types[i])
			}
			values[i] = Plain(value)
		}
		result.Values = append(result.Values, values)
	}
	return result, rows.Err()
}

func (c *Conn) column(column *sql.ColumnType) schema.Column {
	if c.driver.Type != nil {
		return schema.Column{Name: column.Name(), Type: c.driver.Type(column)}
	}
	return schema.Column{Name: column.Name(), Type: column.DatabaseTypeName()}
}

// Close implements adapters.Conn. It may be called twice.
func (c *Conn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if c.driver.Reset == nil || c.driver.Reset(ctx, c) != nil {
		// This is database/sql's only way to end a session instead of pooling it.
		_ = c.SQL.Raw(func(any) error { return driver.ErrBadConn })
	}
	if err := c.SQL.Close(); !errors.Is(err, sql.ErrConnDone) {
		return c.driver.Error(ctx, err, "")
	}
	return nil
}
