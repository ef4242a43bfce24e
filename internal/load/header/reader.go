package header

import (
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
)

// Entry is a node with the file that it stands in. The zero Entry is a key that is not set.
type Entry struct {
	*Node
	File *textfile.File
}

// Pos is the node's place.
func (e Entry) Pos() diag.Pos { return e.File.Pos(e.Start, e.End) }

// With is another node of the same file.
func (e Entry) With(node *Node) Entry { return Entry{node, e.File} }

// ValuePos is the place of a key's value, or of the key if it has none.
func (e Entry) ValuePos() diag.Pos {
	if e.Value == nil {
		return e.Pos()
	}
	return e.With(e.Value).Pos()
}

// Reader takes typed values from keys, and collects what is wrong with them.
// A key that is not set or is wrong gives the zero value.
type Reader struct{ Diags diag.List }

// Expected reports that a key's value is not what it must be.
func (r *Reader) Expected(key Entry, what string) {
	r.Diags.Add(diag.BadValue.Errorf("%s must be %s", key.Text, what).At(key.ValuePos()))
}

// Items gives the keys of a key's value, which must be a group. It reports those
// that repeat, whatever their case.
func (r *Reader) Items(key Entry) []Entry {
	if key.Node == nil || key.Value == nil {
		return nil
	}
	if key.Value.IsScalar() || key.Value.Kind == List && key.YAML {
		r.Expected(key, "a group of keys and values")
		return nil
	}
	return r.distinct(key.File, key.Value.Items)
}

func (r *Reader) distinct(file *textfile.File, nodes []*Node) []Entry {
	entries := make([]Entry, 0, len(nodes))
	seen := make(map[string]*Node, len(nodes))
	for _, node := range nodes {
		entry := Entry{node, file}
		switch first := seen[node.Key()]; {
		case !node.IsScalar():
			r.Diags.Add(diag.BadValue.Errorf("expected a key here").At(entry.Pos()).
				WithHint("Write a key before this value, or remove its brackets."))
		case first != nil:
			r.Diags.Add(diag.KeySetTwice.Errorf("%s is already set on line %d", node.Text, entry.With(first).Pos().Line).
				At(entry.Pos()).WithHint("Keep one of the two."))
		default:
			seen[node.Key()] = node
			entries = append(entries, entry)
		}
	}
	return entries
}

// Keys indexes nodes by key, and reports those that repeat or are not known.
func (r *Reader) Keys(file *textfile.File, nodes []*Node, known ...string) map[string]Entry {
	return r.Known(r.distinct(file, nodes), known...)
}

// Known indexes entries by key, and reports those that are not known.
func (r *Reader) Known(entries []Entry, known ...string) map[string]Entry {
	byKey := make(map[string]Entry, len(entries))
	for _, entry := range entries {
		if slices.Contains(known, entry.Key()) {
			byKey[entry.Key()] = entry
		} else {
			r.Diags.Add(unknownKey(entry, known))
		}
	}
	return byKey
}

func unknownKey(key Entry, known []string) diag.Diagnostic {
	name, pos := key.Text, key.Pos()
	hint := suggest.Key(name, known)
	if cut := strings.IndexAny(name, ":="); cut > 0 {
		// What follows is a value, and may be a secret.
		name, pos.Width = name[:cut+1], 0
		hint = "Write a key and its value with only a space between them."
		if key.YAML {
			hint = "Write a key, a colon, a space and the value."
		}
	}
	return diag.UnknownKey.Errorf("unknown key %s", name).At(pos).WithHint("%s", hint)
}

// Scalar gives a key's value, which must be one word or string.
func (r *Reader) Scalar(key Entry, what string) (Entry, bool) {
	if key.Node == nil {
		return Entry{}, false
	}
	if key.Value == nil || !key.Value.IsScalar() || key.Value.Value != nil {
		r.Expected(key, what)
		return Entry{}, false
	}
	return key.With(key.Value), true
}

// Text reads any text, which may be empty or left out.
func (r *Reader) Text(key Entry) string {
	if key.Node != nil && key.Value != nil {
		if value, ok := r.Scalar(key, "text"); ok {
			return value.Text
		}
	}
	return ""
}

// Word reads text that must not be empty.
func (r *Reader) Word(key Entry) string {
	value, ok := r.Scalar(key, "one name")
	if !ok {
		return ""
	}
	if value.Text == "" {
		r.Expected(key, "a name")
	} else if strings.Contains(value.Text, "{{") {
		r.Diags.Add(diag.Jinja.Errorf("%s holds Jinja, and a native project has no templates", key.Text).At(value.Pos()).
			WithHint("Write the name out. A source's database, schema and table may read the environment with ${NAME}."))
	}
	return value.Text
}

// Choice reads one of some keywords.
func (r *Reader) Choice(key Entry, choices ...string) string {
	if key.Node == nil {
		return ""
	}
	if value := key.Value; value != nil && value.IsScalar() && value.Value == nil &&
		slices.Contains(choices, value.Key()) {
		return value.Key()
	}
	d := diag.BadValue.Errorf("%s must be %s", key.Text, suggest.Choices(choices)).At(key.ValuePos())
	if key.Value != nil {
		d.Hint = suggest.Value(key.Text, key.Value.Text, choices)
	}
	r.Diags.Add(d)
	return ""
}

// Bool reads true or false.
func (r *Reader) Bool(key Entry, unset bool) bool {
	if key.Node == nil {
		return unset
	}
	if key.Value != nil && key.Value.IsScalar() && key.Value.Value == nil {
		if value, ok := ParseBool(key.Value.Text); ok {
			return value
		}
	}
	r.Expected(key, "true or false")
	return unset
}

// ParseBool reads true and false, and the older YAML words for them.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// Number reads a whole number no smaller than least.
func (r *Reader) Number(key Entry, least int) int {
	what := "a whole number from " + strconv.Itoa(least)
	value, ok := r.Scalar(key, what)
	if !ok {
		return 0
	}
	number, err := strconv.ParseInt(value.Text, 10, 32)
	if err != nil || int(number) < least {
		r.Expected(key, what)
		return 0
	}
	return int(number)
}

// List reads one scalar or a list of them.
func (r *Reader) List(key Entry, what string) []Entry {
	if key.Node == nil {
		return nil
	}
	if key.Value == nil {
		r.Expected(key, what)
		return nil
	}
	var entries []Entry
	for _, item := range key.Value.Elements() {
		if !item.IsScalar() || item.Value != nil {
			r.Expected(key, what)
			return nil
		}
		entries = append(entries, key.With(item))
	}
	return entries
}
