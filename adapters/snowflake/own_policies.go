package snowflake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// ownPolicies is the policies and tags that are set on a table or view itself. A tag counts, as a tag may carry a policy.
type ownPolicies struct {
	policies, tags, secure bool
	// filtered is set if one of the policies is a row access policy.
	filtered bool
	// masked and tagged name the columns that have masking policies, and tags.
	masked, tagged []string
	// clauses is all that may hide something.
	clauses []clause
}

var policyKinds = []string{"MASKING", "ACCESS", "AGGREGATION", "PROJECTION", "JOIN", "PRIVACY", "LIFECYCLE"}

// definition is a relation's DDL, or empty for a missing relation. Whatever the role's
// rights, the DDL shows where a policy or tag is set, if only as #UNKNOWN_POLICY.
func (d *dialect) definition(ctx context.Context, c adapters.Conn, r schema.Relation) (string, error) {
	rows, err := c.Query(ctx, "SELECT GET_DDL('TABLE', "+syntax.QuoteString(d.Name(r))+")")
	if isMissing(err) {
		return "", nil
	}
	return adapters.Text(rows.First()), err
}

func ownPoliciesIn(definition string) (g ownPolicies) {
	tokens, _ := parse.Lex(definition, syntax)
	var depth int
	var column, previous string
	for i, token := range tokens {
		on := clause{column: column}
		if depth == 0 {
			on.column = ""
		}
		switch key := token.Key; {
		case key == "(":
			depth++
		case key == ")":
			depth--
		case depth == 0 && key == "AS":
			return g // a view's query follows
		case depth == 1 && (previous == "(" || previous == ",") && token.IsName():
			column = syntax.NameKey(token.Ident(definition, syntax))
		case key == "POLICY" && slices.Contains(policyKinds, previous):
			g.policies, g.filtered = true, g.filtered || previous == "ACCESS"
			if previous == "MASKING" {
				g.masked = append(g.masked, column)
			}
			if on.kind = strings.Replace(previous, "ACCESS", "ROW ACCESS", 1); previous != "LIFECYCLE" {
				g.clauses = append(g.clauses, readClause(definition, tokens, i+1, on))
			}
		case key == "VIEW" && previous == "SECURE":
			g.secure = true
		case key == "TAG" && previous == "WITH":
			if g.tags = true; depth > 0 {
				g.tagged = append(g.tagged, column)
			}
			on.kind = key
			g.clauses = append(g.clauses, readClause(definition, tokens, i+1, on))
		}
		previous = token.Key
	}
	return g
}
