package sqlserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
)

// flatten rewrites what T-SQL does not take in a subquery. A WITH moves to the
// start of the statement, under names that hide nothing there, and an ORDER BY
// gets the OFFSET that makes it legal. Any other statement stays as it is.
func flatten(statement string) string {
	f, ok := newFlattener(statement)
	if !ok || !slices.ContainsFunc(f.tokens, func(t parse.Token) bool { return t.Key == "WITH" || t.Key == "ORDER" }) {
		return statement
	}
	body := f.query(0, len(f.tokens), nil, false)
	switch {
	case !f.changed:
		return statement
	case len(f.hoisted) == 0:
		return body
	}
	return "WITH " + strings.Join(f.hoisted, ",\n") + "\n" + body
}

// viewQuery is flatten for the query of a view, which cannot be ordered either.
func viewQuery(query string) string {
	if f, ok := newFlattener(query); ok && f.needsOffset(0, len(f.tokens)) {
		query += noOffset
	}
	return flatten(query)
}

const noOffset = "\nOFFSET 0 ROWS"

type flattener struct {
	sql    string
	tokens []parse.Token
	// closers maps each opening parenthesis to its closing one.
	closers map[int]int
	hoisted []string
	renamed int
	changed bool
}

func newFlattener(sql string) (*flattener, bool) {
	tokens, err := parse.Lex(sql, grammar)
	f := &flattener{sql: sql, tokens: tokens, closers: map[int]int{}}
	var open []int
	for i, token := range tokens {
		switch {
		case token.Key == "(":
			open = append(open, i)
		case token.Key == ")" && len(open) == 0:
			return nil, false
		case token.Key == ")":
			f.closers[open[len(open)-1]], open = i, open[:len(open)-1]
		}
	}
	return f, err == nil && len(open) == 0 && len(tokens) > 0
}

func (f *flattener) key(i int) string {
	if i < 0 || i >= len(f.tokens) {
		return ""
	}
	return f.tokens[i].Key
}

// find gives the first token between from and to, outside parentheses, that is one of keys, or -1.
func (f *flattener) find(from, to int, keys ...string) int {
	for i := from; i < to; i = max(i, f.closers[i]) + 1 {
		if slices.Contains(keys, f.key(i)) {
			return i
		}
	}
	return -1
}

func (f *flattener) needsOffset(from, to int) bool {
	order := f.find(from, to, "ORDER")
	return order >= 0 && f.find(from, order, "TOP") < 0 && f.find(order, to, "OFFSET", "FOR") < 0
}

// binding is a name that a WITH defines, and the name that replaces it.
type binding struct{ key, now string }

// query gives the text of a query without its WITH, which goes to f.hoisted.
func (f *flattener) query(from, to int, scope []binding, nested bool) string {
	for separator := "WITH"; f.key(from) == separator; separator = "," {
		name, as := from+1, from+2
		if f.key(as) == "(" {
			as = f.closers[as] + 1
		}
		if f.key(as) != "AS" || f.key(as+1) != "(" {
			break
		}
		written := f.tokens[name].Value(f.sql, grammar)
		now := f.tokens[name].Text(f.sql)
		if nested {
			f.renamed++
			f.changed, now = true, quote(fmt.Sprintf("%s_moult_%d", written, f.renamed))
		}
		// In T-SQL a name is known inside its own definition.
		scope = append(slices.Clip(scope), binding{grammar.Key(written), now})
		definition := f.parenthesised(as+1, scope, false)
		f.hoisted = append(f.hoisted, now+f.sql[f.tokens[name].End:f.tokens[as+1].Start]+definition)
		from = f.closers[as+1] + 1
	}
	text := f.clauses(from, to, scope, false)
	if nested && f.needsOffset(from, to) {
		f.changed, text = true, text+noOffset
	}
	return text
}

func (f *flattener) parenthesised(open int, scope []binding, isTable bool) string {
	first, closer := open+1, f.closers[open]
	if f.key(first) == "SELECT" || f.key(first) == "WITH" {
		return "(" + f.query(first, closer, scope, true) + ")"
	}
	return "(" + f.clauses(first, closer, scope, isTable) + ")"
}

// clauses copies tokens with what lies between them. atTable says that the first stands where a table does.
func (f *flattener) clauses(from, to int, scope []binding, atTable bool) string {
	var out strings.Builder
	inFrom := atTable
	for i := from; i < to; i++ {
		if i > from {
			out.WriteString(f.sql[f.tokens[i-1].End:f.tokens[i].Start])
		}
		key := f.key(i)
		switch {
		case key == "(":
			out.WriteString(f.parenthesised(i, scope, atTable))
			i = f.closers[i]
		case atTable:
			out.WriteString(f.table(i, scope))
		default:
			out.WriteString(f.tokens[i].Text(f.sql))
		}
		switch key {
		case "FROM":
			// These belong to IS DISTINCT FROM and to TRIM.
			inFrom = inFrom || f.key(i-1) != "DISTINCT" && f.key(from-2) != "TRIM"
		case "SELECT", "WHERE", "GROUP", "HAVING", "ORDER", "WINDOW":
			inFrom = false
		}
		atTable = inFrom && (key == "FROM" && f.key(i-1) != "DISTINCT" || key == "JOIN" || key == "APPLY" || key == ",")
	}
	return out.String()
}

// table spells a token that starts a table. A table that gets a new name keeps the old name as its alias.
func (f *flattener) table(i int, scope []binding) string {
	written := f.tokens[i].Text(f.sql)
	if !f.tokens[i].IsName() || f.key(i+1) == "." || f.key(i+1) == "(" {
		return written
	}
	for _, b := range slices.Backward(scope) {
		switch {
		case b.key != grammar.Key(f.tokens[i].Value(f.sql, grammar)):
		case f.hasAlias(i) || b.now == written:
			return b.now
		default:
			return b.now + " AS " + written
		}
	}
	return written
}

func (f *flattener) hasAlias(i int) bool {
	next := f.key(i + 1)
	switch {
	case next == "AS":
		return true
	case i+1 == len(f.tokens) || !f.tokens[i+1].IsName():
		return false
	case next == "WINDOW":
		return f.key(i+3) != "AS"
	}
	return f.tokens[i+1].Kind == parse.QuotedName || !grammar.IsReserved(next) && !slices.Contains(joinWords, next)
}

var joinWords = []string{"CROSS", "FULL", "INNER", "JOIN", "LEFT", "OUTER", "RIGHT"}

// Limit implements adapters.Expressions.
func (d *dialect) Limit(query string, n int) string {
	if f, ok := newFlattener(query); ok {
		end := len(f.tokens)
		if at := f.find(0, end, "SELECT"); at >= 0 && f.find(0, end, "UNION", "EXCEPT", "INTERSECT") < 0 {
			if f.key(at+1) == "DISTINCT" || f.key(at+1) == "ALL" {
				at++
			}
			return fmt.Sprintf("%s TOP (%d)%s", query[:f.tokens[at].End], n, query[f.tokens[at].End:])
		}
		if n > 0 && f.needsOffset(0, end) {
			return fmt.Sprintf("%s%s FETCH NEXT %d ROWS ONLY", query, noOffset, n)
		}
	}
	return fmt.Sprintf("SELECT TOP (%d) * FROM (\n%s\n) AS q", n, query)
}
