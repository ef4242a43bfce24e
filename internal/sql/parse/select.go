package parse

func (p *parser) selectBody() *Select {
	start := p.tok.Start
	s := &Select{}
	if p.accept("FROM") {
		if p.in(Postgres, Snowflake, TSQL) {
			p.seek(p.pos - 1)
			p.fail("SELECT")
		}
		s.From = p.joins()
		if s.Items = impliedStar(start); p.accept("SELECT") {
			p.selectList(s)
		}
	} else {
		p.expect("SELECT")
		p.selectList(s)
		if p.in(TSQL, Postgres) && p.accept("INTO") {
			p.acceptAny("TEMPORARY", "TEMP", "UNLOGGED")
			p.accept("TABLE")
			p.dottedName()
		}
		if p.accept("FROM") {
			s.From = p.joins()
		}
	}
	p.clauses(s)
	s.Span = p.spanFrom(start)
	return s
}

func (p *parser) selectList(s *Select) {
	s.Items = nil
	if p.dialect == BigQuery && p.peek(1).Key != "(" && p.accept("WITH") { // a privacy clause
		if p.ident(); p.accept("OPTIONS") {
			p.parenList(func() { s.Terms = appendTerms(s.Terms, InSelect, p.argument(namedByEquals)) })
		}
	}
	if p.accept("DISTINCT", "ON") {
		p.parenList(func() { s.Terms = appendTerms(s.Terms, InDistinct, p.expr()) })
	} else {
		p.acceptAny("DISTINCT", "ALL")
	}
	if p.is("TOP") && p.in(TSQL, Snowflake) && p.startsTopCount() {
		p.next()
		s.Terms = appendTerms(s.Terms, InLimit, p.primary())
		p.accept("PERCENT")
		p.accept("WITH", "TIES")
	}
	if p.dialect == BigQuery && p.accept("AS") {
		p.dottedName()
		s.AsValue = true
	}
	if p.dialect == Postgres && (p.is("FROM") || p.is(")") || p.is("WHERE") || p.tok.Kind == EOF) {
		return
	}
	p.list(func() { s.Items = append(s.Items, p.selectItem()) })
}

// startsTopCount tells TOP 5 and TOP (5) from a column or a function that is called top.
func (p *parser) startsTopCount() bool {
	next, after := p.peek(1), p.afterGroup(p.pos+1).Key
	return next.Kind == Number || next.Kind == Parameter || p.startsMacro(1) ||
		next.Key == "(" && after != "," && after != "FROM" && after != "AS"
}

func (p *parser) selectItem() *Item {
	// T-SQL writes total = a + b, and DuckDB total: a + b.
	next := p.peek(1).Key
	if (p.dialect == TSQL && next == "=" || p.dialect == DuckDB && next == ":") && (p.isName() || p.tok.Kind == String) {
		item := &Item{Alias: p.label()}
		p.next()
		item.Expr = p.expr()
		item.Span = p.spanFrom(item.Alias.Start)
		return item
	}
	return p.item()
}

// item reads an expression or a star, and its alias.
func (p *parser) item() *Item {
	start := p.tok.Start
	item := p.nodes.items.add(Item{Expr: p.exprOrStar()})
	switch as := p.accept("AS"); {
	case as && p.is("("):
		item.Aliases = p.identList()
	case as && !p.is("FROM"), !as && p.isBareAlias(), p.tok.Kind == String && p.in(TSQL, DuckDB):
		item.Alias = p.label()
	case as && p.peek(1).Key != "FROM" && p.peek(1).Key != "," && p.peek(1).Kind != EOF:
		p.fail("a name")
	case as:
		item.Alias = p.ident()
	}
	item.Span = p.spanFrom(start)
	return item
}

func (p *parser) clauses(s *Select) {
	add := func(clause Clause, exprs ...Expr) { s.Terms = appendTerms(s.Terms, clause, exprs...) }
	if p.accept("WHERE") {
		add(InWhere, p.expr())
	}
	for p.accept("START", "WITH") || p.accept("CONNECT", "BY") {
		if add(InWhere, p.exprList()...); p.accept("WHERE") {
			add(InWhere, p.expr())
		}
	}
	if p.accept("GROUP", "BY") {
		p.groupBy(s)
	}
	if p.accept("HAVING") {
		add(InHaving, p.expr())
	}
	add(InWindow, p.namedWindows()...)
	if p.dialect != Postgres && p.accept("QUALIFY") {
		add(InQualify, p.expr())
	}
	add(InWindow, p.namedWindows()...)
	if p.dialect == DuckDB && p.accept("USING", "SAMPLE") {
		p.sample()
		if p.is("WHERE") || p.lookingAt("GROUP", "BY") {
			p.nest()
			p.clauses(s)
			p.depth--
		}
	}
}

func (p *parser) groupBy(s *Select) {
	if p.acceptAny("ALL", "*") && (!p.startsValue(0) || p.startsClause() || p.is("FETCH")) {
		s.GroupByAll = true
		return
	}
	p.accept("DISTINCT")
	p.list(func() { p.groupingElement(s) })
	_ = p.accept("WITH", "ROLLUP") || p.accept("WITH", "CUBE")
	if p.lookingAt("GROUPING", "SETS") {
		p.groupingElement(s)
	}
}

// groupingElement flattens ROLLUP, CUBE and GROUPING SETS into the keys that they hold.
func (p *parser) groupingElement(s *Select) {
	grouped := p.accept("GROUPING", "SETS") || p.peek(1).Key == "(" && p.acceptAny("ROLLUP", "CUBE")
	if after := p.afterGroup(p.pos).Key; grouped || p.is("(") && !p.startsSubquery() && (after == "," || after == ")") {
		p.parenList(func() { p.groupingElement(s) })
		return
	}
	s.Terms = appendTerms(s.Terms, InGroup, p.expr())
}

func (p *parser) namedWindows() (exprs []Expr) {
	if !p.accept("WINDOW") {
		return nil
	}
	p.list(func() {
		p.ident()
		p.expect("AS")
		exprs = append(exprs, p.window()...)
	})
	return exprs
}

// window reads a window's name or definition, and gives the expressions in it.
func (p *parser) window() (exprs []Expr) {
	if !p.is("(") {
		p.ident()
		return nil
	}
	p.open("(")
	if p.isName() && p.peek(1).Key != "BY" && !p.startsFrame() {
		p.next()
	}
	if p.accept("PARTITION", "BY") || p.accept("DISTRIBUTE", "BY") || p.accept("CLUSTER", "BY") {
		exprs = p.exprList()
	}
	if p.accept("ORDER", "BY") || p.accept("SORT", "BY") {
		exprs = append(exprs, p.sortKeys()...)
	}
	if p.startsFrame() {
		p.next()
		between := p.accept("BETWEEN")
		if exprs = p.frameBound(exprs); between {
			p.expect("AND")
			exprs = p.frameBound(exprs)
		}
		if p.accept("EXCLUDE") && !p.accept("CURRENT", "ROW") && !p.acceptAny("GROUP", "TIES") {
			p.expect("NO", "OTHERS")
		}
	}
	p.close(")")
	return exprs
}

func (p *parser) startsFrame() bool { return p.is("ROWS") || p.is("RANGE") || p.is("GROUPS") }

func (p *parser) frameBound(exprs []Expr) []Expr {
	if p.accept("CURRENT", "ROW") {
		return exprs
	}
	if !p.accept("UNBOUNDED") {
		exprs = append(exprs, p.expr())
	}
	if !p.acceptAny("PRECEDING", "FOLLOWING") {
		p.fail("PRECEDING or FOLLOWING")
	}
	return exprs
}

func (p *parser) exprOrStar() Expr {
	if !p.is("*") {
		return p.expr()
	}
	if p.dialect == DuckDB && p.lookingAt("*", "COLUMNS", "(") {
		p.next()
		return p.expr()
	}
	return p.starModifiers(&Star{}, p.next().Start)
}

// starModifiers reads what follows the * of a star that began at start.
func (p *parser) starModifiers(star *Star, start int) *Star {
	for !p.in(Postgres, TSQL) {
		switch {
		case p.is("EXCLUDE") && p.startsValue(1), p.lookingAt("EXCEPT", "(") && !p.startsQuery(p.pos+2):
			p.next()
			p.oneOrList(func() { star.Exclude = append(star.Exclude, p.column()) })
		case p.is("REPLACE") && p.startsValue(1):
			p.next()
			p.oneOrList(func() { star.Replace = append(star.Replace, p.aliased(p.expr())) })
		case p.is("RENAME") && p.startsValue(1):
			p.next()
			p.oneOrList(func() { star.Rename = append(star.Rename, p.aliased(p.column())) })
		case p.acceptAny("LIKE", "ILIKE", "GLOB"), p.accept("SIMILAR", "TO"),
			p.accept("NOT", "LIKE"), p.accept("NOT", "ILIKE"), p.accept("NOT", "SIMILAR", "TO"):
			star.Filtered = true
			if p.primary(); p.accept("ESCAPE") {
				p.primary()
			}
		default:
			star.Span = p.spanFrom(start)
			return star
		}
	}
	star.Span = p.spanFrom(start)
	return star
}

func (p *parser) aliased(e Expr) *Item {
	p.accept("AS")
	item := &Item{Expr: e, Alias: p.label()}
	item.Span = p.spanFrom(e.Range().Start)
	return item
}
