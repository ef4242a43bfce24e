package seed

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// The delimiter and the header are detected from the start of the file.
const (
	sampleBytes   = 1 << 20
	sampleRecords = 200
	maxTitleRows  = 30
)

var delimiters = []string{",", ";", "\t", "|"}

// shape is a candidate layout of the sample: a delimiter and a header row.
type shape struct {
	delimiter string
	// rows starts with the header.
	rows []record
	// fit is the share of the other rows that have a value for each name and no more.
	fit float64
}

func (s shape) skip() int { return s.rows[0].line - 1 }

// findShape gives the delimiter and the number of lines above the header.
func findShape(f *File, sample string) (delimiter string, skip int, err error) {
	candidates := delimiters
	// Excel reads and writes a first line that names the delimiter.
	firstLine := sample[:max(strings.IndexAny(sample, "\r\n"), 0)]
	if named, ok := strings.CutPrefix(strings.Trim(firstLine, `"`), "sep="); ok && len(named) == 1 {
		candidates, skip = []string{named}, 1
	}
	if f.Delimiter != "" {
		candidates = []string{f.Delimiter}
	}
	if f.Skip != nil {
		skip = *f.Skip
	}
	var shapes []shape
	for _, delimiter := range candidates {
		if s, ok := tableShape(f, delimiter, readSample(f, sample, delimiter, skip)); ok {
			shapes = append(shapes, s)
		}
	}
	slices.SortStableFunc(shapes, func(a, b shape) int { return cmp.Or(cmp.Compare(b.fit, a.fit), a.skip()-b.skip()) })
	lines := readSample(f, sample, "", skip)
	var best shape
	switch {
	case len(shapes) > 1 && shapes[1].fit == 1 && shapes[0].skip() == shapes[1].skip():
		return "", 0, diag.AmbiguousSeed.Errorf("both %q and %q split every row evenly",
			shapes[0].delimiter, shapes[1].delimiter).
			At(f.at(shapes[0].skip()+1)).
			WithHint("Set the delimiter.%s", f.settingHint("delimiter: "+strconv.Quote(shapes[1].delimiter)))
	case len(shapes) > 0:
		if best = shapes[0]; len(candidates) > 1 && f.Skip == nil {
			if err := best.checkTitle(f, readSample(f, sample, best.delimiter, skip), lines); err != nil {
				return "", 0, err
			}
		}
	case len(lines) == 0:
		// Reading the file says whether it is empty or has a broken quote.
		return candidates[0], skip, nil
	default:
		for f.Skip == nil && len(lines) > 1 && lines[0].isSpacedComment() {
			lines = lines[1:]
		}
		best = shape{rows: lines}
		if len(candidates) == 1 {
			best.delimiter = candidates[0]
		}
	}
	if f.Skip == nil {
		err = best.resolveHeader(f)
	}
	return best.delimiter, best.skip(), err
}

// readSample stops at a broken quote, which may only mean that this delimiter is the wrong one.
func readSample(f *File, sample, delimiter string, skip int) []record {
	var rows []record
	for r := newRecords(f, strings.NewReader(sample), delimiter, skip); len(rows) < sampleRecords; {
		row, err := r.next()
		if err != nil && !errors.Is(err, io.EOF) && len(rows) > 0 {
			// The broken row counts as one that fits no header.
			return append(rows, record{line: r.line})
		} else if err != nil {
			break
		}
		row.fields = slices.Clone(row.fields)
		rows = append(rows, row)
	}
	return rows
}

func (r record) filled() int {
	count := 0
	for _, f := range r.fields {
		if f.filled() {
			count++
		}
	}
	return count
}

// width leaves out the empty fields at the end.
func (r record) width() int {
	n := len(r.fields)
	for n > 0 && !r.fields[n-1].filled() {
		n--
	}
	return n
}

// firstUnnamed gives the index of the first field that has a value and no name in the header, or -1.
func (r record) firstUnnamed(names record) int {
	for i, f := range r.fields {
		if (i >= len(names.fields) || !names.fields[i].filled()) && f.filled() {
			return i
		}
	}
	return -1
}

func newShape(delimiter string, rows []record) shape {
	fitting := 0
	for _, row := range rows[1:] {
		if len(row.fields) >= rows[0].width() && row.firstUnnamed(rows[0]) < 0 {
			fitting++
		}
	}
	return shape{delimiter, rows, float64(fitting+1) / float64(len(rows))}
}

// tableShape looks for a header of several names. Rows of one value above the header are a title; longer rows are a
// title only if the header is unmistakable.
func tableShape(f *File, delimiter string, rows []record) (shape, bool) {
	first := slices.IndexFunc(rows, func(r record) bool { return r.filled() > 1 })
	if first < 0 || first > maxTitleRows || first > 0 && f.Skip != nil {
		// One column, unless its rows have delimiters around them.
		padded := len(rows) > 0 && len(rows[0].fields) > 1
		if padded {
			return newShape(delimiter, rows), true
		}
		return shape{}, false
	}
	s := newShape(delimiter, rows[first:])
	for i := first + 1; s.fit < 1 && f.Skip == nil && i < min(len(rows)-1, maxTitleRows); i++ {
		titled := !slices.ContainsFunc(rows[:i], func(r record) bool {
			return r.filled() == rows[i].filled() && !r.isComment()
		})
		later := newShape(delimiter, rows[i:])
		if titled && later.fit == 1 && rows[i].filled() > 1 && !rows[i].hasData() &&
			(rows[i].afterGap || rows[i-1].isComment() || later.hasHeaderOverData()) {
			return later, true
		}
	}
	// Under a header of one name, commas are a part of the values.
	oneColumn := first > 0 && len(rows[first-1].fields) == 1 &&
		(s.fit <= 0.5 || s.rows[0].startsWithData() || len(s.rows) == 1 && !s.rows[0].afterGap)
	return s, !oneColumn
}

func (r record) isComment() bool {
	return len(r.fields) > 0 && strings.HasPrefix(r.fields[0].text, "#")
}

// isData reports whether text is a number, a date or a boolean, and so unlikely to name a column.
func isData(text string) bool {
	_, isDate := parseDateTime(text)
	_, isBool := parseBool(text, false)
	return isNumber(text) || isDate || isBool
}

func (r record) hasData() bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return isData(f.trimmed()) })
}

func (r record) startsWithData() bool {
	i := slices.IndexFunc(r.fields, field.filled)
	return i >= 0 && isData(r.fields[i].trimmed())
}

// hasHeaderOverData reports whether the first row is all text, and one column below it all numbers or dates.
func (s shape) hasHeaderOverData() bool {
	if len(s.rows) < 2 || s.rows[0].hasData() {
		return false
	}
	for i, name := range s.rows[0].fields {
		data, other := 0, 0
		for _, row := range s.rows[1:] {
			if i < len(row.fields) && isData(row.fields[i].trimmed()) {
				data++
			} else if i < len(row.fields) && row.fields[i].filled() {
				other++
			}
		}
		if data > 0 && other == 0 && name.filled() && !isNullWord(name.trimmed()) {
			return true
		}
	}
	return false
}
