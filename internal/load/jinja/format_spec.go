package jinja

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// formatSpec is Python's format specification, which % formatting shares.
type formatSpec struct {
	fill                     string
	align, sign, group, verb byte
	alternate, noMinusZero   bool
	width                    int
	precision                int // -1 if not given
	minDigits                int // the precision of %d
}

// number reads the digits at s[*i], if any.
func (st *state) number(s string, i *int) (n int, ok bool) {
	for ; *i < len(s) && s[*i]-'0' < 10; *i++ {
		n, ok = n*10+int(s[*i]-'0'), true
		st.checkLength(n)
	}
	return n, ok
}

func (st *state) parseSpec(s string, numeric bool) formatSpec {
	var spec formatSpec
	i := 0
	take := func(choices string) byte {
		if i == len(s) || strings.IndexByte(choices, s[i]) < 0 {
			return 0
		}
		i++
		return s[i-1]
	}
	i = byteOffset(s, 1)
	if spec.align = take("<>=^"); spec.align != 0 {
		spec.fill = s[:i-1]
	} else {
		i = 0
		spec.align = take("<>=^")
	}
	spec.sign = take("+- ")
	spec.noMinusZero = take("z") != 0
	spec.alternate = take("#") != 0
	if spec.fill == "" && take("0") != 0 {
		if spec.fill = "0"; numeric {
			spec.align = cmp.Or(spec.align, '=')
		}
	}
	spec.width, _ = st.number(s, &i)
	spec.group = take(",_")
	valid := true
	if spec.precision = -1; take(".") != 0 {
		spec.precision, valid = st.number(s, &i)
	}
	if spec.verb = take("bcdeEfFgGnosxX%"); i < len(s) || !valid {
		st.fail("%s is not a valid format", quote(abbreviate(s)))
	}
	return spec
}

// format is Python's format(v, text).
func (st *state) format(v Value, text string) Str {
	if text == "" {
		return st.str(v)
	}
	if formatter, ok := v.(Formatter); ok {
		s, err := formatter.FormatSpec(text)
		st.check(err)
		return plain(s)
	}
	v = plainNumber(v)
	spec := st.parseSpec(text, isNumber(v))
	s, isStr := v.(Str)
	verbIn := func(verbs string) bool { return spec.verb == 0 || strings.IndexByte(verbs, spec.verb) >= 0 }
	plainSpec := spec.sign == 0 && !spec.alternate && spec.group == 0 && !spec.noMinusZero
	switch {
	case spec.verb == 'n' && spec.group != 0:
	case isStr && verbIn("s") && plainSpec && spec.align != '=':
		return st.formatText(s, spec)
	case isInteger(v) && verbIn("bcdnoxX"):
		suitsVerb := (spec.group != ',' || verbIn("d")) && (spec.verb != 'c' || plainSpec)
		if suitsVerb && spec.precision < 0 && !spec.noMinusZero {
			return st.formatInteger(v, spec)
		}
	case isNumber(v) && verbIn("eEfFgGn%"):
		return st.formatReal(st.toFloat(v), spec)
	}
	st.fail("the format %s does not suit a value of type %s", quote(abbreviate(text)), TypeName(v))
	return Str{}
}

func (st *state) formatText(s Str, spec formatSpec) Str {
	if spec.precision >= 0 {
		st.scan(s.text)
		s = st.substring(s, 0, byteOffset(s.text, spec.precision))
	}
	return st.pad(s, spec.width, spec.align, cmp.Or(spec.fill, " "))
}

func (st *state) formatInteger(v Value, spec formatSpec) Str {
	if spec.verb == 'c' {
		return st.layOutNumber(false, "", "", st.character(v), spec, 3)
	}
	base, prefix, groupSize := 10, "", 3
	if i := strings.IndexByte("boxX", spec.verb); i >= 0 {
		base, groupSize = []int{2, 8, 16, 16}[i], 4
		if spec.alternate {
			prefix = "0" + string(spec.verb)
		}
	}
	st.chargeNumbers(v)
	n := bigInt(v)
	digits := new(big.Int).Abs(n).Text(base)
	if spec.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	digits = st.pad(plain(digits), spec.minDigits, '>', "0").text
	return st.layOutNumber(n.Sign() < 0, prefix, digits, "", spec, groupSize)
}

func (st *state) formatReal(f float64, spec formatSpec) Str {
	st.step(16 + max(spec.precision, 0))
	if spec.verb == '%' {
		f *= 100
	}
	text := realDigits(math.Abs(f), spec)
	negative := math.Signbit(f) && !math.IsNaN(f)
	if spec.noMinusZero && isFinite(f) && !strings.ContainsAny(text, "123456789") {
		negative = false
	}
	switch spec.verb {
	case '%':
		text += "%"
	case 'E', 'F', 'G':
		text = strings.ToUpper(text)
	}
	whole := digitsEnd(text, 0, decimalDigits)
	return st.layOutNumber(negative, "", text[:whole], text[whole:], spec, 3)
}

// realDigits formats a float that is not negative.
func realDigits(f float64, spec formatSpec) string {
	precision := spec.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch verb := spec.verb | 0x20; {
	case !isFinite(f):
		return formatFloat(f)
	case spec.verb == 0 && spec.precision < 0:
		text = formatFloat(f)
	case verb == 'e':
		text = strconv.FormatFloat(f, 'e', precision, 64)
	case verb == 'f', verb == '%':
		text = strconv.FormatFloat(f, 'f', precision, 64)
	default:
		text = generalDigits(f, max(precision, 1), spec)
	}
	if mantissa, _, _ := strings.Cut(text, "e"); spec.alternate && !strings.Contains(text, ".") {
		return mantissa + "." + text[len(mantissa):]
	}
	return text
}

// generalDigits is the type g, and the absent type, which keeps a digit after the point.
func generalDigits(f float64, precision int, spec formatSpec) string {
	mantissa, suffix, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(suffix)
	suffix = "e" + suffix
	if exponent >= -4 && exponent < precision && (spec.verb != 0 || exponent < precision-1) {
		mantissa, suffix = strconv.FormatFloat(f, 'f', precision-1-exponent, 64), ""
	}
	if !spec.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if spec.verb == 0 && suffix == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + suffix
}

func (st *state) layOutNumber(negative bool, prefix, digits, rest string, spec formatSpec, groupSize int) Str {
	if negative {
		prefix = "-" + prefix
	} else if spec.sign == '+' || spec.sign == ' ' {
		prefix = string(spec.sign) + prefix
	}
	fill := cmp.Or(spec.fill, " ")
	if spec.group != 0 && digits != "" {
		if room := spec.width - len(prefix) - len(rest); fill == "0" && spec.align == '=' && room > 0 {
			digits = st.pad(plain(digits), room-(room-1)/(groupSize+1), '>', "0").text // the zeros are grouped too
		}
		st.step(len(digits))
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && (len(digits)-i)%groupSize == 0 {
				grouped = append(grouped, spec.group)
			}
			grouped = append(grouped, digits[i])
		}
		digits = string(grouped)
	}
	if spec.align == '=' {
		return plain(prefix + st.pad(plain(digits+rest), spec.width-len(prefix), '>', fill).text)
	}
	return st.pad(plain(prefix+digits+rest), spec.width, cmp.Or(spec.align, '>'), fill)
}
