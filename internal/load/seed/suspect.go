package seed

import (
	"regexp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
)

// What a spreadsheet leaves in a file that is a valid table all the same.
var (
	dateName  = regexp.MustCompile(`(?i)(^|[_ ])(date|day|datum|timestamp|at|on)$|^date[_ ]`)
	totalCell = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt):?$`)
)

// isDaySerial reports whether a number, as days since 1900, falls between 1982 and 2064.
func isDaySerial(n number) bool {
	return !n.negative && n.exponent == "" && len(n.whole) == 5 && n.whole >= "30000" && n.whole < "60000"
}

func (j *typeInferrer) warnOfSerials(t *tally) {
	if t.declared == nil && t.daySerials == t.values.count && dateName.MatchString(t.Name) {
		j.diags.Add(diag.SeedReading.Warnf("the column %s is loaded as numbers, though %s looks like a spreadsheet's "+
			"count of days",
			t.Name, show(t.values.text)).
			At(j.file.atField(t.values.field)).
			WithHint("Format the column as dates and save the file again, or declare its data_type as a number."))
	}
}

// warnOfTotal looks at the file's last row.
func (in *inspection) warnOfTotal(last record, tallies []*tally) {
	first := slices.IndexFunc(last.fields, field.filled)
	if first < 0 || !totalCell.MatchString(last.fields[first].trimmed()) || !last.hasData() {
		return
	}
	if !slices.ContainsFunc(tallies, func(t *tally) bool { return t.Field == first && t.declared != nil }) {
		in.diags.Add(diag.SeedReading.Warnf("the last row looks like a total, and is loaded like any other").
			At(in.file.atField(last.fields[first])).
			WithHint("Remove the row. If it is data, declare this column's data_type."))
	}
}
