package seed

import (
	"regexp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
)

// Signs of a spreadsheet's leftovers in a valid table: dates saved as day numbers, and a row of totals.
var (
	dateName  = regexp.MustCompile(`(?i)(^|[_ ])(date|day|datum|timestamp|at|on)$|^date[_ ]`)
	totalCell = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt):?$`)
)

// isDaySerial reports whether a number, as days since 1900, falls between 1982 and 2064.
func isDaySerial(n number) bool {
	return !n.negative && n.exponent == "" && len(n.whole) == 5 && n.whole >= "30000" && n.whole < "60000"
}

func (inf *typeInferrer) warnOfSerials(c *columnStats) {
	if c.declared == nil && c.daySerials == c.values.count && dateName.MatchString(c.Name) {
		inf.diags.Add(diag.SeedReading.Warnf(
			"the column %s is loaded as numbers, though %s looks like a spreadsheet's count of days",
			c.Name, quoteValue(c.values.text)).
			At(inf.file.atField(c.values.field)).
			WithHint("Format the column as dates and save the file again, or declare its data_type as a number."))
	}
}

// warnOfTotal warns if the file's last row looks like a row of totals.
func (in *inspection) warnOfTotal(last record, stats []*columnStats) {
	first := slices.IndexFunc(last.fields, field.filled)
	if first < 0 || !totalCell.MatchString(last.fields[first].trimmed()) || !last.hasData() {
		return
	}
	if !slices.ContainsFunc(stats, func(c *columnStats) bool { return c.Field == first && c.declared != nil }) {
		in.diags.Add(diag.SeedReading.Warnf("the last row looks like a total, and is loaded like any other").
			At(in.file.atField(last.fields[first])).
			WithHint("Remove the row. If it is data, declare this column's data_type."))
	}
}
