package jinja

import (
	"slices"
	"strings"
)

func (p *parser) template() { p.tpl.body, _ = p.statements() }

// statements reads up to a tag with one of the keywords, which it returns; with none, to the template's end.
func (p *parser) statements(ends ...string) (body []statement, end string) {
	for {
		switch t := p.advance(); t.kind {
		case tokenEOF:
			if len(ends) > 0 {
				opener := p.open[len(p.open)-1]
				p.failAt(opener.pos, "this '%s' has no '%s'", opener.text, ends[len(ends)-1])
			}
			return body, ""
		case tokenText:
			body = append(body, &textStmt{t.pos, p.decode(t.pos, false)})
		case tokenPrintBegin:
			start := p.tok.start
			e := p.tuple(p.expression)
			body = append(body, &printStmt{p.since(start), e})
			p.expectKind(tokenPrintEnd, "'}}'")
		default:
			keyword := p.expectKind(tokenName, "the name of a statement")
			if slices.Contains(ends, keyword.text) {
				return body, keyword.text
			}
			p.nest()
			p.open = append(p.open, keyword)
			s := p.statement(keyword)
			if s == nil {
				p.unknownStatement(keyword, ends)
			}
			body = append(body, s)
			p.open = p.open[:len(p.open)-1]
			p.unnest()
			p.expectKind(tokenTagEnd, "'%}'")
		}
	}
}

func (p *parser) unknownStatement(keyword token, ends []string) {
	switch word := keyword.text; {
	case word == "extends", word == "block", word == "include":
		p.failAt(keyword.pos, "'%s' is not supported: share text between templates through a macro", word)
	case word != "else" && word != "elif" && !strings.HasPrefix(word, "end"):
		p.failAt(keyword.pos, "there is no statement named '%s'", word)
	case len(ends) == 0:
		p.failAt(keyword.pos, "unexpected '%s': no statement is open", word)
	}
	opener := p.open[len(p.open)-2]
	line, _ := p.tpl.span(opener.pos).Position()
	p.failAt(keyword.pos, "unexpected '%s': the '%s' on line %d needs its '%s' first",
		keyword.text, opener.text, line, ends[len(ends)-1])
}

// body reads the end of the opening tag, and then statements.
func (p *parser) body(ends ...string) ([]statement, string) {
	p.accept(":")
	p.expectKind(tokenTagEnd, "'%}'")
	return p.statements(ends...)
}

// block reads a body into the scope that was opened last, and closes it.
func (p *parser) block(ends ...string) (block, string) {
	b := block{scope: p.scope}
	var end string
	b.body, end = p.body(ends...)
	p.closeScope()
	return b, end
}

// statement reads all of a statement but its last '%}'. It returns nil for an unknown keyword.
func (p *parser) statement(keyword token) statement {
	switch keyword.text {
	case "if":
		return p.ifStatement(keyword.pos)
	case "for":
		return p.forStatement(keyword.pos)
	case "set":
		return p.setStatement(keyword.pos)
	case "do":
		return &doStmt{keyword.pos, p.tuple(p.expression)}
	case "print":
		s := &sequenceStmt{pos: keyword.pos}
		for p.tok.kind != tokenTagEnd && (s.body == nil || p.accept(",")) {
			e := p.expression()
			s.body = append(s.body, &printStmt{e.position(), e})
		}
		return s
	case "break", "continue":
		if !p.inLoop {
			p.failAt(keyword.pos, "'%s' is outside a loop", keyword.text)
		}
		if keyword.text == "break" {
			return &jumpStmt{keyword.pos, flowBreak}
		}
		return &jumpStmt{keyword.pos, flowContinue}
	case "with":
		return p.withStatement(keyword.pos)
	case "filter":
		p.openScope()
		return &filterStmt{keyword.pos, p.capture([]application{p.filter()}, "endfilter")}
	case "autoescape":
		s := &autoescapeStmt{pos: keyword.pos, enabled: p.expression()}
		p.openScope()
		s.block, _ = p.block("endautoescape")
		return s
	case "call":
		return p.callStatement(keyword)
	case "import", "from":
		return p.importStatement(keyword)
	}
	if keyword.text == "macro" || slices.Contains(p.syntax.MacroTags, keyword.text) {
		return p.macroStatement(keyword)
	}
	return nil
}

func (p *parser) ifStatement(at pos) statement {
	s := &ifStmt{pos: at}
	end := "elif"
	for end == "elif" {
		b := branch{condition: p.tuple(p.or)}
		p.scope.branches++
		b.body, end = p.body("elif", "else", "endif")
		p.scope.branches--
		s.branches = append(s.branches, b)
	}
	if end == "else" {
		p.scope.branches++
		s.otherwise, _ = p.body("endif")
		p.scope.branches--
	}
	return s
}

func (p *parser) variable() token {
	t := p.name()
	if _, ok := keywordConstant(t.text); ok {
		p.failAt(t.pos, "cannot assign to '%s'", t.text)
	}
	return t
}

// target reads what a statement assigns to. Its variables are not yet declared.
func (p *parser) target(namespaces bool) target {
	p.nest()
	defer p.unnest()
	all := target{pos: p.tok.pos}
	for {
		one := target{pos: p.tok.pos}
		if p.accept("(") {
			one = p.target(false)
			p.expect(")")
		} else if t := p.variable(); namespaces && p.accept(".") {
			one.namespace, one.name = p.reference(t), p.name().text
		} else {
			one.name = t.text
		}
		comma := p.accept(",")
		if !comma && all.parts == nil {
			return one
		}
		all.parts = append(all.parts, one)
		if !comma || p.tok.text == ")" {
			all.end = p.lastEnd
			return all
		}
	}
}

// declared returns t with its variables declared in the current scope.
func (p *parser) declared(t target) target {
	switch {
	case t.parts != nil:
		t.parts = slices.Clone(t.parts)
		for i, part := range t.parts {
			t.parts[i] = p.declared(part)
		}
	case t.namespace == nil:
		if t.name == "loop" && slices.ContainsFunc(p.open, func(t token) bool { return t.text == "for" }) {
			p.failAt(t.pos, "cannot assign to 'loop' inside a loop")
		}
		t.slot = p.scope.declare(t.name)
	}
	return t
}

func (p *parser) forStatement(at pos) statement {
	s := &forStmt{pos: at, tpl: p.tpl}
	variables := p.target(false)
	p.expect("in")
	s.items = p.tuple(p.or)
	if p.accept("if") {
		s.filterScope = p.openScope()
		s.filterTarget = p.declared(variables)
		s.filter = p.expression()
		p.closeScope()
	}
	s.recursive = p.accept("recursive")
	s.loopSlot = p.openScope().declare("loop")
	s.target = p.declared(variables)
	outer := p.inLoop
	p.inLoop = true
	var end string
	s.block, end = p.block("else", "endfor")
	if end == "else" {
		p.inLoop = outer && !s.recursive
		p.openScope()
		s.otherwise, _ = p.block("endfor")
	}
	p.inLoop = outer
	return s
}

func (p *parser) setStatement(at pos) statement {
	t := p.target(true)
	if p.accept("=") {
		value := p.tuple(p.expression)
		return &setStmt{at, p.declared(t), value}
	}
	if p.tok.kind != tokenTagEnd && p.tok.text != "|" && p.tok.text != ":" {
		p.expected("'=' or '%}'")
	}
	t = p.declared(t)
	p.openScope()
	return &setBlockStmt{at, t, p.capture(nil, "endset")}
}

func (p *parser) capture(filters []application, end string) capture {
	for p.accept("|") {
		filters = append(filters, p.filter())
	}
	b, _ := p.block(end)
	return capture{b, filters}
}

func (p *parser) withStatement(at pos) statement {
	s := &withStmt{pos: at}
	for p.tok.kind != tokenTagEnd && (s.targets == nil || p.accept(",")) {
		s.targets = append(s.targets, p.target(false))
		p.expect("=")
		s.values = append(s.values, p.expression())
	}
	p.openScope()
	for i, t := range s.targets {
		s.targets[i] = p.declared(t)
	}
	s.block, _ = p.block("endwith")
	return s
}

// signature opens a macro's scope, and reads its parameters if it has any.
func (p *parser) signature(keyword token, name string) *macroDef {
	m := &macroDef{tpl: p.tpl, tag: keyword.text, name: name, special: map[string]int{}}
	p.openScope().macro = m
	if !p.accept("(") {
		return m
	}
	p.commaList(")", func() {
		t := p.variable()
		if slices.ContainsFunc(m.params, func(q parameter) bool { return q.name == t.text }) {
			p.failAt(t.pos, "the parameter '%s' is named twice", t.text)
		}
		if len(m.params) == maxNames {
			p.failAt(t.pos, "a macro cannot have more than %d parameters", maxNames)
		}
		q := parameter{name: t.text, slot: p.scope.declare(t.text)}
		if p.accept("=") {
			q.fallback = p.expression()
		} else if n := len(m.params); n > 0 && m.params[n-1].fallback != nil {
			p.failAt(t.pos, "the parameter '%s' needs a default, as the one before it has one", t.text)
		}
		m.params = append(m.params, q)
		if p.tok.text == "," && p.peek() == ")" {
			p.failAt(p.tok.pos, "no comma may follow the last parameter")
		}
	})
	return m
}

func (p *parser) macroBody(m *macroDef) {
	outer := p.inLoop
	p.inLoop = false
	p.accept(":")
	m.inner.start = p.tok.end
	m.block, _ = p.block("end" + m.tag)
	m.inner.end, m.whole.end = int32(p.opened), p.tok.end
	p.inLoop = outer
}

func (p *parser) macroStatement(keyword token) statement {
	start := int32(p.opened)
	name := p.variable().text
	s := &macroStmt{pos: keyword.pos, slot: -1}
	if keyword.text == "macro" {
		if p.tok.text != "(" {
			p.expected("'('")
		}
		s.slot = p.scope.declare(name)
	}
	s.def = p.signature(keyword, name)
	s.def.whole.start = start
	for keyword.text != "macro" && p.accept(",") {
		option := parameter{name: p.name().text, fallback: &constant{value: true}}
		if p.accept("=") {
			if option.fallback = p.expression(); !isLiteral(option.fallback, p.source, false) {
				p.failAt(option.fallback.position(), "the option '%s' must be a constant", option.name)
			}
		}
		s.def.options = append(s.def.options, option)
	}
	p.macroBody(s.def)
	if p.scope.parent == nil {
		p.tpl.macros = append(p.tpl.macros, &Macro{def: s.def})
	}
	return s
}

func (p *parser) callStatement(keyword token) statement {
	m := p.signature(keyword, "caller")
	inner := p.scope
	p.closeScope()
	e := p.expression()
	call, ok := e.(*callExpr)
	if !ok {
		p.failAt(e.position(), "'call' must be followed by a call, such as name()")
	}
	p.scope = inner
	p.macroBody(m)
	return &callStmt{call.pos, call, m}
}

func (p *parser) importStatement(keyword token) statement {
	s := &importStmt{pos: keyword.pos, template: p.expression()}
	atContext := func() bool { return (p.tok.text == "with" || p.tok.text == "without") && p.peek() == "context" }
	if keyword.text == "import" {
		p.expect("as")
		s.names = []parameter{{slot: p.scope.declare(p.variable().text)}}
	} else {
		p.expect("import")
		for (s.names == nil || p.accept(",")) && !atContext() {
			name := p.variable()
			if strings.HasPrefix(name.text, "_") {
				p.failAt(name.pos, "a name that starts with '_' cannot be imported")
			}
			alias := name
			if p.accept("as") {
				alias = p.variable()
			}
			s.names = append(s.names, parameter{name: name.text, slot: p.scope.declare(alias.text)})
		}
	}
	if atContext() {
		p.advance()
		p.advance()
	}
	return s
}
