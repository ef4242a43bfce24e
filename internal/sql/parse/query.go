package parse

func (p *parser) query() *Query {
	start := p.tok.Start
	query, outer := &Query{}, p.enclosing
	p.enclosing = query
	if p.accept("WITH") {
		p.with(query)
	}
	query.Body = p.setOperation()
	p.queryTail(query)
	if p.is("|>") && p.in(BigQuery, Databricks) {
		p.pipes(query, start)
	}
	for _, cte := range query.With {
		key := p.dialect.NameKey(cte.Name)
		p.ctes[key] = p.ctes[key][:len(p.ctes[key])-1]
	}
	p.enclosing = outer
	query.Span = p.spanFrom(start)
	return query
}

func (p *parser) subquery() *Query {
	p.open("(")
	query := p.query()
	p.close(")")
	return query
}

func (p *parser) setOperation() Body {
	start := p.tok.Start
	first := p.branch()
	if p.setOperatorLength(p.pos) == 0 {
		return first
	}
	if r := p.recursion; r != nil && r.depth == p.depth && !r.declared {
		r.declared = true
		p.declare(r.cte)
	}
	set := &SetOperation{Branches: []Branch{{Body: first}}}
	for p.setOperatorLength(p.pos) > 0 {
		branch := p.setOperator()
		branch.Body = p.branch()
		set.Branches = append(set.Branches, branch)
	}
	set.Span = p.spanFrom(start)
	return set
}

func (p *parser) setOperator() Branch {
	start := p.tok.Start
	p.seek(p.pos + p.setOperatorLength(p.pos) - 1)
	word := p.next().Key
	branch := Branch{Filters: word == "EXCEPT" || word == "MINUS"}
	p.acceptAny("ALL", "DISTINCT")
	branch.ByName = p.accept("BY", "NAME") || p.accept("CORRESPONDING") || p.accept("STRICT", "CORRESPONDING")
	if branch.ByName && p.acceptAny("ON", "BY") {
		p.identList()
	}
	branch.Operator = p.spanFrom(start)
	return branch
}

func (p *parser) branch() Body {
	start := p.tok.Start
	switch p.tok.Key {
	case "(":
		return p.subquery()
	case "SELECT", "FROM":
		return p.selectBody()
	case "VALUES":
		values := p.values()
		if !p.in(Databricks, Snowflake) || !p.is("AS") && !p.isBareAlias() {
			return values
		}
		table := valuesTable(values) // VALUES (1) AS t(a)
		p.tableSuffixes(table)
		return p.selectAllFrom(table, start)
	case "TABLE":
		p.next()
		return p.selectAllFrom(p.table(), start)
	case "WITH":
		if p.in(Snowflake, Databricks) {
			p.nest()
			defer func() { p.depth-- }()
			return p.query()
		}
	case "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "DESCRIBE", "SUMMARIZE":
		if p.dialect == DuckDB {
			return p.selectAllFrom(p.reshapeStatement(), start)
		}
	}
	p.fail("SELECT")
	return nil
}

func (p *parser) selectAllFrom(table *Table, start int) *Select {
	return &Select{Span: p.spanFrom(start), Items: impliedStar(start), From: []*Join{{Table: table}}}
}

func impliedStar(at int) []*Item {
	return []*Item{{Span: Span{at, at}, Expr: &Star{Span: Span{at, at}}}}
}

func (p *parser) values() *Values {
	start := p.next().Start
	values := &Values{}
	for {
		var row []Expr
		if p.is("(") {
			p.parenList(func() { row = append(row, p.item().Expr) })
		} else {
			row = []Expr{p.expr()}
		}
		values.Rows = append(values.Rows, row)
		if !p.accept(",") || p.endsList() {
			break
		}
	}
	values.Span = p.spanFrom(start)
	return values
}

// queryTail reads the clauses that apply to the query as a whole.
func (p *parser) queryTail(query *Query) {
	add := func(clause Clause, exprs ...Expr) { query.Terms = appendTerms(query.Terms, clause, exprs...) }
	for p.accept("ORDER", "BY") || p.dialect == Databricks &&
		(p.accept("SORT", "BY") || p.accept("CLUSTER", "BY") || p.accept("DISTRIBUTE", "BY")) {
		if p.acceptAny("ALL", "*") {
			query.OrderByAll = true
			p.direction()
		} else {
			add(InOrder, p.sortKeys()...)
		}
	}
	for {
		switch {
		case p.accept("LIMIT"):
			if !p.accept("ALL") {
				add(InLimit, p.exprList()...)
				p.acceptAny("%", "PERCENT")
			}
		case p.accept("OFFSET"):
			add(InLimit, p.expr())
			p.acceptAny("ROW", "ROWS")
		case p.accept("FETCH"):
			p.acceptAny("FIRST", "NEXT")
			if !p.is("ROW") && !p.is("ROWS") {
				add(InLimit, p.expr())
			}
			p.accept("PERCENT")
			p.acceptAny("ROW", "ROWS")
			_ = p.accept("ONLY") || p.accept("WITH", "TIES")
		case p.dialect == TSQL && p.accept("OPTION"):
			p.skipGroup()
		case p.accept("FOR"):
			p.forClause(query)
		default:
			return
		}
	}
}

func (p *parser) forClause(query *Query) {
	switch {
	case p.dialect == TSQL && p.acceptAny("XML", "JSON"):
		p.list(func() {
			for p.ident(); p.isName() && !p.startsClause(); {
				p.next()
			}
			if p.is("(") {
				p.skipGroup()
			}
		})
		firstSelect(query).AsValue = true
	case p.acceptAny("UPDATE", "SHARE", "BROWSE"), p.accept("NO", "KEY", "UPDATE"), p.accept("KEY", "SHARE"),
		p.accept("READ", "ONLY"):
		if p.accept("OF") {
			p.list(func() { p.dottedName() })
		}
		if p.accept("WAIT") {
			p.next()
		}
		_ = p.accept("NOWAIT") || p.accept("SKIP", "LOCKED")
	default:
		p.fail("UPDATE or SHARE")
	}
}

// firstSelect gives the SELECT that names a query's columns, or a throwaway one for VALUES.
func firstSelect(body Body) *Select {
	switch body := body.(type) {
	case *Select:
		return body
	case *SetOperation:
		return firstSelect(body.Branches[0].Body)
	case *Query:
		return firstSelect(body.Body)
	}
	return &Select{}
}

func appendTerms(terms []Term, clause Clause, exprs ...Expr) []Term {
	for _, e := range exprs {
		terms = append(terms, Term{clause, e})
	}
	return terms
}

func (p *parser) sortKeys() (keys []Expr) {
	p.list(func() {
		keys = append(keys, p.expr())
		p.direction()
	})
	return keys
}

func (p *parser) direction() {
	if p.dialect == Postgres && p.is("USING") && p.peek(1).Kind == Symbol {
		p.seek(p.pos + 2)
	}
	p.acceptAny("ASC", "DESC", "ASCENDING", "DESCENDING")
	_ = p.accept("NULLS", "FIRST") || p.accept("NULLS", "LAST")
}
