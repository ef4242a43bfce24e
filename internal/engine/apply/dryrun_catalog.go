package apply

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/sql/schema"
)

// dryCatalog is how the warehouse would differ, had a dry run's statements been run.
type dryCatalog struct {
	// tables holds the relations that have been replaced, moved or given new column names, by
	// their keys. A name that a move has freed holds nil.
	tables map[schema.Relation]*adapters.Table
	// stored gives, for such a table's quoted name, the SQL that reads its rows where they really are.
	stored map[string]string
}

func newDryCatalog() dryCatalog {
	return dryCatalog{tables: map[schema.Relation]*adapters.Table{}, stored: map[string]string{}}
}

func (c dryCatalog) storedRows(name string) string { return cmp.Or(c.stored[name], name) }

// onStoredTables has a query that really runs, such as the watermark's, read each table t where its rows are.
func (c dryCatalog) onStoredTables(query string) string {
	var pairs []string
	for name, rows := range c.stored {
		pairs = append(pairs, " FROM "+name+" AS t", " FROM "+rows+" AS t")
	}
	return strings.NewReplacer(pairs...).Replace(query)
}

// dryDialect takes no locks, and shows each step the tables as the statements so far would have left them.
type dryDialect struct {
	adapters.Dialect
	catalog dryCatalog
	step    *decide.Step
}

func (d dryDialect) naming() schema.Naming { return schema.Naming{Syntax: d.Syntax()} }

func (dryDialect) Lock(context.Context, adapters.Conn, adapters.Claim) (func(), error) {
	return func() {}, nil
}

// CopyRefusal refuses nothing, as the table may not be there yet. The plan has checked its access policies.
func (dryDialect) CopyRefusal(context.Context, adapters.Conn, schema.Relation) (*adapters.Refusal, error) {
	return nil, nil
}

// DeltaRefusal refuses nothing, for the same reason.
func (dryDialect) DeltaRefusal(context.Context, adapters.Conn, schema.Relation, []string) (*adapters.Refusal, error) {
	return nil, nil
}

func (d dryDialect) Inspect(ctx context.Context, c adapters.Conn, relation schema.Relation) (*adapters.Table, error) {
	if table, changed := d.catalog.tables[d.naming().Key(relation)]; changed {
		return table, nil
	}
	return d.Dialect.Inspect(ctx, c, relation)
}

func (d dryDialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if err := d.Dialect.Move(ctx, c, from, to); err != nil {
		return err
	}
	d.noteMove(from, to)
	return nil
}

func (d dryDialect) noteMove(table adapters.Table, to schema.Relation) {
	d.catalog.stored[d.Name(to)] = d.catalog.storedRows(d.Name(table.Relation))
	d.catalog.tables[d.naming().Key(table.Relation)] = nil
	table.Relation = to
	d.catalog.tables[d.naming().Key(to)] = &table
}

func (d dryDialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	rows, err := d.Dialect.Replace(ctx, c, r)
	if err != nil {
		return rows, err
	}
	if slices.ContainsFunc(d.step.Moves, func(m decide.Move) bool { return m.From == r.From && m.To == r.Relation }) {
		table, err := d.Inspect(ctx, c, r.From)
		if table != nil {
			d.noteMove(*table, r.Relation)
		}
		return rows, err
	}
	if r.Relation == d.step.Relation {
		planned := adapters.Table{Relation: r.Relation, View: r.View, Columns: d.step.Next.Columns.Plain()}
		d.catalog.tables[d.naming().Key(r.Relation)] = &planned
	}
	return rows, nil
}

// Alter notes only renames, the one change of columns that comes before a step reads its table.
func (d dryDialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	if err := d.Dialect.Alter(ctx, c, a); err != nil {
		return err
	}
	table, err := d.Inspect(ctx, c, a.Table)
	if table == nil {
		return err
	}
	renamed := *table
	renamed.Columns = slices.Clone(table.Columns)
	list := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		name := column.Name
		for _, change := range a.Changes {
			if change.Kind == adapters.Rename && d.naming().Same(change.Column.Name, name) {
				name = change.To
			}
		}
		renamed.Columns[i].Name = name
		list[i] = "t." + d.Syntax().Quote(column.Name) + " AS " + d.Syntax().Quote(name)
	}
	if !slices.Equal(renamed.Columns, table.Columns) {
		name := d.Name(a.Table)
		d.catalog.tables[d.naming().Key(a.Table)] = &renamed
		d.catalog.stored[name] = "(SELECT " + strings.Join(list, ", ") + " FROM " + d.catalog.storedRows(name) + " AS t)"
	}
	return nil
}
