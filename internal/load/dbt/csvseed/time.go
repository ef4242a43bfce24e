package csvseed

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const timestampLayout = "2006-01-02 15:04:05.999999"

var (
	plainDate      = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?| \d)$`)
	plainTimestamp = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?| \d)\s+(\d\d?):(\d\d?):(\d\d?)$`)

	isoCalendar = regexp.MustCompile(`^(\d{4})(?:-(\d\d)(?:-(\d\d))?|(\d\d)(\d\d)?)?$`)
	isoWeek     = regexp.MustCompile(`^(\d{4})-?W(\d\d)(?:-?(\d))?$`)
	isoOrdinal  = regexp.MustCompile(`^(\d{4})-?(\d{3})$`)
	isoClock    = regexp.MustCompile(`^(\d\d)(?::?(\d\d)(?::?(\d\d))?)?(?:[.,](\d+))?(?:Z|([-+])(\d\d)(?::?(\d\d))?)?$`)
)

// numbers reads a pattern's groups, with 0 for an empty one.
func numbers(groups []string) (values [6]int) {
	for i, group := range groups {
		values[i], _ = strconv.Atoi(strings.TrimSpace(group))
	}
	return values
}

// moment takes the year, month, day, hour, minute and second, and reports whether there is such a time.
func moment(n [6]int) (time.Time, bool) {
	t := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
	return t, n[0] > 0 && n == [6]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()}
}

func parsePlain(pattern *regexp.Regexp, cell string) (time.Time, bool) {
	groups := pattern.FindStringSubmatch(strings.TrimSpace(cell))
	if groups == nil {
		return time.Time{}, false
	}
	return moment(numbers(groups[1:]))
}

// parseISO reads any of ISO 8601's forms of a date and a time with a T between them, and gives it in UTC.
func parseISO(cell string) (time.Time, bool) {
	date, clock, _ := strings.Cut(strings.TrimSpace(cell), "T")
	groups := isoClock.FindStringSubmatch(clock)
	if groups == nil || groups[3] != "" && (clock[2] == ':') != (clock[5] == ':') {
		return time.Time{}, false
	}
	day, isDay := parseISODate(date)
	n, zone := numbers(groups[1:4]), numbers(groups[6:])
	t, exists := moment([6]int{day.Year(), int(day.Month()), day.Day(), n[0], n[1], n[2]})
	// A fraction is of the last unit that is written.
	unit := time.Second
	if groups[2] == "" {
		unit = time.Hour
	} else if groups[3] == "" {
		unit = time.Minute
	}
	billionths, _ := strconv.Atoi((groups[4] + "000000000")[:9])
	offset := time.Duration(zone[0])*time.Hour + time.Duration(zone[1])*time.Minute
	if groups[5] == "+" {
		offset = -offset
	}
	return t.Add(unit/1e9*time.Duration(billionths) + offset).Truncate(time.Microsecond), isDay && exists
}

func parseISODate(text string) (time.Time, bool) {
	if len(text) == 2 {
		text += "01" // a century
	}
	if g := isoCalendar.FindStringSubmatch(text); g != nil {
		return moment(numbers([]string{g[1], cmp.Or(g[2], g[4], "1"), cmp.Or(g[3], g[5], "1")}))
	}
	if g := isoOrdinal.FindStringSubmatch(text); g != nil {
		n := numbers(g[1:])
		return time.Date(n[0], 1, n[1], 0, 0, 0, 0, time.UTC), n[0] > 0
	}
	if g := isoWeek.FindStringSubmatch(text); g != nil {
		n := numbers([]string{g[1], g[2], cmp.Or(g[3], "1")})
		// The first week is the one with January 4.
		fourth := time.Date(n[0], 1, 4, 0, 0, 0, 0, time.UTC)
		return fourth.AddDate(0, 0, 7*(n[1]-1)+n[2]-1-(int(fourth.Weekday())+6)%7), n[0] > 0
	}
	return time.Time{}, false
}
