package pyyaml

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// maxNumberLength bounds the time that reading one number takes. Python has the same bound.
const maxNumberLength = 4300

var (
	intForm   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	floatForm = regexp.MustCompile(`^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|` +
		`[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timestampForm = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|[-+](\d\d?)(?::(\d\d))?))?)?$`)
	booleans = map[string]bool{"yes": true, "true": true, "on": true, "no": false, "false": false, "off": false}
)

// implicitTag gives the type of a scalar that has neither quotes nor a tag.
func implicitTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return "!!bool"
	case "<<":
		return "!!merge"
	case "=":
		return "!!value"
	}
	switch {
	case strings.IndexByte("+-.0123456789", text[0]) < 0:
	case intForm.MatchString(text):
		return "!!int"
	case floatForm.MatchString(text):
		return "!!float"
	case len(text) >= len(time.DateOnly) && timestampForm.MatchString(text):
		return "!!timestamp"
	}
	return "!!str"
}

// construct makes a scalar's value. Its errors quote nothing, since the text may be a password.
func construct(tag, text string) (jinja.Value, error) {
	switch tag {
	case "", "!!str", "!!merge", "!!value":
		return jinja.ValueOf(text), nil
	case "!!null":
		return nil, nil
	case "!!bool":
		if b, ok := booleans[strings.ToLower(text)]; ok {
			return b, nil
		}
		return nil, errors.New("the value is not a boolean")
	case "!!int", "!!float":
		return number(tag, text)
	case "!!timestamp":
		return timestamp(text)
	case "!!binary":
		return nil, errors.New("moult does not read !!binary values")
	}
	return nil, errors.New("a value that starts with ! has a tag, and this one is unknown")
}

func number(tag, text string) (jinja.Value, error) {
	if len(text) > maxNumberLength {
		return nil, errors.New("the number has too many digits")
	}
	digits, negative := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(text, "_", "")), "-")
	if tag == "!!float" {
		return float(digits, negative)
	}
	total := new(big.Int)
	for i, part := range strings.Split(digits, ":") {
		base := 10
		if i == 0 {
			base = 0 // by its prefix
		}
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, errors.New("the value is not an integer")
		}
		total.Add(total.Mul(total, big.NewInt(60)), n)
	}
	if negative {
		total.Neg(total)
	}
	return jinja.ValueOf(total), nil
}

func float(digits string, negative bool) (jinja.Value, error) {
	total := 0.0
	for part := range strings.SplitSeq(strings.NewReplacer(".inf", "inf", ".nan", "nan").Replace(digits), ":") {
		f, err := strconv.ParseFloat(part, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, errors.New("the value is not a number")
		}
		total = total*60 + f
	}
	if negative {
		total = math.Copysign(total, -1)
	}
	return total, nil
}

func timestamp(text string) (jinja.Value, error) {
	parts := timestampForm.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("the value is not a date")
	}
	parts[7] = (parts[7] + "000000")[:6]
	n := make([]int, len(parts))
	for i, part := range parts {
		n[i], _ = strconv.Atoi(part) // an omitted part is zero
	}
	offset := n[9]*3600 + n[10]*60
	if strings.HasPrefix(parts[8], "-") {
		offset = -offset
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, time.FixedZone("", offset))
	if n[1] == 0 || int(t.Month()) != n[2] || t.Day() != n[3] || n[4] > 23 || n[5] > 59 || n[6] > 59 || n[9] > 23 {
		return nil, errors.New("the value has the form of a date, but there is no such date or time")
	}
	if parts[4] == "" {
		return pylib.Date(t), nil
	}
	return pylib.DateTime(t, parts[8] != ""), nil
}
