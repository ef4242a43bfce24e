package parse

// argumentRules says how the arguments of one call are read.
type argumentRules uint8

const (
	namedByEquals argumentRules = 1 << iota // header = true names an argument, as in a table function
	isMethod                                // the first argument stands before the dot
	takesLambda                             // x -> y is a lambda and not a JSON path
	takesType                               // AS is followed by a type
	isMacro                                 // "x" is a string, as in __var("x")
	stopsAtIn                               // POSITION(a IN b)
)

var (
	duckDBLambdaFunctions = words(`LIST_TRANSFORM ARRAY_TRANSFORM LIST_APPLY ARRAY_APPLY APPLY
		LIST_FILTER ARRAY_FILTER FILTER LIST_REDUCE ARRAY_REDUCE REDUCE COLUMNS`)
	castFunctions = words("CAST TRY_CAST SAFE_CAST TREAT PARSE TRY_PARSE XMLSERIALIZE")
	// opaqueArgumentCalls holds the functions whose arguments name the parts of a semantic view, a graph or another
	// server, and are skipped.
	opaqueArgumentCalls = [TSQL + 1]wordSet{
		Snowflake: words("SEMANTIC_VIEW"), BigQuery: words("GRAPH_TABLE"), TSQL: words("OPENQUERY"),
	}
)

func (p *parser) rulesFor(function string) (rules argumentRules) {
	switch {
	case castFunctions[function]:
		rules = takesType
	case function == "POSITION":
		rules = stopsAtIn
	case isMacroName(function), function == "REF":
		rules = isMacro | namedByEquals
	}
	if p.in(Snowflake, Databricks, BigQuery) || p.dialect == DuckDB && duckDBLambdaFunctions[function] {
		rules |= takesLambda
	}
	return rules
}

// call reads from the parenthesis after a function's name.
func (p *parser) call(name []Ident, start int, rules argumentRules) *Call {
	call := p.nodes.calls.add(Call{Name: name, Args: p.nodes.exprs.reserve(2)})
	function, open := p.tokens[p.pos-1].Key, p.pos
	rules |= p.rulesFor(function)
	p.open("(")
	p.acceptAny("DISTINCT", "ALL")
	switch {
	case p.is(")") || p.lookingAt("ORDER", "BY"):
	case opaqueArgumentCalls[p.dialect][function]:
		p.skipTo(p.closers[open])
	case p.leadingKeywords(function):
	case p.startsQuery(p.pos) && !p.is("TABLE") && (!p.is("(") || p.afterGroup(p.pos).Key != "ORDER"):
		call.Args = append(call.Args, p.query())
	default:
		index := 0
		p.list(func() {
			if rules&isMethod != 0 || !p.keywordArgument(function, index, open) {
				call.Args = append(call.Args, p.argument(rules))
			}
			p.argumentKeywords(call, rules)
			index++
		})
	}
	p.argumentKeywords(call, rules)
	p.close(")")
	if rules&takesType != 0 && len(call.Args) == 0 {
		p.fail("an expression")
	}
	return p.callSuffixes(call, start)
}

// leadingKeywords reads the keywords that open some calls, and reports whether a
// separator such as FROM comes next instead of an argument.
func (p *parser) leadingKeywords(function string) bool {
	switch function {
	case "TRIM":
		if p.peek(1).Key != ")" && p.peek(1).Key != "," {
			p.acceptAny("BOTH", "LEADING", "TRAILING")
		}
		return p.is("FROM")
	case "EXTRACT", "DATE_PART":
		if p.peek(1).Key == "FROM" || p.peek(1).Key == "(" && p.afterGroup(p.pos+1).Key == "FROM" {
			if p.next(); p.is("(") {
				p.skipGroup()
			}
			return true
		}
	case "XMLELEMENT", "XMLPI":
		if p.accept("NAME") {
			p.ident()
			return !p.accept(",")
		}
	case "XMLPARSE", "XMLSERIALIZE":
		p.acceptAny("DOCUMENT", "CONTENT")
	case "OPENROWSET":
		p.accept("BULK")
	}
	return false
}

func (p *parser) argument(rules argumentRules) Expr {
	if p.in(Postgres, DuckDB) {
		p.accept("VARIADIC")
	}
	start, next := p.tok.Start, p.peek(1)
	if p.tok.IsName() && (next.Key == "=>" || next.Key == ":=" || next.Key == "=" && rules&namedByEquals != 0) {
		p.seek(p.pos + 2)
		return p.operation(Named, start, p.argumentValue(rules))
	}
	value := p.argumentValue(rules)
	if rules&takesType == 0 && p.accept("AS") {
		p.label()
		return p.operation(Named, start, value)
	}
	return value
}

func (p *parser) argumentValue(rules argumentRules) Expr {
	start, next := p.tok.Start, p.peek(1)
	switch {
	case rules&isMacro != 0 && p.tok.Kind == QuotedName:
		p.next()
		return p.literal(String, start)
	case rules&takesLambda != 0 && p.startsArrowLambda(), p.dialect == DuckDB && p.is("LAMBDA") && next.IsName():
		return p.lambda()
	case rules&stopsAtIn != 0:
		return p.exprBefore("IN")
	case p.is("SELECT"):
		return p.query()
	case p.is("TABLE") && p.startsValue(1) && (next.IsName() || next.Key == "(") &&
		p.in(BigQuery, Databricks, Snowflake):
		return p.tableArgument()
	case p.dialect == BigQuery && next.IsName() && !neverName[next.Key] && p.acceptAny("MODEL", "CONNECTION"):
		p.tableName()
		return p.literal(Word, start)
	case p.is("KEY") && next.Kind == String:
		p.next()
	case p.dialect == TSQL && p.accept("DEFAULT"):
		return p.literal(Word, start)
	}
	return p.exprOrStar()
}

// tableArgument reads TABLE orders, as a query of the whole table.
func (p *parser) tableArgument() Expr {
	start := p.tok.Start
	if p.peek(1).Key != "(" || p.startsQuery(p.pos+2) {
		p.next()
	}
	body := p.selectAllFrom(p.tablePrimary(), start)
	return &Query{Span: body.Span, Body: body}
}

func (p *parser) startsArrowLambda() bool {
	if p.is("(") {
		return p.afterGroup(p.pos).Key == "->"
	}
	// Snowflake may give the parameter a type.
	return p.isName() &&
		(p.peek(1).Key == "->" || p.dialect == Snowflake && p.peek(1).Kind == Word && p.peek(2).Key == "->")
}

func (p *parser) lambda() Expr {
	start := p.tok.Start
	lambda := &Lambda{}
	switch {
	case p.is("("):
		lambda.Params = p.columnList()
		p.expect("->")
	case p.dialect == DuckDB && p.peek(1).Key != "->":
		p.next()
		p.list(func() { lambda.Params = append(lambda.Params, p.ident()) })
		p.expect(":")
	default:
		if lambda.Params = []Ident{p.ident()}; !p.is("->") {
			p.typeName()
		}
		p.expect("->")
	}
	lambda.Body = []Expr{p.expr()}
	lambda.Span = p.spanFrom(start)
	return lambda
}

var (
	// argumentSeparators stand between two expressions, as in SUBSTRING(a FROM 1 FOR 2).
	argumentSeparators = words("FROM FOR IN PLACING SIMILAR ESCAPE VALUE : PASSING DEFAULT SEPARATOR LIMIT USING FORMAT")
	// argumentFlags follow an argument and take no expression, as in NULL ON NULL.
	argumentFlags = words(`IGNORE RESPECT NULLS NULL ABSENT ON WITH WITHOUT UNIQUE KEYS ERROR EMPTY ARRAY OBJECT TRUE FALSE
		UNKNOWN CONDITIONAL UNCONDITIONAL WRAPPER KEEP OMIT QUOTES SCALAR STRING OVERFLOW COUNT ENCODING UTF8 BY REF
		RENAME ADD FIELDS INDENT NO PRESERVE STRIP WHITESPACE SINGLE_CLOB SINGLE_BLOB SINGLE_NCLOB`)
)

// argumentKeywords reads what may follow an argument. After a whole expression
// none of these words can be a name, so they are read alike in every function.
func (p *parser) argumentKeywords(call *Call, rules argumentRules) {
	for {
		switch {
		case p.is(")") || p.is(","):
			return
		case p.dialect == DuckDB && p.accept("ORDER", "BY", "ALL"): // by the arguments
			p.direction()
		case p.accept("ORDER", "BY"):
			call.Modifiers = append(call.Modifiers, p.sortKeys()...)
		case p.accept("PARTITION", "BY"), p.accept("GROUP", "BY"):
			call.Modifiers = append(call.Modifiers, p.exprList()...)
		case p.acceptAny("HAVING", "WHERE"):
			if p.peek(1).Key != "(" {
				p.acceptAny("MAX", "MIN")
			}
			call.Modifiers = append(call.Modifiers, p.expr())
		case p.accept("RETURNING"), rules&takesType != 0 && p.accept("AS"):
			if p.typeName(); p.accept("COLLATE") {
				p.label()
			}
		case p.accept("FORMAT", "JSON"), p.accept("BY", "VALUE"), p.accept("WITH", "SINGLE", "PARTITION"):
		case p.accept("TRUNCATE"):
			if p.tok.Kind == String {
				p.next()
			}
		case p.is("COLUMNS") && (call.Function() == "XMLTABLE" || call.Function() == "JSON_TABLE"):
			p.columnDefinitions(call)
		case argumentSeparators[p.tok.Key]:
			if p.next(); p.is("BY") && p.peek(1).Kind == Word { // PASSING BY REF
				p.seek(p.pos + 2)
			}
			call.Args = append(call.Args, p.argument(rules&takesType))
		case argumentFlags[p.tok.Key]:
			p.next()
		default:
			return
		}
	}
}

// columnDefinitions reads the COLUMNS of XMLTABLE or JSON_TABLE, where only a path or a default can name a column.
func (p *parser) columnDefinitions(call *Call) {
	for !p.is(")") && p.tok.Kind != EOF {
		if before := p.at(p.pos - 1).Key; before != "," && before != "COLUMNS" && p.acceptAny("PATH", "DEFAULT") {
			call.Args = append(call.Args, p.expr())
		} else {
			p.skip()
		}
	}
}

func (p *parser) callSuffixes(call *Call, start int) *Call {
	for p.tok.Kind == Word {
		switch {
		case p.accept("WITHIN", "GROUP"):
			p.open("(")
			p.expect("ORDER", "BY")
			call.Modifiers = append(call.Modifiers, p.sortKeys()...)
			p.close(")")
		case p.lookingAt("FILTER", "("):
			p.next()
			p.open("(")
			p.accept("WHERE")
			call.Modifiers = append(call.Modifiers, p.expr())
			p.close(")")
		case p.accept("OVER"):
			call.Modifiers, call.Windowed = append(call.Modifiers, p.window()...), true
		case p.accept("IGNORE", "NULLS"), p.accept("RESPECT", "NULLS"), p.dialect == DuckDB && p.accept("EXPORT_STATE"),
			call.Function() == "NTH_VALUE" && (p.accept("FROM", "FIRST") || p.accept("FROM", "LAST")):
		default:
			call.Span = p.spanFrom(start)
			return call
		}
	}
	call.Span = p.spanFrom(start)
	return call
}
