package duckdb

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// index is a CREATE INDEX, which can be dropped, or with no name a key, which cannot.
type index struct {
	name string
	// kind is INDEX or UNIQUE INDEX, or for a key PRIMARY KEY or UNIQUE.
	kind string
	// list holds the columns and expressions, in parentheses.
	list string
}

// alterBlockers is the objects that can stop an ALTER TABLE.
type alterBlockers struct {
	indexes []index
	// checks holds the text of each CHECK and FOREIGN KEY.
	checks []string
}

func (d Dialect) readAlterBlockers(ctx context.Context, c adapters.Conn, table schema.Relation) (g alterBlockers, err error) {
	rows, err := standard.Texts(ctx, c, `SELECT '', constraint_type, constraint_text FROM duckdb_constraints()
WHERE constraint_type <> 'NOT NULL' AND `+about(table)+`
UNION ALL SELECT index_name, if(is_unique, 'UNIQUE INDEX', 'INDEX'), sql FROM duckdb_indexes() WHERE `+about(table))
	for _, row := range rows {
		if row[1] == "CHECK" || row[1] == "FOREIGN KEY" {
			g.checks = append(g.checks, row[2])
			continue
		}
		_, items, _ := d.Items(row[2])
		g.indexes = append(g.indexes, index{name: row[0], kind: row[1], list: "(" + strings.Join(items, ", ") + ")"})
	}
	return g, err
}

func (i index) isKey() bool { return i.name == "" }

func (g alterBlockers) hasKeys() bool { return slices.ContainsFunc(g.indexes, index.isKey) }

// named gives the indexes that are no keys.
func named(indexes []index) []index { return slices.DeleteFunc(slices.Clone(indexes), index.isKey) }

func (d Dialect) dropIndexes(table schema.Relation, indexes []index) []string {
	return standard.Map(named(indexes), func(i index) string { return "DROP INDEX " + d.Name(table.Sibling(i.name)) })
}

func (d Dialect) createIndexes(table schema.Relation, indexes []index) []string {
	return standard.Map(indexes, func(i index) string {
		return "CREATE " + i.kind + " " + quote(i.name) + " ON " + d.Name(table) + " " + i.list
	})
}

// following gives the indexes of a table whose columns were old, for one whose
// columns are now. An index that has lost a column goes.
func (d Dialect) following(indexes []index, old, now []schema.Column, renames map[string]string) (kept []index) {
	for _, i := range indexes {
		lost := slices.ContainsFunc(old, func(column schema.Column) bool {
			_, stays := d.Find(now, d.NewName(column.Name, renames))
			return !stays && d.Mentions(i.list, column.Name)
		})
		if !lost {
			i.list = d.Renamed(i.list, renames)
			kept = append(kept, i)
		}
	}
	return kept
}

// specified gives the indexes of a replacement's IndexSpecs.
func (d Dialect) specified(r adapters.Replacement) []index {
	return standard.Map(r.Storage.IndexSpecs, func(spec schema.Index) index {
		name := d.IndexName(r.Relation.Name, standard.Map(spec.Columns, d.Unquoted), nil)
		return index{name: name, kind: standard.IndexKind(spec), list: standard.IndexList(spec)}
	})
}

// Index implements adapters.Operations.
func (d Dialect) Index(ctx context.Context, c adapters.Conn, table schema.Relation, wanted [][]string) error {
	if len(wanted) == 0 {
		return nil
	}
	g, err := d.readAlterBlockers(ctx, c, table)
	if err != nil {
		return err
	}
	return d.addIndexes(ctx, c, table, nil, d.MissingIndexes(wanted, d.columnsOf(g.indexes)))
}

func (d Dialect) columnsOf(indexes []index) [][]string {
	return standard.Map(indexes, func(i index) []string { return d.indexColumns(i.list) })
}

// addIndexes creates indexes on a table: first the carried ones, whose keys the table has already, then an index on
// each list in wanted that has none. An index whose name is taken in the schema gets another name.
func (d Dialect) addIndexes(
	ctx context.Context, c adapters.Conn, table schema.Relation, carried []index, wanted [][]string,
) error {
	missing := d.MissingIndexes(wanted, d.columnsOf(carried))
	indexes := named(carried)
	if len(indexes)+len(missing) == 0 {
		return nil
	}
	taken, err := standard.Column(ctx, c, "SELECT index_name FROM duckdb_indexes() WHERE "+inSchema(table))
	if err != nil {
		return err
	}
	for n, i := range indexes {
		if slices.ContainsFunc(taken, func(name string) bool { return d.SameName(name, i.name) }) {
			indexes[n].name = d.IndexName(table.Name, d.indexColumns(i.list), taken)
		}
		taken = append(taken, indexes[n].name)
	}
	for _, columns := range missing {
		name := d.IndexName(table.Name, columns, taken)
		indexes, taken = append(indexes, index{name: name, kind: "INDEX", list: "(" + d.List("", columns) + ")"}),
			append(taken, name)
	}
	return standard.Run(ctx, c, d.createIndexes(table, indexes)...)
}
