package profile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// output is one rendered target of a profile, with what has been made of it so far.
type output struct {
	request       Request
	profile, name string
	at            diag.Pos
	keys          map[string]*field
	// asked holds the keys that were looked for, which are the known ones.
	asked map[string]bool

	// adapter and values are moult's adapter and its keys.
	adapter          string
	values           map[string]string
	database, schema string
	downloads        []string
	temporary        string
	credentials      map[string]string
	target           *jinja.Dict
	// diags stop every command, and refused only those that connect.
	diags, refused diag.List
}

type field struct {
	value jinja.Value
	pos   diag.Pos
}

func newOutput(request Request, profile, name string, at diag.Pos) *output {
	return &output{
		request: request, profile: profile, name: name, at: at, keys: map[string]*field{}, asked: map[string]bool{},
		values: map[string]string{}, credentials: secretVariables(), target: &jinja.Dict{},
	}
}

func (o *output) resolveAliases(aliases map[string]string) {
	for _, alias := range sortedKeys(aliases) {
		key := aliases[alias]
		if o.asked[alias] = true; o.keys[alias] == nil {
			continue
		}
		if o.keys[key] != nil {
			o.diags.Add(diag.DuplicateName.Errorf("%s is another name for %s, which is set too", alias, key).
				At(o.pos(alias)).WithHint("Keep one of the two."))
		}
		o.keys[key] = o.keys[alias]
		delete(o.keys, alias)
	}
}

func (o *output) get(key string) jinja.Value {
	if o.asked[key] = true; o.keys[key] == nil {
		return nil
	}
	return o.keys[key].value
}

func (o *output) pos(key string) diag.Pos {
	if o.keys[key] == nil {
		return o.at
	}
	return o.keys[key].pos
}

func (o *output) wrong(key, what string) {
	o.diags.Add(diag.BadValue.Errorf("%s must be %s", key, what).At(o.pos(key)))
}

func (o *output) text(key string) string {
	switch o.get(key).(type) {
	case *jinja.Dict, *jinja.List:
		o.diags.Add(diag.BadValue.Errorf("%s must be text", key).At(o.pos(key)).
			WithHint("Put quotes around a value that starts with [ or {."))
		return ""
	}
	return manifest.Text(o.get(key))
}

func (o *output) required(key string) string {
	if manifest.Text(o.get(key)) == "" {
		o.diags.Add(diag.BadValue.Errorf("the target %s needs a value for %s", o.name, key).At(o.pos(key)))
	}
	return o.text(key)
}

// credential reads a value that no message may show.
func (o *output) credential(key string) string { return o.hide(key, o.text(key)) }

func (o *output) hide(name, value string) string {
	if value != "" && o.credentials[value] == "" {
		o.credentials[value] = name
	}
	return value
}

func (o *output) number(key string, unset int) int {
	if o.get(key) == nil {
		return unset
	}
	number, err := strconv.Atoi(manifest.Text(o.get(key)))
	if err != nil {
		o.wrong(key, "a whole number")
		return unset
	}
	return number
}

func (o *output) flag(key string, unset bool) bool {
	if o.get(key) == nil {
		return unset
	}
	value, err := strconv.ParseBool(manifest.Text(o.get(key)))
	if err != nil {
		o.wrong(key, "true or false")
	}
	return value
}

func (o *output) dict(key string) *jinja.Dict {
	dict, ok := o.get(key).(*jinja.Dict)
	if ok {
		return dict
	} else if o.get(key) != nil {
		o.wrong(key, "a mapping")
	}
	return &jinja.Dict{}
}

func (o *output) list(key string) []jinja.Value {
	list, ok := o.get(key).(*jinja.List)
	if !ok {
		if o.get(key) != nil {
			o.wrong(key, "a list")
		}
		return nil
	}
	items, _ := jinja.Items(list) // a list always has items
	return items
}

// set gives the adapter's key a value, unless that is empty.
func (o *output) set(key, value string) {
	if value != "" {
		o.values[key] = value
	}
}

// show puts keys into `target`, each with its default or else None.
func (o *output) show(defaults jinja.Vars, keys ...string) {
	for _, key := range keys {
		if o.keys[key] != nil && o.keys[key].value != nil {
			o.target.Set(key, o.keys[key].value)
		} else {
			o.target.Set(key, defaults[key])
		}
	}
}

// refuse notes a setting that moult cannot honour. Only a command that connects reports it.
func (o *output) refuse(key, what, hint string) {
	o.refused.Add(diag.Unsupported.Errorf("the target %s sets %s, which moult does not support", o.name, what).
		At(o.pos(key)).WithHint("%s", hint))
}

// checkRest looks at the keys that nothing has read. dbt passes over a key that it does not know.
func (o *output) checkRest(w warehouse) {
	for _, key := range sortedKeys(o.keys) {
		switch {
		case o.asked[key] || slices.Contains(w.harmless, key) || !jinja.Truth(o.keys[key].value):
		case slices.Contains(w.unsupported, key):
			o.refuse(key, key, "Use a target without it.")
		default:
			known := slices.Concat(sortedKeys(o.asked), w.harmless)
			o.diags.Add(diag.BadValue.Warnf("the key %s of the target %s is unknown, and has no effect", key, o.name).
				At(o.pos(key)).WithHint("%s", suggest.Hint(key, known, "")))
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func words(text string) []string { return strings.Fields(text) }

func textIn(dict *jinja.Dict, key string) string { return manifest.Text(manifest.Lookup(dict, key)) }
