package postgres

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
)

// MERGE came with this version.
const oldestServer = 15

// checkClient stops the statement of a worker that was killed. A server on Windows refuses it.
const checkClient = "SET client_connection_check_interval = '1s'"

// pool keeps sessions for reuse. It sets no limit: the build's concurrency does.
type pool struct {
	config *pgconn.Config
	setup  string
	// keepsOffsets has an instant read in the session's time zone, and not in UTC.
	keepsOffsets bool
	// typeNames maps a typeID to its spelling.
	typeNames sync.Map
	// checksClient says that the server takes checkClient.
	checksClient atomic.Bool

	mu     sync.Mutex
	idle   []*pgconn.PgConn
	closed bool
}

func (p *pool) Connect(ctx context.Context) (adapters.Conn, error) {
	for conn := p.take(); conn != nil; conn = p.take() {
		// After a restart of the server, each dead session would cost the build a retry.
		if briefly(ctx, conn.Ping) == nil {
			return &session{conn: conn, pool: p}, nil
		}
		_ = briefly(ctx, conn.Close)
	}
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, connectFailure(ctx, p.config, err)
	}
	if err := p.prepare(ctx, conn); err != nil {
		_ = briefly(ctx, conn.Close)
		return nil, err
	}
	return &session{conn: conn, pool: p}, nil
}

func (p *pool) prepare(ctx context.Context, conn *pgconn.PgConn) error {
	version := conn.ParameterStatus("server_version")
	major, _, _ := strings.Cut(version, ".")
	if n, err := strconv.Atoi(major); err == nil && n < oldestServer {
		return diag.WarehouseSetting.Errorf("the server is PostgreSQL %s, and moult needs %d or later", version, oldestServer)
	}
	err := failure(ctx, conn.Exec(ctx, p.setup).Close(), "")
	if err != nil && ctx.Err() == nil && !adapters.Transient(err) {
		return diag.WarehouseSetting.Errorf("PostgreSQL does not take the target's settings: %v", err)
	}
	if conn.Exec(ctx, checkClient).Close() == nil {
		p.checksClient.Store(true)
	}
	return err
}

func briefly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	return call(ctx)
}

func (p *pool) take() *pgconn.PgConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return conn
}

// giveBack returns a session to the pool, or ends a session that cannot be reset.
func (p *pool) giveBack(conn *pgconn.PgConn) {
	reset := p.resetSettings() +
		"; SELECT pg_advisory_unlock_all(); CLOSE ALL; DEALLOCATE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES"
	if conn.TxStatus() != 'I' {
		reset = "ROLLBACK; " + reset
	}
	err := briefly(context.Background(), func(ctx context.Context) error { return conn.Exec(ctx, reset).Close() })

	p.mu.Lock()
	keep := err == nil && !p.closed
	if keep {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	if !keep {
		_ = briefly(context.Background(), conn.Close)
	}
}

func (p *pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for conn := p.take(); conn != nil; conn = p.take() {
		_ = briefly(context.Background(), conn.Close)
	}
	return nil
}
