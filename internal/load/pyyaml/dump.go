package pyyaml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

const (
	maxDumpDepth = 500
	maxDumpBytes = 64 << 20
	// maxSimpleKey is the longest key that is written without a question mark.
	maxSimpleKey = 122
)

// Dump writes v as yaml.safe_dump does: in block style, in ASCII, folded after 80 columns.
func Dump(v jinja.Value, sortKeys bool) (string, error) {
	d := dumper{sortKeys: sortKeys, anchors: map[jinja.Value]string{}, written: map[jinja.Value]bool{}}
	v = jinja.ValueOf(v)
	if err := d.findShared(v, map[jinja.Value]bool{}, 0); err != nil {
		return "", err
	}
	if err := d.value(v, -2, atRoot); err != nil {
		return "", err
	}
	if d.openEnded {
		d.write("\n...")
	}
	return d.out.String() + "\n", nil
}

// position is what a value follows.
type position uint8

const (
	atRoot position = iota
	afterDash
	afterKey
	asKey
)

type dumper struct {
	emitter
	sortKeys  bool
	openEnded bool
	anchors   map[jinja.Value]string
	written   map[jinja.Value]bool
}

// children returns a container's items, or its keys and values by turns.
func (d *dumper) children(v jinja.Value) (items []jinja.Value, isContainer bool) {
	var pairs [][]jinja.Value
	switch v := v.(type) {
	case *jinja.List, *jinja.Tuple:
		items, _ = jinja.Items(v) // both can be iterated
		return items, true
	case *jinja.Set:
		members, _ := jinja.Items(v)
		for _, member := range members {
			pairs = append(pairs, []jinja.Value{member, nil})
		}
	case *jinja.Dict:
		for key, item := range v.All() {
			pairs = append(pairs, []jinja.Value{key, item})
		}
	default:
		return nil, false
	}
	if d.sortKeys {
		sorted := slices.Clone(pairs)
		if pylib.Sort(sorted, func(pair []jinja.Value) jinja.Value { return pair[0] }) == nil {
			pairs = sorted
		}
	}
	return slices.Concat(pairs...), true
}

// findShared names an anchor for each container that v holds more than once.
func (d *dumper) findShared(v jinja.Value, seen map[jinja.Value]bool, depth int) error {
	if depth > maxDumpDepth {
		return errors.New("the value nests too deep for YAML")
	}
	switch v.(type) {
	case *jinja.List, *jinja.Dict, *jinja.Set, *jinja.Tuple:
	default:
		return nil
	}
	if seen[v] {
		if d.anchors[v] == "" {
			d.anchors[v] = fmt.Sprintf("id%03d", len(d.anchors)+1)
		}
		return nil
	}
	seen[v] = true
	items, _ := d.children(v)
	for _, item := range items {
		if err := d.findShared(item, seen, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// value writes v inside a collection that is indented by indent.
func (d *dumper) value(v jinja.Value, indent int, at position) error {
	if d.out.Len() > maxDumpBytes {
		return errors.New("the value is too large for YAML")
	}
	items, isContainer := d.children(v)
	if !isContainer {
		return d.scalar(v, max(indent+2, 2), at)
	}
	inline := at != afterKey
	if anchor := d.anchors[v]; d.written[v] {
		d.token("*" + anchor)
		return nil
	} else if anchor != "" {
		d.token("&" + anchor)
		d.written[v], inline = true, false
	}
	if _, isSet := v.(*jinja.Set); isSet {
		d.token("!!set")
		inline = false
	}
	switch _, isSequence := v.(jinja.Sequence); {
	case len(items) == 0 && isSequence:
		d.token("[]")
	case len(items) == 0:
		d.token("{}")
	case isSequence && at == afterKey:
		return d.sequence(items, indent, inline)
	case isSequence:
		return d.sequence(items, indent+2, inline)
	default:
		return d.mapping(items, indent+2, inline)
	}
	return nil
}

func (d *dumper) sequence(items []jinja.Value, indent int, inline bool) error {
	for i, item := range items {
		if i > 0 || !inline {
			d.newline(indent)
		}
		d.token("-")
		if err := d.value(item, indent, afterDash); err != nil {
			return err
		}
	}
	return nil
}

func (d *dumper) mapping(items []jinja.Value, indent int, inline bool) error {
	for i := 0; i < len(items); i += 2 {
		if i > 0 || !inline {
			d.newline(indent)
		}
		keyAt, valueAt := asKey, afterKey
		if !isSimpleKey(items[i]) {
			keyAt, valueAt = afterDash, afterDash
			d.token("?")
		}
		if err := d.value(items[i], indent, keyAt); err != nil {
			return err
		}
		if keyAt != asKey {
			d.newline(indent)
		}
		d.write(":")
		if err := d.value(items[i+1], indent, valueAt); err != nil {
			return err
		}
	}
	return nil
}

func isSimpleKey(key jinja.Value) bool {
	switch key := key.(type) {
	case jinja.Str:
		text := key.String()
		return text != "" && utf8.RuneCountInString(text) <= maxSimpleKey &&
			!strings.ContainsAny(text, "\n\u0085\u2028\u2029")
	case *jinja.Tuple:
		return key.Len() == 0
	}
	return true
}

var yamlWords = map[string]string{
	"None": "null", "True": "true", "False": "false", "nan": ".nan", "inf": ".inf", "-inf": "-.inf",
}

func (d *dumper) scalar(v jinja.Value, indent int, at position) error {
	printed, err := jinja.ToStr(v)
	if err != nil {
		return err
	}
	text, plain := printed.String(), true
	switch name := jinja.TypeName(v); name {
	case "str":
		plain = d.text(text, indent, at != asKey)
	case "NoneType", "bool", "int", "float", "date", "datetime":
		if word, ok := yamlWords[text]; ok {
			text = word
		} else if name == "float" && !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
		d.token(text)
	default:
		return fmt.Errorf("YAML cannot hold a value of type %s", name)
	}
	d.openEnded = plain && at == atRoot
	return nil
}
