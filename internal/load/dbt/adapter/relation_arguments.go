package adapter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// record is a relation's path or one of its policies: a value for each part of the name.
type record struct {
	class  string
	values [3]jinja.Value
}

func (r *record) TypeName() string { return r.class }
func (r *record) Key() string      { return r.String() }
func (r *record) Repr() string     { return r.String() }

func (r *record) String() string { return dataclassRepr(r.class, partNames[:], r.values[:]) }

func (r *record) Attr(name string) (jinja.Value, bool) {
	if i := slices.Index(partNames[:], name); i >= 0 {
		return r.values[i], true
	}
	switch name {
	case "to_dict":
		return constant(r.dict()), true
	case "get_part":
		return jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
			var key string
			if err := c.Bind("key", &key); err != nil {
				return nil, err
			}
			if v, ok := r.dict().Get(key); ok {
				return v, nil
			}
			return nil, fmt.Errorf("%q is not one of database, schema and identifier", key)
		}), true
	}
	return nil, false
}

func (r *record) dict() *jinja.Dict {
	d := &jinja.Dict{}
	for i, name := range partNames {
		d.Set(name, r.values[i])
	}
	return d
}

// dataclassRepr prints plain values as Python prints a dataclass.
func dataclassRepr(class string, names []string, values []jinja.Value) string {
	fields := make([]string, len(names))
	for i, name := range names {
		text, _ := jinja.Repr(jinja.ValueOf(values[i])) // only a value beyond the limits fails
		fields[i] = name + "=" + text
	}
	return class + "(" + strings.Join(fields, ", ") + ")"
}

// constant is a method that takes no arguments.
func constant(v jinja.Value) jinja.Func {
	return func(c *jinja.Call) (jinja.Value, error) { return v, c.Bind() }
}

// wrongType is the error for an argument that is not what was wanted.
func wrongType(what, wanted string, v jinja.Value) error {
	if undefined, ok := v.(*jinja.Undefined); ok {
		return fmt.Errorf("%s must be %s, but %s", what, wanted, undefined.Reason())
	}
	return fmt.Errorf("%s must be %s, not %s", what, wanted, jinja.TypeName(v))
}

func toPart(name string, v jinja.Value) (part, error) {
	switch v := jinja.ValueOf(v).(type) {
	case nil:
		return part{}, nil
	case jinja.Str:
		return part{v.String(), true}, nil
	}
	return part{}, wrongType("a relation's "+name, "a string or none", v)
}

// bindPath reads the arguments database, schema and identifier, whose defaults are those of path.
func bindPath(c *jinja.Call, path [3]part) ([3]part, error) {
	values := [3]jinja.Value{path[0].value(), path[1].value(), path[2].value()}
	err := c.Bind("database?", &values[0], "schema?", &values[1], "identifier?", &values[2])
	for i := 0; i < len(path) && err == nil; i++ {
		path[i], err = toPart(partNames[i], values[i])
	}
	return path, err
}

// bind reads the arguments of include or quote, where None changes nothing.
func (p *policy) bind(c *jinja.Call) error {
	var values [3]jinja.Value
	err := c.Bind("database?", &values[0], "schema?", &values[1], "identifier?", &values[2])
	for i, v := range values {
		if v != nil {
			p[i] = jinja.Truth(v)
		}
	}
	return err
}

// eachPart visits the parts that a dict or a record has a value for.
func eachPart(argument jinja.Kwarg, visit func(i int, v jinja.Value) error) error {
	var d *jinja.Dict
	switch v := argument.Value.(type) {
	case nil:
		return nil
	case *jinja.Dict:
		d = v
	case *record:
		d = v.dict()
	default:
		return wrongType(argument.Name, "a dict", v)
	}
	for i, name := range partNames {
		if v, ok := d.Get(name); ok {
			if err := visit(i, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// incorporate returns the relation with the fields that the arguments name. As in dbt, other names change nothing.
func (r *Relation) incorporate(arguments []jinja.Kwarg) (*Relation, error) {
	r = r.clone()
	for _, argument := range arguments {
		if err := r.setField(argument); err != nil {
			return nil, err
		}
	}
	name := r.path[identifierPart].text
	if r.adapter.syntax == parse.Postgres && r.kind != "" && len([]rune(name)) > postgresNameLimit {
		return nil, fmt.Errorf("the name %q is longer than PostgreSQL's %d characters", name, postgresNameLimit)
	}
	return r, nil
}

func (r *Relation) setField(argument jinja.Kwarg) (err error) {
	switch argument.Name {
	case "path":
		return eachPart(argument, func(i int, v jinja.Value) (err error) {
			r.path[i], err = toPart(partNames[i], v)
			return err
		})
	case "quote_policy":
		return eachPart(argument, func(i int, v jinja.Value) error { r.quoted[i] = jinja.Truth(v); return nil })
	case "include_policy":
		return eachPart(argument, func(i int, v jinja.Value) error { r.included[i] = jinja.Truth(v); return nil })
	case "information_schema_view":
		r.view, err = toPart(argument.Name, argument.Value)
	case "limit":
		if r.limit, r.limited = argument.Value.(int); !r.limited && argument.Value != nil {
			return wrongType("a relation's limit", "an integer or none", argument.Value)
		}
	case "type":
		var kind part
		kind, err = toPart("type", argument.Value)
		if kind.set && !slices.Contains(slices.Collect(maps.Values(relationTypes)), kind.text) {
			return fmt.Errorf("%q is not a type of relation, as table, view and cte are", kind.text)
		}
		r.kind = kind.text
	}
	return err
}

// createRelation is api.Relation.create.
func (a *Adapter) createRelation(c *jinja.Call) (jinja.Value, error) {
	positional := [...]string{"database", "schema", "identifier", "type"}
	if len(c.Args) > len(positional) {
		return nil, fmt.Errorf("create() takes only %s by position", strings.Join(positional[:], ", "))
	}
	arguments := slices.Clone(c.Kwargs)
	for i, v := range c.Args {
		arguments = append(arguments, jinja.Kwarg{Name: positional[i], Value: v})
	}
	path := &jinja.Dict{}
	for _, argument := range arguments {
		path.Set(argument.Name, argument.Value)
	}
	blank := a.Relation("", "", "", a.projectQuoting(c))
	return blank.incorporate(append(arguments, jinja.Kwarg{Name: "path", Value: path}))
}

// projectQuoting finds the project's quoting in the `adapter` of the render, as `api` serves all renders.
func (a *Adapter) projectQuoting(c *jinja.Call) Quoting {
	if vars := c.Vars(); vars != nil {
		v, _ := vars.Attr("adapter")
		if o, ok := v.(*object); ok {
			return o.Quoting
		}
	}
	return a.quoting
}

// relationClass is api.Relation.
func (a *Adapter) relationClass() jinja.Object {
	class := jinja.Vars{
		"create":                     jinja.Func(a.createRelation),
		"get_default_quote_policy":   constant(a.quoting.policy().record()),
		"get_default_include_policy": constant(allParts.record()),
		"add_ephemeral_prefix": jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
			var name string
			err := c.Bind("name", &name)
			return ctePrefix + name, err
		}),
	}
	for name, kind := range relationTypes {
		class[name] = kind
	}
	return class
}

// API returns `api`, with the classes Relation and Column. Renders may share it.
func (a *Adapter) API() jinja.Object {
	return jinja.Vars{"Relation": a.relationClass(), "Column": columnClass{a}}
}
