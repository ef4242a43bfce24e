package parse

// pipes reads a chain of |> operators as the nested SELECTs that it stands for.
func (p *parser) pipes(query *Query, start int) {
	depth := p.depth
	for p.accept("|>") {
		p.pipe(query, start)
		if s, ok := query.Body.(*Select); ok {
			s.Span = p.spanFrom(s.Start)
		}
	}
	p.depth = depth
}

// pipeInput gives a SELECT * over the rows so far. While the columns have not
// changed it is the same SELECT, which keeps the tables' aliases in scope.
func (p *parser) pipeInput(query *Query, start int) *Select {
	if s, ok := query.Body.(*Select); ok && len(s.Items) == 1 && s.Items[0].Start == s.Items[0].End {
		s.Terms, query.Terms = append(s.Terms, query.Terms...), nil
		return s
	}
	p.nest()
	span := Span{query.Body.Range().Start, p.tokens[p.pos-2].End}
	input := &Query{Span: span, Body: query.Body, Terms: query.Terms, OrderByAll: query.OrderByAll}
	s := p.selectAllFrom(&Table{Span: span, Kind: DerivedTable, Query: input}, start)
	query.Body, query.Terms, query.OrderByAll = s, nil, false
	return s
}

func (p *parser) pipe(query *Query, start int) {
	s := p.pipeInput(query, start)
	star, at := s.Items[0].Expr.(*Star), p.tok.Start
	switch {
	case p.accept("SELECT"):
		p.selectList(s)
	case p.acceptAny("EXTEND", "WINDOW"):
		p.list(func() { s.Items = append(s.Items, p.item()) })
	case p.accept("SET"):
		p.list(func() {
			item := &Item{Alias: p.ident()}
			p.expect("=")
			item.Expr = p.expr()
			item.Span = p.spanFrom(item.Alias.Start)
			star.Replace = append(star.Replace, item)
		})
		star.Span, s.Items[0].Span = p.spanFrom(at), p.spanFrom(at)
	case p.accept("DROP"):
		p.list(func() { star.Exclude = append(star.Exclude, p.column()) })
		star.Span, s.Items[0].Span = p.spanFrom(at), p.spanFrom(at)
	case p.accept("RENAME"):
		p.list(func() { star.Rename = append(star.Rename, p.aliased(p.column())) })
		star.Span, s.Items[0].Span = p.spanFrom(at), p.spanFrom(at)
	case p.accept("AGGREGATE"):
		p.pipeAggregate(s)
	case p.accept("WHERE"):
		s.Terms = appendTerms(s.Terms, InWhere, p.expr())
	case p.accept("AS"):
		s.From = []*Join{{Table: &Table{Span: s.Span, Kind: JoinedTable, Joins: s.From, Alias: p.ident()}}}
		p.nest()
	case p.accept("DISTINCT"):
	case p.accept("TABLESAMPLE"):
		p.sample()
	case p.startsReshape():
		s.From = []*Join{{Table: p.reshape(&Table{Span: s.Span, Kind: JoinedTable, Joins: s.From})}}
		p.nest()
	case p.setOperatorLength(p.pos) > 0:
		set, branch := &SetOperation{Branches: []Branch{{Body: s}}}, p.setOperator()
		p.list(func() {
			branch.Body = p.branch()
			set.Branches = append(set.Branches, branch)
		})
		set.Span, query.Body = p.spanFrom(s.Start), set
	case joinWords[p.tok.Key]:
		s.From = append(s.From, p.join())
	case p.accept("CALL"): // a table function of the rows so far
		input := &Table{Span: s.Span, Kind: JoinedTable, Joins: s.From}
		table := &Table{Kind: ReshapedTable, Reshape: &Reshape{Kind: Opaque, Input: input}}
		table.Reshape.Reads = p.call(p.tableName(), at, 0).Args
		table.Span = p.spanFrom(at)
		p.tableSuffixes(table)
		s.From = []*Join{{Table: table}}
		p.nest()
	case p.accept("WITH"):
		p.with(query)
	case p.is("ORDER"), p.is("LIMIT"), p.is("OFFSET"), p.is("SORT"), p.is("CLUSTER"), p.is("DISTRIBUTE"):
		p.queryTail(query)
	default:
		p.fail("a pipe operator")
	}
	s.Terms = appendTerms(s.Terms, InWindow, p.namedWindows()...)
}

// pipeAggregate puts the grouping columns before the aggregates, as the operator does.
func (p *parser) pipeAggregate(s *Select) {
	items := func() (list []*Item) {
		p.list(func() {
			list = append(list, p.item())
			p.direction()
		})
		return list
	}
	s.Items = nil
	if !p.is("GROUP") {
		s.Items = items()
	}
	if p.accept("GROUP", "BY") || p.accept("GROUP", "AND", "ORDER", "BY") {
		s.Items = append(items(), s.Items...)
	}
}
