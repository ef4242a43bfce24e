package parse

// startsInterval tells the literal from a column that is called interval.
func (p *parser) startsInterval() bool {
	switch next := p.peek(1); {
	case p.dialect == TSQL:
		return false
	case p.dialect == BigQuery, next.Kind == String, next.Key == "(", p.startsMacro(1):
		return true
	case next.Key == "-" || next.Key == "+":
		return p.dialect == Databricks && p.startsQuantity(1)
	default:
		return next.Kind == Number || next.Kind == Parameter ||
			p.dialect == Databricks && next.Key == ":" && timeUnits[p.peek(3).Key]
	}
}

// startsQuantity reports whether an amount, with or without a sign, and its unit are n tokens ahead.
func (p *parser) startsQuantity(n int) bool {
	if sign := p.peek(n).Key; sign == "-" || sign == "+" {
		n++
	}
	amount := p.peek(n).Kind
	return (amount == Number || amount == String) && timeUnits[p.peek(n+1).Key]
}

func (p *parser) interval() Expr {
	p.nest()
	start := p.next().Start
	var operands []Expr
	if p.is("(") && p.afterGroup(p.pos).Kind == String { // a precision
		p.skipGroup()
	}
	for more := true; more; more = p.dialect == Databricks && p.startsQuantity(0) { // INTERVAL 1 DAY 2 HOURS
		quoted := p.tok.Kind == String
		switch {
		case p.dialect == BigQuery:
			operands = append(operands, p.expr())
		case quoted:
			p.next()
		default:
			operands = append(operands, p.operand())
		}
		if !p.intervalUnit() && !quoted && p.dialect != DuckDB {
			p.fail("a unit of time")
		}
	}
	p.depth--
	return p.operation(Compute, start, operands...)
}

var timeUnits = words(`MILLENNIUM MILLENNIA CENTURY CENTURIES DECADE DECADES YEAR YEARS QUARTER QUARTERS
	MONTH MONTHS WEEK WEEKS DAY DAYS HOUR HOURS MINUTE MINUTES SECOND SECONDS MILLISECOND MILLISECONDS
	MICROSECOND MICROSECONDS NANOSECOND NANOSECONDS`)

// standardUnits holds the units that PostgreSQL knows. Any other word there is an alias.
var standardUnits = words("YEAR MONTH DAY HOUR MINUTE SECOND")

// intervalUnit reads DAY, SECOND(3) or DAY TO SECOND.
func (p *parser) intervalUnit() bool {
	if !timeUnits[p.tok.Key] || p.dialect == Postgres && !standardUnits[p.tok.Key] {
		return false
	}
	for more := true; more; more = p.is("TO") && timeUnits[p.peek(1).Key] && p.accept("TO") {
		if p.next(); p.is("(") && p.peek(1).Kind == Number {
			p.skipGroup()
		}
	}
	return true
}
