package seed

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
)

// saving is how some program in some country writes a table.
type saving struct {
	delimiter                 rune
	point, thousands, date    string
	title, newline, emptyRows string
	form                      *textfile.File
}

func anySaving(t *rapid.T) saving {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	signs := pick("signs", ".", ",", ".,", ",.", ", ")
	s := saving{
		delimiter: rune(pick("delimiter", delimiters...)[0]), point: signs[:1], thousands: signs[1:],
		date:    pick("date", "2006-01-02", "02/01/2006", "01/02/2006", "2.1.2006", "1/2/2006", "2 Jan 2006", "January 2, 2006", "2006/01/02"),
		newline: pick("newline", "\n", "\r\n", "\r"),
		form:    &textfile.File{Encoding: textfile.Encoding(pick("encoding", "utf-8", "utf-16le", "utf-16be"))},
	}
	padding := strings.Repeat(string(s.delimiter), 4)
	s.title = pick("title", "", "\n", "Price list\n", "Price list\n\n", "Price list"+padding+"\n"+padding+"\n", "# Exported: 2026-01-31\n# By: the shop\n")
	s.emptyRows = pick("empty rows", "", "\n", padding+"\n")
	s.form.BOM = s.form.Encoding != textfile.UTF8 || rapid.Bool().Draw(t, "mark")
	return s
}

func (s saving) whole(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s%s%03d", s.whole(n/1000), s.thousands, n%1000)
}

func TestHowASeedIsSavedChangesNothing(t *testing.T) {
	words := []string{"Müller", "a, b", "x;y|z", "tab\tbed", `5" disk`, "two\nlines", "O'Neil", "NA", "€uro"}
	rapid.Check(t, func(t *rapid.T) {
		s := anySaving(t)
		var text strings.Builder
		text.WriteString(s.title)
		out := csv.NewWriter(&text)
		out.Comma = s.delimiter
		write := func(cells ...string) {
			if err := out.WriteAll([][]string{cells}); err != nil {
				t.Fatal(err)
			}
			text.WriteString(s.emptyRows)
		}
		write("name", "zip", "count", "price", "day")
		want, inDoubt := "name:text|zip:text|count:int|price:decimal(18,2)|day:date", true
		for range rapid.IntRange(1, 5).Draw(t, "rows") {
			name, zip := rapid.SampledFrom(words).Draw(t, "name"), fmt.Sprintf("0%04d", rapid.IntRange(0, 9999).Draw(t, "zip"))
			count, cents := rapid.IntRange(0, 9999).Draw(t, "count"), rapid.IntRange(0, 999_999_999).Draw(t, "cents")
			day := time.Date(2024, 1, rapid.IntRange(1, 366).Draw(t, "day"), 0, 0, 0, 0, time.UTC)
			inDoubt = inDoubt && day.Day() <= 12
			write(name, zip, s.whole(count), fmt.Sprintf("%s%s%02d", s.whole(cents/100), s.point, cents%100), day.Format(s.date))
			want += fmt.Sprintf("/%s|%s|%d|%d.%02d|%s", name, zip, count, cents/100, cents%100, day.Format(time.DateOnly))
		}
		var settings File
		if s.delimiter == ',' && s.point == "," || s.delimiter != ';' && s.delimiter != '\t' && strings.ContainsAny(s.thousands, ".,") {
			settings.Decimal = s.point
		}
		got, diags := read(settings, string(s.form.Encode(strings.ReplaceAll(text.String(), "\n", s.newline))))
		asksForFormat := slices.ContainsFunc(diags, func(d diag.Diagnostic) bool {
			return d.Code == diag.AmbiguousSeed && strings.Contains(d.Hint, "date_format")
		})
		if got != want && (got != "" || !inDoubt || !asksForFormat) {
			t.Fatalf("%q\n got %q %v\nwant %q", text.String(), got, diags, want)
		}
	})
}

// Whatever Inspect accepts, Rows must be able to read: a build is planned on it.
func TestWhatInspectAcceptsLoads(t *testing.T) {
	pieces := strings.Split(`,~;~"~""~ ~a~b~1~0~.~-~234~13/02/2026~2026-01-31~ 08:00~NULL~true~#~é~`+"\n~\n~\r~\t~\xe9", "~")
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			data := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "pieces"), "")
			table, diags := read(rapid.SampledFrom([]File{{}, declaring("a", "VARCHAR")}).Draw(t, "settings"), data)
			if strings.Contains(diags.Error(), "changed") || strings.HasSuffix(table, "counted") {
				t.Fatalf("%q: got %q %v", data, table, diags)
			}
		}
	})
}
