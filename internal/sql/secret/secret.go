// Package secret keeps values from the environment out of errors and out of stored SQL.
package secret

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
)

// minLength is the length from which any value counts as a secret. A credential always does.
const minLength = 8

var credentialName = regexp.MustCompile(`(?i)pass(word|wd|phrase)|secret|token|credential|(private|api|access)_?key`)

// Is reports whether a value is a secret. Names are its variable and the key that reads it.
func Is(value string, names ...string) bool {
	return isLong(value) || (value != "" && slices.ContainsFunc(names, credentialName.MatchString))
}

func isLong(value string) bool { return utf8.RuneCountInString(value) >= minLength }

// Set is the secrets of one target. A nil Set has none. Once it is filled, it is
// safe for concurrent use.
type Set struct {
	// InQueries says that a query may take a value from the environment, however short it is today.
	InQueries bool

	syntax parse.Dialect
	// references maps each spelling of a secret to what an error shows in its place.
	references map[string]string
	literals   map[Marker]literal
	// fallback, if set, gives more literals that a marker may stand for.
	fallback func() map[Marker]literal
}

// NewSet returns an empty set for a warehouse's SQL.
func NewSet(syntax parse.Dialect) *Set {
	return &Set{syntax: syntax, references: map[string]string{}, literals: map[Marker]literal{}}
}

// Add makes Redact show a variable's name in place of its value.
func (s *Set) Add(variable, value string) {
	reference := "${" + variable + "}"
	spellings := []string{value, strings.ReplaceAll(value, "'", "''"), betweenQuotes(s.syntax.QuoteString(value))}
	for _, spelling := range spellings {
		if isLong(value) {
			s.references[spelling] = reference
			continue
		}
		// Without its quotes, a short value would be found inside other words.
		for _, quote := range []string{`'`, `"`} {
			s.references[quote+spelling+quote] = quote + reference + quote
		}
	}
}

// Redact replaces each secret in text by a reference to its variable.
func (s *Set) Redact(text string) string {
	if s == nil || len(s.references) == 0 {
		return text
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, spelling := range slices.SortedFunc(maps.Keys(s.references), longestFirst) {
		pairs = append(pairs, spelling, s.references[spelling])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// RedactAll returns a copy of diagnostics that quotes no secret.
func (s *Set) RedactAll(found diag.List) diag.List {
	found = slices.Clone(found)
	for i, d := range found {
		found[i].Message, found[i].Hint, found[i].Rows = s.Redact(d.Message), s.Redact(d.Hint), s.Redact(d.Rows)
	}
	return found
}
