package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
)

// selector is one selector, such as +tag:daily.
type selector struct {
	// Text is the whole term as typed.
	Text string
	// Method is what stands before a colon, or "".
	Method, Value string
	// Ancestors and Descendants count the generations to add: 2+x adds two, and +x dag.All.
	Ancestors, Descendants int
}

var termSyntax = regexp.MustCompile(`(?s)^(?:(\d{0,6}\+))?(.*?)(\+\d{0,6})?$`)

// termNames lets a term hold the spaces and commas that otherwise divide terms.
type termNames struct {
	// MostSeparators is the most that any name has, by countSeparators.
	MostSeparators int
	// Exists reports whether a term matches something.
	Exists func(selector) bool
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// countSeparators counts the spaces and commas in a name.
func countSeparators(name string) (count int) {
	for _, r := range name {
		if isSeparator(r) {
			count++
		}
	}
	return count
}

// parseSelectors gives the groups to unite, each with the terms to intersect. Its
// error is a diag.Diagnostic.
func parseSelectors(arguments []string, names termNames) ([][]selector, error) {
	var union [][]selector
	for _, argument := range arguments {
		rest := strings.TrimSpace(argument)
		if rest == "" {
			// An unset shell variable must not select everything.
			return nil, diag.BadSelector.Errorf("a selector is empty").WithHint("Leave it out to select every model.")
		}
		for ; rest != ""; rest = strings.TrimSpace(rest) {
			var terms []selector
			for group, more := rest, true; more; {
				term := names.firstTerm(rest)
				if term.Value == "" {
					return nil, diag.BadSelector.Errorf("the selector %s has a part that names nothing",
						strings.Fields(group)[0]).
						WithHint("Write +name or name+ with no space. " +
							"Spaces unite selectors, and a comma with no space intersects them.")
				}
				terms = append(terms, term)
				rest, more = strings.CutPrefix(rest[len(term.Text):], ",")
			}
			union = append(union, terms)
		}
	}
	return union, nil
}

// firstTerm reads the longest term that exists, or else up to the first separator.
func (n termNames) firstTerm(text string) selector {
	var ends []int
	for i, r := range text {
		if len(ends) > n.MostSeparators {
			break
		} else if isSeparator(r) {
			ends = append(ends, i)
		}
	}
	if len(ends) <= n.MostSeparators {
		ends = append(ends, len(text))
	}
	for _, end := range slices.Backward(ends[1:]) {
		if term := parseTerm(text[:end]); n.Exists(term) {
			return term
		}
	}
	return parseTerm(text[:ends[0]])
}

func parseTerm(text string) selector {
	parts := termSyntax.FindStringSubmatch(text)
	term := selector{Text: text, Ancestors: generations(parts[1]), Value: parts[2], Descendants: generations(parts[3])}
	if method, value, found := strings.Cut(term.Value, ":"); found {
		term.Method, term.Value = strings.ToLower(method), value
	}
	return term
}

func generations(operator string) int {
	if operator == "+" {
		return dag.All
	}
	count, _ := strconv.Atoi(strings.Trim(operator, "+")) // no operator is none
	return count
}
