package postgres

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// rowPolicy is a policy of row-level security, with its conditions as the server prints them.
type rowPolicy struct {
	Name       string   `json:"name"`
	Permissive bool     `json:"permissive,omitempty"`
	Command    string   `json:"command"`
	Roles      []string `json:"roles"`
	Using      string   `json:"using,omitempty"`
	Check      string   `json:"check,omitempty"`
	// Columns are the table's columns that the policy uses.
	Columns []string `json:"columns,omitempty"`
}

// creating is the statement that puts a policy of the table named was on another.
func (d *dialect) creating(p rowPolicy, was string, on schema.Relation, renamed map[string]string) string {
	statement := "CREATE POLICY " + quote(p.Name) + " ON " + d.Name(on)
	if !p.Permissive {
		statement += " AS RESTRICTIVE"
	}
	statement += " FOR " + p.Command + " TO " + d.List("", p.Roles)
	if p.Using != "" {
		statement += " USING (" + d.retarget(p.Using, p.Columns, was, on, renamed) + ")"
	}
	if p.Check != "" {
		statement += " WITH CHECK (" + d.retarget(p.Check, p.Columns, was, on, renamed) + ")"
	}
	return statement
}

// retarget rewrites a condition on some columns of one table for another. The server
// prints those bare, but in a subquery after the table's name, which no alias there has.
func (d *dialect) retarget(
	condition string, columns []string, was string, on schema.Relation, renamed map[string]string,
) string {
	tokens, _ := parse.Lex(condition, grammar)
	key := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i].Key
	}
	isColumn := func(i int) bool {
		return i < len(tokens) && tokens[i].IsName() && slices.Contains(columns, tokens[i].Value(condition, grammar)) &&
			key(i+1) != "("
	}
	var out strings.Builder
	copied, depth, subquery := 0, 0, -1
	replace := func(from, to int, by string) {
		out.WriteString(condition[copied:tokens[from].Start] + by)
		copied = tokens[to].End
	}
	column := func(i int) string { return quote(d.NewName(tokens[i].Value(condition, grammar), renamed)) }
	for i, token := range tokens {
		switch {
		case key(i) == "(":
			if depth++; subquery < 0 && slices.Contains([]string{"SELECT", "WITH", "VALUES"}, key(i+1)) {
				subquery = depth
			}
		case key(i) == ")":
			if depth--; depth < subquery {
				subquery = -1
			}
		case !token.IsName() || slices.Contains([]string{".", "::", "COLLATE"}, key(i-1)) || key(i-2) == "EXTRACT" &&
			key(i+1) == "FROM":
		case key(i+1) != ".":
			if subquery < 0 && isColumn(i) {
				replace(i, i, column(i))
			}
		case token.Value(condition, grammar) != was:
		// With its schema, the new name cannot be taken for an alias.
		case key(i+2) == "*":
			replace(i, i, d.Name(on))
		case isColumn(i + 2):
			replace(i, i+2, d.Name(on)+"."+column(i+2))
		}
	}
	return out.String() + condition[copied:]
}
