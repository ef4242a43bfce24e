package bigquery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"golang.org/x/sync/errgroup"
	rest "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/iterator"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	// parallelReads stays below the hundred calls a second that a user may make.
	parallelReads = 12
	pageSize      = 1000
	// ownPrefix starts the names of state tables, archives and stages.
	ownPrefix = "_moult_"
)

func (p *pool) dataset(in schema.Relation) *bigquery.Dataset {
	return p.client.DatasetInProject(cmp.Or(in.Database, p.project), in.Schema)
}

func (p *pool) table(r schema.Relation) *bigquery.Table { return p.dataset(r).Table(r.Name) }

// metadata is nil for a relation that is missing. Unlike INFORMATION_SCHEMA, it
// shows a change at once and costs nothing.
func (p *pool) metadata(ctx context.Context, r schema.Relation) (*bigquery.TableMetadata, error) {
	found, err := call(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) { return p.table(r).Metadata(ctx) })
	if isMissing(err) {
		return nil, nil
	}
	return found, failure(ctx, err, "")
}

func tableOf(r schema.Relation, found *bigquery.TableMetadata) *adapters.Table {
	return &adapters.Table{Relation: r, View: found.Type == bigquery.ViewTable ||
		found.Type == bigquery.MaterializedView, Columns: columnsOf(found.Schema)}
}

// list reads all that an iterator gives, and nothing from a dataset that is missing.
func list[T any](ctx context.Context, start func(context.Context) (next func() (T, error))) ([]T, error) {
	all, err := call(ctx, func(ctx context.Context) (all []T, err error) {
		for next := start(ctx); ; {
			item, err := next()
			if err != nil {
				return all, err
			}
			all = append(all, item)
		}
	})
	if errors.Is(err, iterator.Done) || isMissing(err) {
		return all, nil
	}
	return nil, failure(ctx, err, "")
}

func (p *pool) tableNames(ctx context.Context, in schema.Relation) ([]*bigquery.Table, error) {
	return list(ctx, func(ctx context.Context) func() (*bigquery.Table, error) {
		tables := p.dataset(in).Tables(ctx)
		tables.PageInfo().MaxSize = pageSize
		return tables.Next
	})
}

// Catalog implements adapters.Operations.
func (d *dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return nil, err
	}
	listed, err := s.tableNames(ctx, in)
	if err != nil {
		return nil, err
	}
	tables := make([]adapters.Table, len(listed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, table := range listed {
		group.Go(func() error {
			found, err := s.metadata(ctx, in.Sibling(table.TableID))
			if found != nil {
				tables[i] = *tableOf(in.Sibling(table.TableID), found)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(tables, func(dropped adapters.Table) bool { return dropped.Relation.IsZero() }), nil
}

// Inspect implements adapters.Operations. It runs before a table is written or copied, so it fails for a table that
// moult's principal cannot see in full.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return nil, err
	}
	found, err := s.metadata(ctx, r)
	if found != nil && found.Type == bigquery.RegularTable {
		err = s.checkSeen(ctx, r)
	}
	if found == nil || err != nil {
		return nil, err
	}
	return tableOf(r, found), nil
}

// Tidy implements adapters.Operations, without reading every table's columns. It also
// lifts any expiry from state tables and archives.
func (d *dialect) Tidy(ctx context.Context, c adapters.Conn, in schema.Relation, buildID string) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	listed, err := s.summaries(ctx, in)
	for _, table := range listed {
		switch r := in.Sibling(table.TableReference.TableId); {
		case err != nil:
		case strings.HasPrefix(r.Name, adapters.StagePrefix+buildID):
			err = d.Drop(ctx, c, adapters.Table{Relation: r})
		case strings.HasPrefix(r.Name, ownPrefix) && !strings.HasPrefix(r.Name, adapters.StagePrefix):
			err = d.lift(ctx, c, r, listedExpiry(table))
		}
	}
	return err
}

// summaries is tableNames with the expiries, which the client leaves out.
func (p *pool) summaries(ctx context.Context, in schema.Relation) ([]*rest.TableListTables, error) {
	dataset := p.dataset(in)
	all, err := call(ctx, func(ctx context.Context) (all []*rest.TableListTables, err error) {
		err = p.service.Tables.List(dataset.ProjectID, dataset.DatasetID).MaxResults(pageSize).Pages(ctx,
			func(page *rest.TableList) error {
				all = append(all, page.Tables...)
				return nil
			})
		return all, err
	})
	if isMissing(err) {
		return nil, nil
	}
	return all, failure(ctx, err, "")
}

func listedExpiry(table *rest.TableListTables) expiry {
	var t bigquery.TableMetadata
	if table.ExpirationTime > 0 {
		t.ExpirationTime = time.UnixMilli(table.ExpirationTime)
	}
	if by := table.TimePartitioning; by != nil {
		t.TimePartitioning = &bigquery.TimePartitioning{Expiration: time.Duration(by.ExpirationMs) * time.Millisecond}
	}
	return expiryOf(&t)
}
