package dbt

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// computedIn gives the pieces of some of the SQL that no template spells out.
func (r rendering) computedIn(span parse.Span) (pieces []string) {
	for _, origin := range r.SQL.Origins(span.Start, span.End) {
		if !origin.Verbatim {
			pieces = append(pieces, r.cutter.sql[max(origin.Start, span.Start):min(origin.End, span.End)])
		}
	}
	return pieces
}

var clockText = regexp.MustCompile(`\d{4}`)

// varies reports whether a piece of SQL may come from a query's rows or from the clock. A template may have added
// a day to a value or changed its case, so once there are rows, only a variable's value is known not to.
func (r rendering) varies(piece, runID string) bool {
	if r.UsedClock && (clockText.MatchString(piece) || strings.Contains(piece, runID)) {
		return true
	}
	for _, value := range r.Vars {
		if piece == value || strings.Contains(value, "'"+piece+"'") {
			return slices.Contains(r.ResultValues, piece)
		}
	}
	return len(r.ResultValues) > 0
}

// masks blank out the literals and comments that came from a query's rows or from the clock. No record may hold a
// row's value, and neither is a change of the query.
func (r rendering) masks(runID string) (edits []model.Edit) {
	sql, done := r.cutter.sql, 0
	varies := func(span parse.Span) bool {
		return slices.ContainsFunc(r.computedIn(span), func(piece string) bool { return r.varies(piece, runID) })
	}
	maskComments := func(end int) {
		if gap := (parse.Span{Start: done, End: end}); strings.TrimSpace(gap.Text(sql)) != "" && varies(gap) {
			edits = append(edits, model.Edit{Span: gap, Part: model.Part{Text: "\n"}})
		}
	}
	for _, token := range r.cutter.tokens {
		maskComments(token.Start)
		done = token.End
		blank := map[parse.TokenKind]string{parse.String: "''", parse.Number: "0"}[token.Kind]
		if blank == "" || !varies(token.Span) {
			continue
		}
		if sign := (parse.Span{Start: token.Start - 1, End: token.Start}); sign.Start >= 0 && sign.Text(sql) == "-" &&
			varies(sign) {
			token.Start--
		}
		// The length of a list of values varies too.
		if last := len(edits) - 1; last >= 0 && edits[last].Part.Text == blank &&
			strings.TrimSpace(sql[edits[last].End:token.Start]) == "," && followsIn(sql[:edits[last].Start]) {
			edits[last].End = token.End
		} else {
			edits = append(edits, model.Edit{Span: token.Span, Part: model.Part{Text: blank}})
		}
	}
	maskComments(len(sql))
	return edits
}

var listStart = regexp.MustCompile(`(?i)(\bin\s*\(|\[)\s*$`)

func followsIn(before string) bool { return listStart.MatchString(before[max(len(before)-200, 0):]) }

// keepSecretsWhole makes one part of each literal that has a secret in it, since parts are sealed one by one.
func (p *Project) keepSecretsWhole(c *cutter) *cutter {
	if p.Config.Secrets.Redact(c.sql) == c.sql {
		return c
	}
	for _, token := range c.tokens {
		if text := token.Text(c.sql); token.Kind == parse.String && p.Config.Secrets.Redact(text) != text {
			c.edits = append(c.edits, model.Edit{Span: token.Span, Part: model.Part{Text: text}})
		}
	}
	return c
}

// resultColumns gives the names in the SQL that are made of a query's rows.
func (r rendering) resultColumns() (names []string) {
	letters := func(text string) string {
		return strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				return unicode.ToLower(c)
			}
			return -1
		}, text)
	}
	values := map[string]bool{}
	for _, value := range r.ResultValues {
		values[letters(value)] = true
	}
	delete(values, "")
	for _, token := range r.cutter.tokens {
		name, isName := r.cutter.nameIn(token.Text(r.cutter.sql))
		if !isName || r.computedIn(token.Span) == nil || slices.Contains(names, name) {
			continue
		}
		for value := range values {
			if strings.Contains(letters(name), value) {
				names = append(names, name)
				break
			}
		}
	}
	return names
}
