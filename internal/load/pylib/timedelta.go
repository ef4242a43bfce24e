package pylib

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// timeDelta is datetime.timedelta, in microseconds.
type timeDelta int64

const (
	second timeDelta = 1e6
	minute           = 60 * second
	hour             = 60 * minute
	day              = 24 * hour
)

var errDivisionByZero = errors.New("division by zero")

var timeDeltaClass = &class{
	name: "datetime.timedelta", Func: newTimeDelta, Vars: jinja.Vars{"resolution": timeDelta(1)},
}

func newTimeDelta(c *jinja.Call) (jinja.Value, error) {
	v := [...]jinja.Value{0, 0, 0, 0, 0, 0, 0}
	if err := c.Bind("days?", &v[0], "seconds?", &v[1], "microseconds?", &v[2], "milliseconds?", &v[3],
		"minutes?", &v[4], "hours?", &v[5], "weeks?", &v[6]); err != nil {
		return nil, err
	}
	total := new(big.Rat)
	for i, unit := range []timeDelta{day, second, 1, 1000, minute, hour, 7 * day} {
		count := rational(v[i])
		if count == nil {
			return nil, fmt.Errorf("timedelta() needs integers or finite floats, not %s; try the int filter",
				jinja.TypeName(v[i]))
		}
		total.Add(total, count.Mul(count, unit.rat()))
	}
	return roundedDelta(total)
}

// rational returns the exact value of a bool, an int or a finite float, and nil for anything else.
func rational(v jinja.Value) *big.Rat {
	if f, ok := v.(float64); ok {
		return new(big.Rat).SetFloat64(f)
	}
	if n := integer(v); n != nil {
		return new(big.Rat).SetInt(n)
	}
	return nil
}

// integer returns the value of a bool or an int, and nil for anything else.
func integer(v jinja.Value) *big.Int {
	switch v := v.(type) {
	case bool:
		if v {
			return big.NewInt(1)
		}
		return new(big.Int)
	case int:
		return big.NewInt(int64(v))
	case *big.Int:
		return v
	}
	return nil
}

func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

// roundHalfEven returns the integer nearest to n/d, where d is positive.
func roundHalfEven(n, d *big.Int) *big.Int {
	quotient, rest := new(big.Int).DivMod(n, d, new(big.Int))
	if order := rest.Lsh(rest, 1).Cmp(d); order > 0 || order == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient
}

func roundedDelta(microseconds *big.Rat) (jinja.Value, error) {
	n := roundHalfEven(microseconds.Num(), microseconds.Denom())
	if n.BitLen() > 62 {
		return nil, errors.New("the timedelta is too long")
	}
	return timeDelta(n.Int64()), nil
}

func (d timeDelta) rat() *big.Rat { return big.NewRat(int64(d), 1) }

// parts are as Python keeps them: only days may be negative.
func (d timeDelta) parts() (days, seconds, microseconds int) {
	rest := (d%day + day) % day
	return int((d - rest) / day), int(rest / second), int(rest % second)
}

func (d timeDelta) seconds() float64 {
	f, _ := big.NewRat(int64(d), int64(second)).Float64()
	return f
}

func (d timeDelta) Attr(name string) (jinja.Value, bool) {
	days, seconds, microseconds := d.parts()
	return jinja.Vars{
		"days": days, "seconds": seconds, "microseconds": microseconds, "total_seconds": constant(d.seconds()),
	}.Attr(name)
}

func (d timeDelta) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if e, ok := other.(timeDelta); ok {
		if isComparison(op) {
			return compared(op, cmp.Compare(d, e), reflected)
		}
		return d.withDelta(op, e) // the left one always answers
	}
	x, n := d.rat(), rational(other)
	switch {
	case n == nil:
		return nil, false, nil
	case op == "*":
		x.Mul(x, n)
	case reflected || op != "/" && (op != "//" || integer(other) == nil):
		return nil, false, nil
	case n.Sign() == 0:
		return nil, true, errDivisionByZero
	case op == "/":
		x.Quo(x, n)
	default:
		x.SetInt(floor(x.Quo(x, n)))
	}
	result, err := roundedDelta(x)
	return result, true, err
}

func (d timeDelta) withDelta(op string, e timeDelta) (jinja.Value, bool, error) {
	switch op {
	case "+", "-":
		if op == "-" {
			e = -e
		}
		sum, err := roundedDelta((d + e).rat())
		return sum, true, err
	case "/", "//", "%":
		if e == 0 {
			return nil, true, errDivisionByZero
		}
		ratio := big.NewRat(int64(d), int64(e))
		if op == "/" {
			f, _ := ratio.Float64()
			return f, true, nil
		}
		if op == "//" {
			return floor(ratio), true, nil
		}
		return d - e*timeDelta(floor(ratio).Int64()), true, nil
	}
	return nil, false, nil
}

func (d timeDelta) Unary(op string, _ jinja.Value) (jinja.Value, bool, error) {
	if op == "-" || op == "abs" && d < 0 {
		return -d, true, nil
	}
	return d, op == "+" || op == "abs", nil
}

func (d timeDelta) Truth() bool      { return d != 0 }
func (d timeDelta) TypeName() string { return "timedelta" }
func (d timeDelta) Key() string      { return d.Repr() }

func (d timeDelta) String() string {
	days, seconds, microseconds := d.parts()
	out := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if microseconds != 0 {
		out += fmt.Sprintf(".%06d", microseconds)
	}
	switch days {
	case 0:
		return out
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, out)
	}
	return fmt.Sprintf("%d days, %s", days, out)
}

func (d timeDelta) Repr() string {
	days, seconds, microseconds := d.parts()
	var given []string
	for i, n := range []int{days, seconds, microseconds} {
		if n != 0 {
			given = append(given, fmt.Sprintf("%s=%d", []string{"days", "seconds", "microseconds"}[i], n))
		}
	}
	return "datetime.timedelta(" + cmp.Or(strings.Join(given, ", "), "0") + ")"
}
