package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// looseKey matches rows by a key that may repeat, and may be made of expressions.
type looseKey struct{ *Writer }

// match is the condition that the stored row t has the key of the new row s, or "" if there is no key.
func (k looseKey) match() string {
	var terms []string
	for _, expr := range k.Step.KeySQL {
		terms = append(terms, k.equal("("+k.qualified(expr, "t")+")", "("+k.qualified(expr, "s")+")"))
	}
	if len(terms) > 0 {
		return strings.Join(terms, " AND ")
	}
	for _, column := range k.Pick(k.Next.Columns.Plain(), k.Step.MatchKey()...) {
		terms = append(terms, k.equal("t."+k.Quote(column.Name), "s."+k.Quote(column.Name)))
	}
	return strings.Join(terms, " AND ")
}

func (k looseKey) equal(a, b string) string {
	if k.Step.Conventions.NullKeysMatch {
		return fmt.Sprintf("(%s = %s OR (%[1]s IS NULL AND %[2]s IS NULL))", a, b)
	}
	return a + " = " + b
}

// rowNames holds the names by which dbt's predicates know the stored row and the new one.
var rowNames = map[string]string{
	"DBT_INTERNAL_DEST": "t", "DBT_INCREMENTAL_TARGET": "t", "DBT_INTERNAL_SOURCE": "s",
}

// takeDatePart holds the functions whose first argument is a word such as day, even if a column has that name.
var takeDatePart = []string{"EXTRACT", "DATEADD", "DATEPART", "TIMESTAMPADD", "TIMESTAMPDIFF"}

// qualified is a user's expression with its columns under an alias. The names in a subquery stay as they are.
func (k looseKey) qualified(expr, alias string) string {
	syntax := k.Naming.Syntax
	tokens, _ := parse.Lex(expr, syntax) // the warehouse reports what does not lex
	var out strings.Builder
	done, depth, subquery := 0, 0, -1
	key := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i].Key
	}
	for i, token := range tokens {
		switch {
		case token.Key == "(":
			depth++
		case token.Key == ")":
			if depth--; depth < subquery {
				subquery = -1
			}
		case token.Key == "SELECT" && subquery < 0:
			subquery = depth
		case !token.IsName() || token.Start < done || key(i-1) == "." || key(i-1) == "::" || key(i-1) == "AS":
		case key(i-1) == "(" && slices.Contains(takeDatePart, key(i-2)):
		case key(i+1) == ".":
			last := i
			for key(last+3) == "." {
				last += 2
			}
			row := rowNames[token.Key]
			if subquery < 0 && k.Naming.Same(storedName(expr, tokens[last], syntax), k.Step.Relation.Name) {
				row = "t"
			} else {
				last = i
			}
			if row != "" {
				out.WriteString(expr[done:token.Start] + row)
				done = tokens[last].End
			}
		case subquery < 0 && key(i+1) != "(" && !followsLiteral(tokens, i) &&
			k.Naming.Has(k.Next.Columns.Names(), storedName(expr, token, syntax)):
			out.WriteString(expr[done:token.Start] + alias + ".")
			done = token.Start
		}
	}
	return out.String() + expr[done:]
}

func storedName(sql string, token parse.Token, syntax parse.Dialect) string {
	id := token.Ident(sql, syntax)
	return syntax.Stored(id.Name, id.Quoted)
}

// followsLiteral reports whether a word stands beside a literal with no operator between, as in INTERVAL 3 DAY or
// DATE '2026-01-01'. It is then no column.
func followsLiteral(tokens []parse.Token, i int) bool {
	literal := func(at int) bool {
		return at >= 0 && at < len(tokens) && (tokens[at].Kind == parse.String || tokens[at].Kind == parse.Number)
	}
	return literal(i-1) || literal(i+1)
}

// change writes a delta as dbt's strategies do. Under delete_insert a key names a group of rows.
func (k looseKey) change(ctx context.Context, t *target, delta session.Staged) (c change, err error) {
	step := k.Step
	c = change{delta: delta.Name, rows: delta.Rows}
	c.merge = adapters.Merge{
		Target: t.relation, Source: delta.Relation, Insert: k.written(delta), Constraints: step.Storage.Constraints,
	}
	if c.merge.Match = k.match(); step.Strategy == model.Append || c.merge.Match == "" {
		c.merge.Match = ""
		return c, nil
	}
	for _, predicate := range step.Predicates {
		c.merge.Match += " AND (" + k.qualified(predicate, "t") + "\n)"
	}
	if step.Strategy == model.Merge {
		c.merge.Update = k.Without(c.merge.Insert, slices.Concat(step.KeptColumns, k.plainKey()))
		if step.UpdateColumns != nil {
			c.merge.Update = schema.Names(k.Pick(k.Next.Columns.Plain(), step.UpdateColumns...))
		}
		return c, k.checkOneEach(ctx, t.from, delta.Name, c.merge.Match)
	}
	if c.oneForOne, err = k.replacesOneForOne(ctx, t, c.merge); err != nil {
		return c, err
	}
	// Only an update leaves a row the values of the columns that have left the query.
	if c.oneForOne && len(c.merge.Insert) < len(k.Next.Columns) {
		c.merge.Update = k.Without(c.merge.Insert, step.UniqueKey)
	} else {
		c.merge.DeleteMatched = true
	}
	return c, nil
}

// plainKey names the columns that are equal in two rows that match.
func (k looseKey) plainKey() []string {
	if len(k.Step.KeySQL) > 0 {
		return nil
	}
	return k.Step.UniqueKey
}

// replacesOneForOne reports whether each stored row that goes has exactly one successor, and so is only updated.
func (k looseKey) replacesOneForOne(ctx context.Context, t *target, merge adapters.Merge) (bool, error) {
	if len(k.plainKey()) == 0 {
		return false, nil
	}
	for _, rows := range []string{k.Dialect.Name(merge.Source), k.rowsOf(t).Where(k.Matched(merge)).From} {
		if repeated, err := k.Comparer().RepeatedKey(ctx, rows, k.Step.UniqueKey); repeated != "" || err != nil {
			return false, err
		}
	}
	return true, nil
}

// checkOneEach fails if several of the fresh rows match one stored row, as which of them counts would be chance.
func (k looseKey) checkOneEach(ctx context.Context, stored, fresh, match string) error {
	if len(k.Step.UniqueKey) == 0 {
		return nil
	}
	matching := fmt.Sprintf("(SELECT * FROM %s AS s WHERE EXISTS (SELECT 1 FROM %s AS t WHERE %s))", fresh, stored, match)
	repeated, err := k.Comparer().RepeatedKey(ctx, matching, k.Step.UniqueKey)
	if repeated == "" {
		return err
	}
	return diag.RepeatedKey.Errorf(
		"the unique_key of %s repeats in its query, so several rows would update one stored row", k.Step.Name).
		At(k.Step.Place("unique_key")).WithRows(repeated).
		WithHint("Add columns to the key, or keep one row of each in the query.")
}
