package refactor

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/sql/parse"
)

// name is a column's name, in the forms that SQL, headers and YAML need.
type name struct {
	dialect     parse.Dialect
	stored, key string
	// bare is a spelling without quotes that means stored, or "" if there is none.
	bare string
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// typedName reads a name that a user gave: bare, or in the warehouse's quotes or in double ones.
func typedName(typed string, d parse.Dialect) name {
	id := header.Name(typed)
	if tokens, err := parse.Lex(typed, d); err == nil && len(tokens) == 1 && tokens[0].Kind == parse.QuotedName {
		id = tokens[0].Ident(typed, d)
	}
	n := storedName(d.Stored(id.Name, id.Quoted), d)
	if n.bare != "" {
		n.bare = id.Name
	}
	return n
}

func storedName(stored string, d parse.Dialect) name {
	n := name{dialect: d, stored: stored, key: d.Key(stored)}
	if plainName.MatchString(stored) && d.Stored(stored, false) == stored {
		n.bare = stored
	}
	return n
}

// is reports whether a stored name is this one.
func (n name) is(stored string) bool { return stored != "" && n.dialect.Key(stored) == n.key }

func (n name) String() string {
	if n.bare != "" {
		return n.bare
	}
	return n.stored
}

// typed spells the name so that typedName reads it back.
func (n name) typed() string {
	if typedName(n.String(), n.dialect).stored != n.stored {
		return quote(n.stored, '"')
	}
	return n.String()
}

// checkNewName refuses a name that no warehouse stores, or this one does not.
func checkNewName(text string, adapter adapters.Adapter) error {
	switch limit := adapter.Dialect.Capabilities().MaxNameBytes; {
	case strings.TrimSpace(text) == "":
		return diag.BadRename.Errorf("the new name is empty")
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text:
		return diag.BadRename.Errorf("the new name %q has a control character, or a blank at one end", text)
	case limit > 0 && len(text) > limit:
		return diag.BadRename.Errorf("the new name has %d bytes, and %s allows %d", len(text), adapter.Name, limit).
			WithHint("Shorten it.")
	}
	return nil
}

// sql spells the name in a query. Where the old one was quoted, the quotes stay.
func (n name) sql(quoted bool) string {
	if quoted || n.bare == "" || n.dialect.IsReserved(n.bare) {
		return n.dialect.Quote(n.stored)
	}
	return n.bare
}

// needAS holds the words that are good names, but that DuckDB or PostgreSQL reads
// as a part of the expression in `expression alias`.
var needAS = strings.Fields(`century centuries char character day days decade decades escape exclude
	export_state filter hour hours ignore microsecond microseconds millennia millennium millisecond milliseconds
	minute minutes month months over precision quarter quarters rename replace respect second seconds varying week
	weeks within without year years`)

func (n name) needsAS() bool { return slices.Contains(needAS, strings.ToLower(n.bare)) }

// scalar spells the name in a header or in YAML, with the quotes of a node if it can.
func (n name) scalar(like *header.Node) string {
	if !like.YAML && (n.bare == "" || like.Quote == '"') {
		return quote(n.stored, '"')
	}
	return scalar(n.typed(), like)
}

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// wordFinder gives a function that finds a word in plain text, whatever its case.
func wordFinder(word string) func(text string) []parse.Span {
	pattern := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(word))
	return func(text string) (found []parse.Span) {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			before, _ := utf8.DecodeLastRuneInString(text[:match[0]])
			after, _ := utf8.DecodeRuneInString(text[match[1]:])
			if !isWordCharacter(before) && !isWordCharacter(after) {
				found = append(found, parse.Span{Start: match[0], End: match[1]})
			}
		}
		return found
	}
}
