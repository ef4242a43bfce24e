package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// DuckDB neither drops nor alters a table that a foreign key refers to. So moult stores none of Storage's foreign
// keys, and checks the rows that it writes by a query.

func isForeignKey(k schema.Constraint) bool { return k.Kind == schema.ForeignKey }

// replaceConstrained copies the rows into a table that is created with its constraints, which cannot be added later.
func (d Dialect) replaceConstrained(
	ctx context.Context, c adapters.Conn, r adapters.Replacement,
) (rows int64, err error) {
	source := r.From
	if source.IsZero() {
		stage := r.Relation.Sibling(adapters.StagePrefix + "constrained_" + r.Relation.Name)
		if source, _, err = d.Self.Stage(ctx, c, stage, r.Relation, r.Query); err != nil {
			return 0, err
		}
	}
	columns, err := readColumns(ctx, c, "SELECT column_name, column_type FROM (DESCRIBE FROM "+d.Name(source)+")")
	if err != nil {
		return 0, err
	}
	if len(columns) == 0 {
		// For `plan --sql` the stage is there only on paper, and so may the query's parents be.
		columns, _ = c.Describe(ctx, r.Query)
	}
	if err := d.CheckConstraints(r.Relation, r.Storage.Constraints, columns); err != nil {
		return 0, err
	}
	if r.Old != nil {
		if err := d.vacate(ctx, c, r); err != nil {
			return 0, err
		}
	}
	name, stored := d.Name(r.Relation), slices.DeleteFunc(slices.Clone(r.Storage.Constraints), isForeignKey)
	create := "CREATE TABLE " + name + " (" + d.ConstrainedDefinitions(columns, stored) + ")"
	if err := standard.Run(ctx, c, create); err != nil {
		return 0, err
	}
	if rows, err = c.Exec(ctx, "INSERT INTO "+name+" FROM "+d.Name(source)); err != nil {
		return 0, err
	}
	for _, k := range standard.Filter(r.Storage.Constraints, isForeignKey) {
		if err := d.checkForeignKey(ctx, c, r.Relation, name, k); err != nil {
			return 0, err
		}
	}
	return rows, standard.Run(ctx, c, "DROP TABLE "+d.Name(source))
}

// Merge implements adapters.Operations. Only the values that it writes must keep the foreign keys, as a parent may
// have been rebuilt without older ones.
func (d Dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if err := d.refuseIfHidden(c, m.Target); err != nil {
		return err
	}
	if err := d.Dialect.Merge(ctx, c, m); err != nil {
		return err
	}
	for _, k := range standard.Filter(m.Constraints, isForeignKey) {
		written := standard.Filter(k.Columns, func(name string) bool {
			return schema.Naming{Syntax: d.Grammar}.Has(slices.Concat(m.Insert, m.Update), name)
		})
		if len(written) == 0 {
			continue
		}
		rows := fmt.Sprintf("(FROM %s SEMI JOIN %s AS s USING (%s))",
			d.Name(m.Target), d.Name(m.Source), d.List("", written))
		if err := d.checkForeignKey(ctx, c, m.Target, rows, k); err != nil {
			return err
		}
	}
	return nil
}

// checkForeignKey runs a statement that fails if one of a table's rows, given as SQL, refers to nothing.
func (d Dialect) checkForeignKey(
	ctx context.Context, c adapters.Conn, table schema.Relation, rows string, k schema.Constraint,
) (err error) {
	parent, keys := d.Name(k.To), standard.Map(k.ToColumns, quote)
	if k.To.IsZero() {
		parent, _ = cutAt(k.Expression, "ON", "MATCH")
		parent, keys, _ = d.Items(parent)
	}
	if parent = strings.TrimSpace(parent); len(keys) == 0 {
		keys, err = standard.Column(ctx, c,
			"SELECT name FROM pragma_table_info("+text(parent)+") WHERE pk ORDER BY cid")
		if keys = standard.Map(keys, quote); err != nil {
			return err
		}
	}
	if len(keys) != len(k.Columns) {
		return diag.BadValue.Errorf("the foreign key (%s) of %s refers to %d columns of %s",
			strings.Join(k.Columns, ", "), table, len(keys), parent).WithHint("Name as many to_columns as columns.")
	}
	var present, matches []string
	for i, column := range k.Columns {
		present = append(present, "t."+quote(column)+" IS NOT NULL")
		matches = append(matches, "p."+keys[i]+" = t."+quote(column))
	}
	broken := fmt.Sprintf("a row of %s violates its foreign key constraint: (%s) = (",
		table, strings.Join(k.Columns, ", "))
	return standard.Run(ctx, c, fmt.Sprintf(
		"SELECT error(concat(%s, concat_ws(', ', %s), %s))\nFROM %s AS t WHERE %s AND NOT EXISTS (FROM %s AS p WHERE %s)",
		text(broken), d.List("t.", k.Columns), text(") is not in "+parent),
		rows, strings.Join(present, " AND "), parent, strings.Join(matches, " AND ")))
}

// release rewrites the tables whose stored foreign keys, such as dbt makes, refer to a table. They lose those keys.
func (d Dialect) release(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	referrers, err := d.referrers(ctx, c, table)
	if err != nil {
		return err
	}
	for _, name := range referrers {
		child := table.Sibling(name)
		if err := d.release(ctx, c, child); err != nil {
			return err
		}
		g, err := d.readAlterBlockers(ctx, c, child)
		if err != nil {
			return err
		}
		def, err := d.readDefinition(ctx, c, child)
		if err != nil {
			return err
		}
		def.constraints = slices.DeleteFunc(def.constraints, func(constraint string) bool {
			return d.refersTo(constraint, table.Name)
		})
		if err := d.write(ctx, c, child, child, def, nil); err != nil {
			return err
		}
		if err := standard.Run(ctx, c, d.createIndexes(child, named(g.indexes))...); err != nil {
			return err
		}
	}
	return nil
}

func (d Dialect) refersTo(constraint, table string) bool {
	_, reference := ownPart(constraint)
	reference, _ = cutAt(reference, "(")
	tokens, _ := parse.Lex(reference, d.Grammar)
	return len(tokens) > 0 && d.SameName(tokens[len(tokens)-1].Value(reference, d.Grammar), table)
}
