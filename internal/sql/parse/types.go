package parse

import "strings"

// typeName passes over a type. The names in it, struct fields included, are not columns.
func (p *parser) typeName() {
	if p.dialect == Postgres {
		p.accept("SETOF")
	}
	p.accept("NATIONAL")
	word := p.tok.Key
	if !p.isName() && !p.lookingAt("UNION", "(") {
		p.fail("a type")
	}
	p.next()
	for p.is(".") && p.peek(1).IsName() && p.in(Postgres, DuckDB, TSQL, BigQuery) {
		p.seek(p.pos + 2)
	}
	switch word {
	case "DOUBLE":
		p.accept("PRECISION")
	case "CHARACTER", "CHAR", "NCHAR", "BIT", "BINARY":
		p.accept("VARYING")
	case "INTERVAL":
		p.intervalUnit()
	case "ARRAY", "STRUCT", "MAP", "RANGE":
		p.typeParameters()
	}
	if p.is("(") && (word != "STRUCT" || p.dialect != BigQuery) {
		p.skipGroup()
	}
	_ = p.accept("WITH", "TIME", "ZONE") || p.accept("WITHOUT", "TIME", "ZONE") ||
		p.accept("WITH", "LOCAL", "TIME", "ZONE")
	for p.in(DuckDB, Postgres) && (p.accept("ARRAY") || p.accept("[", "]") || p.acceptArraySize()) {
	}
}

func (p *parser) acceptArraySize() bool {
	if !p.is("[") || p.peek(1).Kind != Number || p.peek(2).Key != "]" {
		return false
	}
	p.seek(p.pos + 3)
	return true
}

// typeParameters passes over <...>, in which >> closes two levels.
func (p *parser) typeParameters() {
	if p.accept("<>") || !p.is("<") || p.in(DuckDB, Postgres, TSQL) {
		return
	}
	for open := 0; ; {
		switch {
		case p.is("("):
			p.skipGroup()
			continue
		case p.tok.Kind == EOF, p.is(")"):
			p.fail(`">"`)
		case p.tok.Kind == Symbol:
			open += strings.Count(p.tok.Key, "<") - strings.Count(p.tok.Key, ">")
		}
		if p.next(); open <= 0 {
			return
		}
	}
}

var literalTypes = words(`DATE TIME TIMESTAMP DATETIME TIMESTAMPTZ TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ
	NUMERIC BIGNUMERIC DECIMAL BIGDECIMAL JSON UUID`)

// startsTypedLiteral reports whether a type and a string come next, as in DATE '2020-01-01'.
func (p *parser) startsTypedLiteral() bool {
	next := p.peek(1)
	switch {
	case p.dialect == TSQL:
		return false
	case next.Kind == String, p.startsMacro(1):
		return literalTypes[p.tok.Key] || p.in(DuckDB, Postgres) && p.isName()
	case next.Key == "(":
		return p.in(DuckDB, Postgres) && p.peek(2).Kind == Number && sizedTypes[p.tok.Key] &&
			(p.afterGroup(p.pos+1).Kind == String || strings.HasPrefix(p.afterGroup(p.pos+1).Key, "WITH"))
	case next.Key == "WITH" || next.Key == "WITHOUT":
		return p.peek(2).Key == "TIME" && p.peek(3).Key == "ZONE"
	}
	return (next.Key == "PRECISION" || next.Key == "VARYING") && p.peek(2).Kind == String
}

var sizedTypes = words("TIME TIMESTAMP TIMESTAMPTZ TIMETZ CHAR CHARACTER VARCHAR NUMERIC DECIMAL BIT")
