package dbt

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/sql/schema"
)

// inputSQL gives a query with a fixture's rows. Its columns are those of the input's relation, and any of coming
// that the relation lacks.
func (u *unitTestRun) inputSQL(
	ctx context.Context, input *manifest.Node, fixture jinja.Value, coming []schema.Column,
) (string, error) {
	if textAt(fixture, "format") == "sql" {
		compiled, err := u.Renderer.Inline(ctx, textAt(fixture, "rows"), u.run)
		return compiled.SQL.String(), err
	}
	if input.IsEphemeral() {
		return "", u.invalid("its input %s is ephemeral, and has no table to give the columns' types", nameOf(input)).
			WithHint("Give that input with `format: sql`.")
	}
	table, err := u.run.Catalog.Relation(ctx, u.Renderer.Relation(input).Stored())
	if err != nil {
		return "", err
	}
	if table == nil {
		return "", u.invalid("its input %s is not in the warehouse, which gives the columns' types", nameOf(input)).
			WithHint("Build it first; `moult run --empty` does that without rows. Or give it with `format: sql`.")
	}
	columns := slices.Clone(table.Columns)
	for _, column := range coming {
		if columnNamed(columns, column.Name) < 0 {
			columns = append(columns, column)
		}
	}
	return u.rowsSQL(ctx, nameOf(input), columns, manifest.Elements(manifest.Lookup(fixture, "rows")))
}

// expectation gives those of the model's columns that the test is about, and a query with the expected rows.
func (u *unitTestRun) expectation(ctx context.Context, all []schema.Column) ([]schema.Column, string, error) {
	expect := manifest.Lookup(u.test.Extra, "expect")
	if textAt(expect, "format") == "sql" {
		return all, textAt(expect, "rows"), nil
	}
	rows, columns := manifest.Elements(manifest.Lookup(expect, "rows")), all
	for i, row := range rows {
		cells, err := u.cellsOf(nameOf(u.tested), all, row)
		if err != nil {
			return nil, "", err
		}
		var named []schema.Column
		for place, column := range all {
			if _, has := cells[place]; has {
				named = append(named, column)
			}
		}
		if len(named) == 0 || (i > 0 && !slices.Equal(named, columns)) {
			return nil, "", u.invalid("its expected rows do not all name the same columns").
				WithHint("Name each compared column in every row, with null where it has no value.")
		}
		columns = named
	}
	sql, err := u.rowsSQL(ctx, nameOf(u.tested), columns, rows)
	return columns, sql, err
}

func columnNamed(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

// cellsOf gives a row's values by the places of their columns.
func (u *unitTestRun) cellsOf(owner string, columns []schema.Column, row jinja.Value) (map[int]jinja.Value, error) {
	values, ok := row.(*jinja.Dict)
	if !ok {
		return nil, u.invalid("a row for %s is no mapping", owner).WithHint("Write a row as {column: value}.")
	}
	cells := map[int]jinja.Value{}
	for name, value := range values.All() {
		place := columnNamed(columns, manifest.Text(name))
		if place < 0 {
			names := make([]string, len(columns))
			for i, column := range columns {
				names[i] = column.Name
			}
			return nil, u.invalid("%s has no column %s", owner, manifest.Text(name)).
				WithHint("Its columns are %s.", strings.Join(names, ", "))
		}
		cells[place] = value
	}
	return cells, nil
}

// rowsSQL gives a query with these rows, and NULL in each column that a row leaves out.
func (u *unitTestRun) rowsSQL(
	ctx context.Context, owner string, columns []schema.Column, rows []jinja.Value,
) (string, error) {
	if len(rows) == 0 {
		return u.Config.Adapter.Dialect.EmptyRow(columns), nil
	}
	selects := make([]string, len(rows))
	for i, row := range rows {
		cells, err := u.cellsOf(owner, columns, row)
		if err != nil {
			return "", err
		}
		items := make([]string, len(columns))
		for place, column := range columns {
			value, err := u.valueSQL(ctx, cells[place], column.Type)
			if err != nil {
				return "", err
			}
			items[place] = value + " as " + u.Syntax().Quote(column.Name)
		}
		selects[i] = "select " + strings.Join(items, ", ")
	}
	return strings.Join(selects, "\nunion all\n"), nil
}

// valueSQL spells a fixture's value as dbt does: text in quotes, any other as Python prints it, and then safe_cast.
func (u *unitTestRun) valueSQL(ctx context.Context, value jinja.Value, typ string) (string, error) {
	call := func(macro string, args ...jinja.Value) (string, error) {
		result, err := u.Renderer.Macro(ctx, u.tested, "dbt."+macro, args, nil, u.run)
		return strings.TrimSpace(manifest.Text(result)), err
	}
	dialect, warehouse := u.Config.Adapter.Dialect, u.Adapter.Type()
	parsed, sql := dialect.ParseType(typ), manifest.Text(value)
	_, quoted := value.(jinja.Str)
	_, isTime := pylib.TimeOf(value)
	switch {
	case value == nil:
		return "cast(null as " + typ + ")", nil
	case warehouse == "bigquery" && strings.EqualFold(typ, "json"):
		if !quoted {
			encoded, err := pylib.ToJSON(value)
			if err != nil {
				return "", err
			}
			sql = string(encoded)
		}
		return "parse_json(" + u.Syntax().QuoteString(sql) + ")", nil
	case quoted && (warehouse == "bigquery" || warehouse == "databricks") &&
		(strings.Contains(typ, "<") || strings.EqualFold(typ, "geography")):
		// No text can be cast to these types, so the fixture holds an expression.
		return sql, nil
	case warehouse == "sqlserver" && (value == true || value == false):
		sql = "'" + sql + "'"
	case isTime:
		sql = "'" + strings.Replace(sql, " ", "T", 1) + "'"
	case quoted:
		escaped, err := call("escape_single_quotes", value)
		if err != nil {
			return "", err
		}
		if sql = "'" + escaped + "'"; parsed.Kind == schema.Text && parsed.Length > 0 {
			typ = dialect.SpellType(schema.Type{Kind: schema.Text}) // A cast would cut longer text in silence.
		}
	}
	return call("safe_cast", jinja.ValueOf(sql), jinja.ValueOf(typ))
}
