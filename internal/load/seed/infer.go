package seed

import (
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// The digits that a small decimal has, and that every warehouse's largest has.
const (
	smallDecimalDigits = 18
	maxDecimalDigits   = 38
)

// typeInferrer turns tallies into types.
type typeInferrer struct {
	file      *File
	delimiter string
	// quotesMeanText says that a number in quotes that it does not need is text.
	quotesMeanText bool
	// usesDot and usesComma say that some column can be read only with that decimal sign.
	usesDot, usesComma bool
	diags              diag.List
}

func (j *typeInferrer) types(tallies []*tally) {
	for _, t := range tallies {
		if j.kind(t) == schema.Decimal && !t.betweenCommas() {
			j.usesDot = j.usesDot || t.dot.misfits.count == 0 && t.comma.misfits.count > 0
			j.usesComma = j.usesComma || t.comma.misfits.count == 0 && t.dot.misfits.count > 0
		}
	}
	for _, t := range tallies {
		t.Type = schema.Type{Kind: schema.Text}
		switch j.kind(t) {
		case schema.Boolean:
			if j.allFit(t, t.notBools, "true or false") {
				t.Type.Kind = schema.Boolean
			}
		case schema.Decimal:
			j.number(t)
		case schema.Date:
			j.date(t)
		case schema.Other:
			t.Type = *t.declared
		default:
			j.warnOfText(t)
		}
		if t.Type.Kind != schema.Text && t.nullWords.count > 0 {
			j.diags.Add(diag.SeedReading.Noticef("%s in the column %s is read as NULL", t.nullWords.text, t.Name).
				At(j.file.atField(t.nullWords.field)).
				WithHint("An empty value says the same. To keep the word, declare the column as text."))
		}
	}
}

// kind gives Decimal for every number, Date for every time, and Other for a declared type to be left to the warehouse.
func (j *typeInferrer) kind(t *tally) schema.Kind {
	switch {
	case t.declared == nil:
	case t.declared.Kind == schema.Text:
		return schema.Text
	case t.values.count == 0:
		return schema.Other
	case t.declared.Kind == schema.Boolean:
		return schema.Boolean
	case isNumeric(t.declared.Kind):
		return schema.Decimal
	case isTime(t.declared.Kind):
		return schema.Date
	default:
		return schema.Other
	}
	switch {
	case t.values.count == 0:
	case t.notBools.count == 0:
		return schema.Boolean
	case t.notDates.count == 0 && (t.noDay.count <= t.values.count/2 || j.file.DateFormat != ""):
		return schema.Date
	case j.looksNumeric(t) && !j.quotedAsText(t) && !j.mayBeList(t):
		return schema.Decimal
	}
	return schema.Text
}

// looksNumeric is false where each value has several groups, as an address or a phone number has.
func (j *typeInferrer) looksNumeric(t *tally) bool {
	return t.notNumbers.count == 0 && t.codes == 0 &&
		(t.comma.longGroup < t.values.count || t.comma.scale+t.dot.scale > 0 || j.file.Decimal != "")
}

// quotedAsText is false for a "9" beside a "4,7" that the key decimal has made a number.
func (j *typeInferrer) quotedAsText(t *tally) bool {
	return j.quotesMeanText && t.overquoted.count > 0 && (t.mustQuote == 0 || j.file.Decimal == "")
}

// mayBeList reports whether a column has a value such as "4,7" between commas, which only the key decimal makes a number.
func (j *typeInferrer) mayBeList(t *tally) bool {
	return t.betweenCommas() && t.dot.misfits.count > 0 && j.file.Decimal == ""
}

func isNumeric(kind schema.Kind) bool {
	return kind == schema.Integer || kind == schema.Decimal || kind == schema.Float
}

func isTime(kind schema.Kind) bool {
	return kind == schema.Date || kind == schema.Timestamp || kind == schema.TimestampTZ
}

// show quotes a value for a message.
func show(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}

func (j *typeInferrer) allFit(t *tally, misfits cases, what string) bool {
	if misfits.count > 0 {
		j.diags.Add(diag.BadSeedValue.Errorf("%s in the column %s is not %s", show(misfits.text), t.Name, what).
			At(j.file.atField(misfits.field)).
			WithHint("Correct the value or the seed's YAML entry, or load the column as text.%s", j.file.asText(t.Name)))
	}
	return misfits.count == 0
}

func (j *typeInferrer) staysText(t *tally, at cases, why string) {
	j.diags.Add(diag.SeedColumnAsText.Warnf("the column %s is loaded as text: %s", t.Name, why).At(j.file.atField(at.field)).
		WithHint("Correct that, or declare the column as text.%s", j.file.asText(t.Name)))
}

func (j *typeInferrer) warnOfText(t *tally) {
	numbers, dates := t.values.count-t.notNumbers.count, t.values.count-t.notDates.count-t.noDay.count
	switch {
	case t.declared != nil || t.values.count == 0:
	case j.looksNumeric(t) && j.mayBeList(t):
		j.diags.Add(diag.SeedColumnAsText.Warnf("the column %s is loaded as text: between commas, %s is not a number",
			t.Name, show(t.dot.misfits.text)).
			At(j.file.atField(t.dot.misfits.field)).
			WithHint(`If the file has decimal commas, set decimal to ",". If not, declare the column as text.%s`,
				j.file.setting(`decimal: ","`)))
	// A column that is all in quotes is text on purpose, unless its writer quotes whatever has a comma.
	case j.looksNumeric(t) && (t.overquoted.count < t.values.count || strings.Contains(t.overquoted.text, ",")):
		j.diags.Add(diag.SeedColumnAsText.Warnf("the column %s is loaded as text: %s has quotes that a number does not need",
			t.Name, show(t.overquoted.text)).
			At(j.file.atField(t.overquoted.field)).
			WithHint("Remove the quotes, or declare the column's data_type.%s", j.file.asText(t.Name)))
	case t.codes == 0 && t.notNumbers.count > 0 && 2*(numbers+t.decorated) >= t.values.count:
		j.staysText(t, t.notNumbers, show(t.notNumbers.text)+" is not a plain number")
	case t.notDates.count > 0 && 2*dates >= t.values.count:
		j.staysText(t, t.notDates, show(t.notDates.text)+" is not a date; date_format can name its form")
	}
}

func (j *typeInferrer) number(t *tally) {
	if !j.allFit(t, t.notNumbers, "a number") || !j.decimalSign(t) {
		return
	}
	j.warnOfSerials(t)
	r := t.dot
	if t.DecimalComma {
		r = t.comma
	}
	switch digits := r.whole + r.scale; {
	case t.declared != nil && t.declared.Kind == schema.Float, r.exponents > 0 && r.beyondDouble.count == 0:
		t.Type = schema.Type{Kind: schema.Float, Bits: 64}
		if rounded := r.beyondDouble; rounded.count > 0 {
			j.diags.Add(diag.SeedReading.Warnf("%s in the column %s has more digits than its declared type keeps, and is rounded",
				show(rounded.text), t.Name).
				At(j.file.atField(rounded.field)).
				WithHint("To keep every digit, declare the column as a DECIMAL or as text."))
		}
	case r.exponents > 0 || digits > maxDecimalDigits:
		if t.declared == nil {
			j.staysText(t, t.values, "its numbers have more digits than a number type keeps")
		}
	case r.scale == 0 && r.beyondInt64 == 0:
		t.Type = schema.Type{Kind: schema.Integer, Bits: 64}
	case digits <= smallDecimalDigits:
		t.Type = schema.Type{Kind: schema.Decimal, Precision: smallDecimalDigits, Scale: r.scale}
	default:
		t.Type = schema.Type{Kind: schema.Decimal, Precision: maxDecimalDigits, Scale: r.scale}
	}
}

// decimalSign sets DecimalComma from the key or the column's values. Only where decimal
// commas are at home, between semicolons or tabs, do the file's other columns settle it.
func (j *typeInferrer) decimalSign(t *tally) bool {
	f, dot, comma := j.file, t.dot.misfits, t.comma.misfits
	commasAtHome := j.delimiter == ";" || j.delimiter == "\t"
	switch {
	case f.Decimal == ".":
		return j.allFit(t, dot, `a number with the decimal sign "."`)
	case f.Decimal == ",":
		t.DecimalComma = true
		return j.allFit(t, comma, `a number with the decimal sign ","`)
	case j.mayBeList(t):
		j.diags.Add(diag.AmbiguousSeed.Errorf("%s in the column %s is a number only if the file has decimal commas",
			show(dot.text), t.Name).
			At(f.atField(dot.field)).
			WithHint(`If it has, set decimal to ",". If not, correct the value.%s`, f.setting(`decimal: ","`)))
		return false
	case dot.count > 0 && comma.count > 0:
		j.diags.Add(diag.AmbiguousSeed.Errorf("the column %s has both decimal signs: %s, and %s on line %d", t.Name,
			show(dot.text), show(comma.text), comma.line).
			At(f.atField(dot.field)).WithHint("Write them all in one way, or load the column as text.%s", f.asText(t.Name)))
		return false
	case dot.count > 0 || comma.count > 0 || t.twoNumbers.count == 0:
		t.DecimalComma = dot.count > 0
	case commasAtHome && j.usesDot != j.usesComma:
		t.DecimalComma = j.usesComma
	case commasAtHome || j.usesComma || t.dot.whole > 3 || strings.Contains(t.twoNumbers.text, ","):
		dot, _ := parseNumber(t.twoNumbers.text, false)
		comma, _ := parseNumber(t.twoNumbers.text, true)
		j.diags.Add(diag.AmbiguousSeed.Errorf("%s in the column %s may be %s or %s", show(t.twoNumbers.text), t.Name,
			dot, comma).At(f.atField(t.twoNumbers.field)).
			WithHint(`Set decimal to "." for the first, or to "," for the second.%s`, f.setting(`decimal: "."`)))
		return false
	case j.delimiter != "," && !j.usesDot:
		j.diags.Add(diag.SeedReading.Warnf("%s in the column %s is read with a decimal point, "+
			"though the point may mark thousands",
			show(t.twoNumbers.text), t.Name).
			At(f.atField(t.twoNumbers.field)).
			WithHint(`Set decimal to "." if that is right, and else to ",".%s`, f.setting(`decimal: "."`)))
	}
	return true
}

func (j *typeInferrer) date(t *tally) {
	f := j.file
	exists := "a date that exists"
	if f.DateFormat != "" {
		exists = "a date in the date_format " + f.DateFormat
	}
	if !j.allFit(t, t.notDates, "a date in a known form; date_format can name it") || !j.allFit(t, t.noDay, exists) {
		return
	}
	ambiguous := func(at cases, year, format string, args ...any) {
		separator := at.text[digitsAt(at.text):][:1]
		if !strings.Contains("-/.", separator) {
			separator = " "
		}
		dayFirst, monthFirst := "%d"+separator+"%m"+separator+year, "%m"+separator+"%d"+separator+year
		j.diags.Add(diag.AmbiguousSeed.Errorf(format, args...).At(f.atField(at.field)).
			WithHint("Set date_format, such as %s for the day first or %s for the month first.%s", dayFirst, monthFirst,
				f.setting(`date_format: "`+dayFirst+`"`)))
	}
	switch t.MonthFirst = t.monthFirst.count > 0; {
	case t.shortYears.count > 0:
		ambiguous(t.shortYears, "%y", "%s in the column %s has no year of four digits, so its order and century are in doubt",
			show(t.shortYears.text), t.Name)
	case t.dayFirst.count > 0 && t.monthFirst.count > 0:
		j.diags.Add(diag.AmbiguousSeed.Errorf("the column %s has the month first in %s, and the day first in %s on line %d",
			t.Name, show(t.monthFirst.text), show(t.dayFirst.text), t.dayFirst.line).
			At(f.atField(t.monthFirst.field)).WithHint("Write them all in one way; one date_format cannot read both."))
	case t.twoDates.count > 0 && t.dayFirst.count+t.monthFirst.count == 0:
		ambiguous(t.twoDates, "%Y", "%s in the column %s may have the day or the month first", show(t.twoDates.text), t.Name)
	case t.zoned.count > 0 && t.unzoned.count > 0 && t.declared == nil:
		j.staysText(t, t.unzoned, show(t.unzoned.text)+" has no time zone, and other values have one")
	case t.zoned.count > 0:
		t.Type = schema.Type{Kind: schema.TimestampTZ, Scale: 6}
	case t.clocks > 0:
		t.Type = schema.Type{Kind: schema.Timestamp, Scale: 6}
	default:
		t.Type.Kind = schema.Date
	}
}
