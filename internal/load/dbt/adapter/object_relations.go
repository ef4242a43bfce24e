package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// bindRelations reads a call whose arguments are all relations.
func bindRelations(c *jinja.Call, parameters ...string) ([]*Relation, error) {
	values := make([]jinja.Value, len(parameters))
	var pairs []any
	for i, name := range parameters {
		pairs = append(pairs, name, &values[i])
	}
	if err := c.Bind(pairs...); err != nil {
		return nil, err
	}
	relations := make([]*Relation, len(values))
	for i, v := range values {
		var err error
		if relations[i], err = toRelation(parameters[i], v); err != nil {
			return nil, err
		}
	}
	return relations, nil
}

func toRelation(name string, v jinja.Value) (*Relation, error) {
	r, ok := v.(*Relation)
	if !ok {
		return nil, wrongType("the argument '"+name+"'", "a relation, as ref() and api.Relation.create() give", v)
	}
	return r, nil
}

func (a *Adapter) isOwnDatabase(name string) bool {
	return strings.EqualFold(strings.Trim(name, `"`), a.database)
}

// listed makes the relation of a catalog's entry, which lies in the database and schema of in unless it says so.
func (o *object) listed(entry model.CatalogEntry, in schema.Relation) *Relation {
	stored := entry.Relation
	r := o.Relation(cmp.Or(stored.Database, in.Database), cmp.Or(stored.Schema, in.Schema), stored.Name, quoteAll)
	r.kind = "table"
	if entry.View {
		r.kind = "view"
	}
	return r
}

func (o *object) getRelation(c *jinja.Call) (jinja.Value, error) {
	path, err := bindPath(c, [3]part{})
	if err != nil {
		return nil, err
	}
	return o.find(c.Context(), path)
}

func (o *object) loadRelation(c *jinja.Call) (jinja.Value, error) {
	relations, err := bindRelations(c, "relation")
	if err != nil {
		return nil, err
	}
	return o.find(c.Context(), relations[0].path)
}

func (o *object) alreadyExists(c *jinja.Call) (jinja.Value, error) {
	var schemaName, name string
	if err := c.Bind("schema", &schemaName, "name", &name); err != nil {
		return nil, err
	}
	found, err := o.find(c.Context(), [3]part{partOf(o.database), partOf(schemaName), partOf(name)})
	return found != nil, err
}

// find gives a relation or None. The project's quoting, not the relation's, decides the case of the name.
func (o *object) find(ctx context.Context, path [3]part) (jinja.Value, error) {
	if !path[schemaPart].set || !path[identifierPart].set {
		return nil, errors.New("get_relation() needs a schema and an identifier; an ephemeral model has no relation")
	}
	if o.syntax == parse.DuckDB && !path[databasePart].set {
		return nil, nil
	}
	wanted := (&Relation{adapter: o.Adapter, path: path, quoted: o.Quoting.policy()}).Stored()
	if o.syntax == parse.Postgres {
		wanted.Database = o.database // dbt looks there whatever it is asked
	}
	entry, err := o.Catalog.Relation(ctx, wanted)
	if err != nil {
		return nil, err
	}
	search := [3]part{schemaPart: partOf(wanted.Schema), identifierPart: partOf(wanted.Name)}
	if entry == nil {
		return nil, o.checkNoNearMatch(ctx, wanted, search)
	}
	found := o.listed(*entry, wanted)
	if o.syntax == parse.DuckDB && o.Quoting == quoteAll {
		if _, err := found.matches(search); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// checkNoNearMatch fails, as dbt does, if the warehouse has the missing name in another case or without quotes.
func (o *object) checkNoNearMatch(ctx context.Context, wanted schema.Relation, search [3]part) error {
	if o.syntax != parse.Postgres && o.syntax != parse.Snowflake && !strings.Contains(wanted.Name, o.quote) {
		return nil
	}
	in := wanted.Sibling("")
	entries, err := o.Catalog.Relations(ctx, in)
	if folded := o.syntax.Stored(in.Schema, false); len(entries) == 0 && err == nil && folded != in.Schema {
		in.Schema = folded
		entries, err = o.Catalog.Relations(ctx, in)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		_, err = o.listed(entries[i], in).matches(search)
	}
	return err
}

func (o *object) relationsIn(c *jinja.Call) ([]*Relation, error) {
	arguments, err := bindRelations(c, "schema_relation")
	if err != nil {
		return nil, err
	}
	in := arguments[0].Stored().Sibling("")
	entries, err := o.Catalog.Relations(c.Context(), in)
	relations := make([]*Relation, len(entries))
	for i, entry := range entries {
		relations[i] = o.listed(entry, in)
	}
	return relations, err
}

func (o *object) listRelations(c *jinja.Call) (jinja.Value, error) { return o.relationsIn(c) }

// relationsTable serves the macro list_relations_without_caching, which gives a table and not a list.
func (o *object) relationsTable(c *jinja.Call) (jinja.Value, error) {
	relations, err := o.relationsIn(c)
	var rows model.Rows
	for _, name := range []string{"database", "name", "schema", "type"} {
		rows.Columns = append(rows.Columns, schema.Column{Name: name, Type: "text"})
	}
	for _, r := range relations {
		rows.Values = append(rows.Values,
			[]any{r.path[databasePart].text, r.path[identifierPart].text, r.path[schemaPart].text, r.kind})
	}
	return pylib.NewTable(rows), err
}

// matches reports whether the parts that search sets are the relation's. As in dbt, a match only but for case or
// quotes is an error.
func (r *Relation) matches(search [3]part) (bool, error) {
	exact := true
	for i, p := range search {
		if !p.set {
			continue
		}
		quote := r.adapter.quote
		if !strings.EqualFold(strings.Trim(p.text, quote), strings.Trim(r.path[i].text, quote)) {
			return false, nil
		}
		exact = exact && p.text == r.path[i].text
	}
	if !exact {
		wanted := Relation{adapter: r.adapter, path: search, quoted: allParts, included: allParts}
		return false, fmt.Errorf("the search for %s found %s, which differs only in case or quotes; "+
			"spell the name as it is stored, or rename the relation", wanted.Render(), r.Render())
	}
	return true, nil
}
