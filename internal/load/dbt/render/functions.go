package render

import (
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/load/pyyaml"
)

// functions holds the members of every context that depend only on their arguments.
var functions = map[string]jinja.Func{
	"return":            returnValue,
	"tojson":            toJSON,
	"fromjson":          fromJSON,
	"toyaml":            toYAML,
	"fromyaml":          fromYAML,
	"set":               set,
	"set_strict":        setStrict,
	"zip":               zip,
	"zip_strict":        func(c *jinja.Call) (jinja.Value, error) { return zipped(c.Args) },
	"local_md5":         localMD5,
	"diff_of_two_dicts": diffOfTwoDicts,
}

func returnValue(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	if err := c.Bind("data", &v); err != nil {
		return nil, err
	}
	return nil, jinja.Return(v)
}

// orDefault gives the fallback in place of an error, unless that is a limit's.
func orDefault(v jinja.Value, err error, fallback jinja.Value) (jinja.Value, error) {
	if err != nil && !errors.Is(err, jinja.ErrLimit) {
		return fallback, nil
	}
	return v, err
}

// toJSON fails, as in dbt, for a value that JSON does not have, even if there is a default.
func toJSON(c *jinja.Call) (jinja.Value, error) {
	var v, fallback jinja.Value
	var sortKeys bool
	if err := c.Bind("value", &v, "default?", &fallback, "sort_keys?", &sortKeys); err != nil {
		return nil, err
	}
	return jinja.JSON(v, sortKeys)
}

func toYAML(c *jinja.Call) (jinja.Value, error) {
	var v, fallback jinja.Value
	var sortKeys bool
	if err := c.Bind("value", &v, "default?", &fallback, "sort_keys?", &sortKeys); err != nil {
		return nil, err
	}
	text, err := pyyaml.Dump(v, sortKeys)
	return orDefault(text, err, fallback)
}

func fromJSON(c *jinja.Call) (jinja.Value, error) {
	var text string
	var fallback jinja.Value
	if err := c.Bind("string", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	v, err := pylib.FromJSON(text)
	return orDefault(v, err, fallback)
}

func fromYAML(c *jinja.Call) (jinja.Value, error) {
	var input, fallback jinja.Value
	if err := c.Bind("value", &input, "default?", &fallback); err != nil {
		return nil, err
	}
	text, ok := input.(jinja.Str)
	if !ok {
		return fallback, nil
	}
	v, err := pyyaml.Load(text.String())
	return orDefault(v, err, fallback)
}

func set(c *jinja.Call) (jinja.Value, error) {
	var items, fallback jinja.Value
	if err := c.Bind("value", &items, "default?", &fallback); err != nil {
		return nil, err
	}
	v, err := jinja.NewSet(items)
	return orDefault(v, err, fallback)
}

func setStrict(c *jinja.Call) (jinja.Value, error) {
	var items jinja.Value
	if err := c.Bind("value", &items); err != nil {
		return nil, err
	}
	return jinja.NewSet(items)
}

func zip(c *jinja.Call) (jinja.Value, error) {
	var fallback jinja.Value
	for _, kwarg := range c.Kwargs {
		if kwarg.Name != "default" {
			return nil, failf("zip() has no parameter '%s'", kwarg.Name)
		}
		fallback = kwarg.Value
	}
	v, err := zipped(c.Args)
	return orDefault(v, err, fallback)
}

func zipped(iterables []jinja.Value) (jinja.Value, error) {
	var rows [][]jinja.Value
	for i, iterable := range iterables {
		items, err := jinja.Items(iterable)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			rows = make([][]jinja.Value, len(items))
		}
		rows = rows[:min(len(rows), len(items))]
		for j := range rows {
			rows[j] = append(rows[j], items[j])
		}
	}
	list := jinja.NewList()
	for _, row := range rows {
		list.Append(jinja.NewTuple(row...))
	}
	return list, nil
}

func localMD5(c *jinja.Call) (jinja.Value, error) {
	var text string
	err := c.Bind("value", &text)
	return fmt.Sprintf("%x", md5.Sum([]byte(text))), err
}

// diffOfTwoDicts gives the items of the lists in one dict that the other lacks, ignoring case.
func diffOfTwoDicts(c *jinja.Call) (jinja.Value, error) {
	var first, second jinja.Value
	if err := c.Bind("dict_a", &first, "dict_b", &second); err != nil {
		return nil, err
	}
	a, isDict := first.(*jinja.Dict)
	b, alsoDict := second.(*jinja.Dict)
	if !isDict || !alsoDict {
		return nil, failf("diff_of_two_dicts takes two dicts, not %s and %s",
			jinja.TypeName(first), jinja.TypeName(second))
	}
	known := map[string][]jinja.Value{}
	for _, entry := range kwargsOf(b) {
		known[strings.ToLower(entry.Name)] = listAt(b, entry.Name)
	}
	diff := &jinja.Dict{}
	for _, entry := range kwargsOf(a) {
		others, shared := known[strings.ToLower(entry.Name)]
		rest := slices.DeleteFunc(slices.Clone(listAt(a, entry.Name)), func(item jinja.Value) bool {
			same := func(other jinja.Value) bool { return strings.EqualFold(printed(other), printed(item)) }
			return slices.ContainsFunc(others, same)
		})
		if len(rest) > 0 || !shared {
			diff.Set(entry.Name, rest)
		}
	}
	return diff, nil
}
