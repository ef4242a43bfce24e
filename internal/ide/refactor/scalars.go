package refactor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/header"
)

// plainScalar is text that neither a header nor YAML reads as anything but itself.
var (
	plainScalar = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	yamlWords   = strings.Fields("null true false yes no on off")
)

// scalar spells any text in a header or in YAML, with the quotes of a node if it has some.
func scalar(text string, like *header.Node) string {
	plain := plainScalar.MatchString(text) && !strings.Contains(text, "--") &&
		(!like.YAML || !slices.Contains(yamlWords, strings.ToLower(text)))
	switch {
	case like.Quote == '"':
		return `"` + escaped(text, like) + `"`
	case like.Quote == '\'' || !plain:
		return quote(text, '\'')
	}
	return text
}

var yamlEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// escaped spells text that goes between a node's own quotes.
func escaped(text string, in *header.Node) string {
	switch mark := string(in.Quote); {
	case in.Quote == '|':
		return text
	case in.Quote == '"' && in.YAML:
		return yamlEscaper.Replace(text)
	default:
		return strings.ReplaceAll(text, mark, mark+mark)
	}
}

func quote(text string, mark byte) string {
	return string(mark) + escaped(text, &header.Node{Quote: mark}) + string(mark)
}

// insideScalar turns splices of a scalar's text into splices of its file.
func insideScalar(entry header.Entry, splices []splice) (inFile []splice) {
	for _, s := range splices {
		if entry.Quote == 0 && !plainScalar.MatchString(s.text) {
			// The scalar needs quotes from now on.
			return []splice{{entry.Span, quote(spliced(entry.Text, splices), '\'')}}
		}
		inFile = append(inFile, splice{entry.Locate(entry.File.Text, s.Span), escaped(s.text, entry.Node)})
	}
	return inFile
}
