package adapter

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// write runs the statement that sql makes from the call's arguments, which are all relations.
func (o *object) write(c *jinja.Call, sql func(r []*Relation) (string, error), names ...string) (jinja.Value, error) {
	relations, err := bindRelations(c, names...)
	if err != nil {
		return nil, err
	}
	statement, err := sql(relations)
	if err == nil {
		_, err = o.Catalog.Run(c.Context(), statement)
	}
	return nil, err
}

// schemaName is the relation's schema as CREATE SCHEMA and DROP SCHEMA take it.
func (o *object) schemaName(r *Relation) (string, error) {
	if r.path[schemaPart].text == "" || !r.included[schemaPart] {
		return "", fmt.Errorf("the relation %s names no schema", r.Render())
	}
	r = r.withoutIdentifier()
	if o.syntax == parse.Postgres || o.syntax == parse.TSQL {
		if database := r.path[databasePart].text; database != "" && !o.isOwnDatabase(database) {
			return "", fmt.Errorf("the schema %s is outside the target's database, %s", r.Render(), o.database)
		}
		r.included[databasePart] = false
	}
	return r.Render(), nil
}

func (o *object) createSchema(c *jinja.Call) (jinja.Value, error) {
	return o.write(c, func(r []*Relation) (string, error) {
		name, err := o.schemaName(r[0])
		if o.syntax == parse.TSQL {
			return fmt.Sprintf("if schema_id(%s) is null exec(%s)",
				o.syntax.QuoteString(r[0].Stored().Schema), o.syntax.QuoteString("create schema "+name)), err
		}
		return "create schema if not exists " + name, err
	}, "relation")
}

func (o *object) dropSchema(c *jinja.Call) (jinja.Value, error) {
	return o.write(c, func(r []*Relation) (string, error) {
		name, err := o.schemaName(r[0])
		if o.syntax != parse.TSQL {
			name += " cascade"
		}
		return "drop schema if exists " + name, err
	}, "relation")
}

func (o *object) dropRelation(c *jinja.Call) (jinja.Value, error) {
	return o.write(c, func(relations []*Relation) (string, error) {
		r := relations[0].clone()
		if r.kind == "" {
			return "", fmt.Errorf("cannot drop %s, as its type is unknown; use adapter.get_relation()", r.Render())
		}
		cascade := ""
		switch o.syntax {
		case parse.DuckDB, parse.Postgres, parse.Snowflake:
			cascade = " cascade"
		case parse.TSQL:
			// DROP VIEW takes no database.
			r.included[databasePart] = r.kind != "view" || !o.isOwnDatabase(r.Stored().Database)
		}
		return "drop " + r.keyword() + " if exists " + r.Render() + cascade, nil
	}, "relation")
}

// keyword is the relation's type as a statement names it.
func (r *Relation) keyword() string {
	if r.kind == "" {
		return "table"
	}
	return strings.ReplaceAll(r.kind, "_", " ")
}

func (o *object) renameRelation(c *jinja.Call) (jinja.Value, error) {
	return o.write(c, func(r []*Relation) (string, error) {
		from, to := r[0], r[1].clone()
		switch o.syntax {
		case parse.TSQL:
			return fmt.Sprintf("exec sp_rename %s, %s",
				o.syntax.QuoteString(from.Render()), o.syntax.QuoteString(to.Stored().Name)), nil
		case parse.DuckDB, parse.Postgres, parse.BigQuery:
			to.included = policy{identifierPart: true}
		}
		keyword := from.keyword()
		if o.syntax == parse.Postgres {
			keyword = "table" // which renames any relation
		} else if from.kind == "" {
			keyword = to.keyword()
		}
		return "alter " + keyword + " " + from.Render() + " rename to " + to.Render(), nil
	}, "from_relation", "to_relation")
}

func (o *object) truncateRelation(c *jinja.Call) (jinja.Value, error) {
	return o.write(c, func(r []*Relation) (string, error) { return "truncate table " + r[0].Render(), nil }, "relation")
}

// alterColumnType serves the macro of that name.
func (o *object) alterColumnType(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	var name, dataType string
	if err := c.Bind("relation", &v, "column_name", &name, "new_column_type", &dataType); err != nil {
		return nil, err
	}
	r, err := toRelation("relation", v)
	if err != nil {
		return nil, err
	}
	return nil, o.changeType(c.Context(), r, name, dataType)
}

func (o *object) changeType(ctx context.Context, r *Relation, name, dataType string) error {
	// The operands are the table, the column, the type and a spare column.
	format := "alter table %[1]s alter column %[2]s type %[3]s"
	switch o.syntax {
	case parse.Postgres:
		// As in dbt, the column moves to the end, and views on it do not stand in the way.
		format = "alter table %[1]s add column %[4]s %[3]s;\nupdate %[1]s set %[4]s = %[2]s;\n" +
			"alter table %[1]s drop column %[2]s cascade;\nalter table %[1]s rename column %[4]s to %[2]s"
	case parse.Snowflake, parse.BigQuery:
		format = "alter table %[1]s alter column %[2]s set data type %[3]s"
	case parse.TSQL:
		format = "alter table %[1]s alter column %[2]s %[3]s"
	}
	_, err := o.Catalog.Run(ctx, fmt.Sprintf(format, r.Render(), o.Quote(name), dataType, o.Quote(name+"__dbt_alter")))
	return err
}

func (o *object) expandTargetColumnTypes(c *jinja.Call) (jinja.Value, error) {
	from, to, target, err := o.columnsOfBoth(c)
	for _, wide := range from {
		for _, narrow := range to {
			if err == nil && narrow.name == wide.name && narrow.canExpandTo(wide) {
				err = o.changeType(c.Context(), target, narrow.name, o.stringType(wide.stringSize()))
			}
		}
	}
	return nil, err
}
