package csvseed

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/model"
)

// sampleRows is how many rows, with the header, DuckDB reads to guess a file's quotes and the form of its dates.
const sampleRows = 20480

// quotings are DuckDB's guesses, the likeliest first.
var quotings = []quoting{
	{'"', '"', true}, {'"', '\\', true}, {'"', '\'', true}, {'\'', '\'', true}, {'\'', '\\', true},
	{noQuote, noQuote, true},
}

// sniff guesses as DuckDB does. It takes the first quoting that the sample uses and that gives each row the header's
// width. If there is none, the usual quoting finds the fault.
func sniff(f *model.SeedFile, layout *model.SeedLayout, open opener) error {
	layout.Quote, layout.Escape = `"`, `"`
	for _, q := range quotings {
		var fits bool
		dates := newDateSample(len(layout.Columns))
		err := reading(f, open, func(raw io.Reader) error {
			rows, count := newRecords(f, raw, q), 0
			for row := range copiedRows(rows, len(layout.Columns)) {
				dates.add(row)
				if count++; count == sampleRows-1 {
					break
				}
			}
			fits = rows.err == nil && (rows.sawQuote || q.quote == noQuote)
			return nil
		})
		if err != nil {
			return err
		} else if !fits {
			continue
		}
		if layout.Quote, layout.Escape = "", ""; q.quote != noQuote {
			layout.Quote, layout.Escape = string(q.quote), string(q.escape)
		}
		dates.setFormats(layout.Columns)
		break
	}
	return nil
}

// dateFormat is the order of a date's parts, with y for a year of two digits and Y for a whole one. Then comes H for
// a time, or I for one with AM or PM.
type dateFormat string

// dateFormats and timeFormats are DuckDB's guesses, the likeliest first.
var (
	dateFormats = []dateFormat{"ymd", "dmy", "mdy", "Ymd", "dmY", "mdY"}
	timeFormats = []dateFormat{"ymdH", "dmyH", "mdyI", "YmdH", "dmYH", "mdYI"}

	anyDate = regexp.MustCompile(
		`(?i)^\s*(\d{1,4})[-/. ](\d\d?)[-/. ](\d{1,4})(?:\s+(\d\d?):(\d\d?):(\d\d?)(?:\s+([ap])m)?)?\s*$`)
)

// isISO reports whether a cast reads the format too, and with it forms such as a time with a zone.
func (f dateFormat) isISO() bool { return f[0] == 'Y' }

func (f dateFormat) plainLayout() string {
	if len(f) == 3 {
		return time.DateOnly
	}
	return time.DateTime
}

func (f dateFormat) parse(cell string) (time.Time, bool) {
	return f.read(anyDate.FindStringSubmatch(cell))
}

func (f dateFormat) read(groups []string) (time.Time, bool) {
	if groups == nil || (groups[4] != "") != (len(f) > 3) || (groups[7] != "") != (f[3:] == "I") {
		return time.Time{}, false
	}
	part := func(letters string) string { return groups[1+strings.IndexAny(string(f), letters)] }
	n := numbers([]string{part("yY"), part("m"), part("d"), groups[4], groups[5], groups[6]})
	ok := len(part("m")) <= 2 && len(part("d")) <= 2
	if strings.Contains(string(f), "y") {
		ok, n[0] = ok && len(part("y")) == 2, 1969+(n[0]+31)%100
	}
	if groups[7] != "" {
		if ok, n[3] = ok && n[3] >= 1 && n[3] <= 12, n[3]%12; strings.EqualFold(groups[7], "p") {
			n[3] += 12
		}
	}
	t, exists := moment(n)
	return t, ok && exists
}

// dateSample holds, for each column, the formats that fit all of its cells so far.
type dateSample struct {
	formats [][]dateFormat
	filled  []bool
}

func newDateSample(width int) *dateSample {
	s := &dateSample{filled: make([]bool, width)}
	for range width {
		s.formats = append(s.formats, slices.Concat(dateFormats, timeFormats))
	}
	return s
}

func (s *dateSample) add(row []string) {
	for i, cell := range row {
		if len(s.formats[i]) == 0 || isDuckDBNull(cell) {
			continue
		}
		groups := anyDate.FindStringSubmatch(cell)
		s.filled[i] = true
		s.formats[i] = slices.DeleteFunc(s.formats[i], func(f dateFormat) bool { _, ok := f.read(groups); return !ok })
	}
}

// setFormats gives a format to each column that is declared as a date or a timestamp. The first column of dates, of
// whatever type, decides for the later ones whether 1/2/2020 is in January.
func (s *dateSample) setFormats(columns []model.SeedColumn) {
	chosen := map[bool]dateFormat{}
	for i, fitting := range s.formats {
		if !s.filled[i] || len(fitting) == 0 {
			continue
		}
		format := fitting[0]
		hasTime := len(format) > 3
		if chosen[hasTime] = cmp.Or(chosen[hasTime], format); !format.isISO() {
			format = chosen[hasTime]
		}
		switch declaredType(columns[i]) {
		case "date":
			if !hasTime {
				columns[i].Format = string(format)
			}
		case "timestamp", "timestamp(6)", "datetime", "timestamp without time zone":
			if hasTime {
				columns[i].Format = string(format)
			}
		}
	}
}
