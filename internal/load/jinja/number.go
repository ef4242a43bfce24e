package jinja

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

func isInteger(v Value) bool {
	switch v.(type) {
	case int, bool, *big.Int:
		return true
	}
	return false
}

func isNumber(v Value) bool {
	_, isFloat := v.(float64)
	return isFloat || isInteger(v)
}

// plainNumber returns the number that stands in for a Numeric, and any other value as it is.
func plainNumber(v Value) Value {
	if n, ok := v.(Numeric); ok {
		return ValueOf(n.Number())
	}
	return v
}

func smallInt(v Value) (int, bool) {
	if b, ok := v.(bool); ok {
		if b {
			return 1, true
		}
		return 0, true
	}
	n, ok := v.(int)
	return n, ok
}

// bigInt returns an integer, which the caller must not change.
func bigInt(v Value) *big.Int {
	if n, ok := smallInt(v); ok {
		return big.NewInt(int64(n))
	}
	return v.(*big.Int)
}

func shrink(n *big.Int) Value {
	if n.IsInt64() {
		return int(n.Int64())
	}
	return n
}

func (st *state) toInt(v Value) int {
	n, ok := smallInt(v)
	if !ok {
		if st.needDefined(v); isInteger(v) {
			st.failWith(ErrLimit, "this number is too large for a count or an index")
		}
		st.fail("expected an integer, not %s", TypeName(v))
	}
	return n
}

func (st *state) toFloat(v Value) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case *big.Int:
		f, _ := v.Float64()
		return st.finite(f)
	}
	if st.needDefined(v); !isNumber(v) {
		st.fail("expected a number, not %s", TypeName(v))
	}
	return float64(st.toInt(v))
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func (st *state) finite(f float64) float64 {
	if !isFinite(f) {
		st.fail("the number is out of range for a float")
	}
	return f
}

// truncate returns the whole part of f.
func (st *state) truncate(f float64) Value {
	if math.Abs(f) < 1<<62 {
		return int(f)
	}
	if !isFinite(f) {
		st.fail("cannot convert %s to an integer", formatFloat(f))
	}
	n, _ := big.NewFloat(f).Int(nil)
	return shrink(n)
}

// chargeNumbers charges for arithmetic that is not done in one machine word.
func (st *state) chargeNumbers(operands ...Value) {
	for _, v := range operands {
		if n, ok := v.(*big.Int); ok {
			words := len(n.Bits())
			st.step(4 + words + words*words/32)
		}
	}
}

func (st *state) checkBits(bits int) {
	if bits > maxIntBits {
		st.failWith(ErrLimit, "an integer grows beyond %d bits", maxIntBits)
	}
}

func (st *state) signed(op string, v Value) Value {
	if result, ok := st.askUnary(op, v, nil); ok {
		return result
	}
	v = plainNumber(v)
	f, isFloat := v.(float64)
	switch {
	case isFloat && op == "-":
		return -f
	case isFloat:
		return f
	case !isNumber(v):
		st.needDefined(v)
		st.fail("cannot apply the sign %s to %s", op, TypeName(v))
	}
	return st.arithmetic(op, 0, v)
}

func (st *state) arithmetic(op string, a, b Value) Value {
	if (op[0] == '/' || op == "%") && !Truth(b) {
		st.fail("division by zero")
	}
	x, xSmall := smallInt(a)
	y, ySmall := smallInt(b)
	if xSmall && ySmall {
		if v, ok := wordArithmetic(op, x, y); ok {
			return v
		}
	}
	st.chargeNumbers(a, b)
	if isInteger(a) && isInteger(b) && (op != "**" || bigInt(b).Sign() >= 0) {
		return st.bigArithmetic(op, bigInt(a), bigInt(b))
	}
	return st.floatArithmetic(op, st.toFloat(a), st.toFloat(b))
}

// wordArithmetic reports false where the result may not fit.
func wordArithmetic(op string, x, y int) (Value, bool) {
	within := func(bits int) bool { return -1<<bits < min(x, y) && max(x, y) < 1<<bits }
	switch {
	case !within(53):
	case op == "+":
		return x + y, true
	case op == "-":
		return x - y, true
	case op == "*" && within(31):
		return x * y, true
	case op == "/":
		return float64(x) / float64(y), true
	case op == "//", op == "%":
		quotient, rest := x/y, x%y
		if rest != 0 && rest < 0 != (y < 0) {
			quotient, rest = quotient-1, rest+y
		}
		if op == "%" {
			return rest, true
		}
		return quotient, true
	}
	return nil, false
}

func (st *state) bigArithmetic(op string, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		st.step(x.BitLen() + y.BitLen())
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 {
			f = math.Copysign(0, float64(y.Sign()))
		}
		return st.finite(f)
	case "**":
		if x.BitLen() > 1 {
			exponent := maxIntBits + 1
			if y.BitLen() < 31 {
				exponent = int(y.Int64())
			}
			st.checkBits((x.BitLen() - 1) * exponent)
		}
		st.chargeNumbers(z.Exp(x, y, nil))
	default:
		_, rest := z.QuoRem(x, y, new(big.Int))
		if rest.Sign() != 0 && rest.Sign() != y.Sign() {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == "%" {
			z = rest
		}
	}
	st.checkBits(z.BitLen())
	st.allocate(z.BitLen()/8, 1)
	st.step(4)
	return shrink(z)
}

func (st *state) floatArithmetic(op string, x, y float64) Value {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return st.floatPower(x, y)
	}
	if isFinite(x) && isFinite(y) { // Mod takes a round for each bit between the exponents
		st.step(max(math.Ilogb(max(math.Abs(x), math.Abs(y)))-math.Ilogb(y), 0))
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && rest < 0 != (y < 0) {
		quotient, rest = quotient-1, rest+y
	}
	switch {
	case op == "%":
		return math.Copysign(rest, y)
	case quotient == 0:
		return math.Copysign(0, x/y)
	}
	return math.Ceil(quotient - 0.5) // whole already, but for rounding errors
}

func (st *state) floatPower(x, y float64) float64 {
	switch {
	case !isFinite(x) || !isFinite(y):
		return math.Pow(x, y)
	case x == 0 && y < 0:
		st.fail("division by zero")
	case y == math.Trunc(y) && math.Abs(y) <= 4096 && x != 0:
		// math.Pow may be off in the last digit, which would show in the SQL: 10 ** -5 must print as 1e-05.
		st.step(64)
		base, z := big.NewFloat(x).SetPrec(256), big.NewFloat(1).SetPrec(256)
		for n := int(math.Abs(y)); n > 0; n >>= 1 {
			if n&1 == 1 {
				z.Mul(z, base)
			}
			base.Mul(base, base)
		}
		if y < 0 {
			z.Quo(big.NewFloat(1), z)
		}
		f, _ := z.Float64()
		return st.finite(f)
	case x < 0 && y != math.Trunc(y):
		st.fail("a negative number has no real power of %s", formatFloat(y))
	}
	return st.finite(math.Pow(x, y))
}

// round is Python's: on the exact value, with a half going to the even neighbour.
func (st *state) round(v Value, digits int) Value {
	f, isFloat := v.(float64)
	exact := new(big.Rat)
	switch {
	case !isFloat && digits >= 0:
		return st.signed("+", v)
	case isFloat && (!isFinite(f) || digits > 400):
		return f
	case isFloat:
		exact.SetFloat64(f)
	default:
		exact.SetInt(bigInt(v))
	}
	digits = max(digits, -maxIntBits/3)
	st.step(64 + 4*max(digits, -digits) + exact.Num().BitLen())
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	exact.Mul(exact, scale)
	whole, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if order := rest.Lsh(rest, 1).Cmp(exact.Denom()); order > 0 || order == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	exact.Quo(exact.SetInt(whole), scale)
	if !isFloat {
		return shrink(exact.Num())
	}
	rounded, _ := exact.Float64()
	return math.Copysign(st.finite(rounded), f)
}

// formatFloat is Python's repr.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case !isFinite(f):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'f', -1, 64), "+"))
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func cutSign(s string) (sign, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[:1], s[1:]
	}
	return "", s
}

// parseInt is Python's int(s, base), where a base of 0 goes by the prefix.
func parseInt(s string, base int) (Value, bool) {
	sign, digits := cutSign(strings.ToLower(strings.TrimFunc(s, isSpace)))
	for _, p := range []struct {
		prefix string
		base   int
	}{{"0b", 2}, {"0o", 8}, {"0x", 16}} {
		if rest, ok := strings.CutPrefix(digits, p.prefix); ok && (base == 0 || base == p.base) {
			digits, base = strings.TrimPrefix(rest, "_"), p.base
			break
		}
	}
	if base == 0 {
		base = 10
	}
	if base < 2 || base > 36 || digits == "" || digits[0] == '_' || len(digits) > maxIntBits/6 ||
		digitsEnd(digits, 0, "0123456789abcdefghijklmnopqrstuvwxyz"[:base]) != len(digits) {
		return nil, false
	}
	digits = sign + strings.ReplaceAll(digits, "_", "")
	if n, err := strconv.ParseInt(digits, base, 0); err == nil {
		return int(n), true
	}
	return new(big.Int).SetString(digits, base)
}

// parseFloat is Python's float(s).
func parseFloat(s string) (float64, bool) {
	s = strings.TrimFunc(s, isSpace)
	for i := range len(s) {
		betweenDigits := i > 0 && s[i-1]-'0' < 10 && i+1 < len(s) && s[i+1]-'0' < 10
		if s[i] == '_' && !betweenDigits || s[i]|0x20 == 'x' {
			return 0, false
		}
	}
	if _, word := cutSign(s); strings.EqualFold(word, "nan") {
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

func numberAttribute(v Value, name string) (Value, bool) {
	f, isFloat := v.(float64)
	switch {
	case name == "is_integer" && isFloat:
		return builtin(func(c *Call) Value { c.bind(); return isFinite(f) && f == math.Trunc(f) }), true
	case name == "bit_length" && !isFloat:
		return builtin(func(c *Call) Value { c.bind(); return bigInt(v).BitLen() }), true
	}
	return nil, false
}
