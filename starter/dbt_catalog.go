package starter

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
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

func (l *lazyCatalog) Run(ctx context.Context, sql string) (rows model.Rows, err error) {
	onlyReads := !slices.ContainsFunc(adapters.SplitScript(sql, l.cfg.Syntax), func(statement string) bool {
		return script.Classify(statement, l.cfg.Syntax).Effect > script.Transaction
	})
	err = l.with(ctx, access(onlyReads), func(live observe.Live) (err error) {
		rows, err = live.Run(ctx, sql)
		return err
	})
	return rows, err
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
	l.conn, l.warehouse = nil, adapters.Warehouse{}
	return err
}
