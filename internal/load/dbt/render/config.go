package render

import (
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// configObject is `config`. While parsing it can only be written, and while executing only read.
type configObject struct{ s *session }

func (s *session) config() *jinja.Dict {
	if s.node == nil {
		return nil
	}
	return s.node.Config
}

// Call implements jinja.Callable.
func (o configObject) Call(c *jinja.Call) (jinja.Value, error) {
	if o.s.execute {
		return "", nil
	}
	if len(c.Args) == 0 && len(c.Kwargs) > 0 {
		return "", o.record(c, c.Kwargs)
	}
	if len(c.Args) == 1 && len(c.Kwargs) == 0 {
		if values, ok := c.Args[0].(*jinja.Dict); ok {
			return "", o.record(c, kwargsOf(values))
		}
	}
	return nil, failf("config takes either keyword arguments or one dict").
		hinting("For example: {{ config(materialized='table') }}.")
}

func (o configObject) record(c *jinja.Call, settings []jinja.Kwarg) error {
	values := &jinja.Dict{}
	for _, setting := range settings {
		key := configKey(setting.Name)
		if _, twice := values.Get(key); twice {
			return failf("config is given both %s and %s", key, strings.ReplaceAll(key, "-", "_")).
				hinting("Keep one of them.")
		}
		v, err := jinja.Copy(setting.Value)
		if err != nil {
			return err
		}
		values.Set(key, v)
	}
	o.s.parsed.Configs = append(o.s.parsed.Configs, ConfigCall{Values: values, Pos: o.s.callPos(c)})
	return nil
}

func configKey(name string) string {
	if name == "pre_hook" || name == "post_hook" {
		return strings.ReplaceAll(name, "_", "-")
	}
	return name
}

// Attr implements jinja.Object.
func (o configObject) Attr(name string) (jinja.Value, bool) {
	config := o.s.config()
	switch name {
	case "get", "require":
		return o.reader(config, "config", name == "require"), true
	case "meta_get", "meta_require":
		return o.reader(dictAt(config, "meta"), "meta key", name == "meta_require"), true
	case "set":
		return jinja.Func(o.set), true
	case "persist_relation_docs":
		return constant(o.s.execute && jinja.Truth(valueAt(dictAt(config, "persist_docs"), "relation"))), true
	case "persist_column_docs":
		return constant(o.s.execute && jinja.Truth(valueAt(dictAt(config, "persist_docs"), "columns"))), true
	case "model":
		return o.s.member("model")
	}
	return nil, false
}

func (o configObject) set(c *jinja.Call) (jinja.Value, error) {
	var setting jinja.Kwarg
	if err := c.Bind("name", &setting.Name, "value", &setting.Value); err != nil || o.s.execute {
		return "", err
	}
	return "", o.record(c, []jinja.Kwarg{setting})
}

func (o configObject) reader(values *jinja.Dict, noun string, required bool) jinja.Func {
	if !o.s.execute {
		return constant("")
	}
	return func(c *jinja.Call) (jinja.Value, error) {
		var name string
		var fallback, validator jinja.Value
		parameters := []any{"name", &name, "default?", &fallback, "validator?", &validator}
		if required {
			parameters = []any{"name", &name, "validator?", &validator}
		}
		if err := c.Bind(parameters...); err != nil {
			return nil, err
		}
		v, found := lookUp(values, name)
		if !found {
			v, found = lookUp(values, configKey(name))
		}
		switch {
		case found:
			v = copyOf(v)
		case required:
			return nil, failf("the %s %q is required, but not set", noun, name).
				hinting("Set it in config(), in the node's properties or in dbt_project.yml.")
		default:
			v = fallback
		}
		if validator != nil && (required || fallback != nil) {
			if _, err := c.Invoke(validator, []jinja.Value{v}); err != nil {
				return nil, err
			}
		}
		return v, nil
	}
}

// anyOf is validation.any. Indexed with the allowed values, it gives a validator for config.get.
type anyOf struct{}

// Index implements jinja.Indexer.
func (anyOf) Index(key jinja.Value) (jinja.Value, bool) {
	allowed := []jinja.Value{key}
	if tuple, ok := key.(*jinja.Tuple); ok {
		allowed, _ = jinja.Items(tuple)
	}
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
		var v jinja.Value
		if err := c.Bind("value", &v); err != nil {
			return nil, err
		}
		for _, choice := range allowed {
			// Python's types, such as basestring, are undefined in a template, and check nothing.
			if equal, _ := jinja.Compare("==", v, choice); equal || isUndefined(choice) {
				return nil, nil
			}
		}
		return nil, failf("the value %q is not one of %s", printed(v), printed(jinja.NewList(allowed...)))
	}), true
}
