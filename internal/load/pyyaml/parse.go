package pyyaml

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/jinja"
)

// maxAliasedNodes bounds what the aliases of one file may expand to.
const maxAliasedNodes = 2_000_000

// Parse reads a file's one document. The Node is nil if the file is empty. The error is a diag.Diagnostic.
func Parse(file *textfile.File) (*Node, error) {
	text, masked := mask(file.Text)
	documents, err := decode(text)
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	if len(documents) == 0 {
		return nil, nil
	}
	c := composer{file: file, places: newPlaces(file.Text), masked: masked, anchored: map[*yaml.Node]*Node{}}
	if len(documents) > 1 {
		return nil, diag.BadSyntax.Errorf("a second YAML document starts here, and the file may hold only one").
			At(c.pos(documents[1])).WithHint("Remove the `---` line, or move the rest to a file of its own.")
	}
	root, err := c.compose(documents[0].Content[0])
	if err != nil || root.Kind == Scalar && root.Scalar == nil && root.Start == root.End {
		return nil, err
	}
	return root, nil
}

// Load reads text as yaml.safe_load does.
func Load(text string) (jinja.Value, error) {
	root, err := Parse(&textfile.File{Text: strings.TrimPrefix(text, "\ufeff")})
	return root.Value(), err
}

func decode(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError looks for the first line with which the text has its fault, as the
// library names only the line where the enclosing block starts.
func syntaxError(file *textfile.File, text string, fault error) error {
	lines := strings.SplitAfter(textfile.UnixLines(text), "\n")
	number := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := decode(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == fault.Error()
	})
	line, offset := file.Line(number)
	content := strings.TrimLeft(line, " \t")
	indent := line[:len(line)-len(content)]
	message := errorPrefix.ReplaceAllString(fault.Error(), "")
	hint := "Check the indentation, the quotes and the brackets. " +
		"Quote a value that holds `: ` or starts with one of * & ! % @ or {{."
	switch {
	case strings.Contains(indent, "\t"):
		hint = "Indent with spaces: YAML allows no tab there."
	case strings.Contains(message, "unknown anchor"):
		// The library quotes the name, which may be a password that starts with *.
		message, hint = "a value that starts with * names no anchor", "Define the anchor above, or quote the value."
	}
	return diag.BadSyntax.Errorf("not valid YAML: %s", message).
		At(file.Pos(offset+len(indent), offset+len(line))).WithHint("%s", hint)
}

// composer turns the library's nodes into Nodes.
type composer struct {
	file     *textfile.File
	places   *places
	masked   bool
	anchored map[*yaml.Node]*Node
	aliased  int
}

func (c *composer) pos(n *yaml.Node) diag.Pos {
	start := c.places.offset(n.Line, n.Column)
	return c.file.Pos(start, start)
}

func (c *composer) compose(n *yaml.Node) (*Node, error) {
	if n.Kind == yaml.AliasNode {
		return c.alias(n)
	}
	node := &Node{size: 1}
	if n.Style&yaml.TaggedStyle != 0 {
		node.tag = n.Tag
	}
	fill := c.scalar
	if n.Kind != yaml.ScalarNode {
		fill = c.collection
	}
	if err := fill(n, node); err != nil {
		return nil, err
	}
	if n.Anchor != "" {
		c.anchored[n] = node
	}
	return node, nil
}

func (c *composer) alias(n *yaml.Node) (*Node, error) {
	target := c.anchored[n.Alias]
	if target == nil {
		return nil, diag.BadSyntax.Errorf("an alias stands inside its own anchor").At(c.pos(n)).
			WithHint("Write the value out.")
	}
	if c.aliased += target.size; c.aliased > maxAliasedNodes {
		return nil, diag.OverLimit.Errorf("the file's aliases expand to more than %d values", maxAliasedNodes).
			At(c.pos(n)).WithHint("Use fewer aliases of aliases.")
	}
	return target, nil
}

func (c *composer) scalar(n *yaml.Node, node *Node) error {
	text := n.Value
	if c.masked {
		text = unmask(n)
	}
	node.Start, node.End = scalarSpan(c.file.Text, c.places.offset(n.Line, n.Column), n, text)
	node.Pos = c.file.Pos(node.Start, node.End)
	if node.tag == "" && n.Style == 0 {
		node.tag = implicitTag(text)
	}
	var err error
	if node.Scalar, err = construct(node.tag, text); err != nil {
		return diag.BadSyntax.Errorf("not valid YAML: %v", err).At(node.Pos).
			WithHint("If it is text, put the whole value in quotes.")
	}
	return nil
}

var collectionTags = map[yaml.Kind][]string{
	yaml.SequenceNode: {"", "!!seq", "!!omap", "!!pairs"},
	yaml.MappingNode:  {"", "!!map", "!!set"},
}

func (c *composer) collection(n *yaml.Node, node *Node) error {
	node.Kind, node.Start = Sequence, c.places.offset(n.Line, n.Column)
	node.End, node.Pos = node.Start, c.file.Pos(node.Start, node.Start)
	if !slices.Contains(collectionTags[n.Kind], node.tag) {
		return diag.BadSyntax.Errorf("not valid YAML: this tag is not one for a list or mapping").At(node.Pos).
			WithHint("Remove the tag.")
	}
	for _, child := range n.Content {
		item, err := c.compose(child)
		if err != nil {
			return err
		}
		if (node.tag == "!!omap" || node.tag == "!!pairs") && len(item.Keys) != 1 {
			return diag.BadSyntax.Errorf("not valid YAML: each item of %s is one `key: value`", node.tag).At(item.Pos).
				WithHint("Remove the tag.")
		}
		node.Items = append(node.Items, item)
		node.size += item.size
	}
	if n.Kind == yaml.MappingNode {
		return pairUp(node)
	}
	return nil
}

// pairUp makes a mapping of a node whose Items are keys and values by turns. Merged keys come first. A repeated key
// keeps its first position and takes its last value.
func pairUp(node *Node) error {
	var merged, own []*Node
	for pair := range slices.Chunk(node.Items, 2) {
		if pair[0].Kind != Scalar {
			return diag.BadSyntax.Errorf("not valid YAML: a list or mapping cannot be a key").At(pair[0].Pos).
				WithHint(`Put a value that starts with {{ in quotes: "{{ ... }}".`)
		}
		if pair[0].tag != "!!merge" {
			own = append(own, pair...)
			continue
		}
		merged = nil // as with any repeated key, the last << wins
		sources := pair[1:]
		if pair[1].Kind == Sequence {
			sources = pair[1].Items
		}
		for _, source := range slices.Backward(sources) {
			if source.Kind != Mapping {
				return diag.BadSyntax.Errorf("not valid YAML: << merges a mapping or a list of mappings").
					At(pair[0].Pos).WithHint("Write `<<: *name`, where &name marks a mapping.")
			}
			for i, key := range source.Keys {
				merged = append(merged, key, source.Items[i])
			}
		}
	}
	node.Kind, node.Items = Mapping, nil
	var last jinja.Dict
	pairs := append(merged, own...)
	for i := 0; i < len(pairs); i += 2 {
		if err := last.Put(pairs[i].Scalar, i); err != nil {
			return diag.BadSyntax.Errorf("not valid YAML: %v", err).At(pairs[i].Pos)
		}
	}
	for first, at := range last.All() {
		key := pairs[at.(int)]
		if jinja.TypeName(first) != jinja.TypeName(key.Scalar) { // 1, 1.0 and true are one key
			key = &Node{Scalar: first, Pos: key.Pos, Start: key.Start, End: key.End}
		}
		node.Keys, node.Items = append(node.Keys, key), append(node.Items, pairs[at.(int)+1])
	}
	return nil
}
