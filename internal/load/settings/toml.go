package settings

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/sql/parse"
)

// parseTOML gives the same tree as header.ParseYAML does for the same settings.
func parseTOML(file *textfile.File) (*header.Node, diag.List) {
	data := []byte(file.Text)
	for i, char := range data {
		if char == '\r' && !bytes.HasPrefix(data[i+1:], []byte("\n")) {
			data[i] = '\n'
		}
	}
	// Only decoding finds keys that repeat, and only the parser gives places.
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		pos := diag.Pos{Path: file.Path}
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			pos.Line, pos.Col = placed.Position()
		}
		// After a colon the library may quote a value, which may be a secret.
		message, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), ":")
		return nil, diag.List{diag.BadSyntax.Errorf("not valid TOML: %s", message).At(pos).
			WithHint(`Write key = "text", with plain spaces and straight quotes.`)}
	}
	root := &header.Node{Kind: header.Group, YAML: true}
	table := root
	var parser unstable.Parser
	parser.Reset(data)
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			setTOML(table, expression)
		case unstable.Table:
			table = tomlTableOf(tomlKey(root, expression))
		case unstable.ArrayTable:
			key := tomlKey(root, expression)
			if key.Value == nil {
				key.Value = &header.Node{Span: key.Span, Kind: header.List, YAML: true}
			}
			table = &header.Node{Span: key.Span, Kind: header.Group, YAML: true}
			key.Value.Items = append(key.Value.Items, table)
		}
	}
	return root, nil
}

func tomlSpan(n *unstable.Node) parse.Span {
	return parse.Span{Start: int(n.Raw.Offset), End: int(n.Raw.Offset + n.Raw.Length)}
}

// tomlKey finds or makes the node of an expression's dotted key.
func tomlKey(table *header.Node, expression *unstable.Node) *header.Node {
	var key *header.Node
	for parts := expression.Key(); parts.Next(); {
		if key != nil {
			table = tomlTableOf(key)
		}
		name := string(parts.Node().Data)
		if key = table.Get(name); key == nil || key.Text != name {
			key = &header.Node{Span: tomlSpan(parts.Node()), Text: name, YAML: true}
			table.Items = append(table.Items, key)
		}
	}
	return key
}

func tomlTableOf(key *header.Node) *header.Node {
	if key.Value == nil {
		key.Value = &header.Node{Span: key.Span, Kind: header.Group, YAML: true}
	}
	if key.Value.Kind == header.List && len(key.Value.Items) > 0 {
		return key.Value.Items[len(key.Value.Items)-1]
	}
	return key.Value
}

func setTOML(table *header.Node, expression *unstable.Node) {
	key := tomlKey(table, expression)
	key.Value = tomlValue(expression.Value(), key.Span)
}

// tomlValue places at its key a value for which the parser gives no place.
func tomlValue(value *unstable.Node, key parse.Span) *header.Node {
	node := &header.Node{Span: key, Text: string(value.Data), YAML: true}
	if value.Raw.Length > 0 {
		node.Span = tomlSpan(value)
	}
	switch children := value.Children(); value.Kind {
	case unstable.String:
		node.Kind = header.String
	case unstable.Integer, unstable.Float:
		node.Text = strings.ReplaceAll(node.Text, "_", "")
	case unstable.Array:
		node.Kind = header.List
		for children.Next() {
			node.Items = append(node.Items, tomlValue(children.Node(), key))
		}
	case unstable.InlineTable:
		node.Kind = header.Group
		for children.Next() {
			setTOML(node, children.Node())
		}
	}
	return node
}
