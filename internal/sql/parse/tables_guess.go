package parse

// tableGuesser finds the tables of a query that does not parse, from its tokens.
type tableGuesser struct {
	sql     string
	dialect Dialect
	tokens  []Token
	closers []int // for each opening bracket, the index of its partner
	levels  []guessLevel
	ctes    map[string]int // how many CTEs of each name are in scope
	uses    []TableUse
}

// guessLevel is the state inside one pair of brackets.
type guessLevel struct {
	inFrom, inWith, recursive bool
	fromIsArgument            bool // as in EXTRACT(year FROM day)
	ctes                      []string
	pendingCTE                string // comes into scope when its body closes
}

var (
	takesFromArgument = words("EXTRACT TRIM SUBSTRING SUBSTR OVERLAY POSITION NTH_VALUE")
	endsFromClause    = words("SELECT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT UNION INTERSECT EXCEPT VALUES SET ;")
	neverTableName    = words("SELECT FROM WITH VALUES LATERAL TABLE ONLY WHERE PIVOT UNPIVOT")
)

func guessTables(sql string, tokens []Token, closers []int, d Dialect) []TableUse {
	g := tableGuesser{sql: sql, dialect: d, tokens: tokens, closers: closers,
		levels: make([]guessLevel, 1, 8), ctes: map[string]int{}}
	wantTable := false
	for i, token := range tokens {
		level := &g.levels[len(g.levels)-1]
		previous, wanted := g.at(i-1).Key, wantTable
		wantTable = false
		switch key := token.Key; {
		case previous == ".":
		case key == "(" || key == "[" || key == "{":
			g.levels = append(g.levels, guessLevel{inFrom: wanted, fromIsArgument: takesFromArgument[previous]})
			wantTable = wanted
		case key == ")" || key == "]" || key == "}":
			g.closeLevel(i)
		case key == "FROM" && !level.fromIsArgument && !g.isDistinctFrom(i), key == "JOIN", key == "APPLY" && level.inFrom:
			level.inFrom, level.inWith, wantTable = true, false, true
		case key == "WITH" && !level.inFrom || key == "WITH" && wanted:
			level.inFrom, level.inWith, level.recursive = false, true, g.at(i+1).Key == "RECURSIVE"
		case endsFromClause[key]:
			level.inFrom, level.inWith = false, false
		case key == ",":
			wantTable = level.inFrom
		case (key == "PIVOT" || key == "UNPIVOT") && (!level.inFrom || wanted):
			wantTable = true
		case !token.IsName():
		case wanted && neverTableName[key]:
			wantTable = true
		case wanted:
			g.table(i)
		case level.inWith && key != "RECURSIVE" && (previous == "WITH" || previous == "RECURSIVE" || previous == ","):
			level.pendingCTE = d.NameKey(token.Ident(sql, d))
			if level.recursive {
				g.declarePending(level)
			}
		}
	}
	return g.uses
}

func (g *tableGuesser) at(i int) Token {
	if i < 0 || i >= len(g.tokens) {
		return Token{}
	}
	return g.tokens[i]
}

func (g *tableGuesser) isDistinctFrom(i int) bool {
	before := g.at(i - 2).Key
	return g.at(i-1).Key == "DISTINCT" && (before == "IS" || before == "NOT")
}

func (g *tableGuesser) closeLevel(i int) {
	last := len(g.levels) - 1
	if last == 0 {
		return
	}
	for _, name := range g.levels[last].ctes {
		g.ctes[name]--
	}
	g.levels = g.levels[:last]
	if g.at(i+1).Key != "AS" { // not the CTE's column list
		g.declarePending(&g.levels[last-1])
	}
}

func (g *tableGuesser) declarePending(level *guessLevel) {
	if level.pendingCTE != "" {
		level.ctes = append(level.ctes, level.pendingCTE)
		g.ctes[level.pendingCTE]++
		level.pendingCTE = ""
	}
}

func (g *tableGuesser) table(first int) {
	last := first
	name := appendNameParts(nil, g.tokens[first], g.sql, g.dialect)
	for g.at(last+1).Key == "." && g.at(last+2).IsName() {
		last += 2
		name = appendNameParts(name, g.tokens[last], g.sql, g.dialect)
	}
	use := TableUse{Name: name}
	if g.at(last+1).Key == "(" && g.closers[last+1] > 0 {
		use.Call, use.Args = true, tableArgs(g.sql, g.tokens, g.closers, last+1, g.dialect)
		last = g.closers[last+1]
	} else if len(name) == 1 && g.ctes[g.dialect.NameKey(name[0])] > 0 {
		return
	}
	use.Span = Span{g.tokens[first].Start, g.tokens[last].End}
	next := g.at(last + 1)
	use.HasAlias = next.Key == "AS" || next.IsName() && !reserved[g.dialect][next.Key]
	g.uses = append(g.uses, use)
}
