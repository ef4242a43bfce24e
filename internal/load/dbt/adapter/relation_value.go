package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// relationTypes maps the names of a relation's constants to the types that they stand for.
var relationTypes = map[string]string{
	"Table": "table", "View": "view", "CTE": "cte", "MaterializedView": "materialized_view", "External": "external",
	"Ephemeral": "ephemeral", "PointerTable": "pointer_table", "Function": "function",
	"DynamicTable": "dynamic_table", "StreamingTable": "streaming_table",
}

// IsMapping is Jinja's test `mapping` as dbt answers it: a relation is a mapping too.
func IsMapping(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	if err := c.Bind("value", &v); err != nil {
		return nil, err
	}
	switch v.(type) {
	case *jinja.Dict, *Relation:
		return true, nil
	}
	return false, nil
}

// TypeName returns the name of dbt's class.
func (r *Relation) TypeName() string {
	if r.isInformationSchema {
		return "InformationSchema"
	}
	return r.adapter.class + "Relation"
}

// Repr implements jinja.Representer.
func (r *Relation) Repr() string { return "<" + r.TypeName() + " " + r.Render() + ">" }

// Key implements jinja.Keyed. Relations are equal if their names, policies and types are.
func (r *Relation) Key() string {
	return fmt.Sprintf("%s %#v %v %v %s %q", r.TypeName(), r.path, r.quoted, r.included, r.kind, r.String())
}

// Operate implements jinja.Operand, for `'schema' in relation`.
func (r *Relation) Operate(op string, other jinja.Value, _ bool) (jinja.Value, bool, error) {
	name, isName := other.(jinja.Str)
	if op != "in" || !isName {
		return nil, false, nil
	}
	_, found := r.Attr(name.String())
	return found, true, nil
}

func (p part) value() jinja.Value {
	if !p.set {
		return nil
	}
	return p.text
}

// Attr implements jinja.Object.
func (r *Relation) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "database", "schema", "identifier":
		return r.path[slices.Index(partNames[:], name)].value(), true
	case "name", "table":
		return r.path[identifierPart].value(), true
	case "project":
		return r.path[databasePart].value(), r.adapter.syntax == parse.BigQuery
	case "dataset":
		return r.path[schemaPart].value(), r.adapter.syntax == parse.BigQuery
	case "type":
		return partOf(r.kind).value(), true
	case "is_table", "is_view", "is_cte", "is_materialized_view", "is_function", "is_dynamic_table":
		return r.kind == strings.TrimPrefix(name, "is_"), true
	case "is_pointer":
		return r.kind == "pointer_table", true
	case "can_be_renamed", "can_be_replaced":
		return r.adapter.syntax != parse.DuckDB && (r.kind == "table" || r.kind == "view"), true
	case "path":
		return r.pathRecord(), true
	case "quote_policy":
		return r.quoted.record(), true
	case "include_policy":
		return r.included.record(), true
	case "quote_character":
		return r.adapter.quote, true
	case "require_alias":
		return r.requiresAlias(), true
	case "dbt_created":
		return false, true
	case "external":
		return partOf(r.external).value(), r.adapter.syntax == parse.DuckDB
	case "catalog":
		return nil, true
	case "limit":
		if r.limited {
			return r.limit, true
		}
		return nil, true
	case "information_schema_view":
		return r.view.value(), r.isInformationSchema
	}
	if kind, ok := relationTypes[name]; ok {
		return kind, true
	}
	method := r.method(name)
	return method, method != nil
}

func (r *Relation) method(name string) jinja.Func {
	switch name {
	case "render":
		return constant(r.Render())
	case "render_limited":
		return constant(r.renderLimited())
	case "without_identifier":
		return constant(r.withoutIdentifier())
	case "information_schema_only":
		return constant(r.informationSchema(part{}))
	case "to_dict":
		return constant(r.dict())
	case "relation_max_name_length":
		if r.adapter.syntax == parse.Postgres {
			return constant(postgresNameLimit)
		}
	case "quoted":
		return r.adapter.quoteFunc
	case "get":
		return r.get
	case "include":
		return func(c *jinja.Call) (jinja.Value, error) {
			changed := r.clone()
			return changed, changed.included.bind(c)
		}
	case "quote":
		return func(c *jinja.Call) (jinja.Value, error) {
			changed := r.clone()
			return changed, changed.quoted.bind(c)
		}
	case "incorporate", "replace":
		return func(c *jinja.Call) (jinja.Value, error) {
			if len(c.Args) > 0 {
				return nil, fmt.Errorf("%s() takes only named arguments, such as path={'schema': 'name'}", name)
			}
			return r.incorporate(c.Kwargs)
		}
	case "replace_path":
		return r.replacePath
	case "information_schema":
		return func(c *jinja.Call) (jinja.Value, error) {
			var view string
			err := c.Bind("view_name?", &view)
			return r.informationSchema(partOf(view)), err
		}
	case "matches":
		return func(c *jinja.Call) (jinja.Value, error) {
			search, err := bindPath(c, [3]part{})
			if err != nil {
				return nil, err
			}
			if search == [3]part{} {
				return nil, errors.New("matches() needs a database, a schema or an identifier")
			}
			return r.matches(search)
		}
	case "create":
		return r.adapter.createRelation
	}
	return nil
}

func (r *Relation) get(c *jinja.Call) (jinja.Value, error) {
	var key string
	var fallback jinja.Value
	if err := c.Bind("key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if key == "metadata" {
		return map[string]string{"type": r.TypeName()}, nil
	}
	if v, ok := r.Attr(key); ok {
		return v, nil
	}
	return fallback, nil
}

func (r *Relation) replacePath(c *jinja.Call) (jinja.Value, error) {
	path, err := bindPath(c, r.path)
	changed := r.clone()
	changed.path = path
	return changed, err
}

func (r *Relation) pathRecord() *record {
	return &record{"Path", [3]jinja.Value{r.path[0].value(), r.path[1].value(), r.path[2].value()}}
}

func (p policy) record() *record { return &record{"Policy", [3]jinja.Value{p[0], p[1], p[2]}} }

func (r *Relation) dict() *jinja.Dict {
	d := &jinja.Dict{}
	for _, name := range []string{
		"path", "type", "quote_character", "include_policy", "quote_policy", "dbt_created", "limit", "require_alias",
	} {
		v, _ := r.Attr(name)
		if fields, ok := v.(*record); ok {
			v = fields.dict()
		}
		d.Set(name, v)
	}
	return d
}
