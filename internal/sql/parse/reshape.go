package parse

// reshape reads a PIVOT, UNPIVOT or MATCH_RECOGNIZE that follows a table.
func (p *parser) reshape(input *Table) *Table {
	r := &Reshape{Input: input}
	word := p.next().Key
	_ = p.accept("INCLUDE", "NULLS") || p.accept("EXCLUDE", "NULLS")
	p.open("(")
	switch word {
	case "PIVOT":
		p.pivot(r)
	case "UNPIVOT":
		p.unpivot(r)
	default:
		p.matchRecognize(r)
	}
	p.close(")")
	table := &Table{Span: p.spanFrom(input.Start), Kind: ReshapedTable, Reshape: r}
	p.tableSuffixes(table)
	return table
}

func (p *parser) pivot(r *Reshape) {
	p.list(func() { r.Reads = append(r.Reads, p.item().Expr) })
	p.expect("FOR")
	for more := true; more; more = p.dialect == DuckDB && p.isName() {
		r.Reads = append(r.Reads, p.exprBefore("IN"))
		p.expect("IN")
		p.pivotValues(r)
	}
	if p.accept("DEFAULT", "ON", "NULL") {
		p.primary()
	}
	if p.accept("GROUP", "BY") {
		r.GroupBy = p.exprList()
	}
}

// pivotValues reads an IN list, in which a bare name is a value and not a column.
func (p *parser) pivotValues(r *Reshape) {
	switch {
	case p.startsSubquery():
		r.Reads = append(r.Reads, p.subquery())
	case !p.is("("): // an enum's name
		p.dottedName()
	case p.lookingAt("(", "ANY"):
		p.open("(")
		if p.next(); p.accept("ORDER", "BY") {
			r.Reads = append(r.Reads, p.sortKeys()...)
		}
		p.close(")")
	default:
		p.parenList(func() {
			item := p.item()
			if column, ok := item.Expr.(*Column); ok && !item.Alias.Present() {
				item.Alias = column.Parts[len(column.Parts)-1]
			}
			if item.Alias.Present() {
				r.Adds = append(r.Adds, item.Alias)
			}
		})
	}
}

func (p *parser) unpivot(r *Reshape) {
	r.Kind = Unpivot
	var values []Ident
	p.oneOrList(func() { values = append(values, p.label()) })
	p.expect("FOR")
	r.Adds = append(r.Adds, p.label())
	r.Adds = append(r.Adds, values...)
	p.expect("IN")
	p.parenList(func() { p.unpivotColumn(r) })
}

func (p *parser) unpivotColumn(r *Reshape) {
	r.Reads = append(r.Reads, p.exprOrStar())
	if p.accept("AS") || p.isBareAlias() || p.tok.Kind == String || p.tok.Kind == Number {
		p.next()
	}
}

// reshapeStatement reads DuckDB's PIVOT, UNPIVOT, DESCRIBE and SUMMARIZE statements.
func (p *parser) reshapeStatement() *Table {
	p.nest()
	word := p.next()
	r := &Reshape{Kind: Opaque}
	if start := p.tok.Start; p.is("SELECT") || p.is("FROM") || p.is("WITH") {
		r.Input = &Table{Kind: DerivedTable, Query: p.query()}
		r.Input.Span = p.spanFrom(start)
	} else {
		p.accept("TABLE")
		r.Input = &Table{Kind: JoinedTable, Joins: p.joins()}
		r.Input.Span = p.spanFrom(start)
	}
	switch word.Key {
	case "PIVOT", "PIVOT_WIDER":
		p.pivotStatement(r)
	case "UNPIVOT", "PIVOT_LONGER":
		r.Kind = Unpivot
		p.expect("ON")
		p.list(func() { p.unpivotColumn(r) })
		if p.accept("INTO", "NAME") {
			r.Adds = append(r.Adds, p.label())
			if !p.acceptAny("VALUE", "VALUES") {
				p.fail("VALUE")
			}
			p.list(func() { p.oneOrList(func() { r.Adds = append(r.Adds, p.label()) }) })
		}
	}
	p.depth--
	return &Table{Span: p.spanFrom(word.Start), Kind: ReshapedTable, Reshape: r}
}

func (p *parser) pivotStatement(r *Reshape) {
	r.Kind = Pivot
	if p.accept("ON") {
		p.list(func() {
			if r.Reads = append(r.Reads, p.exprBefore("IN")); p.accept("IN") {
				p.pivotValues(r)
			}
		})
	}
	if p.accept("USING") {
		p.list(func() { r.Reads = append(r.Reads, p.item().Expr) })
	}
	if p.accept("GROUP", "BY") {
		r.GroupBy = p.exprList()
	}
}

func (p *parser) matchRecognize(r *Reshape) {
	r.Kind = Opaque
	if p.accept("PARTITION", "BY") {
		r.GroupBy = p.exprList()
	}
	if p.accept("ORDER", "BY") {
		r.Reads = p.sortKeys()
	}
	if p.accept("MEASURES") {
		p.list(func() {
			if p.peek(1).Kind == Word && p.peek(2).Key == "(" {
				p.acceptAny("FINAL", "RUNNING")
			}
			measure := p.aliased(p.expr())
			r.Reads, r.Adds = append(r.Reads, measure.Expr), append(r.Adds, measure.Alias)
		})
	}
	// ONE ROW PER MATCH and AFTER MATCH SKIP name only the pattern's symbols.
	for p.tok.Kind == Word && !p.is("PATTERN") && !p.is("DEFINE") {
		p.next()
	}
	if p.accept("PATTERN") {
		first := p.pos
		p.skipGroup()
		for _, token := range p.tokens[first:p.pos] {
			if token.IsName() {
				r.Symbols = append(r.Symbols, token.Ident(p.sql, p.dialect))
			}
		}
	}
	if p.accept("DEFINE") {
		p.list(func() {
			p.ident()
			p.expect("AS")
			r.Reads = append(r.Reads, p.expr())
		})
	}
	if p.accept("OPTIONS") {
		p.skipGroup()
	}
}
