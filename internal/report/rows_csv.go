package report

import (
	"bufio"
	"io"
	"regexp"
	"strings"

	"github.com/moult/moult/internal/sql/schema"
)

var (
	// Spreadsheets may pass over blanks before a formula, and take the full-width signs for the usual ones.
	formula     = regexp.MustCompile(`^[\t\r]|^[\s\pZ]*([=＝]|[-+@－＋＠](?s:.))`)
	plainNumber = regexp.MustCompile(`^ *[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// CSV writes a header and the rows, with nothing for NULL and "" for the empty string,
// which encoding/csv cannot tell apart. Unless verbatim, it puts a ' before text that
// a spreadsheet would run as a formula, and counts those cells.
func (r Rows) CSV(w io.Writer, verbatim bool) (marked int, err error) {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	cell := func(text string, isNumber bool) string {
		if !verbatim && !isNumber && formula.MatchString(text) && !plainNumber.MatchString(text) {
			text = "'" + text
			marked++
		}
		return csvField(text)
	}
	fields := make([]string, len(r.Columns))
	for i, column := range r.Columns {
		fields[i] = cell(column.Name, false)
	}
	_, _ = out.WriteString(strings.Join(fields, ",") + "\n")
	for _, row := range r.Values {
		for i, value := range row {
			if fields[i] = ""; value != nil {
				fields[i] = cell(r.text(i, value), isNumeric(r.kinds[i]))
			}
		}
		_, _ = out.WriteString(strings.Join(fields, ",") + "\n")
	}
	return marked, out.Flush()
}

func isNumeric(kind schema.Kind) bool {
	return kind == schema.Integer || kind == schema.Decimal || kind == schema.Float
}

// csvField also quotes what readers trim, what some split at, and the \. that ends PostgreSQL's COPY.
func csvField(text string) string {
	if text != "" && text != `\.` && !strings.ContainsAny(text, ",;\t\"\r\n") && strings.TrimSpace(text) == text {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
