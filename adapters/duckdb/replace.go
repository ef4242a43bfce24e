package duckdb

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

func temporary(name string) schema.Relation {
	return schema.Relation{Database: "temp", Schema: "main", Name: name}
}

// Stage implements adapters.Operations with a temporary table, which costs no
// write to the file and which no crash leaves behind.
func (d Dialect) Stage(
	ctx context.Context, c adapters.Conn, name, _ schema.Relation, query string,
) (schema.Relation, int64, error) {
	stage := temporary(name.Name)
	rows, err := d.Fill(ctx, c, stage, "CREATE OR REPLACE TEMPORARY TABLE "+quote(stage.Name)+" AS\n"+query)
	return stage, rows, err
}

// Tidy implements adapters.Operations. Nothing outlives its transaction or session.
func (Dialect) Tidy(context.Context, adapters.Conn, schema.Relation, string) error { return nil }

// Replace implements adapters.Operations.
func (d Dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	r = standard.Prepared(r)
	if err := d.checkReplacement(c, r); err != nil {
		return 0, err
	}
	if r.Old != nil && r.Old.View {
		r.Archive = schema.Relation{}
	}
	if r.Old != nil && r.Old.Constrained && r.Storage.Exact {
		if err := d.release(ctx, c, r.Relation); err != nil {
			return 0, err
		}
	}
	if r.View {
		if r.Old != nil && !r.Old.View {
			if err := d.vacate(ctx, c, r); err != nil {
				return 0, err
			}
		}
		return 0, standard.Run(ctx, c, d.CreateOrReplace(r))
	}
	if r.Old != nil && !r.Storage.Exact && (len(r.Old.Indexes) > 0 || r.Old.Constrained) {
		return d.replaceKeepingIndexes(ctx, c, r)
	}
	if rows, err = d.replaceTable(ctx, c, r); err != nil {
		return 0, err
	}
	return rows, d.addIndexes(ctx, c, r.Relation, d.specified(r), r.Storage.Indexes)
}

func (d Dialect) checkReplacement(c adapters.Conn, r adapters.Replacement) error {
	if r.Materialized {
		return standard.NoMaterializedViews(r.Relation)
	}
	for _, spec := range r.Storage.IndexSpecs {
		if spec.Method != "" {
			return diag.Unsupported.Errorf("an index of %s has the type %s, and DuckDB's have none", r.Relation,
				spec.Method).
				WithHint("Remove the index's type.")
		}
	}
	return d.refuseIfHidden(c, r.Relation)
}

// CreateOrReplace implements standard.Creator. DuckDB takes the database off the names in
// a view, and then finds a schema of the database's name ambiguous. It leaves a string alone.
func (d Dialect) CreateOrReplace(r adapters.Replacement) string {
	if r.View && d.repeatsDatabase(r.Query) {
		r.Query = "SELECT * FROM query(" + text(r.Query) + ")"
	}
	return d.Dialect.CreateOrReplace(r)
}

// repeatsDatabase reports whether a query has a name of the form x.x.table.
func (d Dialect) repeatsDatabase(query string) bool {
	tokens, _ := parse.Lex(query, d.Grammar)
	for i := 0; i+3 < len(tokens); i++ {
		if database, in := tokens[i], tokens[i+2]; tokens[i+1].Key == "." && tokens[i+3].Key == "." &&
			d.SameName(database.Value(query, d.Grammar), in.Value(query, d.Grammar)) {
			return true
		}
	}
	return false
}

// replaceKeepingIndexes gives the new table the old one's indexes and constraints.
// DuckDB adds no constraint to a table that exists, so they cost a copy.
func (d Dialect) replaceKeepingIndexes(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	g, err := d.readAlterBlockers(ctx, c, r.Relation)
	if err != nil {
		return 0, err
	}
	var old definition
	if r.Old.Constrained {
		if err := d.refuseIfReferred(ctx, c, r.Relation); err != nil {
			return 0, err
		}
		if old, err = d.readDefinition(ctx, c, r.Relation); err != nil {
			return 0, err
		}
	}
	if rows, err = d.replaceTable(ctx, c, r); err != nil {
		return 0, err
	}
	now, err := c.Describe(ctx, "FROM "+d.Name(r.Relation))
	if err == nil && r.Old.Constrained && standard.KeepsConstraints(r.Storage) {
		err = d.write(ctx, c, r.Relation, r.Relation, d.forColumns(old, now, r.Renamed), nil)
	}
	if err != nil {
		return 0, err
	}
	indexes := d.specified(r)
	if standard.KeepsIndexes(r.Storage) {
		indexes = d.following(g.indexes, r.Old.Columns, now, r.Renamed)
	}
	if !standard.KeepsConstraints(r.Storage) {
		indexes = named(indexes)
	}
	return rows, d.addIndexes(ctx, c, r.Relation, indexes, r.Storage.Indexes)
}

func (d Dialect) replaceTable(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	filled := r.From
	switch {
	case len(r.Storage.Constraints) > 0:
		return d.replaceConstrained(ctx, c, r)
	case !filled.IsZero():
		rows, err = d.Count(ctx, c, filled)
	case r.Old == nil || !r.Old.View && r.Archive.IsZero():
		return d.Fill(ctx, c, r.Relation, d.CreateOrReplace(r))
	default:
		// The query may read the old relation, which therefore stays until the query has run.
		filled = d.Side(r.Relation)
		rows, err = d.Fill(ctx, c, filled, d.CreateOrReplace(adapters.Replacement{Relation: filled, Query: r.Query}))
	}
	if err != nil {
		return 0, err
	}
	if r.Old != nil {
		if err := d.vacate(ctx, c, r); err != nil {
			return 0, err
		}
	}
	return rows, d.Self.Move(ctx, c, adapters.Table{Relation: filled}, r.Relation)
}

// vacate frees the name of r.Old, and keeps its rows if there is to be an archive.
func (d Dialect) vacate(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	old := adapters.Table{Relation: r.Relation, View: r.Old.View}
	if r.Archive.IsZero() {
		return d.Drop(ctx, c, old)
	}
	archived, err := d.Exists(ctx, c, r.Archive)
	if err != nil {
		return err
	}
	if !archived {
		g, err := d.readAlterBlockers(ctx, c, r.Relation)
		if err != nil {
			return err
		}
		if !g.hasKeys() && len(g.checks) == 0 && d.sameSchema(r.Relation, r.Archive) {
			return standard.Run(ctx, c, append(d.dropIndexes(r.Relation, g.indexes), d.rename(old, r.Archive))...)
		}
		if err := d.Copy(ctx, c, r.Relation, r.Archive); err != nil {
			return err
		}
	}
	return d.Drop(ctx, c, old)
}

func (d Dialect) sameSchema(a, b schema.Relation) bool {
	return d.SameName(a.Database, b.Database) && d.SameName(a.Schema, b.Schema)
}

func (d Dialect) rename(from adapters.Table, to schema.Relation) string {
	return "ALTER " + standard.Kind(from.View) + " " + d.Name(from.Relation) + " RENAME TO " + quote(to.Name)
}

// Move implements adapters.Operations. DuckDB renames only within a schema, and
// only a table that has no index.
func (d Dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	near := d.sameSchema(from.Relation, to)
	// What moult has only just filled has no index, and asking would walk the catalog.
	fresh := strings.HasPrefix(from.Relation.Name, adapters.StagePrefix) || from.Relation == d.Side(to)
	if near && (from.View || fresh) {
		return standard.Run(ctx, c, d.rename(from, to))
	}
	if from.View {
		return d.moveView(ctx, c, from, to)
	}
	g, err := d.readAlterBlockers(ctx, c, from.Relation)
	if err != nil {
		return err
	}
	if g.hasKeys() {
		if err := d.refuseIfReferred(ctx, c, from.Relation); err != nil {
			return err
		}
	}
	if near && len(g.checks) == 0 {
		err = standard.Run(ctx, c, append(d.dropIndexes(from.Relation, g.indexes), d.rename(from, to))...)
	} else {
		err = d.Rewrite(ctx, c, from.Relation, to, nil)
	}
	if err != nil {
		return err
	}
	return d.addIndexes(ctx, c, to, named(g.indexes), nil)
}

func (d Dialect) moveView(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	definitions, err := standard.Column(ctx, c, "SELECT sql FROM duckdb_views() WHERE "+inSchema(from.Relation)+
		" AND lower(view_name) = lower("+text(from.Relation.Name)+")")
	if err != nil {
		return err
	}
	var statements []string
	for _, definition := range definitions {
		_, afterName := cutAt(definition, "(", "AS")
		statements = append(statements, "CREATE VIEW "+d.Name(to)+" "+afterName)
	}
	return standard.Run(ctx, c, append(statements, "DROP VIEW "+d.Name(from.Relation))...)
}
