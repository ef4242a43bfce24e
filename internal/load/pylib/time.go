package pylib

import (
	"fmt"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// timeOfDay is datetime.time: a datetime on clockDay.
type timeOfDay dateTime

// clockDay is the date that Python's strftime and strptime give a time that has none.
var clockDay = fields{1900, 1, 1}.unchecked()

var timeClass = &class{
	name: "datetime.time",
	Func: timeOfDay{wall: clockDay}.replace,
	Vars: jinja.Vars{
		"min": timeOfDay{wall: clockDay}, "max": clockOf(clockDay.Add(-time.Microsecond), nil),
		"resolution":    timeDelta(1),
		"fromisoformat": unary("time_string", func(s string) (jinja.Value, error) { return parseISOTime(s) }),
	},
}

func clockOf(wall time.Time, z *zone) timeOfDay {
	return timeOfDay{clockDay.Add(wall.Sub(dateOf(wall).wall)), z}
}

func (t timeOfDay) replace(c *jinja.Call) (jinja.Value, error) {
	d, err := bindFields(c, dateTime(t), firstClockField, len(fieldNames), 0)
	return timeOfDay(d), err
}

var clockLayouts = map[string]string{
	"hours": "15", "minutes": "15:04", "seconds": "15:04:05", "milliseconds": "15:04:05.000",
	"microseconds": "15:04:05.000000",
}

func (t timeOfDay) iso(timespec string) (string, error) {
	if timespec == "auto" {
		if timespec = "microseconds"; t.wall.Nanosecond() == 0 {
			timespec = "seconds"
		}
	}
	layout, ok := clockLayouts[timespec]
	if !ok {
		return "", fmt.Errorf("timespec is auto, hours, minutes, seconds, milliseconds or microseconds, not %q",
			timespec)
	}
	return t.wall.Format(layout) + t.zone.offsetText(":"), nil
}

func (t timeOfDay) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "tzinfo", "utcoffset", "dst", "tzname", "strftime":
		return dateTime(t).Attr(name)
	case "replace":
		return t.replace, true
	case "isoformat":
		return func(c *jinja.Call) (jinja.Value, error) {
			timespec := "auto"
			if err := c.Bind("timespec?", &timespec); err != nil {
				return nil, err
			}
			return t.iso(timespec)
		}, true
	}
	return field(t.wall, name, firstClockField, len(fieldNames))
}

func (t timeOfDay) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if u, ok := other.(timeOfDay); ok && isComparison(op) {
		return dateTime(t).Operate(op, dateTime(u), reflected)
	}
	return nil, false, nil
}

func (t timeOfDay) FormatSpec(spec string) (string, error) { return dateTime(t).FormatSpec(spec) }
func (t timeOfDay) TypeName() string                       { return "time" }
func (t timeOfDay) Key() string                            { return "time of " + dateTime(t).Key() }
func (t timeOfDay) Repr() string                           { return dateTime(t).reprFrom("time", firstClockField) }

func (t timeOfDay) String() string {
	s, _ := t.iso("auto") // a known timespec
	return s
}
