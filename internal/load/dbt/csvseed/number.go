package csvseed

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// currencies are the signs that dbt takes off either end of a number.
const currencies = "$¢£¥ƒ؋฿៛₡₤₦₩₪₫€₭₮₱﷼"

// maxWholeDigits is the length beyond which dbt takes a whole number for a float.
const maxWholeDigits = 28

// number is a cell that dbt takes for a number.
type number struct {
	// text is in SQL's form, or "NaN" for what is not finite.
	text string
	// float says that the number makes its column one of floats.
	float bool
}

var (
	decimal   = regexp.MustCompile(`^([-+]?)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d{1,6}))?$`)
	notFinite = regexp.MustCompile(`(?i)^[-+]?(nan|inf|infinity)$`)
)

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(char rune) bool { return char < '0' || char > '9' })
}

func parseNumber(cell string) (number, bool) {
	// Most numbers need no pattern.
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(cell, "-"), ".")
	if isDigits(whole) && len(whole) <= maxWholeDigits && (!hasPoint || isDigits(fraction)) {
		return number{text: cell, float: strings.TrimRight(fraction, "0") != ""}, true
	}
	text, negative := strings.CutPrefix(strings.Trim(strings.TrimSpace(cell), "%"), "-")
	text = strings.TrimSpace(strings.ReplaceAll(strings.Trim(text, currencies), ",", ""))
	text = strings.Map(asciiDigit, strings.ReplaceAll(text, "_", ""))
	parts := decimal.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return number{text: "NaN"}, notFinite.MatchString(text)
	}
	n := number{text: text[len(parts[1]):]}
	if negative != (parts[1] == "-") {
		n.text = "-" + n.text
	}
	exponent, _ := strconv.Atoi(parts[4]) // 0 if there is none
	digits := strings.TrimLeft(parts[2]+parts[3], "0")
	wholeDigits := len(digits) - len(parts[3]) + exponent
	if digits != "" && !math.IsInf(n.value(), 0) {
		n.float = len(strings.TrimRight(digits, "0")) > wholeDigits || wholeDigits > maxWholeDigits
	}
	return n, true
}

func (n number) value() float64 {
	value, _ := strconv.ParseFloat(n.text, 64) // infinite if it is too large
	return value
}

// integer gives a whole number as digits alone, if it fits so many bits.
func (n number) integer(bits int) (string, bool) {
	whole, _, _ := strings.Cut(n.text, ".")
	if strings.ContainsAny(n.text, "eE") || whole == "" || whole == "-" {
		whole = strconv.FormatFloat(n.value(), 'f', 0, 64)
	}
	value, err := strconv.ParseInt(whole, 10, bits)
	return strconv.FormatInt(value, 10), err == nil
}

// asciiDigit turns a digit of any script into its ASCII one. Unicode keeps each script's digits in runs of ten.
func asciiDigit(char rune) rune {
	if char <= unicode.MaxASCII || !unicode.IsDigit(char) {
		return char
	}
	first := char
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (char-first)%10
}
