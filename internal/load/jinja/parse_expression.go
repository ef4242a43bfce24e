package jinja

import "slices"

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expression) expression {
	start := p.tok.start
	first := item()
	if p.tok.text != "," {
		return first
	}
	items := []expression{first}
	for p.accept(",") && p.tok.kind != tokenPrintEnd && p.tok.kind != tokenTagEnd && p.tok.text != ")" {
		items = append(items, item())
	}
	return &listExpr{p.since(start), items, true}
}

func (p *parser) expression() expression {
	p.nest()
	start := p.tok.start
	e := p.or()
	for p.accept("if") {
		c := &conditional{then: e, condition: p.or()}
		if p.accept("else") {
			c.otherwise = p.expression()
		}
		c.pos, e = p.since(start), c
	}
	p.unnest()
	return e
}

func (p *parser) or() expression {
	start := p.tok.start
	e := p.and()
	for p.accept("or") {
		right := p.and()
		e = &logicalExpr{p.since(start), true, e, right}
	}
	return e
}

func (p *parser) and() expression {
	start := p.tok.start
	e := p.not()
	for p.accept("and") {
		right := p.not()
		e = &logicalExpr{p.since(start), false, e, right}
	}
	return e
}

func (p *parser) not() expression {
	start := p.tok.start
	if !p.accept("not") {
		return p.comparison()
	}
	p.nest()
	operand := p.not()
	p.unnest()
	return &unaryExpr{p.since(start), "not", operand}
}

func (p *parser) comparison() expression {
	start := p.tok.start
	first := p.arithmetic(1)
	var ops []string
	var rest []expression
	for {
		switch op := p.tok.text; {
		case op == "==", op == "!=", op == "<", op == "<=", op == ">", op == ">=", op == "in":
			ops = append(ops, op)
		case op == "not" && p.peek() == "in":
			ops = append(ops, "not in")
			p.advance()
		case ops == nil:
			return first
		default:
			return &comparison{p.since(start), first, ops, rest}
		}
		p.advance()
		rest = append(rest, p.arithmetic(1))
	}
}

func precedence(op string) int {
	switch op {
	case "+", "-":
		return 1
	case "~":
		return 2
	case "*", "/", "//", "%":
		return 3
	case "**":
		return 4
	}
	return 0
}

// arithmetic reads operators of at least this precedence. Unlike Python's, Jinja's ** groups from the left too.
func (p *parser) arithmetic(least int) expression {
	start := p.tok.start
	e := p.filtered(start, p.unary())
	for level := precedence(p.tok.text); level >= least; level = precedence(p.tok.text) {
		if p.tok.text == "~" {
			parts := []expression{e}
			for p.accept("~") {
				parts = append(parts, p.arithmetic(level+1))
			}
			e = &concatExpr{p.since(start), parts}
			continue
		}
		op := p.advance().text
		right := p.arithmetic(level + 1)
		e = &binaryExpr{p.since(start), op, e, right}
	}
	return e
}

func (p *parser) unary() expression {
	start := p.tok.start
	if p.tok.text != "-" && p.tok.text != "+" {
		return p.postfix(start, p.primary())
	}
	p.nest()
	op := p.advance().text
	operand := p.unary()
	p.unnest()
	return &unaryExpr{p.since(start), op, operand}
}

func keywordConstant(name string) (Value, bool) {
	switch name {
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	case "none", "None":
		return nil, true
	}
	return nil, false
}

func (p *parser) primary() expression {
	start := p.tok.start
	var items []expression
	switch {
	case p.tok.kind == tokenName:
		t := p.advance()
		if v, ok := keywordConstant(t.text); ok {
			return &constant{t.pos, v}
		}
		return p.reference(t)
	case p.tok.kind == tokenString:
		s := p.stringLiteral()
		return &constant{p.since(start), s}
	case p.tok.kind == tokenInt, p.tok.kind == tokenFloat:
		n := p.numberLiteral()
		return &constant{p.since(start), n}
	case p.accept("("):
		if p.accept(")") {
			return &listExpr{p.since(start), nil, true}
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		p.commaList("]", func() { items = append(items, p.expression()) })
		return &listExpr{p.since(start), items, false}
	case p.accept("{"):
		if p.tok.text == "{" {
			p.failAt(pos{start, p.tok.end}, "'{{' cannot stand inside an expression; leave out the inner braces")
		}
		p.commaList("}", func() {
			items = append(items, p.expression())
			p.expect(":")
			items = append(items, p.expression())
		})
		return &dictExpr{p.since(start), items}
	}
	p.expected("an expression")
	return nil
}

func (p *parser) postfix(start int32, e expression) expression {
	for {
		switch {
		case p.accept("."):
			if p.tok.kind == tokenInt {
				index := &constant{pos: p.tok.pos}
				index.value = p.numberLiteral()
				e = &indexExpr{p.since(start), e, index}
			} else {
				name := p.name().text
				e = &attrExpr{p.since(start), e, name}
			}
		case p.accept("["):
			e = p.subscript(start, e)
		case p.tok.text == "(":
			args := p.arguments()
			e = &callExpr{p.since(start), e, args}
		default:
			return e
		}
	}
}

func (p *parser) subscript(start int32, owner expression) expression {
	var bounds [3]expression
	if p.tok.text != ":" && p.tok.text != "]" {
		bounds[0] = p.tuple(p.expression)
	}
	if p.accept("]") {
		if bounds[0] == nil {
			bounds[0] = &listExpr{p.since(start), nil, true}
		}
		return &indexExpr{p.since(start), owner, bounds[0]}
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if p.tok.text != ":" && p.tok.text != "]" {
			bounds[i] = p.expression()
		}
	}
	p.expect("]")
	return &sliceExpr{p.since(start), owner, bounds}
}

// arguments reads a list of arguments in brackets, if there is one.
func (p *parser) arguments() (a arguments) {
	if !p.accept("(") {
		return a
	}
	p.commaList(")", func() {
		at := p.tok.pos
		misplaced := a.doubleStar != nil
		switch {
		case p.accept("**"):
			a.doubleStar = p.expression()
		case p.accept("*"):
			misplaced = misplaced || a.star != nil
			a.star = p.expression()
		case p.tok.kind == tokenName && p.peek() == "=":
			name := p.advance().text
			if slices.Contains(a.names, name) {
				p.failAt(at, "the argument '%s' is given twice", name)
			}
			p.advance()
			a.names, a.named = append(a.names, name), append(a.named, p.expression())
		default:
			misplaced = misplaced || a.star != nil || a.names != nil
			a.positional = append(a.positional, p.expression())
		}
		if misplaced {
			p.failAt(at, "this argument is out of order: positional ones come first, and **kwargs last")
		}
		if len(a.names) > maxNames {
			p.failAt(at, "a call cannot name more than %d arguments", maxNames)
		}
	})
	return a
}

// filtered reads the filters, tests and calls that follow e.
func (p *parser) filtered(start int32, e expression) expression {
	for {
		switch {
		case p.accept("|"):
			f := p.filter()
			e = &filterExpr{p.since(start), e, f}
		case p.accept("is"):
			e = p.test(start, e)
		case p.tok.text == "(":
			args := p.arguments()
			e = &callExpr{p.since(start), e, args}
		default:
			return e
		}
	}
}

func (p *parser) dottedName() string {
	start := p.name().start
	for p.accept(".") {
		p.name()
	}
	return p.source[start:p.lastEnd]
}

func (p *parser) filter() application {
	start := p.tok.start
	name := p.dottedName()
	args := p.arguments()
	return application{p.since(start), name, args}
}

func (p *parser) test(start int32, operand expression) expression {
	negated := p.accept("not")
	test := application{pos: p.tok.pos}
	test.name = p.dottedName()
	switch t := p.tok; {
	case t.text == "(":
		test.args = p.arguments()
	case t.text == "is":
		p.failAt(t.pos, "one test cannot follow another; join them with 'and'")
	case t.text == "else", t.text == "or", t.text == "and":
	case t.kind >= tokenName && t.kind <= tokenFloat, t.text == "[", t.text == "{":
		test.args.positional = []expression{p.postfix(t.start, p.primary())}
	}
	test.end = p.lastEnd
	e := &testExpr{p.since(start), operand, test}
	if negated {
		return &unaryExpr{e.pos, "not", e}
	}
	return e
}
