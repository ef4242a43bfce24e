package refactor

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/sql/parse"
)

// document is a YAML file of a dbt project. Its edits keep every byte that they need not change.
type document struct {
	*textfile.File
	root *pyyaml.Node
}

func textOf(n *pyyaml.Node) string {
	if n == nil || n.Kind != pyyaml.Scalar {
		return ""
	}
	return manifest.Text(n.Scalar)
}

func scalarSpan(n *pyyaml.Node) parse.Span { return parse.Span{Start: n.Start, End: n.End} }

// itemsOf gives the items of the sequence under a key.
func itemsOf(n *pyyaml.Node, key string) []*pyyaml.Node {
	if list := n.Get(key); list != nil && list.Kind == pyyaml.Sequence {
		return list.Items
	}
	return nil
}

// descend yields a node and all below it, in the order of the text, each key before its value.
func descend(n *pyyaml.Node) iter.Seq[*pyyaml.Node] {
	var walk func(*pyyaml.Node, func(*pyyaml.Node) bool) bool
	walk = func(n *pyyaml.Node, yield func(*pyyaml.Node) bool) bool {
		if n == nil || !yield(n) {
			return n == nil
		}
		for i, item := range n.Items {
			if n.Kind == pyyaml.Mapping && !yield(n.Keys[i]) || !walk(item, yield) {
				return false
			}
		}
		return true
	}
	return func(yield func(*pyyaml.Node) bool) { walk(n, yield) }
}

// at gives the outermost node that starts at a place, or nil.
func (d *document) at(pos diag.Pos) *pyyaml.Node {
	for n := range descend(d.root) {
		if n.Pos.Line == pos.Line && n.Pos.Col == pos.Col {
			return n
		}
	}
	return nil
}

var anchorsAndTags = regexp.MustCompile(`^(?:[&!]\S*(?:\s|#[^\r\n]*)*)*`)

// start is the offset of a collection's bracket, first dash or first key.
func (d *document) start(n *pyyaml.Node) int {
	_, offset := d.Line(n.Pos.Line)
	for range n.Pos.Col - 1 {
		_, size := utf8.DecodeRuneInString(d.Text[offset:])
		offset += size
	}
	return offset + len(anchorsAndTags.FindString(d.Text[offset:]))
}

func (d *document) isFlow(n *pyyaml.Node) bool {
	return strings.IndexAny(d.Text[d.start(n):], "[{") == 0
}

// indent is blanks up to the column of an offset.
func (d *document) indent(offset int) string { return strings.Repeat(" ", d.Pos(offset, offset).Col-1) }

func (d *document) lineEnd(offset int) int {
	text, start := d.Line(d.Pos(offset, offset).Line)
	return start + len(text)
}

// yamlEntry is a key with a value or with entries below it, and can be spelled in either style.
type yamlEntry struct {
	key, value string
	below      []yamlEntry
	// listed makes the entries below the only item of a sequence.
	listed bool
}

// nested puts a value under a path of keys.
func nested(value string, path ...string) yamlEntry {
	if len(path) == 1 {
		return yamlEntry{key: path[0], value: value}
	}
	return yamlEntry{key: path[0], below: []yamlEntry{nested(value, path[1:]...)}}
}

func inFlow(entries ...yamlEntry) string {
	texts := make([]string, len(entries))
	for i, e := range entries {
		if e.below != nil {
			e.value = "{" + inFlow(e.below...) + "}"
		}
		if e.listed {
			e.value = "[" + e.value + "]"
		}
		texts[i] = e.key + ": " + e.value
	}
	return strings.Join(texts, ", ")
}

// inBlock puts lineBreak, which ends in the indentation, between lines. All of meta stays on one.
func inBlock(lineBreak string, entries ...yamlEntry) string {
	lines := make([]string, len(entries))
	for i, e := range entries {
		switch {
		case e.listed:
			lines[i] = e.key + ":" + lineBreak + "  - " + inBlock(lineBreak+"    ", e.below...)
		case e.below == nil || e.key == "meta" || e.key == "moult":
			lines[i] = inFlow(e)
		default:
			lines[i] = e.key + ":" + lineBreak + "  " + inBlock(lineBreak+"  ", e.below...)
		}
	}
	return strings.Join(lines, lineBreak)
}

// addKey adds an entry to a mapping: after its first key if that has a value of one line, and else before it.
func (d *document) addKey(mapping *pyyaml.Node, e yamlEntry) splice {
	start := d.start(mapping)
	var first *pyyaml.Node
	if i := slices.IndexFunc(mapping.Keys, func(key *pyyaml.Node) bool { return key.Start >= start }); i >= 0 {
		key, value := mapping.Keys[i], mapping.Items[i]
		if value.Start > key.Start && value.End > value.Start && value.End <= d.lineEnd(key.Start) {
			first = value
		}
	}
	switch flow, lineBreak := d.isFlow(mapping), d.Newline()+d.indent(start); {
	case flow && first != nil:
		return insertion(first.End, ", "+inFlow(e))
	case flow && len(mapping.Keys) == 0:
		return insertion(start+1, inFlow(e))
	case flow:
		return insertion(start+1, inFlow(e)+", ")
	case first != nil:
		return insertion(d.lineEnd(first.End), lineBreak+inBlock(lineBreak, e))
	default:
		return insertion(start, inBlock(lineBreak, e)+lineBreak)
	}
}

// addFirst adds an item at the head of a sequence, given its text in each style.
func (d *document) addFirst(list *pyyaml.Node, flow string, block func(lineBreak string) string) splice {
	start := d.start(list)
	switch lineBreak := d.Newline() + d.indent(start); {
	case !d.isFlow(list):
		return insertion(start, "- "+block(lineBreak+"  ")+lineBreak)
	case len(list.Items) > 0:
		flow += ", "
	}
	return insertion(start+1, flow)
}

// add puts an entry into a mapping, below those of its keys that are there already. If all are, it gives
// the value that stands in the entry's place, and no splice.
func (d *document) add(mapping *pyyaml.Node, e yamlEntry) (splice, *pyyaml.Node) {
	switch old := mapping.Get(e.key); {
	case old == nil:
		return d.addKey(mapping, e), nil
	case old.Kind == pyyaml.Scalar && old.Scalar == nil:
		text := strings.TrimPrefix(inFlow(e), e.key+": ")
		if old.Start == old.End {
			key := mapping.Keys[slices.Index(mapping.Items, old)]
			return insertion(key.End+strings.IndexByte(d.Text[key.End:], ':')+1, " "+text), nil
		}
		return splice{scalarSpan(old), text}, nil
	case e.listed && old.Kind == pyyaml.Sequence:
		block := func(lineBreak string) string { return inBlock(lineBreak, e.below...) }
		return d.addFirst(old, "{"+inFlow(e.below...)+"}", block), nil
	case e.below != nil && old.Kind == pyyaml.Mapping:
		return d.add(old, e.below[0])
	default:
		return splice{}, old
	}
}

func yamlScalar(text string) string { return scalar(text, &header.Node{YAML: true}) }

// setScalar replaces a scalar's text, and keeps its quotes.
func (d *document) setScalar(n *pyyaml.Node, text string) splice {
	like := &header.Node{YAML: true}
	if c := d.Text[n.Start]; c == '\'' || c == '"' {
		like.Quote = c
	}
	return splice{scalarSpan(n), scalar(text, like)}
}
