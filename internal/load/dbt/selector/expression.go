package selector

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
)

// mode says which tests are selected through their parents.
type mode string

const (
	eager     mode = "eager"     // any parent is selected
	cautious  mode = "cautious"  // all parents are
	buildable mode = "buildable" // each parent is selected, or is an ancestor of a selected node
	empty     mode = "empty"     // none
)

func parseMode(text string) (mode, error) {
	switch m := mode(strings.ToLower(text)); m {
	case eager, cautious, buildable, empty:
		return m, nil
	}
	return "", badChoice("indirect selection", text, "eager", "cautious", "buildable", "empty")
}

func badChoice(what, typed string, choices ...string) diag.Diagnostic {
	return diag.BadSelector.Errorf("%q is no %s", typed, what).
		WithHint("%s", suggest.Hint(typed, choices, "Use "+suggest.Choices(choices)+"."))
}

type operator int

const (
	union operator = iota
	intersection
	difference
)

// expression is a term, or an operator with its operands.
type expression struct {
	term     *term
	operator operator
	operands []*expression
	// mode lets an operator select a test whose parents come from different operands.
	mode mode
	// written is the text of a part of the command line, which should match something.
	written string
}

// term is a method with its value and its graph operators.
type term struct {
	method string
	// arguments holds what follows the method's name after dots, as in config.meta.owner.
	arguments []string
	value     string
	// typed is the value where selectors.yml gives a number.
	typed             any
	parents, children int
	childrensParents  bool
	mode              mode
	pos               diag.Pos
}

// parseFlags reads --select and --exclude. Spaces unite and commas intersect.
func parseFlags(selects, excludes []string, m mode) (*expression, error) {
	result := &expression{operator: difference, mode: m}
	for _, flag := range [][]string{selects, excludes} {
		united := &expression{operator: union, mode: m}
		for _, word := range strings.Fields(strings.Join(flag, " ")) {
			common := &expression{operator: intersection, mode: m, written: word}
			for text := range strings.SplitSeq(word, ",") {
				t, err := parseTerm(text, m)
				if err != nil {
					return nil, err
				}
				common.operands = append(common.operands, &expression{term: t})
			}
			united.operands = append(united.operands, common)
		}
		result.operands = append(result.operands, united)
	}
	if len(selects) == 0 {
		result.operands[0] = &expression{term: &term{method: "package", value: "*", mode: m}}
	}
	return result, nil
}

var termPattern = regexp.MustCompile(`(?s)^(@)?((\d*)\+)?(?:([\w.]+):)?(.*?)(\+(\d*))?$`)

func parseTerm(text string, m mode) (*term, error) {
	parts := termPattern.FindStringSubmatch(text)
	t := &term{value: parts[5], childrensParents: parts[1] != "", mode: m}
	t.setMethod(parts[4])
	if parts[2] != "" {
		t.parents = depth(parts[3])
	}
	if parts[6] != "" {
		t.children = depth(parts[7])
		if t.childrensParents {
			return nil, diag.BadSelector.Errorf("the selector %s has both @ and a + after it", text).
				WithHint("Leave out the +, since @ selects the descendants too.")
		}
	}
	return t, nil
}

// depth reads the digits beside a plus sign. None, or more than an int holds, mean every generation.
func depth(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return dag.All
}

// setMethod tells the method from the value if it has no name.
func (t *term) setMethod(name string) {
	lower := strings.ToLower(t.value)
	switch {
	case name != "":
		parts := strings.Split(name, ".")
		t.method, t.arguments = parts[0], parts[1:]
	case strings.Contains(t.value, "/") || strings.Contains(t.value, separator):
		t.method = "path"
	case strings.HasSuffix(lower, ".sql"), strings.HasSuffix(lower, ".py"), strings.HasSuffix(lower, ".csv"):
		t.method = "file"
	default:
		t.method = "fqn"
	}
}

func (s *selection) noMatch(written string) diag.Diagnostic {
	warning := diag.BadSelector.Warnf("the selector %s matches no enabled node", written)
	t, err := parseTerm(written, eager)
	if err != nil || t.method != "fqn" {
		return warning
	}
	var names []string
	for _, n := range s.m.Nodes {
		if !isTest(n) && n.SourceName == "" {
			names = append(names, n.Name)
		}
	}
	if nearest := suggest.Nearest(t.value, names); nearest != "" {
		return warning.WithHint("Did you mean %s?", nearest)
	}
	return warning
}
