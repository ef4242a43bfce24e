package snowflake

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
)

// clause is one policy, or the tags, of a table or of its column, as GET_DDL prints it.
type clause struct {
	// kind is TAG, or the words before POLICY.
	kind, column string
	// name is a policy's, or for tags their list of names and values.
	name string
	// lead is the words, such as USING, before the list of columns that a policy reads.
	lead, arguments string
}

// readClause reads the clause whose name, or list of tags, starts at tokens[at].
func readClause(definition string, tokens []parse.Token, at int, c clause) clause {
	list := func(open int) string {
		for end := open + 1; end < len(tokens); end++ {
			if tokens[end].Key == ")" {
				return definition[tokens[open].End:tokens[end].Start]
			}
		}
		return ""
	}
	if at >= len(tokens) {
		return c
	}
	if c.kind == "TAG" {
		c.name = list(at)
		return c
	}
	end := at
	for end+2 < len(tokens) && tokens[end+1].Key == "." {
		end += 2
	}
	c.name = definition[tokens[at].Start:tokens[end].End]
	for _, lead := range []string{"USING", "ON", "ENTITY KEY", "ALLOWED JOIN KEYS"} {
		words := strings.Fields(lead + " (")
		next := tokens[end+1 : min(end+1+len(words), len(tokens))]
		if slices.Equal(standard.Map(next, func(t parse.Token) string { return t.Key }), words) {
			c.lead, c.arguments = lead, list(end+len(words))
		}
	}
	return c
}

// unnamed recognises #UNKNOWN_POLICY and #UNKNOWN_TAG.
func (c clause) unnamed() bool {
	return c.name == "" || strings.HasPrefix(c.name, "#") || strings.Contains(c.name, "#UNKNOWN_")
}

func (c clause) String() string {
	what := "the " + strings.ToLower(c.kind) + " policy " + c.name
	switch {
	case c.kind == "TAG":
		what = "a tag"
	case c.unnamed():
		what = "the " + strings.ToLower(c.kind) + " policy"
	}
	if c.column != "" {
		what += " on " + c.column
	}
	return what
}

// uses names the columns that a clause is on or reads.
func (c clause) uses(d *dialect) []string {
	columns := c.reads(d)
	if c.column != "" {
		columns = append(columns, c.column)
	}
	return columns
}

func (c clause) reads(d *dialect) []string {
	return standard.Map(d.ColumnsIn(c.arguments), syntax.NameKey)
}

// setting is the action of an ALTER TABLE that sets a clause, in the place of the table's own of that kind.
func (c clause) setting(d *dialect, renamed map[string]string, has ownPolicies) (action string) {
	if c.column != "" {
		action = "ALTER COLUMN " + syntax.Quote(d.NewName(c.column, renamed)) + " "
	}
	if c.kind == "TAG" {
		return action + "SET TAG " + c.name
	}
	policy := c.kind + " POLICY " + c.name
	if c.lead != "" {
		policy += " " + c.lead + " (" + d.List("",
			standard.Map(c.reads(d), func(name string) string { return d.NewName(name, renamed) })) + ")"
	}
	if c.kind != "ROW ACCESS" && c.kind != "PRIVACY" {
		return action + "SET " + policy + " FORCE"
	}
	for _, own := range has.clauses {
		if own.kind == c.kind {
			action = "DROP " + c.kind + " POLICY " + own.name + ", "
		}
	}
	return action + "ADD " + policy
}
