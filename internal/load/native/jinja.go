package native

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// jinjaInString matches what dbt fills in between quotes, and SQL takes for plain text.
var jinjaInString = regexp.MustCompile(`\{\{-?\s*((?:env_)?var|ref|source|this|target|run_started_at|invocation_id)\b[^}]*\}?\}?`)

// checkJinja reports each of dbt's templates in a query, with what to write in its place.
func (r *resolver) checkJinja() {
	if !strings.Contains(r.sql, "{") {
		return
	}
	for i := 0; i < len(r.tokens); i++ {
		token := r.tokens[i]
		if isText(token) {
			r.checkStringForJinja(token)
		}
		if !opensJinja(r.tokens[i:]) {
			continue
		}
		inside := r.tokens[i+2:]
		if end := slices.IndexFunc(inside, func(t parse.Token) bool { return t.Key == "}" || t.Key == "{" }); end >= 0 {
			inside = inside[:end]
		}
		span := parse.Span{Start: token.Start, End: r.tokens[i+1].End}
		next := i + 1 + len(inside)
		isComment := r.tokens[i+1].Key == "#"
		if first := slices.IndexFunc(inside, parse.Token.IsName); first >= 0 && !isComment {
			inside, span.End = inside[first:], inside[first].End
		}
		i = next
		hint := "Write a SQL comment."
		if !isComment {
			hint = r.withoutJinja(inside)
		}
		if hint != "" {
			r.fail(span, diag.Jinja.Errorf("this is Jinja, and moult has no templates").WithHint("%s", hint))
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

func (r *resolver) checkStringForJinja(token parse.Token) {
	if match := jinjaInString.FindStringIndex(token.Text(r.sql)); match != nil {
		r.fail(parse.Span{Start: token.Start + match[0], End: token.Start + match[1]},
			diag.Jinja.Warnf("this looks like Jinja, and stays in the string as it is written").
				WithHint(`For a variable write __var("name") in place of the whole string: it brings its own quotes.`))
	}
}

// withoutJinja says what replaces a template, or a call of one of dbt's functions,
// given its tokens from the first name on. It gives "" for the rest of a block.
func (r *resolver) withoutJinja(tokens []parse.Token) string {
	word := ""
	if len(tokens) > 0 {
		word = tokens[0].Key
	}
	var texts []string
	for _, token := range tokens {
		if isText(token) {
			texts = append(texts, token.Value(r.sql, r.project.syntax))
		}
	}
	texts = append(texts, "name", "name")
	switch {
	case word == "REF" && len(tokens) > 1 && closingParen(tokens, 1) > 0:
		return "Write " + r.sql[tokens[0].Start:tokens[closingParen(tokens, 1)].End] + " without the braces."
	case word == "SOURCE":
		return `Write __source("` + texts[1] + `"), and declare it in sources/*.yml as sources: [{name: ` + texts[1] +
			", schema: " + texts[0] + "}]."
	case word == "VAR":
		return `Write __var("` + texts[0] + `"), and set it under vars in ` + r.project.Config.File.Path + "."
	case word == "ENV_VAR":
		name := strings.ToLower(texts[0])
		return `Write __var("` + name + `"), and under vars in ` + r.project.Config.File.Path + " set " + name + ": ${" +
			texts[0] + "}"
	case word == "CONFIG":
		return r.headerForConfig(tokens)
	case word == "SNAPSHOT":
		return "Keep only the query, under a header such as MODEL (materialized snapshot, unique_key id, updated_at updated_at);"
	case word == "THIS" || slices.ContainsFunc(tokens, func(t parse.Token) bool { return t.Key == "IS_INCREMENTAL" }):
		return "Remove the filter for new rows and set `cursor` in the header: moult adds the filter."
	case strings.HasPrefix(word, "END") || word == "ELSE" || word == "ELIF":
		return ""
	}
	return "Write plain SQL, with ref(), __source() and __var(). `dbt compile` prints what a macro or a loop expands to."
}

// dbtKeys holds the keys of dbt's config() that have another name in a header.
var dbtKeys = map[string]string{"strategy": "snapshot_strategy", "check_cols": "check_columns",
	"target_schema": "schema", "event_time": "cursor"}

// headerForConfig spells config(materialized='view') as a header.
func (r *resolver) headerForConfig(tokens []parse.Token) string {
	var kept, left []string
	for i := 0; i+2 < len(tokens); i++ {
		if tokens[i+1].Key != "=" {
			continue
		}
		written := strings.ToLower(tokens[i].Key)
		key, value := cmp.Or(dbtKeys[written], written), r.configValue(tokens[i+2:])
		if value != "" && slices.Contains(headerKeys, key) {
			kept = append(kept, key+" "+value)
		} else {
			left = append(left, written)
		}
	}
	if kept == nil {
		kept = []string{"materialized table"}
	}
	hint := "Start the file with MODEL (" + strings.Join(kept, ", ") + ");"
	if left != nil {
		hint += "\nThat leaves out " + strings.Join(left, ", ") + "."
	}
	return hint
}

var plainConfigValue = regexp.MustCompile(`^\w+$`)

// configValue spells the word or the list of words that tokens start with, or gives "".
func (r *resolver) configValue(tokens []parse.Token) string {
	word := func(token parse.Token) string {
		text := strings.Replace(token.Value(r.sql, r.project.syntax), "delete+insert", string(model.DeleteInsert), 1)
		if token.Key == "TRUE" || token.Key == "FALSE" {
			return strings.ToLower(text)
		}
		return plainConfigValue.FindString(text)
	}
	if tokens[0].Key != "[" {
		return word(tokens[0])
	}
	var items []string
	for i := 1; i < len(tokens) && word(tokens[i]) != "" && tokens[i-1].Key != "]"; i += 2 {
		items = append(items, word(tokens[i]))
	}
	if items == nil {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// checkDbtCall refuses what is left of a template whose braces were removed.
func (r *resolver) checkDbtCall(tokens []parse.Token, first, inFrom bool) {
	name, named := tokens[0].Key, tokens[2].Kind == parse.String
	if name == "SOURCE" && inFrom && isText(tokens[2]) || (name == "VAR" || name == "ENV_VAR") && named ||
		name == "IS_INCREMENTAL" && tokens[2].Key == ")" || name == "CONFIG" && first {
		r.fail(tokens[0].Span, diag.Jinja.Errorf("%s() is a function of dbt's", strings.ToLower(name)).
			WithHint("%s", r.withoutJinja(tokens[:max(closingParen(tokens, 1), 1)+1])))
	}
}
