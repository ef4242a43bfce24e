package parse

import (
	"slices"
	"strings"
)

// nonTypeWords holds words that would make a column definition or a CAST do more than name a type.
var nonTypeWords = strings.Fields(`AS SELECT FROM NOT NULL DEFAULT PRIMARY UNIQUE CHECK REFERENCES CONSTRAINT
	GENERATED USING`)

// OnlyType reports whether text is a type and no more, and so can be spliced into a
// statement. It returns the text without the blanks and comments around it.
func OnlyType(text string, d Dialect) (string, bool) {
	tokens, err := Lex(text, d)
	ok := err == nil && len(tokens) > 0 && tokens[0].IsName()
	depth := 0
	for _, token := range tokens {
		switch key := token.Key; {
		case token.Kind != Symbol:
			ok = ok && (depth > 0 || token.IsName() && !slices.Contains(nonTypeWords, key)) && key != "SELECT"
		case key == "(" || key == "[" || key == "<":
			depth++
		case key == ")" || key == "]" || strings.Trim(key, ">") == "":
			depth -= len(key)
			ok = ok && depth >= 0
		default:
			ok = ok && (key == "." || depth > 0 && strings.Contains(",:-", key))
		}
	}
	if !ok || depth != 0 {
		return "", false
	}
	return text[tokens[0].Start:tokens[len(tokens)-1].End], true
}

// conditionEnders holds the words that, outside brackets, end an expression.
var conditionEnders = strings.Fields(", SELECT WHERE GROUP HAVING ORDER LIMIT UNION INTERSECT EXCEPT QUALIFY WINDOW")

// OnlyCondition is OnlyType for one expression, such as may follow WHERE.
func OnlyCondition(text string, d Dialect) (string, bool) {
	tokens, err := Lex(text, d)
	ok := err == nil && len(tokens) > 0
	depth := 0
	for _, token := range tokens {
		switch token.Key {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		ok = ok && token.Key != ";" && (depth > 0 || depth == 0 && !slices.Contains(conditionEnders, token.Key))
	}
	if !ok || depth != 0 {
		return "", false
	}
	return text[tokens[0].Start:tokens[len(tokens)-1].End], true
}
