package pylib

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"unicode/utf8"
)

var decimalSpec = regexp.MustCompile(`^(?:(.)?([<>=^]))?([-+ ])?(0)?(\d{0,4})(,)?(?:\.(\d{1,4}))?([eEfFgGn%])?$`)

func (d decimal) Repr() string { return "Decimal('" + d.String() + "')" }

func (d decimal) String() string { return d.sign("") + d.magnitude("G", "") }

func (d decimal) sign(ofPositive string) string {
	if d.nonFinite < 0 || d.coefficient != nil && d.coefficient.Sign() < 0 {
		return "-"
	}
	return strings.TrimPrefix(ofPositive, "-")
}

// magnitude writes d without its sign, for the type and the precision of a format.
func (d decimal) magnitude(verb, places string) string {
	switch {
	case math.IsNaN(d.nonFinite):
		return "NaN"
	case d.coefficient == nil:
		return "Infinity"
	case verb == "%":
		d.exponent += 2
		return d.magnitude("f", places) + "%"
	case verb == "f" || verb == "F":
		if places != "" {
			d = d.rescaled(-atoi(places))
		}
		return d.fixed()
	case places == "":
	case verb == "e" || verb == "E":
		d = d.rounded(atoi(places) + 1)
		d = d.rescaled(d.exponent + len(d.digits()) - atoi(places) - 1)
	default:
		d = d.rounded(max(atoi(places), 1))
	}
	adjusted := d.exponent + len(d.digits()) - 1
	if !strings.EqualFold(verb, "e") && d.exponent <= 0 && adjusted >= -6 {
		return d.fixed()
	}
	letter := "e"
	if verb == "E" || verb == "G" {
		letter = "E"
	}
	d.exponent -= adjusted
	return fmt.Sprintf("%s%s%+d", d.fixed(), letter, adjusted)
}

func (d decimal) fixed() string {
	if d.exponent >= 0 {
		return new(big.Int).Abs(d.rescaled(0).coefficient).String()
	}
	digits := strings.Repeat("0", max(1-d.exponent-len(d.digits()), 0)) + d.digits()
	return digits[:len(digits)+d.exponent] + "." + digits[len(digits)+d.exponent:]
}

// grouped puts commas between the thousands of the digits that s starts with.
func grouped(s string) string {
	for i := len(s) - len(strings.TrimLeft(s, "0123456789")) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func (d decimal) FormatSpec(spec string) (string, error) {
	m := decimalSpec.FindStringSubmatch(spec)
	if m == nil {
		return "", fmt.Errorf("%q is not a format for a Decimal", spec)
	}
	fill, align, sign, body := cmp.Or(m[1], m[4], " "), m[2], d.sign(m[3]), d.magnitude(cmp.Or(m[8], "G"), m[7])
	if m[6] != "" {
		body = grouped(body)
	}
	room := max(atoi(m[5])-len(sign)-utf8.RuneCountInString(body), 0)
	switch {
	case align == "<":
		return sign + body + strings.Repeat(fill, room), nil
	case align == "^":
		return strings.Repeat(fill, room/2) + sign + body + strings.Repeat(fill, room-room/2), nil
	case align == "=" || align == "" && m[4] != "":
		return sign + strings.Repeat(fill, room) + body, nil
	}
	return strings.Repeat(fill, room) + sign + body, nil
}
