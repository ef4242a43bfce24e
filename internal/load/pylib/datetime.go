package pylib

import (
	"errors"
	"fmt"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// dateTime is datetime.datetime: the reading of a clock, kept as a time in UTC, and its zone unless it is naive.
type dateTime struct {
	wall time.Time
	zone *zone
}

// DateTime returns the datetime.datetime that t shows in its own location, to the microsecond. An aware one has
// pytz.utc if that location is time.UTC, and otherwise t's offset.
func DateTime(t time.Time, aware bool) jinja.Value {
	d := naive(t)
	switch {
	case aware && t.Location() == time.UTC:
		d.zone = utc
	case aware:
		d.zone = zoneOf(t)
	}
	return d
}

// TimeOf returns the time of a date or a datetime. It is in UTC, unless the value has another offset.
func TimeOf(v jinja.Value) (time.Time, bool) {
	switch v := v.(type) {
	case date:
		return v.wall, true
	case dateTime:
		if v.zone == nil || v.zone.offset == 0 {
			return v.wall, true
		}
		return v.instant().In(time.FixedZone(v.zone.abbreviation, v.zone.offset)), true
	}
	return time.Time{}, false
}

func naive(t time.Time) dateTime { return dateTime{wall: fieldsOf(t).unchecked()} }

// inZone returns an instant as the clocks of z show it. With no zone it is naive, in local time.
func inZone(instant time.Time, z *zone) (dateTime, error) {
	if z == nil {
		return naive(instant.Local()), nil
	}
	z = z.at(instant)
	wall, err := shifted(instant, timeDelta(z.offset)*second)
	return dateTime{wall, z}, err
}

func unixTime(v jinja.Value) (time.Time, error) {
	seconds := rational(v)
	if seconds == nil {
		return time.Time{}, fmt.Errorf("a timestamp is an integer or a finite float, not %s", jinja.TypeName(v))
	}
	since, err := roundedDelta(seconds.Mul(seconds, second.rat()))
	if err != nil {
		return time.Time{}, errDateRange
	}
	return shifted(time.Unix(0, 0), since.(timeDelta))
}

// bindZone binds a call whose last parameter is an optional zone.
func bindZone(c *jinja.Call, name string, z *zone, pairs ...any) (*zone, error) {
	arg := dateTime{zone: z}.tzinfo()
	if err := c.Bind(append(pairs, name+"?", &arg)...); err != nil {
		return nil, err
	}
	return toZone(arg)
}

func dateTimeClass(now func() time.Time) *class {
	vars := calendarConstructors(func(wall time.Time) jinja.Value { return dateTime{wall: wall} })
	vars["min"], vars["resolution"] = dateTime{}, timeDelta(1)
	vars["max"] = dateTime{wall: fields{9999, 12, 31, 23, 59, 59, 999999}.unchecked()}
	vars["today"] = getter(func() jinja.Value { return naive(now().Local()) })
	vars["utcnow"] = getter(func() jinja.Value { return naive(now().UTC()) })
	vars["now"] = func(c *jinja.Call) (jinja.Value, error) {
		z, err := bindZone(c, "tz", nil)
		if err != nil {
			return nil, err
		}
		return inZone(now(), z)
	}
	vars["utcfromtimestamp"] = unary("timestamp", func(v jinja.Value) (jinja.Value, error) {
		instant, err := unixTime(v)
		return naive(instant), err
	})
	vars["fromisoformat"] = unary("date_string", func(s string) (jinja.Value, error) { return parseISODateTime(s) })
	vars["fromtimestamp"], vars["combine"], vars["strptime"] = fromTimestamp, combine, strptime
	return &class{name: "datetime.datetime", Vars: withUnbound(vars), Func: func(c *jinja.Call) (jinja.Value, error) {
		return bindFields(c, dateTime{}, 0, len(fieldNames), firstClockField)
	}}
}

func fromTimestamp(c *jinja.Call) (jinja.Value, error) {
	var seconds jinja.Value
	z, err := bindZone(c, "tz", nil, "timestamp", &seconds)
	if err != nil {
		return nil, err
	}
	instant, err := unixTime(seconds)
	if err != nil {
		return nil, err
	}
	return inZone(instant, z)
}

func combine(c *jinja.Call) (jinja.Value, error) {
	var first, second jinja.Value
	if _, err := bindZone(c, "tzinfo", nil, "date", &first, "time", &second); err != nil {
		return nil, err
	}
	calendar, isDate := TimeOf(first)
	clock, isTime := second.(timeOfDay)
	if !isDate || !isTime {
		return nil, errors.New("combine() needs a date and a time")
	}
	z, err := bindZone(c, "tzinfo", clock.zone, "date", &first, "time", &second)
	return dateTime{dateOf(calendar).wall.Add(clock.wall.Sub(clockDay)), z}, err
}

func (d dateTime) tzinfo() jinja.Value {
	if d.zone == nil {
		return nil
	}
	return d.zone
}

// instant reads a naive datetime as local time.
func (d dateTime) instant() time.Time {
	if d.zone != nil {
		return d.wall.Add(-d.zone.duration())
	}
	f := fieldsOf(d.wall)
	return time.Date(f[0], d.wall.Month(), f[2], f[3], f[4], f[5], d.wall.Nanosecond(), time.Local)
}

// comparable returns a time by which d is ordered among its like, naive or aware.
func (d dateTime) comparable() time.Time {
	if d.zone == nil {
		return d.wall
	}
	return d.instant()
}

func (d dateTime) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "tzinfo":
		return d.tzinfo(), true
	case "utcoffset", "dst", "tzname":
		return constant(d.zone.describe(name)), true
	case "date":
		return constant(dateOf(d.wall)), true
	case "time":
		return constant(clockOf(d.wall, nil)), true
	case "timetz":
		return constant(clockOf(d.wall, d.zone)), true
	case "timestamp":
		return constant(timeDelta(d.instant().UnixMicro()).seconds()), true
	case "replace":
		return func(c *jinja.Call) (jinja.Value, error) { return bindFields(c, d, 0, len(fieldNames), 0) }, true
	case "astimezone":
		return d.asTimeZone, true
	case "isoformat":
		return func(c *jinja.Call) (jinja.Value, error) {
			separator, timespec := "T", "auto"
			if err := c.Bind("sep?", &separator, "timespec?", &timespec); err != nil {
				return nil, err
			}
			clock, err := clockOf(d.wall, d.zone).iso(timespec)
			return dateOf(d.wall).String() + separator + clock, err
		}, true
	}
	if v, ok := field(d.wall, name, firstClockField, len(fieldNames)); ok {
		return v, true
	}
	return d.calendarAttr(name)
}

func (d dateTime) asTimeZone(c *jinja.Call) (jinja.Value, error) {
	z, err := bindZone(c, "tz", nil)
	if err != nil {
		return nil, err
	}
	if z == nil {
		z = zoneOf(d.instant().Local())
	}
	return inZone(d.instant(), z)
}

func (d dateTime) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if by, ok := shiftOf(op, other, reflected); ok {
		wall, err := shifted(d.wall, by)
		return dateTime{wall, d.zone}, true, err
	}
	e, ok := other.(dateTime)
	switch mixed := (d.zone == nil) != (e.zone == nil); {
	case !ok || op != "-" && !isComparison(op):
		return nil, false, nil
	case mixed && op == "==":
		return false, true, nil
	case mixed:
		return nil, true, fmt.Errorf("cannot apply %s to a time with a zone and one without; "+
			"use replace(tzinfo=...) on either", op)
	case op == "-":
		return between(e.comparable(), d.comparable()), true, nil
	}
	return compared(op, d.comparable().Compare(e.comparable()), reflected)
}

func (d dateTime) TypeName() string { return "datetime" }
func (d dateTime) Repr() string     { return d.reprFrom("datetime", 0) }
func (d dateTime) String() string {
	return dateOf(d.wall).String() + " " + clockOf(d.wall, d.zone).String()
}
func (d dateTime) Key() string {
	return fmt.Sprint("datetime ", d.zone == nil, d.comparable().UnixMicro())
}
