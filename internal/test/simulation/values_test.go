package simulation

import (
	"fmt"
	"strconv"
	"time"
)

// meaning is the source column that a value comes from. Every value shows its own, whichever column it is found in:
//
//	id          below 1000
//	day         a date from 2024 on
//	shipped     a date in 2018
//	a, b, c, d  1VVV, 2VVV, 3VVV, 4VVV, where VVV is the version of the source row; an expression may add 10000s
//	n           9000 plus a count of rows
type meaning string

const (
	id      meaning = "id"
	day     meaning = "day"
	shipped meaning = "shipped"
	count   meaning = "n"
	// instant is a bound of a snapshot's version, in microseconds.
	instant meaning = "instant"
)

var measures = []meaning{"a", "b", "c", "d"}

func (m meaning) isMeasure() bool { return m >= "a" && m <= "d" && len(m) == 1 }

// value is a cell, whatever its SQL type. The zero value is NULL. A date counts days from a Monday.
type value struct {
	meaning meaning
	n       int
}

var firstMonday = map[meaning]time.Time{
	day:     time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC),
	shipped: time.Date(2018, 1, 1, 0, 0, 0, 0, time.UTC),
}

// farFuture is a number of days that no clock will reach.
const farFuture = 70000

func (v value) null() bool { return v.meaning == "" }

func (v value) version() int {
	if !v.meaning.isMeasure() {
		return 0
	}
	return v.n % 1000
}

func (v value) String() string {
	switch v.meaning {
	case "":
		return "NULL"
	case day, shipped:
		return firstMonday[v.meaning].AddDate(0, 0, v.n).Format(time.DateOnly)
	case instant:
		return time.UnixMicro(int64(v.n)).UTC().Format("2006-01-02T15:04:05.999999")
	}
	return strconv.Itoa(v.n)
}

func (v value) literal() string {
	if v.meaning == day || v.meaning == shipped {
		return "DATE '" + v.String() + "'"
	}
	return v.String()
}

func readValue(cell any) (value, error) {
	if at, ok := cell.(time.Time); ok {
		of := day
		if at.Before(firstMonday[day]) {
			of = shipped
		}
		return value{of, int(at.Sub(firstMonday[of]).Hours()) / 24}, nil
	}
	number, err := strconv.ParseFloat(fmt.Sprint(cell), 64)
	n := int(number)
	switch digit := n / 1000 % 10; {
	case err == nil && n < 1000:
		return value{id, n}, nil
	case err == nil && digit == 9:
		return value{count, n}, nil
	case err == nil && digit >= 1 && digit <= len(measures):
		return value{measures[digit-1], n}, nil
	}
	return value{}, fmt.Errorf("no query gives the value %v", cell)
}
