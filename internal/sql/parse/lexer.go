package parse

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lex splits SQL into tokens. On an error, which is an *Error for the first
// Invalid token, it still returns tokens for the whole text.
func Lex(sql string, d Dialect) ([]Token, error) {
	return AppendTokens(make([]Token, 0, len(sql)/3+4), sql, d)
}

type lexer struct {
	sql     string
	upper   string // sql in upper case: every Token.Key is a slice of it
	dialect Dialect
	pos     int
	err     error
}

// AppendTokens is Lex into a slice that the caller reuses.
func AppendTokens(tokens []Token, sql string, d Dialect) ([]Token, error) {
	l := lexer{sql: sql, upper: upperASCII(sql), dialect: d}
	for l.skipBlanks(); l.pos < len(sql); l.skipBlanks() {
		start, key := l.pos, ""
		kind := l.scan()
		if kind == Word || kind == Symbol {
			key = l.upper[start:l.pos]
		}
		tokens = append(tokens, Token{Span{start, l.pos}, key, kind})
	}
	return tokens, l.err
}

func (l *lexer) at(i int) byte {
	if i < len(l.upper) {
		return l.upper[i]
	}
	return 0
}

func (l *lexer) invalid(start, end int, message string) TokenKind {
	if l.err == nil {
		l.err = &Error{Offset: start, Message: message}
	}
	l.pos = end
	return Invalid
}

// skipBlanks stops before a comment that is never closed, which scan reports.
func (l *lexer) skipBlanks() {
	for l.pos < len(l.sql) {
		switch c := l.sql[l.pos]; {
		case c == ' ' || c >= '\t' && c <= '\r':
			l.pos++
		case c > '/' && c < utf8.RuneSelf:
			return
		case c == '-' && l.at(l.pos+1) == '-', c == '#' && l.dialect == BigQuery,
			c == '/' && l.at(l.pos+1) == '/' && l.dialect == Snowflake:
			for l.pos < len(l.sql) && l.sql[l.pos] != '\n' && l.sql[l.pos] != '\r' {
				l.pos++
			}
		case c == '/' && l.at(l.pos+1) == '*':
			if !l.skipBlockComment() {
				return
			}
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.sql[l.pos:])
			if !isBlank(r) {
				return
			}
			l.pos += size
		default:
			return
		}
	}
}

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200b' || r == '\u2060' || r == '\ufeff'
}

func (l *lexer) skipBlockComment() bool {
	nests := l.dialect != Snowflake && l.dialect != BigQuery
	depth := 1
	for i := l.pos + 2; i+1 < len(l.sql); i++ {
		switch pair := l.sql[i : i+2]; {
		case pair == "*/":
			i++
			if depth--; depth == 0 {
				l.pos = i + 1
				return true
			}
		case pair == "/*" && nests:
			i++
			depth++
		}
	}
	return false
}

func (l *lexer) scan() TokenKind {
	start, d := l.pos, l.dialect
	c, next := l.upper[start], l.at(start+1)
	switch {
	case isLetter(c) || c >= utf8.RuneSelf || c == '#' && d == TSQL:
		return l.word()
	case isDigit(c), c == '.' && isDigit(next) && !l.followsValue():
		return l.number()
	case c == '(' || c == ')' || c == ',' || c == '.' || c == ';':
		l.pos++
		return Symbol
	case c == '\'', c == '"' && (d == BigQuery || d == Databricks):
		return l.quoted(String, start)
	case c == '"', c == '`' && (d == BigQuery || d == Databricks), c == '[' && d == TSQL:
		return l.quoted(QuotedName, start)
	case c == '$':
		return l.dollar()
	case c == '@' && d != DuckDB && d != Postgres && (isLetter(next) || next == '@'):
		l.pos += 2
		l.skipNameCharacters()
		return Parameter
	case c == '?' && d != Postgres && (d != Databricks || !strings.HasPrefix(l.sql[start:], "?::")):
		l.pos++
		l.skipDigits()
		return Parameter
	case c == '/' && next == '*':
		return l.invalid(start, len(l.sql), "this comment is never closed")
	}
	return l.symbol()
}

// followsValue tells the dot of t.1 from the dot of .5.
func (l *lexer) followsValue() bool {
	if l.pos == 0 {
		return false
	}
	c := l.sql[l.pos-1]
	return isLetter(c) || strings.IndexByte(")]\"`", c) >= 0
}

func (l *lexer) skipNameCharacters() {
	for l.pos < len(l.sql) {
		switch c := l.sql[l.pos]; {
		case isLetter(c) || isDigit(c) || c == '$' || l.dialect == TSQL && (c == '#' || c == '@'):
			l.pos++
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.sql[l.pos:])
			if isBlank(r) {
				return
			}
			l.pos += size
		default:
			return
		}
	}
}

func (l *lexer) word() TokenKind {
	start, d := l.pos, l.dialect
	l.skipNameCharacters()
	prefix, quote := l.upper[start:l.pos], l.at(l.pos)
	if quote != '\'' && quote != '"' && quote != '&' {
		return Word
	}
	if prefix == "U" && d == Postgres && quote == '&' && l.at(l.pos+1) == '\'' {
		l.pos++
		return l.quoted(String, start)
	}
	if prefix == "U" && d == Postgres && quote == '&' && l.at(l.pos+1) == '"' {
		l.pos++
		if kind := l.quoted(QuotedName, start); kind == Invalid || !strings.Contains(l.sql[start:l.pos], `\`) {
			return kind
		}
		return l.invalid(start, l.pos, "a name with Unicode escapes cannot be read")
	}
	opens := quote == '\'' || quote == '"' && (d == BigQuery || d == Databricks)
	if opens && stringPrefixes[d][prefix] {
		return l.quoted(String, start)
	}
	return Word
}

var stringPrefixes = [...]wordSet{
	DuckDB: words("E X B N"), Postgres: words("E X B N"), Snowflake: words("X N"),
	BigQuery: words("R B RB BR"), Databricks: words("R X"), TSQL: words("N"),
}

func startsWithTriple(text string) bool {
	return strings.HasPrefix(text, `'''`) || strings.HasPrefix(text, `"""`)
}

// quoted reads from the opening quote at l.pos; a prefix such as E begins at start.
func (l *lexer) quoted(kind TokenKind, start int) TokenKind {
	backslash := l.dialect.escapesWithBackslash(kind, l.upper[start:l.pos])
	closer := l.sql[l.pos : l.pos+1]
	if closer == "[" {
		closer = "]"
	} else if l.dialect == BigQuery && startsWithTriple(l.sql[l.pos:]) {
		closer = l.sql[l.pos : l.pos+3]
	}
	for i := l.pos + len(closer); i < len(l.sql); i++ {
		switch c := l.sql[i]; {
		case c == '\\' && backslash:
			i++
		case c != closer[0] || !strings.HasPrefix(l.sql[i:], closer):
		case l.at(i+1) == c && l.dialect != BigQuery:
			i++
		default:
			l.pos = i + len(closer)
			return kind
		}
	}
	if kind == QuotedName {
		return l.invalid(start, len(l.sql), "this quoted name is never closed")
	}
	return l.invalid(start, len(l.sql), "this string is never closed")
}

func (l *lexer) dollar() TokenKind {
	start := l.pos
	if l.dialect == TSQL && isDigit(l.at(start+1)) {
		l.pos++
		return l.number()
	}
	end := start + 1
	for isLetter(l.at(end)) || isDigit(l.at(end)) || l.at(end) >= utf8.RuneSelf {
		end++
	}
	tagged := (l.dialect == DuckDB || l.dialect == Postgres) && !isDigit(l.at(start+1))
	if l.at(end) == '$' && (tagged || l.dialect == Snowflake && end == start+1) {
		tag := l.sql[start : end+1]
		length := strings.Index(l.sql[end+1:], tag)
		if length < 0 {
			return l.invalid(start, len(l.sql), "this string is never closed")
		}
		l.pos = end + 1 + length + len(tag)
		return String
	}
	l.pos = end
	if end == start+1 && l.dialect == DuckDB && l.at(end) == '"' {
		return l.quoted(Parameter, start)
	}
	if end == start+1 {
		return Symbol
	}
	return Parameter
}

func (l *lexer) skipDigits() {
	for isDigit(l.at(l.pos)) || l.at(l.pos) == '_' && isDigit(l.at(l.pos+1)) {
		l.pos++
	}
}

var databricksNumberSuffixes = words("L S Y D F BD")

func (l *lexer) number() TokenKind {
	start := l.pos
	if base := l.at(start + 1); l.sql[start] == '0' &&
		(base == 'X' || (base == 'B' || base == 'O') && isDigit(l.at(start+2))) {
		l.skipNameCharacters()
		return Number
	}
	l.skipDigits()
	if l.at(l.pos) == '.' {
		l.pos++
		l.skipDigits()
	}
	if l.at(l.pos) == 'E' {
		digits := l.pos + 1
		if c := l.at(digits); c == '+' || c == '-' {
			digits++
		}
		if isDigit(l.at(digits)) {
			l.pos = digits
			l.skipDigits()
		}
	}
	if end := l.pos; l.dialect == Databricks && isLetter(l.at(end)) {
		l.skipNameCharacters()
		if !databricksNumberSuffixes[l.upper[end:l.pos]] {
			return Word // a name may begin with a digit
		}
	}
	return Number
}

// longSymbols is ordered so that a symbol comes before its prefixes.
var longSymbols = strings.Fields(`!~~* ->> <=> <-> ~~* ~~~ !~~ !~* ?:: <<= >>= >>>
	:: := => -> <= >= <> != == || |> << >> ** // ^@ @> <@ && ~~ ~* !~ !< !>`)

const operatorCharacters = "+-*/<>=~!@#%^&|?"

func (l *lexer) symbol() TokenKind {
	start := l.pos
	c := l.sql[start]
	l.pos++
	switch {
	case c == '[' || c == ']' || c == '{' || c == '}':
		return Symbol
	case c != ':' && strings.IndexByte(operatorCharacters, c) < 0:
		return l.invalid(start, start+1, fmt.Sprintf("unexpected character %q", c))
	case c != ':' && l.dialect == Postgres:
		l.postgresOperator(start)
		return Symbol
	}
	if next := l.at(l.pos); next == ':' || strings.IndexByte(operatorCharacters, next) >= 0 {
		for _, symbol := range longSymbols {
			if strings.HasPrefix(l.sql[start:], symbol) && !l.opensComment(start+len(symbol)-1) {
				l.pos = start + len(symbol)
				break
			}
		}
	}
	return Symbol
}

func (l *lexer) opensComment(i int) bool {
	return strings.HasPrefix(l.sql[i:], "--") || strings.HasPrefix(l.sql[i:], "/*")
}

// postgresOperator reads any run of operator characters, since extensions define their own.
func (l *lexer) postgresOperator(start int) {
	const longest = 63
	for l.pos-start < longest && strings.IndexByte(operatorCharacters, l.at(l.pos)) >= 0 && !l.opensComment(l.pos) {
		l.pos++
	}
	if strings.ContainsAny(l.sql[start:l.pos], "~!@#%^&|?") {
		return
	}
	// The sign in a<-1 belongs to the number.
	for l.pos > start+1 && (l.sql[l.pos-1] == '+' || l.sql[l.pos-1] == '-') {
		l.pos--
	}
}
