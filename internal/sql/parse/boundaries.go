package parse

import "strings"

// Most keywords are also legal names, so whether a word ends an expression often
// depends on the word after it. These are the look-aheads that decide.

// neverName holds the words that cannot be a bare column, table or alias in any dialect.
var neverName = words(`ALL AND AS BETWEEN BY CASE CROSS DISTINCT ELSE EXCEPT FROM GROUP HAVING IN INNER INTERSECT INTO
	IS JOIN LATERAL LIKE NATURAL NOT NULL ON OR ORDER SELECT THEN UNION USING WHEN WHERE WITH`)

// neverBareAlias holds further words that need AS before them to be an alias.
var neverBareAlias = words("ASC DESC END FETCH FOR FULL LEFT OUTER RIGHT TABLESAMPLE OVER TRUE FALSE")

var joinWords = words("JOIN INNER LEFT RIGHT FULL OUTER CROSS NATURAL SEMI ANTI ASOF POSITIONAL")

func (p *parser) isName() bool {
	return p.tok.Kind == QuotedName || p.tok.Kind == Word && (!neverName[p.tok.Key] || p.isUnreservedName())
}

// unreserved holds the words of neverName that a dialect lets a column have.
var unreserved = [...]wordSet{
	DuckDB: words("BETWEEN"), Postgres: words("BETWEEN BY"), Snowflake: nil, BigQuery: nil,
	Databricks: words("BY CROSS GROUP INNER NATURAL ORDER"), TSQL: words("LATERAL NATURAL USING"),
}

func (p *parser) isUnreservedName() bool {
	next := p.peek(1).Key
	return unreserved[p.dialect][p.tok.Key] && next != "BY" && next != "(" && !joinWords[next]
}

// endsList reports whether the comma just read was a trailing one.
func (p *parser) endsList() bool {
	switch p.tok.Key {
	case ")", "]", "}", ";", "FROM", "WHERE", "HAVING", "FOR", "|>":
	default:
		if p.tok.Kind != EOF && !p.startsClause() {
			return false
		}
	}
	return !p.in(Postgres, TSQL, Databricks)
}

// startsClause reports whether the current word begins a clause rather than names something.
func (p *parser) startsClause() bool {
	if p.tok.Kind != Word {
		return false
	}
	next := p.peek(1)
	switch p.tok.Key {
	case "GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "CONNECT":
		return next.Key == "BY"
	case "START":
		return next.Key == "WITH"
	case "WINDOW":
		return next.IsName() && p.peek(2).Key == "AS"
	case "QUALIFY":
		return p.dialect != Postgres && p.startsValue(1)
	case "LIMIT", "OFFSET":
		return p.startsValue(1) || next.Key == "ALL"
	case "OPTION":
		return p.dialect == TSQL
	}
	return p.setOperatorLength(p.pos) > 0
}

// startsMacro reports whether a call such as __var("days"), which compiles to a literal, is n tokens ahead.
func (p *parser) startsMacro(n int) bool { return isMacroName(p.peek(n).Key) && p.peek(n+1).Key == "(" }

func isMacroName(key string) bool { return strings.HasPrefix(key, "__") }

// startsValue reports whether an expression could begin n tokens ahead.
func (p *parser) startsValue(n int) bool {
	switch token := p.peek(n); token.Kind {
	case EOF:
		return false
	case Word:
		return !neverName[token.Key] && token.Key != "END" && token.Key != "ASC" && token.Key != "DESC" ||
			token.Key == "NOT" || token.Key == "CASE" || token.Key == "NULL"
	case Symbol:
		return token.Key == "(" || token.Key == "-" || token.Key == "+" || token.Key == "[" || token.Key == ":"
	}
	return true
}

// setOperatorLength counts the words at index i up to and with UNION, INTERSECT, EXCEPT or MINUS.
func (p *parser) setOperatorLength(i int) int {
	for n := 1; n <= 3; n++ {
		switch p.at(i + n - 1).Key {
		case "UNION", "INTERSECT", "EXCEPT":
			return n
		case "MINUS":
			if p.in(Snowflake, Databricks) {
				return n
			}
		case "INNER", "LEFT", "FULL", "OUTER":
			if p.dialect == BigQuery {
				continue
			}
		}
		break
	}
	return 0
}

// isBareAlias reports whether the current token is an alias written without AS.
func (p *parser) isBareAlias() bool {
	if p.tok.Kind != Word {
		return p.tok.Kind == QuotedName
	}
	if neverName[p.tok.Key] || neverBareAlias[p.tok.Key] || p.startsClause() {
		return false
	}
	next := p.peek(1).Key
	switch p.tok.Key {
	case "SEMI", "ANTI", "ASOF", "POSITIONAL":
		return !joinWords[next] || !p.in(DuckDB, Snowflake, Databricks)
	case "MATCH_CONDITION", "MATCH_RECOGNIZE":
		return next != "("
	case "NEAREST", "APPROX", "EXACT":
		return !p.startsNearest()
	}
	return !p.startsReshape()
}

// startsNearest reports whether the condition of JOIN b NEAREST 3 BY DISTANCE f(a.v, b.v) comes next.
func (p *parser) startsNearest() bool {
	next := p.peek(1)
	return p.in(DuckDB, Databricks) && (p.is("NEAREST") && (next.Kind == Number || next.Key == "BY") ||
		next.Key == "NEAREST" && (p.is("APPROX") || p.is("EXACT")))
}

func (p *parser) startsReshape() bool {
	if !p.is("PIVOT") && !p.is("UNPIVOT") && !p.is("MATCH_RECOGNIZE") || p.dialect == Postgres {
		return false
	}
	next := p.peek(1).Key
	return next == "(" || next == "INCLUDE" || next == "EXCLUDE"
}

// startsQuery reports whether a query begins at index i. Of ((SELECT 1) + 2) and
// ((SELECT 1) UNION (SELECT 2)), only what follows the inner parentheses tells which is a query.
func (p *parser) startsQuery(i int) bool {
	for ; p.at(i).Key == "("; i++ {
		switch p.afterGroup(i).Key {
		case ")", "ORDER", "LIMIT", "OFFSET", "FETCH", "|>":
		default:
			if p.closers[i] == 0 || p.setOperatorLength(p.closers[i]+1) == 0 {
				return false
			}
		}
	}
	next := p.at(i + 1)
	switch p.at(i).Key {
	case "SELECT", "FROM":
		return true
	case "WITH":
		return next.Key != "("
	case "VALUES":
		return next.Key == "(" || p.dialect == Databricks && p.startsBareRow(i+1)
	case "TABLE":
		return next.IsName() && !neverName[next.Key]
	case "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "DESCRIBE", "SUMMARIZE":
		return p.dialect == DuckDB && (next.Kind != Symbol || next.Key == "(")
	}
	return false
}

// startsBareRow reports whether a row of VALUES that has no parentheses begins at index i.
// A column may be called values too, so a bare name does not begin a row.
func (p *parser) startsBareRow(i int) bool {
	switch token := p.at(i); token.Key {
	case "CASE", "NULL", "TRUE", "FALSE":
		return true
	case "-":
		return p.at(i+1).Kind == Number && p.at(i+1).Start == token.End
	default:
		return token.Kind == Number || token.Kind == String ||
			token.Kind == Word && !neverName[token.Key] && (p.at(i+1).Key == "(" || p.at(i+1).Kind == String)
	}
}

func (p *parser) startsSubquery() bool { return p.is("(") && p.startsQuery(p.pos+1) }
