package seed

import (
	"cmp"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// occurrences counts the values of some kind, and remembers the first.
type occurrences struct {
	count int
	field
}

func (o *occurrences) add(value *field) {
	if o.count++; o.count == 1 {
		o.field = *value
	}
}

// numberStats describes a column's values as read with one decimal sign.
type numberStats struct {
	// mismatches holds the values that are numbers only with the other decimal sign.
	mismatches occurrences
	// beyondDouble holds the first number that a DOUBLE would round.
	beyondDouble occurrences
	// whole and scale are the most digits seen before and after the decimal sign.
	whole, scale           int
	exponents, beyondInt64 int
	// multiGroup counts the values with three or more groups between dots or spaces.
	multiGroup int
}

func (s *numberStats) add(n number, value *field) {
	whole := strings.TrimLeft(n.whole, "0")
	s.whole, s.scale = max(s.whole, len(whole)), max(s.scale, len(n.fraction))
	if s.beyondDouble.count == 0 && !n.fitsDouble() {
		s.beyondDouble.add(value)
	}
	if n.exponent != "" {
		s.exponents++
	}
	if len(whole) > 19 || len(whole) == 19 && whole > "9223372036854775807" {
		s.beyondInt64++
	}
	if n.groups > 1 && (n.separator == '.' || n.separator == ' ') {
		s.multiGroup++
	}
}

// columnStats is what has been seen of one column's values.
type columnStats struct {
	model.SeedColumn
	declared  *schema.Type
	delimiter string

	values    occurrences
	nullWords occurrences
	// The values that are not of each kind, however they are read.
	notNumbers, notDates, notBools occurrences
	// How many values are codes, pass isDecorated, and pass isDaySerial.
	codes, decorated, daySerials int

	dot, comma numberStats
	// ambiguousNumbers holds the numbers whose value depends on the decimal sign, such as 1,234.
	ambiguousNumbers occurrences
	// needlessQuotes holds the quoted numbers that have no delimiter in them, and neededQuotes counts the others.
	needlessQuotes occurrences
	neededQuotes   int

	// invalidDates holds dates that exist in neither order of day and month; the next two, those that exist in one.
	invalidDates, dayFirst, monthFirst occurrences
	// ambiguousDates holds dates that are valid in both orders, and differ.
	ambiguousDates, shortYears occurrences
	zoned, unzoned             occurrences
	clocks                     int
}

// commaDelimited reports whether commas divide the file. In a file of one column, quotes around a comma say so.
func (c *columnStats) commaDelimited() bool {
	return c.delimiter == "," || c.delimiter == "" && c.neededQuotes > 0
}

// ruleOutAfter is how many mismatches, if they are the majority, stop further values from being tried as a kind.
const ruleOutAfter = 100

func (c *columnStats) rulesOut(mismatches occurrences) bool {
	return mismatches.count > ruleOutAfter && mismatches.count > c.values.count/2
}

// add counts a value that has no blanks around it.
func (c *columnStats) add(value *field, format dateFormat) {
	if isNullWord(value.text) && (c.declared == nil || isNullIn(*c.declared, value.text)) {
		c.nullWords.add(value)
		return
	}
	c.values.add(value)
	if _, ok := parseBool(value.text, c.declared != nil); !ok {
		c.notBools.add(value)
	}
	if c.rulesOut(c.notNumbers) && c.decorated < c.values.count/2 || !c.addNumber(value) {
		c.notNumbers.add(value)
	}
	if c.rulesOut(c.notDates) || !c.addDate(value, format) {
		c.notDates.add(value)
	}
}

func (c *columnStats) addNumber(value *field) bool {
	text := value.text
	dot, isDot := parseNumber(text, false)
	comma, isComma := dot, isDot
	if strings.ContainsAny(text, ".,") {
		comma, isComma = parseNumber(text, true)
	}
	switch {
	case !isDot && !isComma:
		if isDecorated(text) {
			c.decorated++
		}
		return false
	case !isDot:
		c.dot.mismatches.add(value)
	case !isComma:
		c.comma.mismatches.add(value)
	case dot.whole != comma.whole:
		c.ambiguousNumbers.add(value)
	}
	switch {
	case !value.quoted:
	case strings.Contains(text, cmp.Or(c.delimiter, ",")):
		c.neededQuotes++
	default:
		c.needlessQuotes.add(value)
	}
	if isDot {
		c.dot.add(dot, value)
	}
	if isComma {
		c.comma.add(comma, value)
	}
	if isDot && dot.code || isComma && comma.code {
		c.codes++
	}
	if isDot && isDaySerial(dot) || isComma && isDaySerial(comma) {
		c.daySerials++
	}
	return true
}

func (c *columnStats) addDate(value *field, format dateFormat) bool {
	d, ok := format.parse(value.text)
	if !ok {
		return false
	}
	_, dayFirst := d.utc(false)
	monthFirst := dayFirst
	if d.ambiguousOrder {
		_, monthFirst = d.utc(true)
	}
	switch {
	case !dayFirst && !monthFirst:
		c.invalidDates.add(value)
	case d.shortYear:
		c.shortYears.add(value)
	case !monthFirst:
		c.dayFirst.add(value)
	case !dayFirst:
		c.monthFirst.add(value)
	case d.ambiguousOrder && d.day != d.month:
		c.ambiguousDates.add(value)
	}
	if d.zoned {
		c.zoned.add(value)
	} else {
		c.unzoned.add(value)
	}
	if d.hasClock {
		c.clocks++
	}
	return true
}
