package pylib

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/moult/moult/internal/load/jinja"
)

var (
	directiveForm = regexp.MustCompile(`(?s)%([-_^]?)(.)`)
	isoDateForm   = regexp.MustCompile(`^(\d{4})-?(?:(\d\d)-?(\d\d)|W(\d\d)(?:-?(\d))?)`)
	isoTimeForm   = regexp.MustCompile(`^T?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?` +
		` ?(Z|[-+]\d\d(?::?\d\d){0,2})?$`)
)

// FormatSpec is strftime, as Python has it on Linux.
func (d dateTime) FormatSpec(format string) (string, error) {
	return directiveForm.ReplaceAllStringFunc(format, func(directive string) string {
		parts := directiveForm.FindStringSubmatch(directive)
		out, known := d.directive(parts[2])
		unpadded := cmp.Or(strings.TrimLeft(out, "0 "), out[max(len(out)-1, 0):])
		switch {
		case !known:
			return directive
		case parts[1] == "^":
			return strings.ToUpper(out)
		case parts[1] == "" || strings.Trim(out, "0123456789 ") != "":
			return out
		case parts[1] == "_":
			return fmt.Sprintf("%*s", len(out), unpadded)
		}
		return unpadded
	}), nil
}

func (d dateTime) directive(letter string) (out string, known bool) {
	switch letter {
	case "Y":
		return strconv.Itoa(d.wall.Year()), true
	case "z":
		return d.zone.offsetText(""), true
	case "Z":
		name, _ := d.zone.describe("tzname").(string)
		return name, true
	case "s": // the C library knows no zone but the local one
		return strconv.FormatInt(dateTime{wall: d.wall}.instant().Unix(), 10), true
	}
	return strftime.Format("%"+letter, d.wall), strings.Contains("aAbBcCdDefFgGhHIjklmMnpPrRStTuUVwWxXy%", letter)
}

// atoi reads digits that a pattern has matched. None are zero.
func atoi(digits string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(digits))
	return n
}

func microseconds(fraction string) int { return atoi((fraction + "000000")[:6]) }

// parseOffset reads Z or a matched offset. It gives nil for "".
func parseOffset(s string) (*zone, error) {
	if s == "" {
		return nil, nil
	}
	digits := strings.ReplaceAll(s[1:], ":", "") + "000000"
	z := &zone{offset: atoi(digits[:2])*3600 + atoi(digits[2:4])*60 + atoi(digits[4:6])}
	if z.offset >= 24*3600 {
		return nil, fmt.Errorf("the offset %s is not less than a day", s)
	}
	if s[0] == '-' {
		z.offset = -z.offset
	}
	return z, nil
}

func notISO(s string) error {
	return fmt.Errorf("%q is not in ISO form, as 2024-01-31 and 12:30:00 are; strptime() reads other forms", s)
}

func parseISODate(s string) (d date, err error) {
	switch m := isoDateForm.FindStringSubmatch(s); {
	case m == nil || m[0] != s:
		err = notISO(s)
	case m[4] != "":
		d.wall, err = fromISOWeek(atoi(m[1]), atoi(m[4]), atoi(cmp.Or(m[5], "1")))
	default:
		d.wall, err = fields{atoi(m[1]), atoi(m[2]), atoi(m[3])}.wall()
	}
	return d, err
}

func parseISOTime(s string) (t timeOfDay, err error) {
	m := isoTimeForm.FindStringSubmatch(s)
	if m == nil {
		return t, notISO(s)
	}
	if t.zone, err = parseOffset(m[5]); err == nil {
		t.wall, err = fields{1900, 1, 1, atoi(m[1]), atoi(m[2]), atoi(m[3]), microseconds(m[4])}.wall()
	}
	return t, err
}

func parseISODateTime(s string) (dateTime, error) {
	head := cmp.Or(isoDateForm.FindString(s), s)
	d, err := parseISODate(head)
	if err != nil || head == s {
		return dateTime{wall: d.wall}, err
	}
	t, err := parseISOTime(s[len(head)+1:])
	return dateTime{d.wall.Add(t.wall.Sub(clockDay)), t.zone}, err
}

const (
	monthNames   = "january|february|march|april|may|june|july|august|september|october|november|december"
	shortMonths  = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	weekdayNames = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
	shortDays    = "mon|tue|wed|thu|fri|sat|sun"
)

var (
	strptimePatterns = map[string]string{
		"Y": `\d{4}`, "G": `\d{4}`, "y": `\d\d`, "m": `1[0-2]|0?[1-9]`, "d": `3[01]|[12]\d|[0 ]?[1-9]`,
		"H": `2[0-3]|[01]?\d`, "I": `1[0-2]|0?[1-9]`, "M": `[0-5]?\d`, "S": `6[01]|[0-5]?\d`, "f": `\d{1,6}`,
		"j": `36[0-6]|3[0-5]\d|[0-2]?\d?\d`, "U": `5[0-3]|[0-4]?\d`, "W": `5[0-3]|[0-4]?\d`, "V": `5[0-3]|[0-4]?\d`,
		"w": `[0-6]`, "u": `[1-7]`, "p": `am|pm`, "z": `Z|[-+]\d\d(?::?[0-5]\d){1,2}`, "Z": `utc|gmt`,
		"B": monthNames, "b": shortMonths, "A": weekdayNames, "a": shortDays,
	}
	compoundDirectives = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y",
		"%x", "%m/%d/%y", "%X", "%H:%M:%S")
	formatPart = regexp.MustCompile(`(?s)%.?|\s+|[^%\s]+`)
)

func strptime(c *jinja.Call) (jinja.Value, error) {
	var s, format string
	if err := c.Bind("date_string", &s, "format", &format); err != nil {
		return nil, err
	}
	pattern := []string{"(?i)^"}
	for _, part := range formatPart.FindAllString(compoundDirectives.Replace(format), -1) {
		switch letter, isDirective := strings.CutPrefix(part, "%"); {
		case strings.TrimSpace(part) == "":
			pattern = append(pattern, `\s+`)
		case !isDirective || letter == "%":
			pattern = append(pattern, regexp.QuoteMeta(letter))
		case strptimePatterns[letter] == "":
			return nil, fmt.Errorf("strptime() has no directive %s", part)
		default:
			pattern = append(pattern, "(?P<"+letter+">"+strptimePatterns[letter]+")")
		}
	}
	form, err := regexp.Compile(strings.Join(pattern, ""))
	if err != nil {
		return nil, err
	}
	m := form.FindStringSubmatch(s)
	if m == nil || m[0] != s {
		return nil, fmt.Errorf("%q does not have the format %q", s, format)
	}
	return fromDirectives(form.SubexpNames(), m)
}

// fromDirectives makes a datetime of what each directive has matched.
func fromDirectives(letters, matches []string) (d dateTime, err error) {
	f, weekday, got := fieldsOf(clockDay), -1, map[string]string{}
	for i, letter := range letters {
		got[letter] = matches[i]
		n := atoi(matches[i])
		named := slices.Index(strings.Split(strptimePatterns[letter], "|"), strings.ToLower(matches[i]))
		switch letter {
		case "Y", "m", "d", "H", "M", "S":
			f[strings.Index("YmdHMS", letter)] = n
		case "y":
			f[0] = 1969 + (n+31)%100
		case "b", "B":
			f[1] = named + 1
		case "I":
			f[3] = n % 12
		case "f":
			f[6] = microseconds(matches[i])
		case "a", "A":
			weekday = named
		case "w", "u":
			weekday = (n + 6) % 7
		}
	}
	if got["I"] != "" && strings.EqualFold(got["p"], "pm") {
		f[3] += 12
	}
	calendar, newYear := time.Time{}, fields{f[0], 1, 1}.unchecked()
	switch {
	case got["j"] != "":
		calendar = newYear.AddDate(0, 0, atoi(got["j"])-1)
	case got["W"] != "" && weekday >= 0:
		calendar = dayOfWeek(newYear, mondayFirst(newYear), atoi(got["W"]), weekday)
	case got["U"] != "" && weekday >= 0:
		calendar = dayOfWeek(newYear, int(newYear.Weekday()), atoi(got["U"]), (weekday+1)%7)
	case got["G"] != "" || got["V"] != "":
		if calendar, err = fromISOWeek(atoi(got["G"]), atoi(got["V"]), weekday+1); err != nil {
			return d, fmt.Errorf("%%G, %%V and a weekday go together: %w", err)
		}
	}
	if !calendar.IsZero() {
		f[0], f[1], f[2] = calendar.Year(), int(calendar.Month()), calendar.Day()
	}
	if d.zone, err = parseOffset(got["z"]); err == nil {
		d.wall, err = f.wall()
	}
	return d, err
}

// dayOfWeek finds a day where week 0 holds the days before the year's first whole week.
func dayOfWeek(newYear time.Time, newYearsWeekday, week, weekday int) time.Time {
	if week == 0 {
		return newYear.AddDate(0, 0, weekday-newYearsWeekday)
	}
	return newYear.AddDate(0, 0, (7-newYearsWeekday)%7+7*(week-1)+weekday)
}
