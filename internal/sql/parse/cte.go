package parse

// pendingRecursion is a CTE whose name comes into scope after its first branch.
// That branch cannot read the CTE, so the same name there is a table's.
type pendingRecursion struct {
	cte      *CTE
	depth    int
	declared bool
}

func (p *parser) with(query *Query) {
	if p.dialect == TSQL && p.accept("XMLNAMESPACES") {
		if p.skipGroup(); !p.accept(",") {
			return
		}
	}
	recursive := p.peek(1).Key != "AS" && p.accept("RECURSIVE")
	firstTable := len(p.tables)
	for {
		query.With = append(query.With, p.cte(recursive || p.in(TSQL, Snowflake)))
		if !p.accept(",") || p.is("SELECT") || p.is("FROM") {
			break
		}
		if p.dialect == Snowflake && p.peek(1).IsName() && p.peek(1).Key != "AS" {
			p.accept("RECURSIVE")
		}
	}
	if recursive && p.in(Postgres, BigQuery) {
		p.resolveLaterCTEs(p.tables[firstTable:])
	}
}

// resolveLaterCTEs lets the CTEs of a WITH RECURSIVE read those that follow them.
func (p *parser) resolveLaterCTEs(sites []tableSite) {
	for _, site := range sites {
		if cte := p.cteNamed(site.table); cte != nil && cte.Name.Start > site.table.Start {
			if site.table.CTE == nil || !site.table.CTE.isInside(p.enclosing, cte) {
				site.table.CTE = cte
			}
		}
	}
}

// isInside reports whether c was declared within the WITH clause of query, before later.
func (c *CTE) isInside(query *Query, later *CTE) bool {
	return c.Name.Start >= query.With[0].Name.Start && c.Name.Start < later.Name.Start
}

func (p *parser) cte(mayRecurse bool) *CTE {
	if !p.isName() && p.tok.Kind != String {
		p.fail("the name of a CTE")
	}
	cte := &CTE{Name: p.label()}
	if p.is("(") && !p.startsSubquery() {
		cte.Columns = p.identList()
	}
	if p.accept("USING", "KEY") {
		p.parenList(func() { cte.Keys = append(cte.Keys, p.item().Expr) })
	}
	if p.accept("MAX", "RECURSION", "LEVEL") {
		p.next()
	}
	if !p.in(Databricks, Snowflake) || !p.is("(") {
		p.expect("AS")
	}
	_ = p.accept("MATERIALIZED") || p.accept("NOT", "MATERIALIZED")

	outer, own := p.recursion, &pendingRecursion{cte: cte, depth: p.depth + 1}
	if p.recursion = nil; mayRecurse {
		p.recursion = own
	}
	for i := p.pos; p.at(i+1).Key == "(" && p.afterGroup(i+1).Key == ")"; i++ {
		own.depth++
	}
	cte.Query = p.subquery()
	if p.recursion = outer; !own.declared {
		p.declare(cte)
	}
	p.searchAndCycle(cte)
	return cte
}

func (p *parser) declare(cte *CTE) {
	if p.ctes == nil {
		p.ctes = map[string][]*CTE{}
	}
	key := p.dialect.NameKey(cte.Name)
	p.ctes[key] = append(p.ctes[key], cte)
}

func (p *parser) cteNamed(table *Table) *CTE {
	name := table.Name
	if p.dialect == DuckDB && len(name) == 2 && lowerASCII(name[0].Name) == "recurring" {
		name = name[1:]
	}
	if table.Kind != NamedTable || len(name) != 1 || len(p.ctes) == 0 {
		return nil
	}
	if inScope := p.ctes[p.dialect.NameKey(name[0])]; len(inScope) > 0 {
		return inScope[len(inScope)-1]
	}
	return nil
}

func (p *parser) searchAndCycle(cte *CTE) {
	for p.accept("SEARCH", "DEPTH", "FIRST", "BY") || p.accept("SEARCH", "BREADTH", "FIRST", "BY") || p.accept("CYCLE") {
		p.list(func() { cte.Keys = append(cte.Keys, p.column()) })
		p.expect("SET")
		cte.Adds = append(cte.Adds, p.ident())
		if p.accept("TO") {
			p.operand()
			p.expect("DEFAULT")
			p.operand()
		}
		if p.accept("USING") {
			cte.Adds = append(cte.Adds, p.ident())
		}
	}
}
