package pylib

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

const (
	// precision is the number of digits that Python keeps of a result.
	precision = 28
	// maxExponent bounds the work of one operation. Python's bound is a million.
	maxExponent = 20_000
)

var errDecimalRange = errors.New("the decimal has too many digits")

// decimal is decimal.Decimal: coefficient times ten to the exponent. It has no negative zero.
type decimal struct {
	coefficient *big.Int // nil if the number is not finite
	exponent    int
	nonFinite   float64
}

var decimalForm = regexp.MustCompile(`^([-+]?\d*)\.?(\d*)(?:[eE]([-+]?\d{1,4}))?$`)

// Decimal returns the decimal.Decimal that text spells, with its trailing zeros.
func Decimal(text string) (jinja.Value, bool) {
	if m := decimalForm.FindStringSubmatch(text); m != nil {
		coefficient, ok := new(big.Int).SetString(m[1]+m[2], 10)
		return decimal{coefficient: coefficient, exponent: atoi(m[3]) - len(m[2])}, ok
	}
	f, err := strconv.ParseFloat(text, 64)
	return decimal{nonFinite: f}, err == nil && (math.IsNaN(f) || math.IsInf(f, 0))
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (d decimal) digits() string { return strings.TrimPrefix(d.coefficient.String(), "-") }

func (d decimal) rat() *big.Rat {
	whole := d.rescaled(min(d.exponent, 0))
	return new(big.Rat).SetFrac(whole.coefficient, powerOfTen(-whole.exponent))
}

func (d decimal) float() float64 {
	if d.coefficient == nil {
		return d.nonFinite
	}
	f, _ := d.rat().Float64()
	return f
}

// rescaled returns d with another exponent, rounded half to even.
func (d decimal) rescaled(exponent int) decimal {
	if exponent > d.exponent {
		return decimal{coefficient: roundHalfEven(d.coefficient, powerOfTen(exponent-d.exponent)), exponent: exponent}
	}
	return decimal{coefficient: new(big.Int).Mul(d.coefficient, powerOfTen(d.exponent-exponent)), exponent: exponent}
}

// rounded keeps at most n digits.
func (d decimal) rounded(n int) decimal {
	for len(d.digits()) > n { // twice if a carry adds one
		d = d.rescaled(d.exponent + len(d.digits()) - n)
	}
	return d
}

// trimmed drops trailing zeros until the exponent is the given one.
func (d decimal) trimmed(exponent int) decimal {
	digits := d.digits()
	zeros := len(digits) - len(strings.TrimRight(digits, "0"))
	if d.coefficient.Sign() == 0 {
		return decimal{coefficient: d.coefficient, exponent: exponent}
	}
	return d.rescaled(max(d.exponent, min(exponent, d.exponent+zeros)))
}

func (d decimal) normalized() decimal {
	if d.coefficient.Sign() == 0 {
		return d.trimmed(0)
	}
	return d.trimmed(math.MaxInt)
}

func (d decimal) Number() jinja.Value {
	if d.coefficient != nil && d.rat().IsInt() {
		return jinja.ValueOf(d.rat().Num())
	}
	return d.float()
}

func (d decimal) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	e, isDecimal := other.(decimal)
	if !isDecimal {
		e.coefficient = integer(other)
	}
	_, isFloat := other.(float64)
	switch {
	case isFloat && !isComparison(op) && op != "in":
		return nil, true, fmt.Errorf("cannot apply %s to a Decimal and a float; use the float filter", op)
	case isFloat && d.coefficient != nil && rational(other) != nil:
		return compared(op, d.rat().Cmp(rational(other)), reflected)
	case d.coefficient == nil || e.coefficient == nil || op == "in":
		return nil, false, nil // what is not finite counts as a float
	case isComparison(op):
		return compared(op, d.rat().Cmp(e.rat()), reflected)
	case reflected:
		d, e = e, d
	}
	result, err := d.arithmetic(op, e)
	if err != nil {
		return nil, true, err
	}
	if result = result.rounded(precision); max(result.exponent, -result.exponent) > maxExponent {
		return nil, true, errDecimalRange
	}
	return result, true, nil
}

func (d decimal) arithmetic(op string, e decimal) (decimal, error) {
	if e.coefficient.Sign() == 0 && (op[0] == '/' || op == "%") {
		return d, errDivisionByZero
	}
	exponent := min(d.exponent, e.exponent)
	x, y := d.rescaled(exponent).coefficient, e.rescaled(exponent).coefficient
	switch op {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x, exponent = x.Mul(d.coefficient, e.coefficient), d.exponent+e.exponent
	case "%":
		x.Rem(x, y)
	case "//":
		x, exponent = x.Quo(x, y), 0
	case "/":
		return d.divided(e), nil
	default:
		return d.power(e)
	}
	return decimal{coefficient: x, exponent: exponent}, nil
}

func (d decimal) divided(e decimal) decimal {
	shift := max(precision+2+len(e.digits())-len(d.digits()), 0)
	quotient, rest := new(big.Int).QuoRem(d.rescaled(d.exponent-shift).coefficient, e.coefficient, new(big.Int))
	result := decimal{coefficient: quotient, exponent: d.exponent - shift - e.exponent}
	if rest.Sign() == 0 {
		return result.trimmed(d.exponent - e.exponent)
	}
	// One more digit keeps what is left over from being rounded as an exact half.
	result = result.rescaled(result.exponent - 1)
	result.coefficient.Add(result.coefficient, big.NewInt(int64(quotient.Sign())))
	return result
}

func (d decimal) power(e decimal) (decimal, error) {
	n, isWhole := e.Number().(int)
	if !isWhole {
		return d, errors.New("the power of a Decimal must be a whole number; use the float filter on both")
	}
	count := max(n, -n)
	if count < 0 || count > maxExponent/(len(d.digits())+max(d.exponent, -d.exponent)) {
		return d, errDecimalRange
	}
	result := decimal{coefficient: new(big.Int).Exp(d.coefficient, big.NewInt(int64(count)), nil)}
	if result.exponent = d.exponent * count; n < 0 {
		return decimal{coefficient: big.NewInt(1)}.arithmetic("/", result)
	}
	return result, nil
}

func (d decimal) Unary(op string, arg jinja.Value) (jinja.Value, bool, error) {
	switch places, isInt := arg.(int); {
	case d.coefficient == nil:
		return nil, false, nil
	case op == "int":
		return new(big.Int).Quo(d.rat().Num(), d.rat().Denom()), true, nil
	case op == "round" && arg == nil:
		return d.rescaled(0).coefficient, true, nil
	case op == "round" && (!isInt || places > maxExponent || places < -maxExponent):
		return nil, true, errors.New("the precision of round() must be a small integer")
	case op == "round":
		return d.rescaled(-places), true, nil
	case op == "-" || op == "abs" && d.coefficient.Sign() < 0:
		d.coefficient = new(big.Int).Neg(d.coefficient)
	}
	return d.rounded(precision), true, nil
}

func (d decimal) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "is_nan":
		return constant(math.IsNaN(d.nonFinite)), true
	case "is_infinite":
		return constant(math.IsInf(d.nonFinite, 0)), true
	case "is_finite":
		return constant(d.coefficient != nil), true
	case "is_zero":
		return constant(!d.Truth()), true
	}
	if d.coefficient == nil {
		return nil, false
	}
	switch name {
	case "normalize":
		return constant(d.rounded(precision).normalized()), true
	case "to_integral", "to_integral_value":
		return constant(d.rescaled(max(d.exponent, 0))), true
	case "quantize":
		return unary("exp", func(v jinja.Value) (jinja.Value, error) {
			if e, ok := v.(decimal); ok || integer(v) != nil {
				return d.rescaled(e.exponent), nil
			}
			return nil, fmt.Errorf("quantize() needs a Decimal or an integer, not %s", jinja.TypeName(v))
		}), true
	}
	return nil, false
}

func (d decimal) Truth() bool      { return d.coefficient == nil || d.coefficient.Sign() != 0 }
func (d decimal) TypeName() string { return "Decimal" }

func (d decimal) Key() string {
	if d.coefficient == nil {
		return d.Repr()
	}
	return d.normalized().Repr()
}
