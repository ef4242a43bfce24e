package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// joined is some rows with each split column joined: the newer value where there is one, else the older.
func (w *writer) joined(rows rowdiff.Set) rowdiff.Set {
	values := map[string]string{}
	columns := slices.Clone(rows.Columns)
	for _, change := range w.m.Changes {
		older, stored := w.naming.Find(columns, change.Column)
		if change.Kind != evolve.Join || !stored {
			continue
		}
		newer, _ := w.naming.Find(columns, change.Into)
		values[newer.Name] = fmt.Sprintf("COALESCE(t.%s, %s)", w.quote(newer.Name), w.d.Convert("t."+w.quote(older.Name), older.Type, newer.Type))
		columns = slices.DeleteFunc(columns, func(c schema.Column) bool { return c == older })
	}
	if len(values) == 0 {
		return rows
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = "t." + w.quote(column.Name)
		if value, ok := values[column.Name]; ok {
			// The cast keeps a length or precision, which COALESCE may not.
			list[i] = "CAST(" + value + " AS " + column.Type + ") AS " + w.quote(column.Name)
		}
	}
	return rowdiff.Set{From: "(SELECT " + strings.Join(list, ", ") + " FROM " + rows.From + " AS t)", Columns: columns}
}

// joinSplits rewrites the table with its split columns joined. An UPDATE would not do, as
// a column cannot be dropped after one in the same transaction.
func (w *writer) joinSplits(ctx context.Context, columns []schema.Column, views adapters.Views) error {
	var joins []state.Migration
	renamed := map[string]string{}
	for _, change := range w.m.Changes {
		if change.Kind == evolve.Join {
			id := fmt.Sprintf("%s:join:%s", w.store.Run, change.Column)
			joins = append(joins, state.Migration{Rename: schema.Rename{From: change.Column, To: change.Into}, Discovery: state.Manual, ID: id})
			renamed[change.Column] = change.Into
		}
	}
	if len(joins) == 0 {
		return nil
	}
	if rows := w.joined(rowdiff.Set{From: w.d.Name(w.m.Relation), Columns: columns}); len(rows.Columns) < len(columns) {
		filled, err := w.stageTable(ctx, w.m.Relation, "SELECT * FROM "+rows.From+" AS t")
		if err != nil {
			return err
		}
		old := *w.m.Old
		old.Columns = columns
		r := adapters.Replacement{Relation: w.m.Relation, From: filled, Storage: w.m.Storage, Old: &old, Renamed: renamed, Views: views}
		if _, err := w.d.Replace(ctx, w.conn, r); err != nil {
			return err
		}
	}
	return w.store.RecordMigrations(ctx, w.m.Name, w.m.Relation, joins, func(state.Migration) bool { return true })
}
