package duckdb

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// definition is a table's CREATE TABLE in parts, so that a copy keeps the keys,
// checks, defaults, collations and comments.
type definition struct {
	columns     []definedColumn
	constraints []string
	comment     string
}

type definedColumn struct {
	schema.Column
	// options is what follows the type.
	options, comment string
	// source is the expression, on the old table, that gives the column's values.
	source string
}

// Rewrite moves a table's rows into a new table that has the changes made, and runs prepare on the new table while it
// is empty. The caller makes the indexes again.
func (d Dialect) Rewrite(
	ctx context.Context, c adapters.Conn, from, to schema.Relation, changes []adapters.Change, prepare ...string,
) error {
	def, err := d.readDefinition(ctx, c, from)
	if err != nil {
		return err
	}
	for n, change := range changes {
		d.edit(&def, change, change.Kind == adapters.Drop && d.AddedAgain(changes, n))
	}
	return d.write(ctx, c, from, to, def, prepare)
}

func (d Dialect) write(
	ctx context.Context, c adapters.Conn, from, to schema.Relation, def definition, prepare []string,
) error {
	var items, names, sources, comments []string
	for _, column := range def.columns {
		items = append(items, quote(column.Name)+" "+column.Type+column.options)
		if !strings.HasPrefix(column.options, " GENERATED ALWAYS") {
			names, sources = append(names, column.Name), append(sources, column.source)
		}
		if column.comment != "" {
			comments = append(comments, "COMMENT ON COLUMN "+d.Name(to)+"."+quote(column.Name)+" IS "+text(column.comment))
		}
	}
	if def.comment != "" {
		comments = append(comments, "COMMENT ON TABLE "+d.Name(to)+" IS "+text(def.comment))
	}
	// The new table has its name from the start: a rename would orphan a foreign key.
	rows := temporary("_moult_rewritten")
	return standard.Run(ctx, c, slices.Concat([]string{
		"CREATE TEMPORARY TABLE " + quote(rows.Name) + " AS FROM " + d.Name(from),
		"DROP TABLE " + d.Name(from),
		"CREATE TABLE " + d.Name(to) + " (" + strings.Join(append(items, def.constraints...), ", ") + ")",
	}, comments, prepare, []string{
		"INSERT INTO " + d.Name(to) + " (" + d.List("", names) + ") SELECT " + strings.Join(sources, ", ") + " FROM " +
			d.Name(rows),
		"DROP TABLE " + d.Name(rows),
	})...)
}

func (d Dialect) readDefinition(ctx context.Context, c adapters.Conn, table schema.Relation) (def definition, err error) {
	rows, err := standard.Texts(ctx, c, `SELECT c.column_name, c.data_type, c.comment, t.comment, t.sql
FROM (FROM duckdb_tables() WHERE `+about(table)+`) AS t JOIN duckdb_columns() AS c USING (database_oid, table_oid)
ORDER BY c.column_index`)
	if err != nil {
		return def, err
	}
	if len(rows) == 0 {
		return def, &adapters.Error{Message: "the table " + table.String() + " does not exist", Offset: -1}
	}
	_, items, _ := d.Items(rows[0][4])
	def.comment, def.constraints = rows[0][3], items[len(rows):]
	for i, row := range rows {
		column := schema.Column{Name: row[0], Type: row[1]}
		def.columns = append(def.columns, definedColumn{column, columnOptions(items[i]), row[2], quote(column.Name)})
	}
	return def, nil
}

// columnOptions gives what follows the type in a column's definition.
func columnOptions(item string) string {
	tokens, _ := parse.Lex(item, parse.DuckDB)
	depth := 0
	for _, token := range tokens[1:] {
		switch token.Key {
		case "(":
			depth++
		case ")":
			depth--
		case "COLLATE", "GENERATED", "DEFAULT", "NOT", "PRIMARY", "UNIQUE", "CHECK", "USING":
			if depth == 0 {
				return " " + item[token.Start:]
			}
		}
	}
	return ""
}

// edit makes a change to a definition. A column that returns keeps its keys.
func (d Dialect) edit(def *definition, change adapters.Change, returns bool) {
	name := change.Column.Name
	i := slices.IndexFunc(def.columns, func(c definedColumn) bool { return d.SameName(c.Name, name) })
	switch {
	case change.Kind == adapters.Add:
		def.columns = append(def.columns, definedColumn{Column: change.Column, source: "NULL"})
	case i < 0:
		// The INSERT fails on it, in DuckDB's own words.
		def.columns = append(def.columns, definedColumn{Column: change.Column, source: quote(name)})
	case change.Kind == adapters.Rename:
		renames := map[string]string{name: change.To}
		def.columns[i].Name = change.To
		for n, column := range def.columns {
			if expression, ok := strings.CutPrefix(column.options, " GENERATED ALWAYS"); ok {
				def.columns[n].options = " GENERATED ALWAYS" + d.Renamed(expression, renames)
			}
		}
		for n, constraint := range def.constraints {
			own, other := ownPart(constraint)
			def.constraints[n] = d.Renamed(own, renames) + other
		}
	case change.Kind == adapters.Retype:
		def.columns[i].Type = change.To
		def.columns[i].source = standard.Cast(def.columns[i].source, change.To)
	case returns:
		for _, key := range []string{" PRIMARY KEY", " UNIQUE"} {
			if strings.HasSuffix(def.columns[i].options, key) {
				def.constraints = append(def.constraints, key+" ("+quote(name)+")")
			}
		}
		def.columns = slices.Delete(def.columns, i, i+1)
	default:
		def.columns = slices.Delete(def.columns, i, i+1)
		def.constraints = slices.DeleteFunc(def.constraints, func(constraint string) bool {
			own, _ := ownPart(constraint)
			return d.Mentions(own, name)
		})
	}
}

// forColumns gives the definition of a table that has been made from scratch with other columns.
func (d Dialect) forColumns(old definition, now []schema.Column, renames map[string]string) definition {
	for _, column := range slices.Clone(old.columns) {
		if _, stays := d.Find(now, d.NewName(column.Name, renames)); !stays {
			d.edit(&old, adapters.Change{Kind: adapters.Drop, Column: column.Column}, false)
		}
	}
	def := definition{comment: old.comment}
	for _, constraint := range old.constraints {
		own, other := ownPart(constraint)
		def.constraints = append(def.constraints, d.Renamed(own, renames)+other)
	}
	for _, column := range now {
		defined := definedColumn{Column: column, source: quote(column.Name)}
		for _, was := range old.columns {
			if d.SameName(d.NewName(was.Name, renames), column.Name) && !strings.HasPrefix(was.options, " GENERATED ALWAYS") {
				defined.options, defined.comment = was.options, was.comment
			}
		}
		def.columns = append(def.columns, defined)
	}
	return def
}

// ownPart cuts a constraint where a foreign key starts to name another table's columns.
func ownPart(constraint string) (own, other string) { return cutAt(constraint, "REFERENCES") }

// cutAt cuts SQL before the first of some keywords or symbols.
func cutAt(sql string, keys ...string) (before, rest string) {
	tokens, _ := parse.Lex(sql, parse.DuckDB)
	for _, token := range tokens {
		if slices.Contains(keys, token.Key) {
			return sql[:token.Start], sql[token.Start:]
		}
	}
	return sql, ""
}
