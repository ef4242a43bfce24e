package parse

import "strings"

func (p *parser) expr() Expr { return p.exprBefore("") }

func (p *parser) exprList() (exprs []Expr) {
	p.list(func() { exprs = append(exprs, p.expr()) })
	return exprs
}

// operatorChain is the state of one run of operators.
type operatorChain struct {
	openBetweens int
	sawPattern   bool // LIKE or a similar operator, which ESCAPE may follow
}

// exprBefore reads operands and the operators between them, up to the word stop if it is given.
func (p *parser) exprBefore(stop string) Expr {
	start := p.tok.Start
	first := p.operand()
	if p.is(",") || p.is(")") || p.is("AS") {
		return first
	}
	afterFirst := p.pos
	operands := append(make([]Expr, 0, 8), first)
	var state operatorChain
	for stop == "" || p.tok.Key != stop {
		if p.infixOperator(&state) {
			operands = append(operands, p.operand())
		} else if !p.postfixOperator() {
			break
		}
	}
	if state.openBetweens > 0 {
		p.fail("the AND of BETWEEN")
	}
	if p.pos == afterFirst {
		return first
	}
	return p.operation(Compute, start, operands...)
}

func (p *parser) infixOperator(state *operatorChain) bool {
	if p.tok.Kind == Symbol && (!p.is("!") || p.dialect != Databricks) {
		if !p.isInfixSymbol() {
			return false
		}
		p.next()
		return true
	}
	before := p.pos
	if p.is("NOT") || p.is("IS") || p.is("!") {
		if p.accept("IS", "DISTINCT", "FROM") || p.accept("IS", "NOT", "DISTINCT", "FROM") {
			return true
		}
		if !p.acceptAny("NOT", "!") {
			return false
		}
		if p.patternOrMembership(state) {
			return true
		}
		p.seek(before)
		return false
	}
	if p.accept("AND") {
		state.openBetweens = max(state.openBetweens-1, 0)
		return true
	}
	if p.lookingAt("OPERATOR", "(") && p.in(Postgres, DuckDB) {
		p.next()
		p.skipGroup()
		return true
	}
	return p.accept("OR") || p.patternOrMembership(state) || p.accept("AT", "TIME", "ZONE") ||
		state.sawPattern && p.accept("ESCAPE") ||
		p.startsValue(1) && (p.accept("OVERLAPS") || p.dialect == Databricks && p.accept("DIV"))
}

// patternOrMembership reads an operator that NOT may precede.
func (p *parser) patternOrMembership(state *operatorChain) bool {
	switch p.tok.Key {
	case "IN":
	case "BETWEEN":
		state.openBetweens++
		if next := p.peek(1).Key; next == "SYMMETRIC" || next == "ASYMMETRIC" {
			p.next()
		}
	case "SIMILAR":
		state.sawPattern = true
		return p.accept("SIMILAR", "TO")
	case "LIKE":
		state.sawPattern = true
	case "ILIKE", "RLIKE", "REGEXP", "GLOB":
		if !p.startsValue(1) && p.peek(1).Key != "ALL" {
			return false
		}
		state.sawPattern = true
	default:
		return false
	}
	p.next()
	return true
}

func (p *parser) isInfixSymbol() bool {
	switch key := p.tok.Key; key {
	case "=>", "|>", "!", "@":
		return p.dialect == Postgres && key != "=>"
	case "%": // not that of LIMIT 10%
		next := p.peek(1)
		return next.Kind != EOF && next.Key != ")" && next.Key != ";" && (next.Key != "OFFSET" || p.dialect != DuckDB)
	case "->", "->>":
		return p.in(DuckDB, Postgres)
	default:
		return strings.IndexByte(operatorCharacters, key[0]) >= 0
	}
}

// isPredicateWords holds what may follow IS or IS NOT.
var isPredicateWords = words("NULL TRUE FALSE UNKNOWN DOCUMENT NORMALIZED JSON")

func (p *parser) postfixOperator() bool {
	switch {
	case p.tok.Kind != Word:
		return p.is("!") && p.dialect == DuckDB && p.accept("!")
	case p.accept("IS"):
		p.acceptAny("NOT", "!")
		if p.accept("OF") {
			p.skipGroup()
			return true
		}
		p.acceptAny("NFC", "NFD", "NFKC", "NFKD")
		if !isPredicateWords[p.tok.Key] {
			p.fail("NULL, TRUE, FALSE or DISTINCT FROM")
		}
		if p.next().Key == "JSON" {
			p.acceptAny("VALUE", "SCALAR", "ARRAY", "OBJECT")
			if p.accept("WITH", "UNIQUE") || p.accept("WITHOUT", "UNIQUE") || p.accept("UNIQUE") {
				p.accept("KEYS")
			}
		}
		return true
	case p.accept("COLLATE"):
		for p.label(); p.accept("."); {
			p.label()
		}
		return true
	}
	return p.in(DuckDB, Postgres) &&
		(p.acceptAny("ISNULL", "NOTNULL") || p.accept("NOT", "NULL") || p.accept("AT", "LOCAL"))
}

func (p *parser) operand() Expr {
	start := p.tok.Start
	for p.isPrefixOperator() {
		p.next()
	}
	prefixed := p.tok.Start != start
	e := p.accessors(p.primary())
	if prefixed {
		return p.operation(Compute, start, e)
	}
	return e
}

func (p *parser) isPrefixOperator() bool {
	switch p.tok.Key {
	case "NOT", "-", "+", "~":
		return true
	case "!":
		return p.in(Databricks, Postgres)
	case "@", "~~":
		return p.in(DuckDB, Postgres)
	case "|/", "||/", "!!", "@@", "@-@", "#", "?-", "?|":
		return p.dialect == Postgres
	case "**":
		return p.dialect == Snowflake
	case "PRIOR", "CONNECT_BY_ROOT":
		return p.dialect == Snowflake && p.peek(1).IsName() && p.startsValue(1)
	}
	return false
}

func (p *parser) operation(operator Operator, start int, operands ...Expr) *Operation {
	return p.nodes.operations.add(Operation{
		Span: p.spanFrom(start), Operator: operator, Operands: p.nodes.exprs.list(operands...),
	})
}

// accessors reads the casts, subscripts, fields, paths and method calls that follow a value.
func (p *parser) accessors(e Expr) Expr {
	start, depth := e.Range().Start, p.depth
	for count := 0; p.tok.Kind == Symbol; count++ {
		switch {
		case p.is("::") && p.peek(1).IsName(), p.is("?::"):
			p.next()
			p.typeName()
			e = p.operation(Cast, start, e)
		case p.is("["):
			e = p.subscript(e, start)
		case p.accept(".", "*"):
			e = p.starModifiers(&Star{Of: e}, start)
		case p.accept("."):
			e = p.member(e, start)
		case p.is(":") && p.in(Snowflake, Databricks) && (p.peek(1).IsName() || p.peek(1).Key == "["):
			if p.next(); !p.is("[") {
				p.next()
			}
			e = p.operation(Compute, start, e)
		case p.dialect == Snowflake && p.accept("(", "+", ")"):
			e = p.operation(Compute, start, e)
		default:
			p.depth = depth
			return e
		}
		if count > 0 { // each further accessor makes the tree one level deeper
			p.nest()
		}
	}
	p.depth = depth
	return e
}

func (p *parser) member(of Expr, start int) Expr {
	if p.tok.Kind == Number {
		p.next()
		return p.operation(Compute, start, of)
	}
	name := p.label()
	if !p.is("(") {
		return &Field{Span: p.spanFrom(start), Of: of, Name: name}
	}
	call := p.call([]Ident{name}, start, isMethod)
	call.Receiver = of
	return call
}

func (p *parser) subscript(of Expr, start int) Expr {
	operands := []Expr{of}
	p.open("[")
	for afterBound := false; !p.is("]"); {
		if p.acceptAny(":", "::") || p.lookingAt("-", ":") && p.accept("-") || p.lookingAt("*", "]") && p.accept("*") {
			afterBound = false
			continue
		}
		if afterBound {
			break
		}
		operands, afterBound = append(operands, p.expr()), true
	}
	p.close("]")
	return p.operation(Compute, start, operands...)
}
