package jinja

import "strings"

const pageWidth = 80

// prettyPrinter lays values out as Python's pprint does: on one line if they fit, and else an item on each.
type prettyPrinter struct{ builder }

func pprintFilter(c *Call) Value {
	p := prettyPrinter{builder{st: c.st}}
	p.value(c.only(), 0, 0)
	return p.str()
}

func (p *prettyPrinter) flat(v Value) string {
	flat := printer{builder: builder{st: p.st}, sortKeys: true}
	flat.repr(v)
	return flat.text.String()
}

func (p *prettyPrinter) newline(indent int) {
	p.writeString("\n")
	p.repeat(" ", indent)
}

// value writes v at the column indent, leaving room for reserved characters after it.
func (p *prettyPrinter) value(v Value, indent, reserved int) {
	flat := p.flat(v)
	if s, ok := v.(Str); p.st.runeCount(flat) <= pageWidth-indent-reserved || !Truth(v) || ok && s.safe {
		p.writeString(flat)
		return
	}
	p.st.descend()
	switch x := v.(type) {
	case Str:
		p.longString(x, indent, reserved)
	case *List:
		p.items(v, "[", "]", indent, reserved)
	case *Tuple:
		if len(x.items) == 1 {
			p.items(v, "(", ",)", indent, reserved)
		} else {
			p.items(v, "(", ")", indent, reserved)
		}
	case *Dict, *Set:
		p.items(v, "{", "}", indent, reserved)
	default:
		p.writeString(flat)
	}
	p.st.ascend()
}

func (p *prettyPrinter) items(v Value, opener, closer string, indent, reserved int) {
	d, isDict := v.(*Dict)
	if isDict {
		v = p.st.dictItems(d, true)
	}
	p.writeString(opener)
	items := p.st.collect(v)
	for i, item := range items {
		column, after := indent+1, 1
		if i > 0 {
			p.writeString(",")
			p.newline(column)
		}
		if i == len(items)-1 {
			after = reserved + len(closer)
		}
		if isDict {
			key := p.flat(item.(*Tuple).items[0]) + ": "
			p.writeString(key)
			column, item = column+p.st.runeCount(key), item.(*Tuple).items[1]
		}
		p.value(item, column, after)
	}
	p.writeString(closer)
}

// longString writes s as adjacent literals, cut after newlines and whitespace.
func (p *prettyPrinter) longString(s Str, indent, reserved int) {
	outermost := indent == 0
	if outermost { // the literals will stand in brackets
		indent, reserved = 1, reserved+1
	}
	var literals []string
	lines := p.st.lines(s, true)
	for i, line := range lines {
		for start, end := 0, 0; end < len(line.text); {
			rest := strings.TrimLeftFunc(line.text[end:], func(r rune) bool { return !isSpace(r) })
			next := len(line.text) - len(strings.TrimLeftFunc(rest, isSpace))
			room := pageWidth - indent
			if i == len(lines)-1 && next == len(line.text) {
				room -= reserved
			}
			if end > start && p.st.runeCount(p.flat(plain(line.text[start:next]))) > room {
				literals, start = append(literals, quote(line.text[start:end])), end
			}
			if end = next; end == len(line.text) {
				literals = append(literals, quote(line.text[start:]))
			}
		}
	}
	bracketed := outermost && len(literals) > 1
	if bracketed {
		p.writeString("(")
	}
	for i, literal := range literals {
		if i > 0 {
			p.newline(indent)
		}
		p.writeString(literal)
	}
	if bracketed {
		p.writeString(")")
	}
}
