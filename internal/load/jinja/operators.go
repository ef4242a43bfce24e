package jinja

import "slices"

// operate applies one of + - * / // % and **.
func (st *state) operate(op string, a, b Value) Value {
	if isNumber(a) && isNumber(b) {
		return st.arithmetic(op, a, b)
	}
	switch op {
	case "+":
		if x, ok := a.(Str); ok {
			if y, ok := b.(Str); ok {
				return st.concatMarkup(x, y)
			}
		}
		if x, y, ok := sameSequences(a, b); ok {
			return sequenceLike(a, st.joined(x, y))
		}
	case "-":
		_, aIsView := a.(*view)
		_, bIsView := b.(*view)
		_, aIsSet := a.(*Set)
		_, bIsSet := b.(*Set)
		if aIsSet && bIsSet || (aIsView || bIsView) && !isUndefined(a) && isIterable(a) && isIterable(b) {
			return st.toSet(a).filter(st, st.toSet(b), false)
		}
	case "*":
		if v, ok := st.repeated(a, b); ok {
			return v
		}
		if v, ok := st.repeated(b, a); ok {
			return v
		}
	case "%":
		if format, ok := a.(Str); ok {
			return st.percentFormat(format, b)
		}
	}
	return st.hostOperate(op, a, b)
}

func sequenceLike(model Value, items []Value) Value {
	if _, ok := model.(*Tuple); ok {
		return &Tuple{items: items}
	}
	return &List{items}
}

func (st *state) repeated(v, times Value) (Value, bool) {
	if !isInteger(times) {
		return nil, false
	}
	if s, ok := v.(Str); ok {
		b, n := builder{st: st}, st.toInt(times)
		if len(s.segments) == 0 || n > 64 { // a long run of padding is not worth a segment for each copy
			b.repeat(s.text, n)
			return b.strLike(s), true
		}
		for range n {
			b.write(s)
		}
		return b.strLike(s), true
	}
	items, _, ok := sameSequences(v, v)
	if !ok {
		return nil, false
	}
	n := max(st.toInt(times), 0)
	if len(items) == 0 {
		n = 0
	}
	st.allocate(n, len(items)*slotCost)
	return sequenceLike(v, slices.Repeat(items, n)), true
}

func (st *state) askOperands(op string, a, b Value) (Value, bool) {
	for i, pair := range [2][2]Value{{a, b}, {b, a}} {
		if operand, ok := pair[0].(Operand); ok {
			v, ok, err := operand.Operate(op, pair[1], i == 1)
			if st.check(err); ok {
				return st.adopt(v), true
			}
		}
	}
	if x, y := plainNumber(a), plainNumber(b); op != "in" && isNumber(x) && isNumber(y) {
		if precedence(op) > 0 {
			return st.arithmetic(op, x, y), true
		}
		return st.compare(op, x, y), true
	}
	return nil, false
}

func (st *state) askUnary(op string, v, arg Value) (Value, bool) {
	operand, ok := v.(Unary)
	if !ok {
		return nil, false
	}
	result, ok, err := operand.Unary(op, arg)
	st.check(err)
	return st.adopt(result), ok
}

// hostOperate is the last resort of an operator.
func (st *state) hostOperate(op string, a, b Value) Value {
	st.needDefined(a)
	st.needDefined(b)
	v, ok := st.askOperands(op, a, b)
	if !ok {
		_, aIsStr := a.(Str)
		_, bIsStr := b.(Str)
		hint := ""
		if op == "+" && (aIsStr || bIsStr) {
			hint = "; ~ joins any two values as text"
		}
		st.fail("cannot apply %s to %s and %s%s", op, TypeName(a), TypeName(b), hint)
	}
	return v
}
