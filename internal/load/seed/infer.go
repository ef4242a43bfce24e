package seed

import (
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// The precision of a small DECIMAL, and the largest precision that every warehouse has.
const (
	smallDecimalDigits = 18
	maxDecimalDigits   = 38
)

// typeInferrer turns each column's statistics into a type.
type typeInferrer struct {
	file      *File
	delimiter string
	// quotesMeanText says that a number in quotes that it does not need is text.
	quotesMeanText bool
	// usesDot and usesComma say that some column can be read only with that decimal sign.
	usesDot, usesComma bool
	diags              diag.List
}

// types sets each column's Type. The first pass finds the file's decimal sign, which settles ambiguous columns.
func (inf *typeInferrer) types(stats []*columnStats) {
	for _, c := range stats {
		if inf.kind(c) == schema.Decimal && !c.commaDelimited() {
			inf.usesDot = inf.usesDot || c.dot.mismatches.count == 0 && c.comma.mismatches.count > 0
			inf.usesComma = inf.usesComma || c.comma.mismatches.count == 0 && c.dot.mismatches.count > 0
		}
	}
	for _, c := range stats {
		c.Type = schema.Type{Kind: schema.Text}
		switch inf.kind(c) {
		case schema.Boolean:
			if inf.requireAll(c, c.notBools, "true or false") {
				c.Type.Kind = schema.Boolean
			}
		case schema.Decimal:
			inf.number(c)
		case schema.Date:
			inf.date(c)
		case schema.Other:
			c.Type = *c.declared
		default:
			inf.explainText(c)
		}
		if c.Type.Kind != schema.Text && c.nullWords.count > 0 {
			inf.diags.Add(diag.SeedReading.Noticef("%s in the column %s is read as NULL", c.nullWords.text, c.Name).
				At(inf.file.atField(c.nullWords.field)).
				WithHint("An empty value says the same. To keep the word, declare the column as text."))
		}
	}
}

// kind gives Decimal for any number, Date for any date or timestamp, and Other for a declared type that is left to
// the warehouse.
func (inf *typeInferrer) kind(c *columnStats) schema.Kind {
	switch {
	case c.declared == nil:
	case c.declared.Kind == schema.Text:
		return schema.Text
	case c.values.count == 0:
		return schema.Other
	case c.declared.Kind == schema.Boolean:
		return schema.Boolean
	case isNumeric(c.declared.Kind):
		return schema.Decimal
	case isTime(c.declared.Kind):
		return schema.Date
	default:
		return schema.Other
	}
	switch {
	case c.values.count == 0:
	case c.notBools.count == 0:
		return schema.Boolean
	case c.notDates.count == 0 && (c.invalidDates.count <= c.values.count/2 || inf.file.DateFormat != ""):
		return schema.Date
	case inf.looksNumeric(c) && !inf.quotedAsText(c) && !inf.mayBeList(c):
		return schema.Decimal
	}
	return schema.Text
}

// looksNumeric is false for codes, and where each value has several digit groups, as an IP address or a phone number
// has.
func (inf *typeInferrer) looksNumeric(c *columnStats) bool {
	return c.notNumbers.count == 0 && c.codes == 0 &&
		(c.comma.multiGroup < c.values.count || c.comma.scale+c.dot.scale > 0 || inf.file.Decimal != "")
}

// quotedAsText reports whether needless quotes mark a column as text. They do not for a "9" beside a "4,7" that the
// `decimal` key makes a number.
func (inf *typeInferrer) quotedAsText(c *columnStats) bool {
	return inf.quotesMeanText && c.needlessQuotes.count > 0 && (c.neededQuotes == 0 || inf.file.Decimal == "")
}

// mayBeList reports whether a column of a comma-delimited file has a value such as "4,7", which is a number only if
// the `decimal` key says so.
func (inf *typeInferrer) mayBeList(c *columnStats) bool {
	return c.commaDelimited() && c.dot.mismatches.count > 0 && inf.file.Decimal == ""
}

func isNumeric(kind schema.Kind) bool {
	return kind == schema.Integer || kind == schema.Decimal || kind == schema.Float
}

func isTime(kind schema.Kind) bool {
	return kind == schema.Date || kind == schema.Timestamp || kind == schema.TimestampTZ
}

// quoteValue quotes and shortens a value for a message.
func quoteValue(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}

// requireAll reports an error at the first mismatch, and returns whether there was none.
func (inf *typeInferrer) requireAll(c *columnStats, mismatches occurrences, what string) bool {
	if mismatches.count > 0 {
		inf.diags.Add(diag.BadSeedValue.Errorf("%s in the column %s is not %s",
			quoteValue(mismatches.text), c.Name, what).
			At(inf.file.atField(mismatches.field)).
			WithHint("Correct the value or the seed's YAML entry, or load the column as text.%s",
				inf.file.asTextHint(c.Name)))
	}
	return mismatches.count == 0
}

func (inf *typeInferrer) warnLoadedAsText(c *columnStats, at occurrences, why string) {
	inf.diags.Add(diag.SeedColumnAsText.Warnf("the column %s is loaded as text: %s", c.Name, why).
		At(inf.file.atField(at.field)).
		WithHint("Correct that, or declare the column as text.%s", inf.file.asTextHint(c.Name)))
}

// explainText warns if an undeclared column became text although most of its values look like numbers or dates.
func (inf *typeInferrer) explainText(c *columnStats) {
	numbers, dates := c.values.count-c.notNumbers.count, c.values.count-c.notDates.count-c.invalidDates.count
	switch {
	case c.declared != nil || c.values.count == 0:
	case inf.looksNumeric(c) && inf.mayBeList(c):
		inf.diags.Add(diag.SeedColumnAsText.Warnf(
			"the column %s is loaded as text: between commas, %s is not a number", c.Name, quoteValue(c.dot.mismatches.text)).
			At(inf.file.atField(c.dot.mismatches.field)).
			WithHint(`If the file has decimal commas, set decimal to ",". If not, declare the column as text.%s`,
				inf.file.settingHint(`decimal: ","`)))
	// A column that is all in quotes is text on purpose, unless its writer quotes whatever has a comma.
	case inf.looksNumeric(c) &&
		(c.needlessQuotes.count < c.values.count || strings.Contains(c.needlessQuotes.text, ",")):
		inf.diags.Add(diag.SeedColumnAsText.Warnf(
			"the column %s is loaded as text: %s has quotes that a number does not need",
			c.Name, quoteValue(c.needlessQuotes.text)).
			At(inf.file.atField(c.needlessQuotes.field)).
			WithHint("Remove the quotes, or declare the column's data_type.%s", inf.file.asTextHint(c.Name)))
	case c.codes == 0 && c.notNumbers.count > 0 && 2*(numbers+c.decorated) >= c.values.count:
		inf.warnLoadedAsText(c, c.notNumbers, quoteValue(c.notNumbers.text)+" is not a plain number")
	case c.notDates.count > 0 && 2*dates >= c.values.count:
		inf.warnLoadedAsText(c, c.notDates, quoteValue(c.notDates.text)+" is not a date; date_format can name its form")
	}
}

func (inf *typeInferrer) number(c *columnStats) {
	if !inf.requireAll(c, c.notNumbers, "a number") || !inf.decimalSign(c) {
		return
	}
	inf.warnOfSerials(c)
	r := c.dot
	if c.DecimalComma {
		r = c.comma
	}
	switch digits := r.whole + r.scale; {
	case c.declared != nil && c.declared.Kind == schema.Float, r.exponents > 0 && r.beyondDouble.count == 0:
		c.Type = schema.Type{Kind: schema.Float, Bits: 64}
		if rounded := r.beyondDouble; rounded.count > 0 {
			inf.diags.Add(diag.SeedReading.Warnf(
				"%s in the column %s has more digits than its declared type keeps, and is rounded",
				quoteValue(rounded.text), c.Name).
				At(inf.file.atField(rounded.field)).
				WithHint("To keep every digit, declare the column as a DECIMAL or as text."))
		}
	case r.exponents > 0 || digits > maxDecimalDigits:
		if c.declared == nil {
			inf.warnLoadedAsText(c, c.values, "its numbers have more digits than a number type keeps")
		}
	case r.scale == 0 && r.beyondInt64 == 0:
		c.Type = schema.Type{Kind: schema.Integer, Bits: 64}
	case digits <= smallDecimalDigits:
		c.Type = schema.Type{Kind: schema.Decimal, Precision: smallDecimalDigits, Scale: r.scale}
	default:
		c.Type = schema.Type{Kind: schema.Decimal, Precision: maxDecimalDigits, Scale: r.scale}
	}
}

// decimalSign sets DecimalComma from the `decimal` key or the column's values, and returns false after an error. The
// file's other columns decide only where decimal commas are usual: between semicolons or tabs.
func (inf *typeInferrer) decimalSign(c *columnStats) bool {
	f, dot, comma := inf.file, c.dot.mismatches, c.comma.mismatches
	decimalCommaUsual := inf.delimiter == ";" || inf.delimiter == "\t"
	switch {
	case f.Decimal == ".":
		return inf.requireAll(c, dot, `a number with the decimal sign "."`)
	case f.Decimal == ",":
		c.DecimalComma = true
		return inf.requireAll(c, comma, `a number with the decimal sign ","`)
	case inf.mayBeList(c):
		inf.diags.Add(diag.AmbiguousSeed.Errorf("%s in the column %s is a number only if the file has decimal commas",
			quoteValue(dot.text), c.Name).
			At(f.atField(dot.field)).
			WithHint(`If it has, set decimal to ",". If not, correct the value.%s`, f.settingHint(`decimal: ","`)))
		return false
	case dot.count > 0 && comma.count > 0:
		inf.diags.Add(diag.AmbiguousSeed.Errorf("the column %s has both decimal signs: %s, and %s on line %d", c.Name,
			quoteValue(dot.text), quoteValue(comma.text), comma.line).
			At(f.atField(dot.field)).
			WithHint("Write them all in one way, or load the column as text.%s", f.asTextHint(c.Name)))
		return false
	case dot.count > 0 || comma.count > 0 || c.ambiguousNumbers.count == 0:
		c.DecimalComma = dot.count > 0
	case decimalCommaUsual && inf.usesDot != inf.usesComma:
		c.DecimalComma = inf.usesComma
	case decimalCommaUsual || inf.usesComma || c.dot.whole > 3 || strings.Contains(c.ambiguousNumbers.text, ","):
		dot, _ := parseNumber(c.ambiguousNumbers.text, false)
		comma, _ := parseNumber(c.ambiguousNumbers.text, true)
		inf.diags.Add(diag.AmbiguousSeed.Errorf("%s in the column %s may be %s or %s",
			quoteValue(c.ambiguousNumbers.text), c.Name, dot, comma).
			At(f.atField(c.ambiguousNumbers.field)).
			WithHint(`Set decimal to "." for the first, or to "," for the second.%s`, f.settingHint(`decimal: "."`)))
		return false
	case inf.delimiter != "," && !inf.usesDot:
		inf.diags.Add(diag.SeedReading.Warnf(
			"%s in the column %s is read with a decimal point, though the point may mark thousands",
			quoteValue(c.ambiguousNumbers.text), c.Name).
			At(f.atField(c.ambiguousNumbers.field)).
			WithHint(`Set decimal to "." if that is right, and else to ",".%s`, f.settingHint(`decimal: "."`)))
	}
	return true
}

func (inf *typeInferrer) date(c *columnStats) {
	f := inf.file
	exists := "a date that exists"
	if f.DateFormat != "" {
		exists = "a date in the date_format " + f.DateFormat
	}
	if !inf.requireAll(c, c.notDates, "a date in a known form; date_format can name it") ||
		!inf.requireAll(c, c.invalidDates, exists) {
		return
	}
	ambiguous := func(at occurrences, year, format string, args ...any) {
		separator := at.text[leadingDigits(at.text):][:1]
		if !strings.Contains("-/.", separator) {
			separator = " "
		}
		dayFirst, monthFirst := "%d"+separator+"%m"+separator+year, "%m"+separator+"%d"+separator+year
		inf.diags.Add(diag.AmbiguousSeed.Errorf(format, args...).At(f.atField(at.field)).
			WithHint("Set date_format, such as %s for the day first or %s for the month first.%s",
				dayFirst, monthFirst, f.settingHint(`date_format: "`+dayFirst+`"`)))
	}
	switch c.MonthFirst = c.monthFirst.count > 0; {
	case c.shortYears.count > 0:
		ambiguous(c.shortYears, "%y",
			"%s in the column %s has no year of four digits, so its order and century are in doubt",
			quoteValue(c.shortYears.text), c.Name)
	case c.dayFirst.count > 0 && c.monthFirst.count > 0:
		inf.diags.Add(diag.AmbiguousSeed.Errorf(
			"the column %s has the month first in %s, and the day first in %s on line %d",
			c.Name, quoteValue(c.monthFirst.text), quoteValue(c.dayFirst.text), c.dayFirst.line).
			At(f.atField(c.monthFirst.field)).
			WithHint("Write them all in one way; one date_format cannot read both."))
	case c.ambiguousDates.count > 0 && c.dayFirst.count+c.monthFirst.count == 0:
		ambiguous(c.ambiguousDates, "%Y", "%s in the column %s may have the day or the month first",
			quoteValue(c.ambiguousDates.text), c.Name)
	case c.zoned.count > 0 && c.unzoned.count > 0 && c.declared == nil:
		inf.warnLoadedAsText(c, c.unzoned, quoteValue(c.unzoned.text)+" has no time zone, and other values have one")
	case c.zoned.count > 0:
		c.Type = schema.Type{Kind: schema.TimestampTZ, Scale: 6}
	case c.clocks > 0:
		c.Type = schema.Type{Kind: schema.Timestamp, Scale: 6}
	default:
		c.Type.Kind = schema.Date
	}
}
