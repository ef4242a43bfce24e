package parser

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Short names for what nearly every line here calls.
var (
	newDict = manifest.NewDict
	lookup  = manifest.Lookup
	textOf  = manifest.Text
	listOf  = manifest.Elements
)

// updated gives a new dict with the entries of each value that is a dict. The last to have a key wins.
func updated(dicts ...jinja.Value) *jinja.Dict {
	result := &jinja.Dict{}
	for _, v := range dicts {
		if d, ok := v.(*jinja.Dict); ok && d != nil {
			for key, value := range d.All() {
				put(result, key, value)
			}
		}
	}
	return result
}

// put sets a key that comes from another dict. Set is much the faster, but takes only strings.
func put(d *jinja.Dict, key, value jinja.Value) {
	if text, ok := key.(jinja.Str); ok {
		d.Set(text.String(), value)
	} else {
		_ = d.Put(key, value) // it was a key before
	}
}

// printed is Python's str.
func printed(v jinja.Value) string {
	if v == nil {
		return "None"
	}
	return textOf(v)
}

func isText(v jinja.Value) bool {
	_, ok := v.(jinja.Str)
	return ok
}

func textsOf(v jinja.Value) []string {
	var texts []string
	for _, item := range listOf(v) {
		texts = append(texts, printed(item))
	}
	return texts
}

// appendNew appends the items that list does not have yet.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// orElse gives the first value that is not None.
func orElse(values ...jinja.Value) jinja.Value {
	for _, v := range values {
		if v != nil {
			return v
		}
	}
	return nil
}
