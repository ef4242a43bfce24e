package header

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

// maxAliasedNodes bounds what aliases of aliases may expand to.
const maxAliasedNodes = 2_000_000

var yamlErrorStart = regexp.MustCompile(`^yaml: (line \d+: )?`)

// ParseYAML reads the documents of a YAML file as one Group. Scalars stay text
// as written, null is a missing Value, and aliases and merge keys are followed.
// The top-level keys `anchors` and `x-...` only hold what aliases reuse, and are left out.
func ParseYAML(file *textfile.File) (*Node, diag.List) { return parseWithTabs(file) }

func parseSpaced(file *textfile.File, spaced spacedText) (*Node, diag.List) {
	root := &Node{Span: parse.Span{End: len(file.Text)}, Kind: Group, YAML: true}
	c := yamlConverter{file: file, added: spaced.added, expanding: map[*yaml.Node]bool{}}
	decoder := yaml.NewDecoder(strings.NewReader(spaced.text))
	for len(c.diags) == 0 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, diag.List{yamlError(file, spaced.text)}
		}
		switch top := c.convert(withoutAnchorKeys(document.Content[0])); {
		case top == nil:
		case top.Kind == Group:
			root.Items = append(root.Items, top.Items...)
		default:
			c.fail(top.Start, "the file must hold `key: value` lines", "Put a colon and a space after each key.")
		}
	}
	return nil, c.diags
}

// withoutAnchorKeys leaves out the top-level keys that exist only to hold anchors.
func withoutAnchorKeys(top *yaml.Node) *yaml.Node {
	if top.Kind != yaml.MappingNode {
		return top
	}
	rest := *top
	rest.Content = nil
	for pair := range slices.Chunk(top.Content, 2) {
		if key := strings.ToLower(pair[0].Value); key != "anchors" && !strings.HasPrefix(key, "x-") {
			rest.Content = append(rest.Content, pair...)
		}
	}
	return &rest
}

// syntaxError gives the YAML library's message for text, without its line number, or "".
func syntaxError(text string) string {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return yamlErrorStart.ReplaceAllString(err.Error(), "")
		}
	}
}

// yamlError bisects for the first line at which the text has its syntax error, because the library names only the
// line where the enclosing block starts.
func yamlError(file *textfile.File, text string) diag.Diagnostic {
	message := syntaxError(text)
	lines := strings.SplitAfter(textfile.UnixLines(text), "\n")
	number := 1 + sort.Search(len(lines)-1, func(i int) bool {
		return syntaxError(strings.Join(lines[:i+1], "")) == message
	})
	line, offset := file.Line(number)
	offset += len(line) - len(strings.TrimLeftFunc(line, isBlank))
	pos := file.Pos(offset, offset)
	if strings.Contains(message, "anchor") {
		// The library quotes the name, which may be a password that starts with *.
		message = "a value that starts with * names no anchor"
	}
	return diag.BadSyntax.Errorf("not valid YAML: %s", message).At(pos).
		WithHint("Check the indentation and the brackets. " +
			"Quote a value that starts with * or holds `: `, and inside {...} one that holds ${...}.")
}

type yamlConverter struct {
	file      *textfile.File
	added     map[int]int         // as in spacedText
	expanding map[*yaml.Node]bool // the aliases being expanded, to detect a cycle
	aliased   int                 // counts the nodes that aliases have expanded to
	diags     diag.List
	// The last place found, from which the next on its line is counted.
	line, column, offset int
}

func (c *yamlConverter) fail(offset int, message, hint string) {
	if len(c.diags) == 0 {
		c.diags.Add(diag.BadSyntax.Errorf("%s", message).At(c.file.Pos(offset, offset)).WithHint("%s", hint))
	}
}

// start turns a node's line and column into an offset in the file's text.
func (c *yamlConverter) start(n *yaml.Node) int {
	if n.Line != c.line || n.Column < c.column {
		_, c.offset = c.file.Line(n.Line)
		c.line, c.column = n.Line, 1+c.added[n.Line]
	}
	for ; c.column < n.Column && c.offset < len(c.file.Text); c.column++ {
		_, size := utf8.DecodeRuneInString(c.file.Text[c.offset:])
		c.offset += size
	}
	// A node starts at its anchor or tag.
	rest := c.file.Text[c.offset:]
	for n.Kind == yaml.ScalarNode && (strings.HasPrefix(rest, "&") || strings.HasPrefix(rest, "!")) {
		rest = strings.TrimLeftFunc(strings.TrimLeftFunc(rest, func(r rune) bool { return !isBlank(r) }), isBlank)
	}
	return len(c.file.Text) - len(rest)
}

func (c *yamlConverter) convert(n *yaml.Node) *Node {
	start := c.start(n)
	if len(c.expanding) > 0 {
		c.aliased++
	}
	if c.expanding[n] || c.aliased > maxAliasedNodes {
		c.fail(start, "an alias holds itself, or aliases expand too far", "Write the value out.")
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		c.fail(start, "a value that starts with ! is a tag, and moult has none",
			"Put the value in quotes. For an environment variable, write ${NAME}.")
	}
	if len(c.diags) > 0 || n.Tag == "!!null" {
		return nil
	}
	node := &Node{Span: parse.Span{Start: start, End: start}, YAML: true}
	switch n.Kind {
	case yaml.AliasNode:
		c.expanding[n] = true
		defer delete(c.expanding, n)
		return c.convert(n.Alias)
	case yaml.ScalarNode:
		c.scalar(n, node)
		return node
	case yaml.MappingNode:
		node.Kind = Group
		c.mapping(n, node)
	default:
		node.Kind = List
		for _, child := range n.Content {
			if item := c.convert(child); item != nil {
				node.Items = append(node.Items, item)
			}
		}
	}
	for _, item := range node.Items {
		node.End = max(node.End, item.Whole().End)
	}
	if rest := c.file.Text[node.End:]; n.Style&yaml.FlowStyle != 0 && start < len(c.file.Text) {
		node.Quote = c.file.Text[start]
		node.End += strings.IndexAny(rest, "]}") + 1
	}
	return node
}

func (c *yamlConverter) mapping(n *yaml.Node, group *Node) {
	var merged []*Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := &Node{Span: parse.Span{Start: c.start(n.Content[i])}, YAML: true}
		if n.Content[i].Kind != yaml.ScalarNode {
			c.fail(key.Start, "a key must be plain text, and moult has no {{ templates }}",
				"For an environment variable, write ${NAME}.")
			return
		}
		c.scalar(n.Content[i], key)
		key.Value = c.convert(n.Content[i+1])
		switch {
		case n.Content[i].Tag != "!!merge" || key.Value == nil:
			group.Items = append(group.Items, key)
		case key.Value.Kind == List:
			merged = append(merged, key.Value.Items...)
		default:
			merged = append(merged, key.Value)
		}
	}
	for _, other := range merged {
		for _, item := range other.Items {
			if group.Get(item.Text) == nil {
				group.Items = append(group.Items, item)
			}
		}
	}
}

func (c *yamlConverter) scalar(n *yaml.Node, node *Node) {
	node.Text = n.Value
	switch {
	case n.Style&yaml.DoubleQuotedStyle != 0:
		node.Kind, node.Quote = String, '"'
	case n.Style&yaml.SingleQuotedStyle != 0:
		node.Kind, node.Quote = String, '\''
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		node.Kind, node.Quote = String, '|'
	case n.Tag == "!!str" && n.Style&yaml.TaggedStyle != 0:
		node.Kind = String
	}
	// The library gives no ends, so the text is followed through the source.
	node.End = len(c.file.Text)
	end := min(node.Start+1, node.End)
	if text := strings.TrimRightFunc(node.Text, isBlank); text != "" {
		end = node.Locate(c.file.Text, parse.Span{End: len(text)}).End
	}
	if node.Quote == '"' || node.Quote == '\'' {
		end += strings.IndexByte(c.file.Text[end:], node.Quote) + 1
	}
	node.End = end
}
