package pylib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// fields are the parts of a date and a time of day, in the order of fieldNames.
type fields [7]int

var fieldNames = []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}

// firstClockField is where the date ends in fields.
const firstClockField = 3

var errDateRange = errors.New("the date is outside the years 1 to 9999")

func fieldsOf(t time.Time) fields {
	return fields{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

// unchecked returns the fields as a time in UTC, and carries over what is out of range.
func (f fields) unchecked() time.Time {
	return time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, time.UTC)
}

func (f fields) wall() (time.Time, error) {
	lastDay := fields{f[0], f[1] + 1}.unchecked().Day()
	for i, most := range (fields{9999, 12, lastDay, 23, 59, 59, 999999}) {
		if f[i] > most || f[i] < 0 || f[i] == 0 && i < firstClockField {
			return time.Time{}, fmt.Errorf("the %s %d is out of range", fieldNames[i], f[i])
		}
	}
	return f.unchecked(), nil
}

// bindFields changes the fields from first up to end by a call's arguments, of which some may be required.
// If the fields include the clock's, so do the arguments the zone.
func bindFields(c *jinja.Call, d dateTime, first, end, required int) (dateTime, error) {
	f, tzinfo := fieldsOf(d.wall), d.tzinfo()
	var pairs []any
	for i := first; i < end; i++ {
		if name := fieldNames[i]; i < required {
			pairs = append(pairs, name, &f[i])
		} else {
			pairs = append(pairs, name+"?", &f[i])
		}
	}
	if end > firstClockField {
		pairs = append(pairs, "tzinfo?", &tzinfo)
	}
	err := c.Bind(pairs...)
	if err == nil {
		d.zone, err = toZone(tzinfo)
	}
	if err == nil {
		d.wall, err = f.wall()
	}
	return d, err
}

// field answers an attribute that is one of the fields from first up to end.
func field(wall time.Time, name string, first, end int) (jinja.Value, bool) {
	if i := slices.Index(fieldNames, name); first <= i && i < end {
		return fieldsOf(wall)[i], true
	}
	return nil, false
}

// reprFrom writes the call that makes d of its fields from first on.
func (d dateTime) reprFrom(class string, first int) string {
	f := fieldsOf(d.wall)
	end := len(f)
	for end > 5 && f[end-1] == 0 {
		end--
	}
	args := strings.ReplaceAll(strings.Trim(fmt.Sprint(f[first:end]), "[]"), " ", ", ")
	if d.zone != nil {
		args += ", tzinfo=" + d.zone.Repr()
	}
	return "datetime." + class + "(" + args + ")"
}

// shifted adds a timedelta to the reading of a clock.
func shifted(wall time.Time, by timeDelta) (time.Time, error) {
	moved := time.UnixMicro(wall.UnixMicro() + int64(by)).UTC()
	if moved.Year() < 1 || moved.Year() > 9999 {
		return moved, errDateRange
	}
	return moved, nil
}

// shiftOf returns the timedelta that an operator adds to a date or datetime.
func shiftOf(op string, other jinja.Value, reflected bool) (timeDelta, bool) {
	by, ok := other.(timeDelta)
	if op == "-" {
		return -by, ok && !reflected
	}
	return by, ok && op == "+"
}

func between(from, to time.Time) timeDelta { return timeDelta(to.UnixMicro() - from.UnixMicro()) }

// namedTuple is a tuple whose items are attributes too.
type namedTuple struct {
	*jinja.Tuple
	class string
	names []string
}

func (t namedTuple) Attr(name string) (jinja.Value, bool) {
	if i := slices.Index(t.names, name); i >= 0 {
		return t.At(i), true
	}
	return nil, false
}

func (t namedTuple) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if !isComparison(op) {
		return nil, false, nil
	}
	a := jinja.Value(t.Tuple)
	if reflected {
		a, other = other, a
	}
	holds, err := jinja.Compare(op, a, other)
	return holds, true, err
}

func (t namedTuple) String() string {
	items := make([]string, len(t.names))
	for i, name := range t.names {
		items[i] = name + "=" + repr(t.At(i))
	}
	return t.class + "(" + strings.Join(items, ", ") + ")"
}
