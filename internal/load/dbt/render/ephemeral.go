package render

import (
	"regexp"
	"strings"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// withEphemerals adds a CTE to sql for each ephemeral model that it reads, directly or through others.
// The spacing is dbt's, so that the text equals what dbt compiled.
func (s *session) withEphemerals(sql jinja.Str) (jinja.Str, error) {
	if len(s.ephemerals) == 0 {
		return sql, nil
	}
	ctes, err := s.appendCTEs(nil, map[*manifest.Node]bool{})
	if err != nil {
		return jinja.Str{}, err
	}
	return withCTEs(sql, ctes)
}

// withCTEs puts CTEs before those that a query has.
func withCTEs(sql jinja.Str, ctes []jinja.Str) (jinja.Str, error) {
	text := sql.String()
	at, before, after := 0, "with", " "
	if end, word := firstWord(text, 0); strings.EqualFold(word, "with") {
		at, before, after = end, "", ", "
		if end, word := firstWord(text, end); strings.EqualFold(word, "recursive") {
			at = end
		}
	}
	at = len(text) - len(strings.TrimLeft(text[at:], " \t\r\n"))
	parts := append([]jinja.Str{sql.Slice(0, at), plain(before)}, ctes...)
	return jinja.Concat(append(parts, plain(after), sql.Slice(at, len(text)))...)
}

// appendCTEs renders the ephemeral parents that are not done, and appends each after its own.
func (s *session) appendCTEs(parts []jinja.Str, done map[*manifest.Node]bool) ([]jinja.Str, error) {
	run := s.run
	run.Incremental, run.Extra, run.CompiledCode = false, nil, ""
	for _, n := range s.ephemerals {
		if done[n] {
			continue
		}
		done[n] = true
		parent := s.r.newExecution(s.ctx, n, run, parentsOnly)
		parent.trace = s.trace
		sql, err := parent.renderNode()
		parent.close()
		if err != nil {
			return nil, placedError{err, n.Pos}
		}
		if parts, err = parent.appendCTEs(parts, done); err != nil {
			return nil, err
		}
		parts = appendCTE(parts, s.r.adapter.CTE(n.Alias), sql)
	}
	return parts, nil
}

func appendCTE(parts []jinja.Str, name *adapter.Relation, sql jinja.Str) []jinja.Str {
	if len(parts) > 0 {
		parts = append(parts, plain(", "))
	}
	// The newline before the parenthesis ends a comment on the query's last line.
	return append(parts, plain(" "+name.Render()+" as (\n"), sql, plain("\n)"))
}

var wordAfterComments = regexp.MustCompile(`^(?:\s|(?:--|#|//)[^\n]*|/\*(?s:.*?)\*/)*(\w*)`)

// firstWord gives the word, if any, that follows the spaces and comments at an offset, and where it ends.
func firstWord(sql string, offset int) (end int, word string) {
	match := wordAfterComments.FindStringSubmatch(sql[offset:])
	return offset + len(match[0]), match[1]
}
