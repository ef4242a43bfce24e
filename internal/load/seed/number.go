package seed

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// number is a value as read with one decimal sign.
type number struct {
	negative                  bool
	whole, fraction, exponent string
	// groups counts the separators of thousands, and separator is the one used.
	groups    int
	separator rune
	// code marks what is more likely an identifier than a quantity: 007, +4930123456 or 12E3.
	code bool
}

const groupSeparators = " '\u2019\u00a0\u202f\u2009"

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// parseNumber reads 1,234.5, or with decimalComma 1.234,5.
func parseNumber(text string, decimalComma bool) (n number, ok bool) {
	point, thousands := ".", ','
	if decimalComma {
		point, thousands = ",", '.'
	}
	sign, size := utf8.DecodeRuneInString(text)
	if n.negative = sign == '-' || sign == '\u2212'; n.negative || sign == '+' {
		text = text[size:]
	}
	first := leadingDigits(text)
	n.whole, text = text[:first], text[first:]
	for last := 3; first > 0; {
		separator, size := utf8.DecodeRuneInString(text)
		if separator != thousands && !strings.ContainsRune(groupSeparators, separator) {
			if last != 3 {
				return n, false
			}
			break
		}
		// India groups by two before the last three digits.
		last = leadingDigits(text[size:])
		if first > 3 || n.whole[0] == '0' || last != 3 && (last != 2 || separator != ',') ||
			n.groups > 0 && separator != n.separator {
			return n, false
		}
		n.whole, text = n.whole+text[size:size+last], text[size+last:]
		n.groups, n.separator = n.groups+1, separator
	}
	if after, found := strings.CutPrefix(text, point); found {
		if n.fraction, text = after[:leadingDigits(after)], after[leadingDigits(after):]; n.fraction == "" {
			return n, false
		}
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		digits := strings.TrimLeft(text[1:2], "+-") + text[2:]
		if digits == "" || len(digits) > 3 || leadingDigits(digits) < len(digits) || len(digits) == 3 && digits > "290" {
			return n, false
		}
		n.code = text[0] == 'E' && len(digits) == len(text)-1 && n.fraction == ""
		n.exponent, text = text[1:], ""
	}
	n.code = n.code || len(n.whole) > 1 && n.whole[0] == '0' || sign == '+' && len(n.whole) > 6 && n.fraction == ""
	return n, text == "" && len(n.whole)+len(n.fraction) > 0
}

// String is the number as SQL writes it.
func (n number) String() string {
	text := strings.TrimLeft(n.whole, "0")
	if text == "" {
		text = "0"
	}
	if n.negative {
		text = "-" + text
	}
	if n.fraction != "" {
		text += "." + n.fraction
	}
	if n.exponent != "" {
		text += "e" + n.exponent
	}
	return text
}

// Every number of up to sureDoubleDigits digits round-trips through a DOUBLE, and some of up to maxDoubleDigits do.
const (
	sureDoubleDigits = 15
	maxDoubleDigits  = 17
)

// fitsDouble reports whether the digits that were written round-trip through a DOUBLE.
func (n number) fitsDouble() bool {
	if len(n.whole)+len(n.fraction) <= sureDoubleDigits {
		return true
	}
	digits := strings.TrimLeft(n.whole+strings.TrimRight(n.fraction, "0"), "0")
	if len(digits) > maxDoubleDigits {
		return false
	}
	value, err := strconv.ParseFloat(n.String(), 64)
	printsSameDigits := func(precision int) bool {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(value), 'e', precision, 64), "e")
		return strings.TrimRight(strings.Replace(mantissa, ".", "", 1), "0") == strings.TrimRight(digits, "0")
	}
	// Programs write a DOUBLE with the fewest digits that tell it apart, or with a fixed number of them.
	return err == nil && (printsSameDigits(-1) || printsSameDigits(len(digits)-1))
}

// isDecorated reports whether text is a number but for a currency sign, a percent sign or an accountant's minus.
func isDecorated(text string) bool {
	return isNumber(strings.Trim(text, "$€£¥₹%()-\u2212 \u00a0\u202f"))
}

// isNumber reports whether text is a number with either decimal sign.
func isNumber(text string) bool {
	_, dot := parseNumber(text, false)
	_, comma := parseNumber(text, true)
	return dot || comma
}

// parseBool reads true and false, and for a declared boolean the other usual pairs.
func parseBool(text string, declared bool) (value, ok bool) {
	pairs := [][2]string{{"true", "false"}, {"t", "f"}, {"yes", "no"}, {"y", "n"}, {"1", "0"}}
	if !declared {
		pairs = pairs[:1]
	}
	for _, pair := range pairs {
		if value = strings.EqualFold(text, pair[0]); value || strings.EqualFold(text, pair[1]) {
			return value, true
		}
	}
	return false, false
}
