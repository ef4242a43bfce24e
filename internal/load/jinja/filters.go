package jinja

import (
	"fmt"
	"math"
	"strings"
)

// filters are Jinja's built-in filters. The first argument is the filtered value.
var filters map[string]builtin

func init() {
	recase := func(change func(string) string) builtin {
		return func(c *Call) Value { return c.st.recase(c.st.str(c.only()), change) }
	}
	filters = map[string]builtin{
		"default": defaultFilter, "attr": attrFilter,
		"abs": absFilter, "int": intFilter, "float": floatFilter, "round": roundFilter, "filesizeformat": fileSizeFilter,

		"lower": recase(lower), "upper": recase(upper), "capitalize": recase(capitalize),
		"title":  func(c *Call) Value { return markUnsafe(c.st.recase(c.st.str(c.only()), titleWords)) },
		"string": func(c *Call) Value { return c.st.str(c.only()) },
		"trim":   func(c *Call) Value { return strMethods["strip"](c.st.str(c.shift()), c) },
		"center": centerFilter, "format": formatFilter, "indent": indentFilter, "replace": replaceFilter,
		"truncate": truncateFilter, "wordcount": wordCountFilter, "wordwrap": wordWrapFilter,
		"pprint": pprintFilter, "tojson": toJSONFilter,

		"safe":        func(c *Call) Value { return markSafe(c.st.str(c.only())) },
		"escape":      func(c *Call) Value { return c.st.escape(c.st.str(c.only())) },
		"forceescape": func(c *Call) Value { return c.st.escape(markUnsafe(c.st.str(c.only()))) },
		"striptags":   stripTagsFilter, "urlencode": urlEncodeFilter, "urlize": urlizeFilter, "xmlattr": xmlAttrFilter,

		"list":   func(c *Call) Value { return &List{c.st.collect(c.only())} },
		"length": lengthFilter, "first": firstFilter, "last": lastFilter, "random": randomFilter, "items": itemsFilter,
		"reverse": reverseFilter, "join": joinFilter, "sum": sumFilter, "batch": batchFilter, "slice": sliceFilter,
		"sort": sortFilter, "dictsort": dictSortFilter, "groupby": groupByFilter, "unique": uniqueFilter,
		"min": extremeFilter("<"), "max": extremeFilter(">"), "map": mapFilter,
		"select": selectFilter(true, false), "selectattr": selectFilter(true, true),
		"reject": selectFilter(false, false), "rejectattr": selectFilter(false, true),
	}
	filters["d"], filters["e"], filters["count"] = filters["default"], filters["escape"], filters["length"]
}

func defaultFilter(c *Call) Value {
	v, fallback, ifFalse := c.shift(), Value(Str{}), false
	c.bind("default_value?", &fallback, "boolean?", &ifFalse)
	if isUndefined(v) || ifFalse && !Truth(v) {
		return fallback
	}
	return v
}

func attrFilter(c *Call) Value {
	owner, name := c.shift(), Str{}
	c.bind("name", &name)
	if v, ok := c.st.attribute(owner, name.text); ok {
		return v
	}
	return &Undefined{name: name, owner: TypeName(owner)}
}

func absFilter(c *Call) Value {
	v := c.only()
	if result, ok := c.st.askUnary("abs", v, nil); ok {
		return result
	}
	v = plainNumber(v)
	if f, ok := v.(float64); ok {
		return math.Abs(f)
	}
	if isInteger(v) && bigInt(v).Sign() < 0 {
		return c.st.signed("-", v)
	}
	return c.st.signed("+", v)
}

func intFilter(c *Call) Value {
	v, fallback, base := c.shift(), Value(0), 10
	c.bind("default?", &fallback, "base?", &base)
	if result, ok := c.st.askUnary("int", v, nil); ok {
		return result
	}
	v = plainNumber(v)
	c.st.needDefined(v)
	if s, ok := v.(Str); ok {
		c.st.step(4 + len(s.text))
		if n, ok := parseInt(s.text, base); ok {
			c.st.chargeNumbers(n)
			return n
		}
		if f, ok := parseFloat(s.text); ok && isFinite(f) {
			v = f
		}
	}
	if f, ok := v.(float64); ok && !math.IsNaN(f) {
		return c.st.truncate(f)
	}
	if isInteger(v) {
		return c.st.signed("+", v)
	}
	return fallback
}

// asFloat is Python's float(v).
func (st *state) asFloat(v Value) (float64, bool) {
	v = plainNumber(v)
	if s, ok := v.(Str); ok {
		st.step(4 + len(s.text))
		return parseFloat(s.text)
	}
	if st.needDefined(v); !isNumber(v) {
		return 0, false
	}
	return st.toFloat(v), true
}

func floatFilter(c *Call) Value {
	v, fallback := c.shift(), Value(0.0)
	c.bind("default?", &fallback)
	if f, ok := c.st.asFloat(v); ok {
		return f
	}
	return fallback
}

func roundFilter(c *Call) Value {
	st, v, precision, method := c.st, c.shift(), Value(0), "common"
	c.bind("precision?", &precision, "method?", &method)
	if st.needDefined(v); !isNumber(plainNumber(v)) {
		st.fail("cannot round a value of type %s", TypeName(v))
	}
	switch method {
	case "common":
		if result, ok := st.askUnary("round", v, precision); ok {
			return result
		}
		v = plainNumber(v)
		if precision == nil {
			return st.whole(st.round(v, 0), math.Trunc)
		}
		return st.round(v, st.toInt(precision))
	case "ceil", "floor":
		direction := math.Ceil
		if method == "floor" {
			direction = math.Floor
		}
		scale := st.operate("**", 10, precision)
		return st.operate("/", st.whole(plainNumber(st.operate("*", v, scale)), direction), scale)
	}
	st.fail("the method of round() must be common, ceil or floor")
	return nil
}

// whole rounds a number to an integer.
func (st *state) whole(v Value, direction func(float64) float64) Value {
	if f, ok := v.(float64); ok {
		return st.truncate(direction(f))
	}
	return v
}

func fileSizeFilter(c *Call) Value {
	v, binary := c.shift(), false
	c.bind("binary?", &binary)
	size, ok := c.st.asFloat(v)
	if !ok {
		c.st.fail("filesizeformat() needs a number")
	}
	base, units := 1000.0, "kB MB GB TB PB EB ZB YB"
	if binary {
		base, units = 1024, "KiB MiB GiB TiB PiB EiB ZiB YiB"
	}
	if size == 1 {
		return plain("1 Byte")
	}
	if size < base {
		return plain(c.st.repr(c.st.truncate(size)) + " Bytes")
	}
	c.st.step(32)
	next, unit := base, ""
	for unit = range strings.FieldsSeq(units) {
		if next *= base; size < next {
			break
		}
	}
	return plain(fmt.Sprintf("%s %s", c.st.format(base*size/next, ".1f"), unit))
}
