package dag

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/moult/moult/internal/base/diag"
)

// Term is one selector, such as +tag:daily.
type Term struct {
	// Text is the whole term as typed.
	Text string
	// Method is what stands before a colon, or "".
	Method, Value string
	// Ancestors and Descendants count the generations to add: 2+x adds two, and +x All.
	Ancestors, Descendants int
}

// All is every generation.
const All = math.MaxInt

var termSyntax = regexp.MustCompile(`(?s)^(?:(\d{0,6}\+))?(.*?)(\+\d{0,6})?$`)

// Names lets a term hold the spaces and commas that otherwise divide terms.
type Names struct {
	// MostSeparators is the most that any name has, by CountSeparators.
	MostSeparators int
	// Exists reports whether a term matches something.
	Exists func(Term) bool
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// CountSeparators counts the spaces and commas in a name.
func CountSeparators(name string) (count int) {
	for _, r := range name {
		if isSeparator(r) {
			count++
		}
	}
	return count
}

// ParseSelectors gives the groups to unite, each with the terms to intersect. Its
// error is a diag.Diagnostic.
func ParseSelectors(arguments []string, names Names) ([][]Term, error) {
	var union [][]Term
	for _, argument := range arguments {
		rest := strings.TrimSpace(argument)
		if rest == "" {
			// An unset shell variable must not select everything.
			return nil, diag.BadSelector.Errorf("a selector is empty").WithHint("Leave it out to select every model.")
		}
		for ; rest != ""; rest = strings.TrimSpace(rest) {
			var terms []Term
			for group, more := rest, true; more; {
				term := names.firstTerm(rest)
				if term.Value == "" {
					return nil, diag.BadSelector.Errorf("the selector %s has a part that names nothing", strings.Fields(group)[0]).
						WithHint("Write +name or name+ with no space. Spaces unite selectors, and a comma with no space intersects them.")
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
func (n Names) firstTerm(text string) Term {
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

func parseTerm(text string) Term {
	parts := termSyntax.FindStringSubmatch(text)
	term := Term{Text: text, Ancestors: generations(parts[1]), Value: parts[2], Descendants: generations(parts[3])}
	if method, value, found := strings.Cut(term.Value, ":"); found {
		term.Method, term.Value = strings.ToLower(method), value
	}
	return term
}

func generations(operator string) int {
	if operator == "+" {
		return All
	}
	count, _ := strconv.Atoi(strings.Trim(operator, "+")) // no operator is none
	return count
}
