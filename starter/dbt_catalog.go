package starter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// lazyCatalog is the warehouse for templates outside a build. It connects when it is first asked, and for writing
// only once a template writes. It is safe for concurrent use, and runs one statement at a time.
type lazyCatalog struct {
	cli *cli
	cfg *settings.Config

	mu        sync.Mutex
	mode      access
	warehouse adapters.Warehouse
	conn      adapters.Conn
	// inTransaction is set while a transaction that a template has begun is open.
	inTransaction bool
}

func (c *cli) lazyCatalog(cfg *settings.Config) *lazyCatalog {
	return &lazyCatalog{cli: c, cfg: cfg, mode: readOnly}
}

func (l *lazyCatalog) with(ctx context.Context, mode access, use func(observe.Live) error) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if mode == readWrite && l.mode == readOnly {
		if l.mode, err = readWrite, l.disconnect(); err != nil {
			return err
		}
	}
	if l.warehouse.Pool == nil {
		if l.warehouse, err = l.cli.openWarehouse(ctx, l.cfg, l.mode); err != nil {
			return err
		}
	}
	if l.conn == nil {
		if l.conn, err = l.warehouse.Connect(ctx); err != nil {
			return err
		}
	}
	return use(observe.Live{Conn: l.conn, Dialect: l.warehouse.Dialect})
}

func (l *lazyCatalog) Relation(ctx context.Context, r schema.Relation) (entry *model.CatalogEntry, err error) {
	err = l.with(ctx, readOnly, func(live observe.Live) (err error) {
		entry, err = live.Relation(ctx, r)
		return err
	})
	return entry, err
}

func (l *lazyCatalog) Relations(ctx context.Context, in schema.Relation) (entries []model.CatalogEntry, err error) {
	err = l.with(ctx, readOnly, func(live observe.Live) (err error) {
		entries, err = live.Relations(ctx, in)
		return err
	})
	return entries, err
}

// Run keeps a template's own transactions, as no write of moult's is around them.
func (l *lazyCatalog) Run(ctx context.Context, sql string) (rows model.Rows, err error) {
	for _, statement := range adapters.SplitScript(sql, l.cfg.Syntax) {
		effect := script.Classify(statement, l.cfg.Syntax).Effect
		err = l.with(ctx, access(effect < script.Transaction), func(live observe.Live) (err error) {
			if effect == script.Transaction {
				return l.transact(ctx, statement)
			}
			rows, err = live.Run(ctx, statement)
			return err
		})
		if err != nil {
			return model.Rows{}, err
		}
	}
	return rows, nil
}

// transact passes over a second BEGIN, and a COMMIT without one, which macros written for dbt's sessions have.
func (l *lazyCatalog) transact(ctx context.Context, statement string) error {
	tokens, _ := parse.Lex(statement, l.cfg.Syntax) // it has been classified
	word := strings.ToLower(tokens[0].Text(statement))
	begins := word == "begin" || word == "start"
	if begins == l.inTransaction {
		return nil
	}
	toSavepoint := slices.ContainsFunc(tokens, func(t parse.Token) bool {
		return strings.EqualFold(t.Text(statement), "to")
	})
	_, err := l.conn.Exec(ctx, statement)
	l.inTransaction = begins || toSavepoint
	return err
}

// Close ends the connection, if there is one. The catalog connects again if it is asked again.
func (l *lazyCatalog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.disconnect()
}

func (l *lazyCatalog) disconnect() (err error) {
	if l.conn != nil {
		err = l.conn.Close()
	}
	if l.warehouse.Pool != nil {
		err = errors.Join(err, l.warehouse.Close())
	}
	l.conn, l.warehouse, l.inTransaction = nil, adapters.Warehouse{}, false
	return err
}
