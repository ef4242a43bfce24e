package parse

// joins reads a FROM clause as one flat list.
func (p *parser) joins() []*Join {
	start, depth := p.tok.Start, p.depth
	joins := []*Join{{Table: p.table()}}
	var open []*Join // joins that may still get a condition, as in a JOIN b JOIN c ON x ON y
	for {
		switch {
		case p.accept(","):
			if p.endsList() {
				p.depth = depth
				return joins
			}
			joins = append(joins, &Join{Table: p.table()})
		case p.accept("LATERAL", "VIEW"):
			joins = append(joins, &Join{Kind: InnerJoin, Table: p.lateralView()})
		case p.startsReshape():
			p.nest()
			joins = []*Join{{Table: p.reshape(&Table{Span: p.spanFrom(start), Kind: JoinedTable, Joins: joins})}}
			open = nil
		case len(open) > 0 && p.accept("ON"):
			last := joins[len(joins)-1]
			last.On, open = append(last.On, p.expr()), open[:len(open)-1]
		case joinWords[p.tok.Key] && p.setOperatorLength(p.pos) == 0:
			join := p.join()
			if joins = append(joins, join); join.On == nil && join.Using == nil {
				open = append(open, join)
			}
		default:
			p.depth = depth
			return joins
		}
	}
}

var joinKinds = map[string]JoinKind{
	"INNER": InnerJoin, "LEFT": LeftJoin, "RIGHT": RightJoin, "FULL": FullJoin, "SEMI": FilterJoin, "ANTI": FilterJoin,
}

func (p *parser) join() *Join {
	join := &Join{Kind: InnerJoin}
	for joinWords[p.tok.Key] && !p.is("JOIN") {
		word := p.next()
		if kind, ok := joinKinds[word.Key]; ok {
			join.Kind = kind
		} else if word.Key == "NATURAL" {
			join.Natural = word.Span
		}
	}
	p.acceptAny("HASH", "LOOP", "MERGE", "REMOTE", "DIRECTED")
	apply := p.accept("APPLY")
	if !apply {
		p.expect("JOIN")
	}
	if p.dialect == DuckDB && p.accept("BY", "(", "TYPE") {
		kind, ok := joinKinds[p.tok.Key]
		if !ok {
			p.fail("INNER, LEFT, RIGHT, FULL, SEMI or ANTI")
		}
		p.next()
		p.expect(")")
		join.Kind = kind
	}
	join.Table = p.table()
	join.Table.Lateral = join.Table.Lateral || apply
	if p.accept("MATCH_CONDITION") {
		join.On = append(join.On, p.primary())
	}
	switch start := p.tok.Start; {
	case apply:
	case p.accept("ON"):
		join.On = append(join.On, p.expr())
	case p.startsNearest():
		p.acceptAny("APPROX", "EXACT")
		if p.next(); p.tok.Kind == Number {
			p.next()
		}
		if !p.accept("BY", "DISTANCE") {
			p.expect("BY", "SIMILARITY")
		}
		join.On = append(join.On, p.expr())
	case p.lookingAt("USING", "("):
		p.next()
		join.Using = p.identList()
		join.UsingSpan = p.spanFrom(start)
	}
	return join
}

func (p *parser) lateralView() *Table {
	p.accept("OUTER")
	table := p.namedTable()
	if table.Kind != FunctionTable {
		p.fail(`"("`)
	}
	if p.isBareAlias() {
		table.Alias = p.ident()
	}
	if p.accept("AS") || p.isBareAlias() {
		p.list(func() { table.Columns = append(table.Columns, p.ident()) })
	}
	return table
}

func (p *parser) table() *Table {
	var prefixAlias Ident
	if p.dialect == DuckDB && p.peek(1).Key == ":" {
		prefixAlias = p.label()
		p.next()
	}
	lateral := p.accept("LATERAL")
	table := p.tablePrimary()
	table.Lateral = lateral
	if prefixAlias.Present() {
		table.Alias = prefixAlias
	}
	p.tableSuffixes(table)
	depth := p.depth
	for p.startsReshape() {
		p.nest()
		table = p.reshape(table)
	}
	p.depth = depth
	return table
}

func (p *parser) tablePrimary() *Table {
	start := p.tok.Start
	table := &Table{Kind: FileTable}
	switch {
	case p.startsSubquery():
		table.Kind, table.Query = DerivedTable, p.subquery()
	case p.is("("):
		p.open("(")
		table.Kind, table.Joins = JoinedTable, p.joins()
		p.close(")")
	case p.is("VALUES") && p.startsQuery(p.pos):
		return valuesTable(p.values())
	case p.lookingAt("TABLE", "(") && p.peek(2).IsName() && !p.startsQuery(p.pos+2),
		p.lookingAt("STREAM", "(") && p.dialect == Databricks, p.lookingAt("ONLY", "(") && p.dialect == Postgres:
		p.next()
		p.open("(")
		table = p.namedTable()
		p.close(")")
		return table
	case p.startsWidget():
		p.primary()
	case p.lookingAt("ROWS", "FROM", "("):
		p.seek(p.pos + 2)
		table.Kind = JoinedTable
		p.parenList(func() { table.Joins = append(table.Joins, &Join{Table: p.table()}) })
	case p.tok.Kind == String, p.tok.Kind == Parameter && p.peek(1).Key != "." && p.dialect != Snowflake:
		p.next()
		p.stageOptions()
	case p.dialect == Snowflake && (p.tok.Kind == Parameter || p.is("@") || p.is("@>")):
		for p.next(); p.adjacent() && !p.is(")") && !p.is(",") && !p.is("(") && !p.is(";"); {
			p.next()
		}
		p.stageOptions()
	default:
		if next := p.peek(1); next.IsName() && !neverName[next.Key] &&
			(p.is("ONLY") && p.in(Postgres, DuckDB) || p.is("STREAM") && p.dialect == Databricks) {
			p.next()
		}
		return p.namedTable()
	}
	table.Span = p.spanFrom(start)
	return table
}

func valuesTable(values *Values) *Table {
	return &Table{Span: values.Span, Kind: DerivedTable, Query: &Query{Span: values.Span, Body: values}}
}

func (p *parser) stageOptions() {
	if p.dialect == Snowflake && p.is("(") {
		p.skipGroup()
	}
}

var tsqlTableHints = words(`NOLOCK READUNCOMMITTED READCOMMITTED READPAST ROWLOCK TABLOCK TABLOCKX UPDLOCK
	HOLDLOCK NOWAIT`)

func (p *parser) namedTable() *Table {
	if !p.isName() && p.tok.Kind != Parameter || p.startsClause() && p.peek(1).Key == "BY" ||
		p.is("SHOW") && p.dialect == DuckDB {
		p.fail("a table")
	}
	start := p.tok.Start
	table := &Table{Name: p.tableName()}
	site := len(p.tables)
	p.tables = append(p.tables, tableSite{table: table, query: p.enclosing})
	if p.is("(") && (p.dialect != TSQL || !tsqlTableHints[p.peek(1).Key]) {
		p.tables[site].open = p.pos
		table.Kind, table.Call = FunctionTable, p.call(table.Name, start, namedByEquals)
		if p.dialect == TSQL && len(table.Name) > 1 && table.Call.Function() == "NODES" { // XML: doc.nodes('/a')
			table.Call.Receiver = p.columnOf(table.Name[:len(table.Name)-1])
		}
	}
	table.CTE = p.cteNamed(table)
	table.Span = p.spanFrom(start)
	return table
}

func (p *parser) tableName() (name []Ident) {
	for {
		token := p.next()
		// BigQuery allows my-project.raw.events_* without quotes.
		for p.dialect == BigQuery && token.Kind != QuotedName && p.adjacent() && p.sql[token.End-1] != '.' &&
			(p.is("-") || p.is("*") || p.tok.Kind == Word || p.tok.Kind == Number) {
			token.Kind, token.End = Word, p.next().End
		}
		endsInDot := token.Kind == Word && p.sql[token.End-1] == '.' // the 123. of project-123.raw is one token
		if endsInDot {
			token.End--
		}
		name = appendNameParts(name, token, p.sql, p.dialect)
		if !endsInDot && !p.accept(".") && (p.dialect != Snowflake || !p.accept("!")) {
			return name
		}
		for p.is(".") && p.in(TSQL, Snowflake) { // db..table
			name = append(name, Ident{Span: Span{p.tok.Start, p.tok.Start}})
			p.next()
		}
		if !p.tok.IsName() && (p.dialect != BigQuery || p.tok.Kind != Number && !p.is("*")) {
			p.fail("a name")
		}
	}
}

func (p *parser) dottedName() []Ident {
	name := []Ident{p.ident()}
	for p.accept(".") {
		name = append(name, p.ident())
	}
	return name
}

// tableSuffixes reads a table's alias and options, whose order differs between dialects.
func (p *parser) tableSuffixes(table *Table) {
	for {
		switch {
		case p.timeTravel(table), p.accept("WITH", "ORDINALITY"), p.dialect == Postgres && p.accept("*"):
		case p.accept("TABLESAMPLE"), p.dialect == Snowflake && p.accept("SAMPLE"):
			p.sample()
		case p.dialect == BigQuery && p.accept("WITH", "OFFSET"):
			if table.Offset = p.tokens[p.pos-1].Ident(p.sql, p.dialect); p.accept("AS") || p.isBareAlias() {
				table.Offset = p.ident()
			}
		case p.lookingAt("WITH", "(") && p.in(TSQL, Databricks):
			if p.next(); table.Kind == FunctionTable {
				table.Columns = p.columnList()
			} else {
				p.skipGroup()
			}
		case p.dialect == TSQL && p.is("(") && tsqlTableHints[p.peek(1).Key]:
			p.skipGroup()
		case table.Kind == FunctionTable && p.lookingAt("AS", "("):
			p.next()
			table.Columns = p.columnList()
		case !table.Alias.Present() && (p.accept("AS") || p.isBareAlias()):
			if p.tok.Kind == Word && neverName[p.tok.Key] {
				p.fail("an alias")
			}
			switch table.Alias = p.label(); {
			case !p.is("(") || p.dialect == TSQL && tsqlTableHints[p.peek(1).Key]:
			case table.Kind == FunctionTable || table.Kind == JoinedTable && p.dialect == Postgres:
				table.Columns = p.columnList()
			default:
				table.Columns = p.identList()
			}
		default:
			return
		}
	}
}

func (p *parser) timeTravel(table *Table) bool {
	add := func(e Expr) { table.Options = append(table.Options, e) }
	switch {
	case p.peek(1).Key == "(" && p.peek(3).Key == "=>" && p.acceptAny("AT", "BEFORE", "CHANGES", "END"):
		p.parenList(func() {
			if p.accept("INFORMATION", "=>") {
				p.next()
			} else {
				add(p.argument(0))
			}
		})
	case p.accept("FOR", "SYSTEM_TIME"), p.accept("FOR", "SYSTEM", "TIME"), p.accept("FOR", "SYSTEM_VERSION"),
		p.accept("FOR", "VERSION"), p.accept("FOR", "TIMESTAMP"),
		p.dialect == Databricks && p.peek(1).Key == "AS" && p.peek(2).Key == "OF" &&
			p.acceptAny("VERSION", "TIMESTAMP", "SYSTEM_TIME", "SYSTEM_VERSION"):
		switch {
		case p.accept("ALL"):
		case p.acceptAny("FROM", "BETWEEN"):
			add(p.operand())
			p.acceptAny("TO", "AND")
			add(p.operand())
		case p.accept("CONTAINED", "IN"):
			add(p.primary())
		default:
			p.expect("AS", "OF")
			add(p.expr())
		}
	case p.dialect == Databricks && p.adjacent() && p.tok.Kind == Parameter: // orders@v12
		p.next()
	case p.dialect == Databricks && p.adjacent() && p.accept("@"):
		p.next()
	default:
		return false
	}
	return true
}

// sample reads what follows TABLESAMPLE or USING SAMPLE, which names no column.
func (p *parser) sample() {
	if p.tok.Kind == Word && p.peek(1).Key == "(" {
		p.next()
	}
	if p.tok.Kind != Number {
		p.skipGroup()
	} else {
		p.next()
		if p.acceptAny("%", "PERCENT", "ROWS"); p.is("(") {
			p.skipGroup()
		}
	}
	if p.acceptAny("REPEATABLE", "SEED") {
		p.skipGroup()
	}
}
