package jinja

// tests are Jinja's built-in tests, as in `x is defined`.
var tests map[string]builtin

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

func init() {
	remainder := func(c *Call, v, divisor Value, want int) bool { return c.st.equal(c.st.operate("%", v, divisor), want) }
	cased := func(method string) builtin {
		return func(c *Call) Value { return strMethods[method](c.st.str(c.shift()), c) }
	}
	tests = map[string]builtin{
		"odd":    func(c *Call) Value { return remainder(c, c.only(), 2, 1) },
		"even":   func(c *Call) Value { return remainder(c, c.only(), 2, 0) },
		"lower":  cased("islower"),
		"upper":  cased("isupper"),
		"filter": func(c *Call) Value { return isNamed(c.only(), c.st.env.Filters, filters) },
		"test":   func(c *Call) Value { return isNamed(c.only(), c.st.env.Tests, tests) },
		"divisibleby": func(c *Call) Value {
			v, divisor := operands(c, "num")
			return remainder(c, v, divisor, 0)
		},
		"sameas": func(c *Call) Value { return c.st.identical(operands(c, "other")) },
		"in": func(c *Call) Value {
			v, container := operands(c, "seq")
			return c.st.contains(container, v)
		},
	}
	for name, holds := range map[string]func(Value) bool{
		"defined":   func(v Value) bool { return !isUndefined(v) },
		"undefined": isUndefined,
		"none":      func(v Value) bool { return v == nil },
		"true":      func(v Value) bool { return is[bool](v) && Truth(v) },
		"false":     func(v Value) bool { return is[bool](v) && !Truth(v) },
		"boolean":   is[bool],
		"integer":   func(v Value) bool { return isInteger(v) && !is[bool](v) },
		"float":     is[float64],
		"number":    func(v Value) bool { return isNumber(plainNumber(v)) },
		"string":    is[Str],
		"mapping":   is[*Dict],
		"iterable":  func(v Value) bool { return isIterable(v) || is[*loop](v) },
		"sequence":  func(v Value) bool { return is[Str](v) || is[Sequence](v) || is[*Dict](v) || isUndefined(v) },
		"escaped":   func(v Value) bool { return is[Str](v) && v.(Str).safe },
		"callable": func(v Value) bool {
			return is[builtin](v) || is[*Macro](v) || is[Callable](v) || is[*loop](v) || isUndefined(v)
		},
	} {
		tests[name] = func(c *Call) Value { return holds(c.only()) }
	}
	for _, names := range [][]string{
		{"==", "eq", "equalto"}, {"!=", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le"}, {">", "gt", "greaterthan"},
		{">=", "ge"},
	} {
		for _, name := range names {
			tests[name] = func(c *Call) Value {
				a, b := operands(c, "other")
				return c.st.compare(names[0], a, b)
			}
		}
	}
}

func operands(c *Call, second string) (a, b Value) {
	c.bind("value", &a, second, &b)
	return a, b
}

func isNamed(v Value, hosts map[string]Func, builtins map[string]builtin) bool {
	name, _ := v.(Str)
	return hosts[name.text] != nil || builtins[name.text] != nil
}
