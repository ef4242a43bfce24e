package secret

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/moult/moult/internal/sql/parse"
)

// Marker stands for a literal in stored SQL: for a number, or for the text between
// a string's quotes. It holds the literal's hash, so only whoever knows the literal
// gets the query back, and a query whose literal has changed stays different.
type Marker string

const markerPrefix = "moult_secret_"

var (
	markerPattern = regexp.MustCompile(markerPrefix + `[0-9a-f]{32}`)
	// sqlField matches the fields of stored JSON in which a number may be a literal.
	sqlField = regexp.MustCompile(`"(sql|text|to)":"(?:[^"\\]|\\.)*"`)
)

type literal struct {
	parse.Span
	text     string
	number   bool
	variable string
}

func (l literal) marker() Marker {
	sum := sha256.Sum256([]byte(l.text))
	return Marker(fmt.Sprintf("%s%x", markerPrefix, sum[:16]))
}

func betweenQuotes(quoted string) string {
	return quoted[strings.Index(quoted, "'")+1 : strings.LastIndex(quoted, "'")]
}

// literalsIn lists the numbers and the strings in single quotes, which is how variables are spelled.
func (s *Set) literalsIn(sql string) (found []literal) {
	tokens, _ := parse.Lex(sql, s.syntax) // a part of a query need not lex to its end
	for _, token := range tokens {
		text := token.Text(sql)
		open := strings.Index(text, "'")
		switch {
		case token.Kind == parse.Number:
			found = append(found, literal{Span: token.Span, text: text, number: true})
		case token.Kind == parse.String && strings.HasSuffix(text, "'") && open < len(text)-2:
			inside := parse.Span{Start: token.Start + open + 1, End: token.End - 1}
			found = append(found, literal{Span: inside, text: inside.Text(sql)})
		}
	}
	return found
}

// AddLiteral makes Seal hide the literal that a variable becomes in a query.
func (s *Set) AddLiteral(variable, sql string) {
	for _, l := range s.literalsIn(sql) {
		if l.variable = variable; !s.literals[l.marker()].number {
			s.literals[l.marker()] = l
		}
	}
}

// Knowing returns a set whose Unseal also knows every literal of some queries. A
// query then stays the same when its value moves from the environment into a file.
func (s *Set) Knowing(queries iter.Seq[string]) *Set {
	if s == nil {
		return nil
	}
	wider := *s
	wider.fallback = sync.OnceValue(func() map[Marker]literal {
		all := map[Marker]literal{}
		for query := range queries {
			for _, l := range s.literalsIn(query) {
				all[l.marker()] = l
			}
		}
		return all
	})
	return &wider
}

// Seal puts markers in place of the secret literals in a JSON document. It also
// returns the variable of each marker that it used.
func (s *Set) Seal(document []byte) ([]byte, map[Marker]string) {
	if s == nil {
		return document, nil
	}
	used, numbers := map[Marker]string{}, false
	for marker, l := range s.literals {
		if quoted := inJSON("'" + l.text + "'"); bytes.Contains(document, quoted) {
			document, used[marker] = bytes.ReplaceAll(document, quoted, []byte("'"+marker+"'")), l.variable
		}
		numbers = numbers || (l.number && bytes.Contains(document, []byte(l.text)))
	}
	if !numbers {
		return document, used
	}
	return s.sealFields(document, func(l literal) bool {
		known, isSecret := s.literals[l.marker()]
		if isSecret {
			used[l.marker()] = known.variable
		}
		return isSecret
	}), used
}

// SealAll is Seal for a document that was written with secrets which are no longer
// known. It takes every literal that is long enough for one.
func (s *Set) SealAll(document []byte) []byte {
	document, _ = s.Seal(document)
	return s.sealFields(document, func(l literal) bool { return isLong(l.text) && !markerPattern.MatchString(l.text) })
}

func (s *Set) sealFields(document []byte, isSecret func(literal) bool) []byte {
	return sqlField.ReplaceAllFunc(document, func(field []byte) []byte {
		key, value, _ := bytes.Cut(field, []byte(":"))
		var sql string
		if json.Unmarshal(value, &sql) != nil {
			return field
		}
		var sealed strings.Builder
		done := 0
		for _, l := range s.literalsIn(sql) {
			if isSecret(l) {
				sealed.WriteString(sql[done:l.Start] + string(l.marker()))
				done = l.End
			}
		}
		return fmt.Appendf(nil, `%s:"%s"`, key, inJSON(sealed.String()+sql[done:]))
	})
}

// Unseal is the reverse of Seal. A marker whose literal is not known stays.
func (s *Set) Unseal(document []byte) []byte {
	if s == nil || !bytes.Contains(document, []byte(markerPrefix)) {
		return document
	}
	return markerPattern.ReplaceAllFunc(document, func(marker []byte) []byte {
		l, known := s.literals[Marker(marker)]
		if !known && s.fallback != nil {
			l, known = s.fallback()[Marker(marker)]
		}
		if !known {
			return marker
		}
		return inJSON(l.text)
	})
}

// Has reports whether a marker stands for one of the set's own literals.
func (s *Set) Has(marker Marker) bool { return s != nil && s.literals[marker].text != "" }

// inJSON spells text as it stands inside a JSON string.
func inJSON(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded[1 : len(encoded)-1]
}
