package seed

import (
	"strconv"
	"strings"
	"time"
)

// dateTime is a date as it was written, perhaps with a time.
type dateTime struct {
	year, month, day int
	// ambiguousOrder means that the month and the day may be the other way round.
	ambiguousOrder bool
	// shortYear means that the year has two digits, so any of the three numbers may be the year.
	shortYear       bool
	clock           time.Duration
	hasClock, zoned bool
}

// utc gives the time in UTC, or false if there is no such day.
func (d dateTime) utc(monthFirst bool) (time.Time, bool) {
	if d.ambiguousOrder && monthFirst {
		d.month, d.day = d.day, d.month
	}
	day := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	return day.Add(d.clock), d.year > 0 && day.Day() == d.day && int(day.Month()) == d.month
}

// scanner takes pieces off the front of a value.
type scanner struct{ rest string }

// digits reads a run of digits, or nothing if the run is longer than most.
func (s *scanner) digits(most int) (value, count int) {
	if count = leadingDigits(s.rest); count > most {
		return 0, 0
	}
	for _, digit := range []byte(s.rest[:count]) {
		value = value*10 + int(digit-'0')
	}
	s.rest = s.rest[count:]
	return value, count
}

// take removes a prefix in any case.
func (s *scanner) take(prefix string) bool {
	found := len(s.rest) >= len(prefix) && strings.EqualFold(s.rest[:len(prefix)], prefix)
	if found {
		s.rest = s.rest[len(prefix):]
	}
	return found
}

// skip removes any run of the characters, and returns what it removed.
func (s *scanner) skip(characters string) string {
	before := s.rest
	s.rest = strings.TrimLeft(s.rest, characters)
	return before[:len(before)-len(s.rest)]
}

// monthName reads an English month, and gives 0 if none is next.
func (s *scanner) monthName() int {
	for month := time.January; month <= time.December && leadingDigits(s.rest) == 0; month++ {
		if name := month.String(); s.take(name) || month == time.September && s.take("Sept") || s.take(name[:3]) {
			return int(month)
		}
	}
	return 0
}

// parseDateTime reads 2026-01-31, 31/01/2026, 31 Jan 2026 and Jan 31, 2026 with any
// usual separator, and a time after them. It does not check that the day exists.
func parseDateTime(text string) (d dateTime, ok bool) {
	s := scanner{text}
	var values, digits [3]int
	var separators [2]string
	named := -1
	for i := range values {
		if values[i] = s.monthName(); values[i] > 0 && named < 0 {
			named = i
		} else if values[i], digits[i] = s.digits(4); digits[i] == 0 || digits[i] == 3 {
			return d, false
		}
		if i < 2 {
			_ = s.take("st") || s.take("nd") || s.take("rd") || s.take("th")
			separators[i] = s.skip("-/., ")
		}
	}
	if separator := strings.TrimSpace(separators[0]); named < 0 &&
		(separators[0] != separators[1] || len(separator) != 1 || separator == ",") {
		return d, false
	}
	switch {
	case named == 2 || digits[1] == 4 || digits[0] == 4 && digits[2] == 4:
		return d, false
	case digits[0] == 4:
		d = dateTime{year: values[0], month: values[1], day: values[2]}
	case digits[2] == 1, digits[2] == 2 && named < 0 && separators[0] != "/" && digits[0]+digits[1] < 4:
		return d, false // a version, such as 1.2.10
	case named == 0:
		d = dateTime{year: values[2], month: values[0], day: values[1]}
	default:
		d = dateTime{year: values[2], month: values[1], day: values[0], ambiguousOrder: named < 0}
	}
	if d.shortYear = digits[0] != 4 && digits[2] == 2; d.shortYear {
		d.year += 2000
	}
	return d, s.rest == "" || s.skip("Tt, ") != "" && d.readClock(s.rest)
}

// readClock reads 8:30, 08:30:15.25 or 8:30 PM, and then Z, UTC or an offset.
func (d *dateTime) readClock(text string) bool {
	s := scanner{text}
	hour, hourDigits := s.digits(2)
	if hourDigits == 0 || !s.take(":") {
		return false
	}
	minute, count := s.digits(2)
	second, nanoseconds := 0, 0
	if count == 2 && s.take(":") {
		if second, count = s.digits(2); s.take(".") || s.take(",") {
			fraction := s.skip("0123456789")
			// Warehouses keep microseconds, and no value may be cut.
			if fraction == "" || len(strings.TrimRight(fraction, "0")) > 6 {
				return false
			}
			nanoseconds, _ = strconv.Atoi((fraction + "00000000")[:9])
		}
	}
	s.skip(" \u00a0\u202f")
	if afternoon := s.take("PM"); afternoon || s.take("AM") {
		if hour == 0 || hour > 12 {
			return false
		}
		if hour %= 12; afternoon {
			hour += 12
		}
		s.skip(" ")
	}
	d.hasClock, d.zoned = true, s.rest != ""
	offset, ok := s.zone()
	d.clock = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanoseconds) - offset
	return ok && count == 2 && hour < 24 && minute < 60 && second < 60
}

// zone reads the rest of the value as a time zone. No zone counts as UTC.
func (s *scanner) zone() (offset time.Duration, ok bool) {
	if _ = s.take("Z") || s.take("UTC") || s.take("GMT"); s.rest == "" {
		return 0, true
	}
	sign := s.skip("+-")
	hours, count := s.digits(4)
	minutes := 0
	if count == 4 {
		hours, minutes = hours/100, hours%100
	} else if s.take(":") {
		minutes, count = s.digits(2)
	}
	if offset = time.Duration(hours*60+minutes) * time.Minute; sign == "-" {
		offset = -offset
	}
	return offset, len(sign) == 1 && count > 0 && hours < 24 && minutes < 60 && s.rest == ""
}
