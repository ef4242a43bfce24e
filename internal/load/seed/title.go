package seed

import (
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

// isName reports whether each of a row's values could name a column without quotes.
func (r record) isName() bool {
	return !slices.ContainsFunc(r.fields, func(f field) bool { return f.filled() && header.Name(f.trimmed()).Quoted })
}

// isSpacedComment is stricter than isComment, because #tags may be the header of one column.
func (r record) isSpacedComment() bool {
	return len(r.fields) > 0 && (r.fields[0].text == "#" || strings.HasPrefix(r.fields[0].text, "# "))
}

// declares reports whether the seed's YAML entry gives a type to a row's first value, which is then a column's name.
func (f *File) declares(r record) bool {
	return slices.ContainsFunc(f.Declared, func(c model.SeedColumn) bool {
		return strings.EqualFold(c.Name, r.fields[0].trimmed())
	})
}

// checkTitle refuses to skip a line that may be the header of one column, whose values
// all hold the delimiter. rows is the sample split at the delimiter, and lines unsplit.
func (s shape) checkTitle(f *File, rows, lines []record) error {
	first := slices.IndexFunc(rows, func(r record) bool { return !r.isSpacedComment() })
	if first < 0 || rows[first].line >= s.rows[0].line || len(rows[first].fields) != 1 {
		return nil
	}
	// Quotes beside the delimiter, as in "a","b", leave no way to read the file as one column.
	if slices.ContainsFunc(lines, func(r record) bool { return r.fields == nil }) {
		return nil
	}
	// Any one of these signs of a title also turns up in files of one column.
	title, signs := rows[first], 0
	setApart := s.rows[0].afterGap && (len(s.rows) == 1 || !s.rows[1].afterGap)
	for _, sign := range []bool{setApart, !title.isName(), s.hasHeaderOverData()} {
		if sign {
			signs++
		}
	}
	if signs >= 2 && !f.declares(title) {
		return nil
	}
	const (
		message = "line %d may be the header of one column, or a title above columns divided by %q"
		hint    = "Set skip to %d if the file has one column. If the line is a title, set skip to %d or delimiter to %q.%s"
	)
	return diag.AmbiguousSeed.Errorf(message, title.line, s.delimiter).At(f.at(title.line)).
		WithHint(hint, title.line-1, s.skip(), s.delimiter, f.settingHint("skip: "+strconv.Itoa(title.line-1)))
}

// resolveHeader deals with a title as wide as the table, and with a file that has no header.
func (s *shape) resolveHeader(f *File) error {
	names := s.rows[0]
	if len(s.rows) > 2 && !f.declares(names) {
		below := shape{s.delimiter, s.rows[1:], s.fit}
		// An empty row after every row sets nothing apart.
		setApart := s.rows[1].afterGap && !s.rows[2].afterGap
		switch single := names.filled() == 1; {
		case below.hasHeaderOverData() && setApart && (single || !names.isName()):
			*s = below
			return s.resolveHeader(f)
		case below.hasHeaderOverData() && (setApart || single), setApart && single && !s.rows[1].hasData():
			return diag.AmbiguousSeed.Errorf("line %d may be the header, or a title above the header on line %d",
				names.line, s.rows[1].line).At(f.at(names.line)).
				WithHint("Set skip to the number of lines above the header: %d or %d.%s", s.skip(), below.skip(),
					f.settingHint("skip: "+strconv.Itoa(below.skip())))
		}
	}
	// Years and months may name columns, though hardly the first.
	fractions := slices.ContainsFunc(names.fields, func(f field) bool {
		_, isDate := parseDateTime(f.trimmed())
		return isData(f.trimmed()) && strings.ContainsAny(f.text, ".,") && !isDate
	})
	if names.startsWithData() || fractions {
		return diag.AmbiguousSeed.Errorf("the first row looks like data, and a seed needs a header").At(f.at(names.line)).
			WithHint("Add a row of column names. If these are the names, say so with skip.%s",
				f.settingHint("skip: "+strconv.Itoa(s.skip())))
	}
	return nil
}
