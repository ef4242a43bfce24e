package parse

import "strings"

// SplitStatements cuts a script at its semicolons and drops statements that
// hold nothing but comments. Each statement runs from its first token to its last.
func SplitStatements(sql string, d Dialect) []string {
	tokens, _ := Lex(sql, d) // the warehouse reports an unclosed quote in its own words
	var statements []string
	first := 0
	for i := 0; i <= len(tokens); i++ {
		if i < len(tokens) && tokens[i].Key != ";" {
			continue
		}
		if i > first {
			statements = append(statements, strings.TrimSpace(sql[tokens[first].Start:tokens[i-1].End]))
		}
		first = i + 1
	}
	return statements
}
