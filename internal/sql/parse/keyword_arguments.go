package parse

// keywordPositions gives, by function, the index of an argument that is a bare keyword
// although it looks like a column, such as the day of DATEADD(day, 1, d).
var keywordPositions = [...]map[string]int{
	DuckDB:   nil,
	Postgres: positions("", "NORMALIZE"),
	Snowflake: positions(`DATEADD DATEDIFF DATE_PART DATE_TRUNC EXTRACT TIMEADD TIMEDIFF TIMESTAMPADD TIMESTAMPDIFF`,
		"LAST_DAY TRUNC"),
	BigQuery: positions("",
		"DATE_TRUNC DATETIME_TRUNC TIME_TRUNC TIMESTAMP_TRUNC LAST_DAY NORMALIZE NORMALIZE_AND_CASEFOLD",
		"DATE_DIFF DATETIME_DIFF TIME_DIFF TIMESTAMP_DIFF"),
	Databricks: positions("DATEADD DATE_ADD DATEDIFF DATE_DIFF TIMEDIFF TIMESTAMPADD TIMESTAMPDIFF"),
	TSQL: positions(
		"DATEADD DATEDIFF DATEDIFF_BIG DATENAME DATEPART DATETRUNC DATE_BUCKET CONVERT TRY_CONVERT IDENTITY",
		"ISJSON"),
}

// positions maps each function in the first list to 0, each in the second to 1, and so on.
func positions(functionsByIndex ...string) map[string]int {
	indexes := map[string]int{}
	for index, functions := range functionsByIndex {
		for function := range words(functions) {
			indexes[function] = index
		}
	}
	return indexes
}

// keywordArgument passes over the argument at index if it is a date part or a type.
// The call's parenthesis is the token at open.
func (p *parser) keywordArgument(function string, index, open int) bool {
	position, ok := keywordPositions[p.dialect][function]
	if !ok || position != index || !p.tok.IsName() {
		return false
	}
	switch next := p.peek(1).Key; {
	case function == "CONVERT" || function == "TRY_CONVERT" || function == "IDENTITY":
		p.typeName()
	case p.dialect == BigQuery && p.lookingAt("WEEK", "("):
		p.next()
		p.skipGroup()
	case function == "TRUNC" && !timeUnits[p.tok.Key]:
		return false // it also cuts a number to some digits
	case next != "," && next != ")", p.dialect == Databricks && p.countArguments(open) != 3:
		return false // Databricks also has DATEDIFF(finish, start)
	default:
		p.next()
	}
	return true
}

func (p *parser) countArguments(open int) int {
	count := 1
	for i := open + 1; i < p.closers[open]; i = max(i, p.closers[i]) + 1 {
		if p.tokens[i].Key == "," {
			count++
		}
	}
	return count
}
