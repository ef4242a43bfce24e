package pylib

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// pytz knows the transitions between these two times, and no others.
var (
	firstTransition = time.Unix(-1<<31, 0)
	lastTransition  = time.Date(2037, 12, 31, 0, 0, 0, 0, time.UTC)
)

type zoneKind uint8

const (
	plainZone    zoneKind = iota // datetime.timezone
	pytzUTC                      // pytz.utc
	pytzFixed                    // pytz.FixedOffset
	pytzStatic                   // a named zone with one offset
	pytzChanging                 // a named zone in one of its periods
	abstractZone                 // datetime.tzinfo itself
)

// zone is a tzinfo. As in pytz it has one offset: localize, normalize and astimezone pick that of a time.
type zone struct {
	kind               zoneKind
	name, abbreviation string
	offset, saving     int // seconds
	location           *time.Location
}

var utc = &zone{kind: pytzUTC, name: "UTC", abbreviation: "UTC"}

// zoneOf returns the offset that t has, as a zone without a history.
func zoneOf(t time.Time) *zone {
	abbreviation, offset := t.Zone()
	return &zone{abbreviation: abbreviation, offset: offset}
}

// toZone reads a tzinfo argument. None gives nil.
func toZone(v jinja.Value) (*zone, error) {
	z, ok := v.(*zone)
	if v != nil && (!ok || z.kind == abstractZone) {
		return nil, fmt.Errorf("expected a time zone such as modules.pytz.timezone('UTC'), not %s", jinja.TypeName(v))
	}
	return z, nil
}

// at returns the zone's period that holds an instant.
func (z *zone) at(instant time.Time) *zone {
	if z.kind != pytzChanging {
		return z
	}
	if instant.Before(firstTransition) {
		instant = time.Time{}
	} else if instant.After(lastTransition) {
		instant = lastTransition
	}
	instant = instant.In(z.location)
	period := *z
	period.abbreviation, period.offset = instant.Zone()
	period.offset, period.saving = (period.offset+30+86400)/60*60-86400, 0 // pytz rounds to the minute
	if start, _ := instant.ZoneBounds(); instant.IsDST() {
		_, before := start.Add(-time.Second).Zone()
		period.saving = cmp.Or(period.offset-before, 3600)
	}
	return &period
}

// localize returns the period in which the clocks show wall. If they skip or repeat it, isDST chooses, and None fails.
func (z *zone) localize(wall time.Time, isDST jinja.Value) (*zone, error) {
	before, after := z.at(wall.AddDate(0, 0, -1)), z.at(wall.AddDate(0, 0, 1))
	holds := func(period *zone) bool { return *z.at(wall.Add(-period.duration())) == *period }
	summer := jinja.Truth(isDST)
	switch {
	case *before == *after || holds(before) && !holds(after):
		return before, nil
	case holds(after) && !holds(before):
		return after, nil
	case isDST == nil:
		return nil, fmt.Errorf("the clocks of %s skip or repeat %s; set is_dst", z.name, wall.Format(time.DateTime))
	case !holds(before):
		before, after = after, before
	case (before.saving != 0) != (after.saving != 0) && after.saving != 0:
		before, after = after, before
	}
	if summer {
		return before, nil
	}
	return after, nil
}

func (z *zone) duration() time.Duration { return time.Duration(z.offset) * time.Second }

// offsetText is empty for no zone.
func (z *zone) offsetText(colon string) string {
	if z == nil {
		return ""
	}
	sign, n := "+", z.offset
	if n < 0 {
		sign, n = "-", -n
	}
	out := fmt.Sprintf("%s%02d%s%02d", sign, n/3600, colon, n/60%60)
	if n%60 != 0 {
		out += fmt.Sprintf("%s%02d", colon, n%60)
	}
	return out
}

// describe answers utcoffset, dst and tzname, with None for no zone.
func (z *zone) describe(method string) jinja.Value {
	switch {
	case z == nil, method == "dst" && z.kind == plainZone, method == "tzname" && z.kind == pytzFixed:
		return nil
	case method == "utcoffset":
		return timeDelta(z.offset) * second
	case method == "dst":
		return timeDelta(z.saving) * second
	}
	return cmp.Or(z.abbreviation, z.String())
}

func (z *zone) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "zone":
		return z.name, z.name != ""
	case "localize", "normalize", "utcoffset", "dst", "tzname":
		return jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return z.method(name, c) }), z.kind != abstractZone
	}
	return nil, false
}

func (z *zone) method(name string, c *jinja.Call) (jinja.Value, error) {
	var arg, isDST jinja.Value
	if name == "localize" {
		isDST = false
	}
	if err := c.Bind("dt", &arg, "is_dst?", &isDST); err != nil {
		return nil, err
	}
	d, ok := arg.(dateTime)
	describes := name != "localize" && name != "normalize"
	switch {
	case describes && z.kind != pytzChanging:
		return z.describe(name), nil
	case describes && arg == nil:
		return nil, nil
	case !ok:
		return nil, fmt.Errorf("%s() needs a datetime, not %s", name, jinja.TypeName(arg))
	case name == "normalize" && d.zone == nil:
		return nil, errors.New("normalize() needs a datetime with a time zone; localize() gives it one")
	case name == "normalize":
		return inZone(d.instant(), z)
	case d.zone != nil:
		return nil, fmt.Errorf("%s() needs a datetime without a time zone; astimezone() converts others", name)
	}
	period, err := z.localize(d.wall, isDST)
	if describes {
		return period.describe(name), err
	}
	return dateTime{d.wall, period}, err
}

func (z *zone) TypeName() string { return "tzinfo" }
func (z *zone) Key() string      { return z.Repr() }

func (z *zone) String() string {
	switch {
	case z.kind == plainZone && z.offset == 0:
		return cmp.Or(z.abbreviation, "UTC")
	case z.kind == plainZone:
		return cmp.Or(z.abbreviation, "UTC"+z.offsetText(":"))
	}
	return cmp.Or(z.name, z.Repr())
}

func (z *zone) Repr() string {
	offset := timeDelta(z.offset) * second
	switch z.kind {
	case pytzUTC:
		return "<UTC>"
	case pytzFixed:
		return fmt.Sprintf("pytz.FixedOffset(%d)", z.offset/60)
	case pytzStatic:
		return "<StaticTzInfo '" + z.name + "'>"
	case abstractZone:
		return "<datetime.tzinfo object>"
	case pytzChanging:
		sign, season := "+", "STD"
		if offset < 0 {
			sign = ""
		}
		if z.saving != 0 {
			season = "DST"
		}
		return fmt.Sprintf("<DstTzInfo '%s' %s%s%s %s>", z.name, z.abbreviation, sign, offset, season)
	}
	switch {
	case z.abbreviation != "":
		return fmt.Sprintf("datetime.timezone(%s, '%s')", offset.Repr(), z.abbreviation)
	case offset == 0:
		return "datetime.timezone.utc"
	}
	return "datetime.timezone(" + offset.Repr() + ")"
}
