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

// joined is some rows with each split column joined: the newer column's value, or else the older column's.
func (tc tableChanger) joined(rows rowdiff.Set) rowdiff.Set {
	values := map[string]string{}
	columns := slices.Clone(rows.Columns)
	for _, change := range tc.Step.Changes {
		older, stored := tc.Naming.Find(columns, change.Column)
		if change.Kind != evolve.Join || !stored {
			continue
		}
		newer, _ := tc.Naming.Find(columns, change.Into)
		fallback := tc.Dialect.Convert("t."+tc.Quote(older.Name), older.Type, newer.Type)
		values[newer.Name] = fmt.Sprintf("COALESCE(t.%s, %s)", tc.Quote(newer.Name), fallback)
		columns = slices.DeleteFunc(columns, func(c schema.Column) bool { return c == older })
	}
	if len(values) == 0 {
		return rows
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = "t." + tc.Quote(column.Name)
		if value, ok := values[column.Name]; ok {
			// The cast keeps a length or precision, which COALESCE may not.
			list[i] = "CAST(" + value + " AS " + column.Type + ") AS " + tc.Quote(column.Name)
		}
	}
	return rowdiff.Set{From: "(SELECT " + strings.Join(list, ", ") + " FROM " + rows.From + " AS t)", Columns: columns}
}

// joinSplits rewrites the table with its split columns joined. An UPDATE would not do, as
// a column cannot be dropped after an UPDATE in the same transaction.
func (tc tableChanger) joinSplits(ctx context.Context, columns []schema.Column, views adapters.Views) error {
	var joins []state.Migration
	renamed := map[string]string{}
	for _, change := range tc.Step.Changes {
		if change.Kind == evolve.Join {
			id := fmt.Sprintf("%s:join:%s", tc.Store.Run, change.Column)
			joins = append(joins, state.Migration{
				Rename: schema.Rename{From: change.Column, To: change.Into}, Discovery: state.Manual, ID: id,
			})
			renamed[change.Column] = change.Into
		}
	}
	if len(joins) == 0 {
		return nil
	}
	rows := tc.joined(rowdiff.Set{From: tc.Dialect.Name(tc.Step.Relation), Columns: columns})
	if len(rows.Columns) < len(columns) {
		filled, err := tc.StageTable(ctx, tc.Step.Relation, "SELECT * FROM "+rows.From+" AS t")
		if err != nil {
			return err
		}
		old := *tc.Step.Old
		old.Columns = columns
		r := adapters.Replacement{
			Relation: tc.Step.Relation, From: filled, Storage: tc.Step.Storage, Old: &old, Renamed: renamed, Views: views,
		}
		if _, err := tc.Dialect.Replace(ctx, tc.Conn, r); err != nil {
			return err
		}
	}
	return tc.Store.RecordMigrations(ctx, tc.Step.Name, tc.Step.Relation, joins, func(state.Migration) bool { return true })
}
