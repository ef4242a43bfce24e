package pylib

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must not depend on the machine

	"github.com/moult/moult/internal/load/jinja"
)

//go:embed zones.txt
var zoneList string

// zoneNames are the names in the IANA database, which Go can load but not list.
var zoneNames = sync.OnceValue(func() []string { return strings.Fields(zoneList) })

var pytzModule = sync.OnceValue(func() jinja.Vars {
	names, _ := jinja.Items(zoneNames()) // a list can be iterated
	all := jinja.NewTuple(names...)
	unlisted := errors.New("of pytz's lists only all_timezones is supported")
	return jinja.Vars{
		"common_timezones": unlisted, "common_timezones_set": unlisted,
		"country_timezones": unlisted, "country_names": unlisted,

		"utc": utc, "UTC": utc, "all_timezones": all, "all_timezones_set": all,
		"timezone": unary("zone", namedZone),
		"FixedOffset": unary("offset", func(minutes int) (jinja.Value, error) {
			switch {
			case minutes == 0:
				return utc, nil
			case minutes <= -24*60 || minutes >= 24*60:
				return nil, errors.New("an offset must be less than a day")
			}
			return &zone{kind: pytzFixed, offset: minutes * 60}, nil
		}),
	}
})

func namedZone(name string) (jinja.Value, error) {
	i := slices.IndexFunc(zoneNames(), func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 {
		return nil, fmt.Errorf("there is no time zone %q; write a name such as 'Europe/Paris' or 'UTC'", name)
	}
	if name = zoneNames()[i]; name == "UTC" {
		return utc, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, err
	}
	z := (&zone{kind: pytzChanging, name: name, location: location}).at(time.Time{})
	if _, end := firstTransition.In(location).ZoneBounds(); end.IsZero() || end.After(lastTransition) {
		z.kind = pytzStatic
	}
	return z, nil
}
