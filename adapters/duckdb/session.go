package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

	sqldriver "database/sql/driver"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// pool is one user's share of an engine.
type pool struct {
	engine *engine
	schema string

	mu       sync.Mutex
	closed   bool
	sessions map[*session]bool
}

func (p *pool) Connect(ctx context.Context) (adapters.Conn, error) {
	s, err := p.connect(ctx)
	switch {
	case err != nil:
		return nil, err
	case p.engine.database.isShared():
		return lease.Guard(s, p.tickets()), nil
	}
	return s, nil
}

func (p *pool) connect(ctx context.Context) (*session, error) {
	s, err := p.newSession(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.setSearchPath(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (p *pool) newSession(ctx context.Context) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, standard.Transient("the database has been closed")
	}
	conn, err := sqlDriver.Connect(ctx, p.engine.db)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, pool: p}
	s.alive, s.end = context.WithCancel(context.Background())
	if p.sessions == nil {
		p.sessions = map[*session]bool{}
	}
	p.sessions[s] = true
	return s, nil
}

// Close ends the sessions that are left, as any session would keep the file locked.
func (p *pool) Close() error {
	p.mu.Lock()
	wasClosed, sessions := p.closed, p.sessions
	p.closed, p.sessions = true, nil
	p.mu.Unlock()
	if wasClosed {
		return nil
	}
	for s := range sessions {
		_ = s.Close()
	}
	return p.engine.leave()
}

// session is a connection that another goroutine may close under its user.
type session struct {
	conn *standard.Conn
	pool *pool
	// running is held for the length of a statement, which end interrupts.
	running sync.Mutex
	alive   context.Context
	end     context.CancelFunc
	// temporaries names the temporary tables and views that the last Settle found.
	temporaries []string
	transaction transactionLog
}

func (s *session) run(ctx context.Context, statement func(context.Context) error) error {
	s.running.Lock()
	defer s.running.Unlock()
	if s.alive.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.alive, cancel)()
		if err := statement(ctx); err == nil || s.alive.Err() == nil {
			return s.pool.engine.database.hideSecrets(err)
		}
	}
	return standard.Transient("the session has been ended")
}

func (s *session) Close() error {
	s.end()
	s.running.Lock()
	err := s.conn.Close()
	s.running.Unlock()
	s.pool.engine.locks.releaseAll(s)

	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	delete(s.pool.sessions, s)
	return err
}

func (s *session) Query(ctx context.Context, query string) (rows adapters.Rows, err error) {
	s.transaction.note(query)
	err = s.run(ctx, func(ctx context.Context) error {
		rows, err = s.conn.Query(ctx, query)
		return err
	})
	if e := s.pool.engine; e.zone != nil && err == nil {
		e.readLikeDbt(rows)
	}
	return rows, err
}

// readColumns runs a query whose rows start with a column's name and type.
func readColumns(ctx context.Context, c adapters.Conn, query string) ([]schema.Column, error) {
	rows, err := standard.Texts(ctx, c, query)
	return standard.Map(rows, func(row []string) schema.Column { return schema.Column{Name: row[0], Type: row[1]} }), err
}

// Load appends text, and leaves the casts to DuckDB.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (loaded int64, err error) {
	casts := make([]string, len(columns))
	for i, column := range columns {
		casts[i] = standard.Cast(fmt.Sprint("col", i+1), column.Type)
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM _moult_loaded",
		spelling.Name(table), spelling.List("", schema.Names(columns)), strings.Join(casts, ", "))

	var inputErr error
	input := func(yield func([]sql.NullString) bool) {
		for row, err := range rows {
			if inputErr = err; err != nil || !yield(row) {
				return
			}
			loaded++
		}
	}
	err = s.run(ctx, func(ctx context.Context) error {
		err := s.conn.SQL.Raw(func(conn any) error { return appendAll(ctx, conn.(sqldriver.Conn), insert, len(columns), input) })
		return sqlDriver.Error(ctx, err, insert)
	})
	if inputErr != nil {
		return 0, inputErr
	}
	return loaded, err
}

// appendBytes bounds the appender's buffer. The appender itself counts only rows, however long.
const appendBytes = 8 << 20

func appendAll(ctx context.Context, conn sqldriver.Conn, insert string, width int, rows iter.Seq[[]sql.NullString]) error {
	varchar, err := driver.NewTypeInfo(driver.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	types := make([]driver.TypeInfo, width)
	for i := range types {
		types[i] = varchar
	}
	appender, err := driver.NewQueryAppender(conn, insert, "_moult_loaded", types, nil)
	if err != nil {
		return err
	}
	values, pending := make([]sqldriver.Value, width), 0
	for row := range rows {
		for i, cell := range row {
			values[i], _ = cell.Value()
			pending += len(cell.String)
		}
		if err = errors.Join(ctx.Err(), appender.AppendRow(values...)); err == nil && pending > appendBytes {
			err, pending = appender.Flush(), 0
		}
		if err != nil {
			_ = appender.Clear()
			break
		}
	}
	return errors.Join(err, appender.CloseWithCancel(ctx))
}
