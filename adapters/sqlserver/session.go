package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// pool uses no session twice: an idle session would keep its locks until its next use.
type pool struct {
	db                          *sql.DB
	address                     string
	connectTimeout, lockTimeout time.Duration
}

// Without XACT_ABORT a transaction can commit although one of its statements failed,
// and without ANSI_WARNINGS text is cut to fit.
const sessionSetup = `SET XACT_ABORT ON; SET ANSI_WARNINGS ON; SET ANSI_NULLS ON; SET ANSI_PADDING ON; SET QUOTED_IDENTIFIER ON;
SET ARITHABORT ON; SET CONCAT_NULL_YIELDS_NULL ON; SET NUMERIC_ROUNDABORT OFF; SET NOCOUNT OFF; SET IMPLICIT_TRANSACTIONS OFF;
SET DATEFORMAT ymd; SET TEXTSIZE 2147483647; SET LOCK_TIMEOUT %d`

func (p *pool) Connect(ctx context.Context) (adapters.Conn, error) {
	conn, err := p.signIn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, fmt.Sprintf(sessionSetup, p.lockTimeout.Milliseconds())); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &session{Conn: conn}, nil
}

// signIn keeps the time itself: the driver waits for ever for a server that takes
// the connection and says nothing, and its own timeout would also end long statements.
func (p *pool) signIn(ctx context.Context) (*standard.Conn, error) {
	type outcome struct {
		conn *standard.Conn
		err  error
	}
	limited, cancel := context.WithTimeout(ctx, p.connectTimeout)
	defer cancel()
	done := make(chan outcome)
	go func() {
		conn, err := sqlDriver.Connect(limited, p.db)
		select {
		case done <- outcome{conn, err}:
		case <-limited.Done():
			if conn != nil {
				_ = conn.Close()
			}
		}
	}()
	var result outcome
	select {
	case result = <-done:
	case <-limited.Done():
	}
	switch {
	case result.conn != nil:
		return result.conn, nil
	case ctx.Err() != nil:
		return nil, standard.Cancelled(ctx)
	case limited.Err() != nil:
		return nil, standard.Transient("cannot reach SQL Server at %s: no answer within %s", p.address, p.connectTimeout)
	case adapters.Transient(result.err) && !strings.Contains(result.err.Error(), "x509:"):
		return nil, standard.Transient("cannot reach SQL Server at %s: %v", p.address, result.err)
	}
	return nil, diag.WarehouseUnreachable.Errorf("cannot sign in to SQL Server at %s: %v", p.address, result.err).
		WithHint("Check the target's user, password and database. A server with a certificate of its own making needs " +
			"`trust_server_certificate: true`.")
}

func (p *pool) Close() error { return p.db.Close() }

// session passes every statement through flatten, so that shared code can nest a
// model's query as it does elsewhere.
type session struct {
	*standard.Conn
	inTransaction bool
	// failure is an error inside the transaction, which the server may have rolled back for it.
	failure error
}

func (s *session) note(err error) error {
	if err != nil && s.inTransaction {
		s.failure = err
	}
	return err
}

// checkTransaction keeps statements from committing one by one, after an error that
// its caller passed over has ended the transaction.
func (s *session) checkTransaction(ctx context.Context) error {
	if s.failure == nil {
		return nil
	}
	open, err := s.Conn.Query(ctx, "SELECT @@TRANCOUNT")
	if err != nil {
		return err
	}
	if adapters.Int(open.First()) == 0 {
		return fmt.Errorf("the server rolled the transaction back: %w", s.failure)
	}
	s.failure = nil
	return nil
}

func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	if statement != rollback {
		if err := s.checkTransaction(ctx); err != nil {
			return 0, err
		}
	}
	switch statement {
	case "BEGIN TRANSACTION":
		s.inTransaction = true
	case "COMMIT", rollback:
		s.inTransaction, s.failure = false, nil
	}
	rows, err := s.Conn.Exec(ctx, flatten(statement))
	return rows, s.note(err)
}

func (s *session) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := s.Conn.Query(ctx, flatten(query))
	return rows, s.note(err)
}

// Describe gets a query's errors as rows, and without XACT_ABORT, so that they end no transaction.
func (s *session) Describe(ctx context.Context, query string) (columns []schema.Column, err error) {
	if s.inTransaction {
		if _, err := s.Conn.Exec(ctx, "SET XACT_ABORT OFF"); err != nil {
			return nil, err
		}
		defer func() {
			_, restoreErr := s.Conn.Exec(ctx, "SET XACT_ABORT ON")
			err = cmp.Or(restoreErr, err)
		}()
	}
	rows, err := standard.Texts(ctx, s,
		"SELECT name, COALESCE(system_type_name, user_type_name), error_message, error_number "+
			"FROM sys.dm_exec_describe_first_result_set("+text(flatten(query))+", NULL, 0) ORDER BY column_ordinal")
	for _, row := range rows {
		if row[2] != "" {
			number, _ := strconv.ParseInt(row[3], 10, 32)
			return nil, s.note(sqlDriver.Error(ctx, mssql.Error{Number: int32(number), Message: row[2]}, query))
		}
		columns = append(columns, schema.Column{Name: row[0], Type: row[1]})
	}
	return columns, err
}

func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	return newDialect().LoadByInsert(ctx, s, table, columns, rows)
}
