package pylib

import (
	"fmt"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// date is datetime.date: its midnight, in UTC.
type date struct{ wall time.Time }

// Date returns the datetime.date that t shows in its own location.
func Date(t time.Time) jinja.Value { return dateOf(t) }

func dateOf(t time.Time) date { return date{fields{t.Year(), int(t.Month()), t.Day()}.unchecked()} }

func dateClass(now func() time.Time) *class {
	vars := calendarConstructors(func(wall time.Time) jinja.Value { return date{wall} })
	vars["min"], vars["max"], vars["resolution"] = date{}, date{fields{9999, 12, 31}.unchecked()}, day
	vars["today"] = getter(func() jinja.Value { return dateOf(now().Local()) })
	vars["fromisoformat"] = unary("date_string", func(s string) (jinja.Value, error) { return parseISODate(s) })
	vars["fromtimestamp"] = unary("timestamp", func(v jinja.Value) (jinja.Value, error) {
		instant, err := unixTime(v)
		return dateOf(instant.Local()), err
	})
	return &class{name: "datetime.date", Vars: withUnbound(vars), Func: func(c *jinja.Call) (jinja.Value, error) {
		d, err := bindFields(c, dateTime{}, 0, firstClockField, firstClockField)
		return date{d.wall}, err
	}}
}

// calendarConstructors are the class methods that date and datetime share.
func calendarConstructors(of func(wall time.Time) jinja.Value) jinja.Vars {
	return jinja.Vars{
		"fromordinal": unary("ordinal", func(n int) (jinja.Value, error) {
			wall, err := shifted(time.Time{}, timeDelta(min(max(n, 0), 1e7)-1)*day)
			return of(wall), err
		}),
		"fromisocalendar": func(c *jinja.Call) (jinja.Value, error) {
			var year, week, weekday int
			if err := c.Bind("year", &year, "week", &week, "day", &weekday); err != nil {
				return nil, err
			}
			wall, err := fromISOWeek(year, week, weekday)
			return of(wall), err
		},
	}
}

// withUnbound adds to a class the methods that take their receiver first, as in datetime.strftime(d, '%Y').
func withUnbound(vars jinja.Vars) jinja.Vars {
	for _, name := range []string{
		"strftime", "isoformat", "ctime", "replace", "weekday", "isoweekday", "isocalendar", "toordinal", "timetuple",
		"date", "time", "timestamp", "astimezone",
	} {
		vars[name] = func(c *jinja.Call) (jinja.Value, error) {
			if len(c.Args) > 0 {
				if _, isTime := TimeOf(c.Args[0]); isTime {
					if method, ok := c.Args[0].(jinja.Object).Attr(name); ok {
						return c.Invoke(jinja.ValueOf(method), c.Args[1:], c.Kwargs...)
					}
				}
			}
			return nil, fmt.Errorf("%s() of the class needs a datetime as its first argument", name)
		}
	}
	return vars
}

func fromISOWeek(year, week, weekday int) (time.Time, error) {
	fourth := fields{year, 1, 4}.unchecked() // always in the first week
	wall := fourth.AddDate(0, 0, (week-1)*7+weekday-1-mondayFirst(fourth))
	if y, w := wall.ISOWeek(); y != year || w != week || weekday < 1 || weekday > 7 {
		return wall, fmt.Errorf("the year %d has no day %d of week %d", year, weekday, week)
	}
	return shifted(wall, 0)
}

func mondayFirst(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// calendarAttr answers the attributes that date and datetime share.
func (d dateTime) calendarAttr(name string) (jinja.Value, bool) {
	switch name {
	case "strftime":
		return unary("format", func(format string) (jinja.Value, error) { return d.FormatSpec(format) }), true
	case "ctime":
		return constant(d.wall.Format(time.ANSIC)), true
	case "weekday":
		return constant(mondayFirst(d.wall)), true
	case "isoweekday":
		return constant(mondayFirst(d.wall) + 1), true
	case "toordinal":
		return constant(int(between(time.Time{}, d.wall)/day) + 1), true
	case "isocalendar":
		year, week := d.wall.ISOWeek()
		return constant(namedTuple{jinja.NewTuple(year, week, mondayFirst(d.wall)+1),
			"datetime.IsoCalendarDate", []string{"year", "week", "weekday"}}), true
	case "timetuple":
		f, summer := fieldsOf(d.wall), -1
		if saving, ok := d.zone.describe("dst").(timeDelta); ok {
			summer = int(min(max(saving, -saving), 1))
		}
		return constant(namedTuple{
			jinja.NewTuple(f[0], f[1], f[2], f[3], f[4], f[5], mondayFirst(d.wall), d.wall.YearDay(), summer),
			"time.struct_time",
			[]string{"tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"},
		}), true
	}
	return field(d.wall, name, 0, firstClockField)
}

func (d date) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "isoformat":
		return constant(d.String()), true
	case "replace":
		return func(c *jinja.Call) (jinja.Value, error) {
			changed, err := bindFields(c, dateTime{wall: d.wall}, 0, firstClockField, 0)
			return date{changed.wall}, err
		}, true
	}
	return dateTime{wall: d.wall}.calendarAttr(name)
}

func (d date) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if _, ok := shiftOf(op, other, reflected); ok {
		days, _, _ := other.(timeDelta).parts()
		by, _ := shiftOf(op, timeDelta(days)*day, reflected)
		wall, err := shifted(d.wall, by)
		return date{wall}, true, err
	}
	e, ok := other.(date)
	switch {
	case !ok:
		return nil, false, nil
	case op == "-":
		return between(e.wall, d.wall), true, nil
	}
	return compared(op, d.wall.Compare(e.wall), reflected)
}

func (d date) FormatSpec(spec string) (string, error) { return dateTime{wall: d.wall}.FormatSpec(spec) }
func (d date) TypeName() string                       { return "date" }
func (d date) Key() string                            { return d.Repr() }
func (d date) String() string                         { return d.wall.Format(time.DateOnly) }

func (d date) Repr() string {
	return fmt.Sprintf("datetime.date(%d, %d, %d)", d.wall.Year(), d.wall.Month(), d.wall.Day())
}
