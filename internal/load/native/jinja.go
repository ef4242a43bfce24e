package native

import (
	"regexp"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
)

// jinjaInString matches what dbt fills in between quotes, and SQL takes for plain text.
var jinjaInString = regexp.MustCompile(
	`\{\{-?\s*((?:env_)?var|ref|source|this|target|run_started_at|invocation_id)\b[^}]*\}?\}?`)

// checkJinja refuses a query that has a template, at the first one.
func (r *resolver) checkJinja() {
	for i, token := range r.tokens {
		if opensJinja(r.tokens[i:]) {
			r.fail(parse.Span{Start: token.Start, End: r.tokens[i+1].End},
				diag.Jinja.Errorf("this is Jinja, and a native project has no templates").
					WithHint("Write plain SQL, with ref(), __source() and __var().\n"+
						"To build a dbt project as it is, remove its moult.yaml or set `dbt: true` there."))
			return
		}
		if !isText(token) {
			continue
		}
		if match := jinjaInString.FindStringIndex(token.Text(r.sql)); match != nil {
			r.fail(parse.Span{Start: token.Start + match[0], End: token.Start + match[1]},
				diag.Jinja.Warnf("this looks like Jinja, and stays in the string as it is written").
					WithHint(`For a variable write __var("name") in place of the whole string: it brings its own quotes.`))
		}
	}
}

func opensJinja(tokens []parse.Token) bool {
	if len(tokens) < 3 || tokens[0].Key != "{" || tokens[0].End != tokens[1].Start {
		return false
	}
	// In DuckDB {{ can also start a map whose key is a struct.
	isMap := len(tokens) > 3 && tokens[3].Key == ":"
	return tokens[1].Key == "{" && !isMap || strings.HasPrefix(tokens[1].Key, "%") || tokens[1].Key == "#"
}
