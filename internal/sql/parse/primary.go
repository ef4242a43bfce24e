package parse

func (p *parser) primary() Expr {
	start := p.tok.Start
	switch p.tok.Kind {
	case String:
		for p.next(); p.tok.Kind == String && !p.in(TSQL, Snowflake); {
			p.next() // adjacent strings are one
		}
		if p.accept("UESCAPE") {
			p.next()
		}
		return p.literal(String, start)
	case Parameter:
		if text := p.tok.Text(p.sql); p.dialect == Snowflake && text[0] == '$' && isDigit(text[1]) {
			p.next()
			return p.operation(Position, start)
		}
		return p.literal(p.next().Kind, start)
	case Number:
		return p.literal(p.next().Kind, start)
	case Symbol:
		return p.bracketed()
	case Word:
		if e := p.keywordExpr(); e != nil {
			return e
		}
	}
	return p.nameOrCall()
}

func (p *parser) literal(kind TokenKind, start int) *Literal {
	return p.nodes.literals.add(Literal{Span: p.spanFrom(start), Kind: kind})
}

func (p *parser) bracketed() Expr {
	start := p.tok.Start
	switch {
	case p.startsSubquery():
		return p.operation(Parentheses, start, p.subquery())
	case p.is("("):
		operands := make([]Expr, 0, 4)
		p.parenList(func() { operands = append(operands, p.argument(0)) })
		if len(operands) == 1 {
			return p.operation(Parentheses, start, operands...)
		}
		return p.operation(Row, start, operands...)
	case p.is("["):
		return p.array(start)
	case p.is("{") && p.dialect != Postgres:
		return p.braces(start, false)
	case p.is("#") && p.peek(1).Kind == Number:
		p.seek(p.pos + 2)
		return p.operation(Position, start)
	case p.is(":") && p.dialect != DuckDB && (p.peek(1).Kind == Word || p.peek(1).Kind == Number):
		p.seek(p.pos + 2)
		return p.literal(Parameter, start)
	case p.startsWidget():
		p.skipTo(p.closers[p.pos+1])
		p.expect("}")
		return p.literal(Parameter, start)
	}
	p.fail("an expression")
	return nil
}

// startsWidget reports whether Databricks' ${name} comes next.
func (p *parser) startsWidget() bool { return p.lookingAt("$", "{") && p.closers[p.pos+1] > 0 }

// array reads [a, b], or DuckDB's [f(x) FOR x IN list IF g(x)].
func (p *parser) array(start int) Expr {
	var operands []Expr
	if p.open("["); !p.is("]") {
		p.list(func() { operands = append(operands, p.exprOrStar()) })
	}
	if len(operands) == 1 && p.accept("FOR") {
		lambda := &Lambda{Body: operands}
		p.list(func() { lambda.Params = append(lambda.Params, p.ident()) })
		p.expect("IN")
		operands = []Expr{p.expr(), lambda}
		if p.accept("IF") {
			lambda.Body = append(lambda.Body, p.expr())
		}
		lambda.Span = p.spanFrom(start)
	}
	p.close("]")
	return p.operation(Compute, start, operands...)
}

// braces reads a struct, a map, whose keys are expressions, or an ODBC escape such as {fn now()}.
func (p *parser) braces(start int, isMap bool) Expr {
	var operands []Expr
	p.open("{")
	switch {
	case p.is("}"):
	case p.tok.Kind == Word && p.peek(1).Kind != Symbol && p.acceptAny("FN", "D", "T", "TS", "GUID"):
		operands = append(operands, p.expr())
	default:
		p.list(func() {
			if !isMap && p.peek(1).Key == ":" {
				p.seek(p.pos + 2)
			} else {
				key := p.exprOrStar()
				operands = append(operands, key)
				if _, isStar := key.(*Star); isStar {
					return
				}
				p.expect(":")
			}
			operands = append(operands, p.expr())
		})
	}
	p.close("}")
	return p.operation(Compute, start, operands...)
}

// valueKeywords holds each dialect's own keywords that stand for a value without parentheses.
var valueKeywords = [...]wordSet{
	DuckDB: words("LOCALTIME LOCALTIMESTAMP"),
	Postgres: words(`LOCALTIME LOCALTIMESTAMP CURRENT_USER CURRENT_ROLE CURRENT_CATALOG CURRENT_SCHEMA
		SESSION_USER SYSTEM_USER USER`),
	Snowflake:  words("LOCALTIME LOCALTIMESTAMP CURRENT_USER"),
	BigQuery:   words("CURRENT_DATETIME"),
	Databricks: words("CURRENT_USER SESSION_USER"),
	TSQL:       words("CURRENT_USER SESSION_USER SYSTEM_USER USER"),
}

// keywordExpr reads an expression that begins with a keyword, or gives nil if the word is a name.
func (p *parser) keywordExpr() Expr {
	start, next := p.tok.Start, p.peek(1)
	switch p.tok.Key {
	case "NULL":
		return p.literal(p.next().Kind, start)
	case "TRUE", "FALSE", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP":
		if next.Key != "(" && next.Key != "." && (p.dialect != TSQL || p.tok.Key[0] == 'C') { // T-SQL has no booleans
			return p.literal(p.next().Kind, start)
		}
	case "CASE":
		return p.caseExpr()
	case "INTERVAL":
		if p.startsInterval() {
			return p.interval()
		}
	case "ARRAY", "STRUCT", "MAP", "RANGE":
		if e := p.constructor(); e != nil {
			return e
		}
	case "ANY", "SOME", "ALL":
		if next.Key == "UNNEST" {
			p.next()
		}
	case "WITH":
		if p.dialect == BigQuery && next.Key == "(" {
			return p.withExpr()
		}
	case "NEXT":
		if p.accept("NEXT", "VALUE", "FOR") {
			return p.callSuffixes(&Call{Name: p.dottedName()}, start)
		}
	case "COLLATION":
		if p.lookingAt("COLLATION", "FOR", "(") {
			p.next()
		}
	}
	if valueKeywords[p.dialect][p.tok.Key] && next.Key != "(" && next.Key != "." {
		return p.literal(p.next().Kind, start)
	}
	if p.startsTypedLiteral() {
		p.typeName()
		p.primary()
		return p.literal(String, start)
	}
	return nil
}

func (p *parser) constructor() Expr {
	start, word, next := p.tok.Start, p.tok.Key, p.peek(1).Key
	switch {
	case word == "MAP" && next == "{":
		p.next()
		return p.braces(start, true)
	case word == "ARRAY" && next == "[":
		p.next()
		return p.array(start)
	case word == "MAP" || p.dialect != BigQuery || next != "<" && next != "<>":
		return nil
	}
	name := p.tok.Ident(p.sql, p.dialect)
	switch p.typeName(); {
	case p.is("["):
		return p.array(start)
	case p.is("("): // the type names the fields, so the arguments do not
		call := p.call([]Ident{name}, start, 0)
		return p.operation(Compute, start, call.Args...)
	}
	return p.operation(Cast, start, p.primary())
}

func (p *parser) caseExpr() Expr {
	p.nest()
	start := p.next().Start
	var operands []Expr
	if !p.is("WHEN") {
		operands = append(operands, p.expr())
	}
	for more := true; more; more = p.is("WHEN") {
		p.expect("WHEN")
		operands = append(operands, p.expr())
		p.expect("THEN")
		operands = append(operands, p.expr())
	}
	if p.accept("ELSE") {
		operands = append(operands, p.expr())
	}
	p.close("END")
	return p.operation(Compute, start, operands...)
}

// withExpr reads BigQuery's WITH(a AS 1, b AS a + 1, a + b) as nested lambdas.
func (p *parser) withExpr() Expr {
	start, depth := p.next().Start, p.depth
	p.open("(")
	whole := &Operation{}
	body := &whole.Operands
	for p.peek(1).Key == "AS" {
		p.nest()
		lambda := &Lambda{Span: p.tok.Span, Params: []Ident{p.ident()}}
		p.next()
		*body = append(*body, p.expr(), lambda)
		body = &lambda.Body
		p.expect(",")
	}
	*body = append(*body, p.expr())
	p.expect(")")
	p.depth, whole.Span = depth, p.spanFrom(start)
	return whole
}

// keywordFunctions holds the words that are functions before a parenthesis and never names.
var keywordFunctions = words("ALL LIKE")

func (p *parser) nameOrCall() Expr {
	start := p.tok.Start
	isEnd := p.is("END") && !p.in(Snowflake, Databricks)
	if (!p.isName() || isEnd) && (!keywordFunctions[p.tok.Key] || p.peek(1).Key != "(") {
		p.fail("an expression")
	}
	length := 1
	if p.peek(1).Key == "." {
		length = 2
	}
	parts := append(p.nodes.idents.reserve(length), p.ident())
	if p.dialect == BigQuery && parts[0].Quoted && (p.is("(") || p.is(".")) {
		parts = appendNameParts(nil, p.tokens[p.pos-1], p.sql, p.dialect)
	}
	for p.is(".") && p.peek(1).IsName() ||
		p.dialect == TSQL && p.is("::") && p.peek(2).Key == "(" && isStaticType(parts) ||
		p.dialect == Snowflake && p.is("!") && p.adjacent() {
		p.next()
		parts = append(parts, p.ident())
	}
	switch {
	case p.accept(".", "*"):
		p.noteQualifier(parts)
		return p.starModifiers(&Star{Qualifier: parts}, start)
	case p.dialect == Snowflake && p.is(".") && p.peek(1).Kind == Parameter: // t.$1
		p.seek(p.pos + 2)
		return p.operation(Position, start)
	case p.is("(") && !p.lookingAt("(", "+", ")"):
		if p.at(p.pos-1).Key == "IDENTIFIER" && p.afterGroup(p.pos).Key == "(" && p.in(Snowflake, Databricks) {
			name := p.call(parts, start, 0) // IDENTIFIER('abs')(x)
			call := p.call(parts, start, 0)
			call.Args = append(name.Args, call.Args...)
			return call
		}
		if len(parts) == 1 || !p.in(DuckDB, TSQL) {
			return p.call(parts, start, 0)
		}
		last := len(parts) - 1
		call := p.call(parts[last:], start, isMethod)
		call.Receiver = p.columnOf(parts[:last])
		return call
	}
	p.noteQualifier(parts[:len(parts)-1])
	return p.columnOf(parts)
}

// staticTypes holds T-SQL's types with methods, as in geography::Point(1, 2, 4326).
var staticTypes = words("GEOGRAPHY GEOMETRY HIERARCHYID")

func isStaticType(name []Ident) bool { return len(name) == 1 && staticTypes[upperASCII(name[0].Name)] }

func (p *parser) noteQualifier(parts []Ident) {
	if len(parts) > 1 {
		p.qualified = append(p.qualified, parts)
	}
}

func (p *parser) column() *Column {
	if p.tok.Kind == String {
		return p.columnOf([]Ident{p.label()})
	}
	return p.columnOf(p.dottedName())
}

func (p *parser) columnOf(parts []Ident) *Column {
	return p.nodes.columns.add(Column{Span: Span{parts[0].Start, parts[len(parts)-1].End}, Parts: parts})
}
