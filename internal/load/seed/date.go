package seed

import (
	"strconv"
	"strings"
	"time"
)

// dateTime is a date as it was written, perhaps with a time.
type dateTime struct {
	year, month, day int
	// either means that the month and the day may be the other way round, and
	// shortYear that the year has two digits and may be any of the three numbers.
	either, shortYear bool
	clock             time.Duration
	hasClock, zoned   bool
}

// in gives the moment in UTC, or false if there is no such day.
func (m dateTime) in(monthFirst bool) (time.Time, bool) {
	if m.either && monthFirst {
		m.month, m.day = m.day, m.month
	}
	day := time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
	return day.Add(m.clock), m.year > 0 && day.Day() == m.day && int(day.Month()) == m.month
}

// scanner takes pieces off the front of a value.
type scanner struct{ rest string }

func (s *scanner) digits(most int) (value, count int) {
	if count = digitsAt(s.rest); count > most {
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

func (s *scanner) skip(characters string) string {
	before := s.rest
	s.rest = strings.TrimLeft(s.rest, characters)
	return before[:len(before)-len(s.rest)]
}

// monthName reads an English month, and gives 0 if none is next.
func (s *scanner) monthName() int {
	for month := time.January; month <= time.December && digitsAt(s.rest) == 0; month++ {
		if name := month.String(); s.take(name) || month == time.September && s.take("Sept") || s.take(name[:3]) {
			return int(month)
		}
	}
	return 0
}

// parseMoment reads 2026-01-31, 31/01/2026, 31 Jan 2026 and Jan 31, 2026 with any
// usual separator, and a time after them. It does not check that the day exists.
func parseMoment(text string) (m dateTime, ok bool) {
	s := scanner{text}
	var values, digits [3]int
	var separators [2]string
	named := -1
	for i := range values {
		if values[i] = s.monthName(); values[i] > 0 && named < 0 {
			named = i
		} else if values[i], digits[i] = s.digits(4); digits[i] == 0 || digits[i] == 3 {
			return m, false
		}
		if i < 2 {
			_ = s.take("st") || s.take("nd") || s.take("rd") || s.take("th")
			separators[i] = s.skip("-/., ")
		}
	}
	if separator := strings.TrimSpace(separators[0]); named < 0 &&
		(separators[0] != separators[1] || len(separator) != 1 || separator == ",") {
		return m, false
	}
	switch {
	case named == 2 || digits[1] == 4 || digits[0] == 4 && digits[2] == 4:
		return m, false
	case digits[0] == 4:
		m = dateTime{year: values[0], month: values[1], day: values[2]}
	case digits[2] == 1, digits[2] == 2 && named < 0 && separators[0] != "/" && digits[0]+digits[1] < 4:
		return m, false // a version, such as 1.2.10
	case named == 0:
		m = dateTime{year: values[2], month: values[0], day: values[1]}
	default:
		m = dateTime{year: values[2], month: values[1], day: values[0], either: named < 0}
	}
	if m.shortYear = digits[0] != 4 && digits[2] == 2; m.shortYear {
		m.year += 2000
	}
	return m, s.rest == "" || s.skip("Tt, ") != "" && m.readClock(s.rest)
}

// readClock reads 8:30, 08:30:15.25 or 8:30 PM, and then Z, UTC or an offset.
func (m *dateTime) readClock(text string) bool {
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
	m.hasClock, m.zoned = true, s.rest != ""
	offset, ok := s.zone()
	m.clock = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanoseconds) - offset
	return ok && count == 2 && hour < 24 && minute < 60 && second < 60
}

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
