package seed

import (
	"cmp"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// cases counts the values of some kind, and remembers the first.
type cases struct {
	count int
	field
}

func (c *cases) add(value *field) {
	if c.count++; c.count == 1 {
		c.field = *value
	}
}

// reading is what a column's values are under one convention of writing numbers.
type reading struct {
	misfits cases
	// beyondDouble holds the first number that a DOUBLE would round.
	beyondDouble                      cases
	whole, scale                      int
	exponents, beyondInt64, longGroup int
}

func (r *reading) add(n number, value *field) {
	whole := strings.TrimLeft(n.whole, "0")
	r.whole, r.scale = max(r.whole, len(whole)), max(r.scale, len(n.fraction))
	if r.beyondDouble.count == 0 && !n.fitsDouble() {
		r.beyondDouble.add(value)
	}
	if n.exponent != "" {
		r.exponents++
	}
	if len(whole) > 19 || len(whole) == 19 && whole > "9223372036854775807" {
		r.beyondInt64++
	}
	if n.groups > 1 && (n.separator == '.' || n.separator == ' ') {
		r.longGroup++
	}
}

// tally is what has been seen of one column's values.
type tally struct {
	model.SeedColumn
	declared  *schema.Type
	delimiter string

	values    cases
	nullWords cases
	// The values that are not of each kind, however they are read.
	notNumbers, notDates, notBools cases
	codes, decorated, daySerials   int

	dot, comma reading
	// twoNumbers holds the numbers that the two conventions read differently.
	twoNumbers cases
	// overquoted holds the numbers in quotes that they do not need, and mustQuote counts those that need theirs.
	overquoted cases
	mustQuote  int

	// noDay holds dates that are invalid in either order of day and month; the next two, dates valid in one order.
	noDay, dayFirst, monthFirst cases
	twoDates, shortYears        cases
	zoned, unzoned              cases
	clocks                      int
}

// betweenCommas reports whether commas divide the file. In a file of one column, quotes around a comma say so.
func (t *tally) betweenCommas() bool {
	return t.delimiter == "," || t.delimiter == "" && t.mustQuote > 0
}

// settledAfter is how many misfits, if they are the majority, end the search for a kind.
const settledAfter = 100

func (t *tally) rulesOut(misfits cases) bool {
	return misfits.count > settledAfter && misfits.count > t.values.count/2
}

// add counts a value that has no blanks around it.
func (t *tally) add(value *field, format dateFormat) {
	if isNullWord(value.text) && (t.declared == nil || isNullIn(*t.declared, value.text)) {
		t.nullWords.add(value)
		return
	}
	t.values.add(value)
	if _, ok := parseBool(value.text, t.declared != nil); !ok {
		t.notBools.add(value)
	}
	if t.rulesOut(t.notNumbers) && t.decorated < t.values.count/2 || !t.addNumber(value) {
		t.notNumbers.add(value)
	}
	if t.rulesOut(t.notDates) || !t.addDate(value, format) {
		t.notDates.add(value)
	}
}

func (t *tally) addNumber(value *field) bool {
	text := value.text
	dot, isDot := parseNumber(text, false)
	comma, isComma := dot, isDot
	if strings.ContainsAny(text, ".,") {
		comma, isComma = parseNumber(text, true)
	}
	switch {
	case !isDot && !isComma:
		if isDecorated(text) {
			t.decorated++
		}
		return false
	case !isDot:
		t.dot.misfits.add(value)
	case !isComma:
		t.comma.misfits.add(value)
	case dot.whole != comma.whole:
		t.twoNumbers.add(value)
	}
	switch {
	case !value.quoted:
	case strings.Contains(text, cmp.Or(t.delimiter, ",")):
		t.mustQuote++
	default:
		t.overquoted.add(value)
	}
	if isDot {
		t.dot.add(dot, value)
	}
	if isComma {
		t.comma.add(comma, value)
	}
	if isDot && dot.code || isComma && comma.code {
		t.codes++
	}
	if isDot && isDaySerial(dot) || isComma && isDaySerial(comma) {
		t.daySerials++
	}
	return true
}

func (t *tally) addDate(value *field, format dateFormat) bool {
	m, ok := format.parse(value.text)
	if !ok {
		return false
	}
	_, dayFirst := m.in(false)
	monthFirst := dayFirst
	if m.either {
		_, monthFirst = m.in(true)
	}
	switch {
	case !dayFirst && !monthFirst:
		t.noDay.add(value)
	case m.shortYear:
		t.shortYears.add(value)
	case !monthFirst:
		t.dayFirst.add(value)
	case !dayFirst:
		t.monthFirst.add(value)
	case m.either && m.day != m.month:
		t.twoDates.add(value)
	}
	if m.zoned {
		t.zoned.add(value)
	} else {
		t.unzoned.add(value)
	}
	if m.hasClock {
		t.clocks++
	}
	return true
}
