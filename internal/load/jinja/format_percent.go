package jinja

import "strings"

// percentFormatter is one use of `format % operand`.
type percentFormatter struct {
	st      *state
	text    string
	offset  int
	operand Value
	args    []Value // those not used yet
}

func (st *state) percentFormat(format Str, operand Value) Str {
	p := percentFormatter{st: st, text: format.text, operand: operand, args: []Value{operand}}
	mayGoUnused := false // Python takes any operand with items for a mapping, and need not use that
	switch operand := operand.(type) {
	case *Tuple:
		p.args = operand.items
	case *Dict, *List, *rangeValue, *Undefined, Indexer:
		mayGoUnused = true
	}
	b := builder{st: st}
	for {
		i := strings.IndexByte(p.text[p.offset:], '%')
		if i < 0 {
			break
		}
		st.step(4)
		b.writePart(format, p.offset, p.offset+i)
		if p.offset += i + 1; p.accept('%') {
			b.writePart(format, p.offset-1, p.offset)
		} else {
			b.write(p.conversion(format.safe))
		}
	}
	if len(p.args) > 0 && !mayGoUnused {
		st.fail("the format string has too few places for its arguments")
	}
	b.writePart(format, p.offset, len(p.text))
	return b.strLike(format)
}

func (p *percentFormatter) accept(c byte) bool {
	if p.offset == len(p.text) || p.text[p.offset] != c {
		return false
	}
	p.offset++
	return true
}

func (p *percentFormatter) argument() Value {
	if len(p.args) == 0 {
		p.st.fail("the format string has more places than arguments")
	}
	v := p.args[0]
	p.args = p.args[1:]
	return v
}

func (p *percentFormatter) size() int {
	if p.accept('*') {
		n := p.st.toInt(p.argument())
		p.st.checkLength(max(n, -(n + 1)))
		return n
	}
	n, _ := p.st.number(p.text, &p.offset)
	return n
}

func (p *percentFormatter) spec() formatSpec {
	if p.accept('(') {
		key, _, closed := strings.Cut(p.text[p.offset:], ")")
		v, ok := p.st.item(p.operand, plain(key))
		if !closed || !ok {
			p.st.fail("the format string needs a dict with the key %s", quote(abbreviate(key)))
		}
		p.args, p.offset = []Value{v}, p.offset+len(key)+1
	}
	rest := p.text[p.offset:]
	flags := rest[:len(rest)-len(strings.TrimLeft(rest, "-+ #0"))]
	p.st.scan(flags)
	p.offset += len(flags)
	spec := formatSpec{align: '>', precision: -1, alternate: strings.Contains(flags, "#"), width: p.size()}
	if spec.width < 0 || strings.Contains(flags, "-") {
		spec.align, spec.width = '<', max(spec.width, -spec.width)
	} else if strings.Contains(flags, "0") {
		spec.align, spec.fill = '=', "0"
	}
	if strings.Contains(flags, "+") {
		spec.sign = '+'
	} else if strings.Contains(flags, " ") {
		spec.sign = ' '
	}
	if p.accept('.') {
		spec.precision = max(p.size(), 0)
	}
	_ = p.accept('h') || p.accept('l') || p.accept('L')
	if p.offset == len(p.text) {
		p.st.fail("the format string ends within a place; write %%%% for a percent sign")
	}
	spec.verb = p.text[p.offset]
	p.offset++
	return spec
}

func (p *percentFormatter) conversion(escape bool) Str {
	st, spec := p.st, p.spec()
	if strings.IndexByte("sracdiuoxXeEfFgG", spec.verb) < 0 {
		st.fail("the format string has an unknown place at index %d; write %%%% for a percent sign", p.offset-1)
	}
	v := p.argument()
	switch spec.verb {
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return st.formatReal(st.toFloat(plainNumber(v)), spec)
	case 'd', 'i', 'u', 'o', 'x', 'X':
		v = plainNumber(v)
		if f, ok := v.(float64); ok && strings.IndexByte("diu", spec.verb) >= 0 {
			v = st.truncate(f)
		}
		if st.needDefined(v); !isInteger(v) {
			st.fail("%%%c needs an integer, not %s", spec.verb, TypeName(v))
		}
		spec.minDigits = spec.precision
		return st.formatInteger(v, spec)
	case 'c':
		if s, ok := v.(Str); !ok || st.runeCount(s.text) != 1 {
			v = plain(st.character(v))
		}
		spec.verb, spec.precision = 's', -1
	}
	if spec.align == '=' {
		spec.align, spec.fill = '>', ""
	}
	return st.formatText(st.escapeIf(escape, st.convert(spec.verb, v)), spec)
}
