package seed

import (
	"errors"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// dateFormat is a seed's date_format; the zero value is none.
type dateFormat struct {
	text            string
	hasClock, zoned bool
}

func newDateFormat(text string) dateFormat {
	return dateFormat{text: text, hasClock: usesCode(text, "HIMSRTXcr"), zoned: usesCode(text, "z")}
}

// usesCode reports whether a format has one of the codes, with or without a flag or a modifier.
func usesCode(format, codes string) bool {
	for _, piece := range strings.Split(strings.ReplaceAll(format, "%%", ""), "%")[1:] {
		if piece = strings.TrimLeft(piece, "-:EO"); piece != "" && strings.Contains(codes, piece[:1]) {
			return true
		}
	}
	return false
}

// CheckDateFormat says what is wrong with a date_format, in words that follow the key's name.
func CheckDateFormat(format string) error {
	switch {
	case !usesCode(format, "YyFD") || !usesCode(format, "mbBhjFD"):
		return errors.New("must have a year (%Y) and a month (%m or %b)")
	case usesCode(format, "Z+"):
		return errors.New("cannot read the name of a zone (%Z), only an offset (%z)")
	case usesCode(format, "I") && !usesCode(format, "pP"):
		return errors.New("needs %p beside %I, to tell morning from afternoon")
	}
	example := time.Date(2026, time.November, 23, 10, 20, 30, 0, time.UTC)
	if _, err := strftime.Parse(format, strftime.Format(format, example)); err != nil {
		return errors.New("has a code or a word that cannot be read")
	}
	return nil
}

// parse reads a value by the format, or failing that, in any form that is unambiguous.
func (f dateFormat) parse(text string) (d dateTime, ok bool) {
	if f.text == "" {
		return parseDateTime(text)
	}
	t, err := strftime.Parse(f.text, text)
	if err == nil {
		d.clock = t.Sub(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC))
		d.hasClock, d.zoned, ok = f.hasClock, f.zoned, t.Nanosecond()%1000 == 0
	} else if colon := strings.IndexByte(text, ':'); colon > 0 && !f.hasClock {
		// A format for dates also reads the timestamps beside them.
		cut := strings.LastIndexAny(text[:colon], " T")
		t, err = strftime.Parse(f.text, strings.TrimRight(text[:max(cut, 0)], ", "))
		ok = err == nil && d.readClock(text[cut+1:])
	}
	if ok {
		d.year, d.month, d.day = t.Year(), int(t.Month()), t.Day()
		return d, true
	}
	if d, ok = parseDateTime(text); d.ambiguousOrder || d.shortYear {
		d = dateTime{} // a date, but in no form that the format allows
	}
	return d, ok
}
