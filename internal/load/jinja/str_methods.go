package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var strMethods map[string]func(Str, *Call) Value

func init() {
	strMethods = map[string]func(Str, *Call) Value{
		"strip":        stripMethod(true, true),
		"lstrip":       stripMethod(true, false),
		"rstrip":       stripMethod(false, true),
		"find":         findMethod(strings.Index, false),
		"rfind":        findMethod(strings.LastIndex, false),
		"index":        findMethod(strings.Index, true),
		"rindex":       findMethod(strings.LastIndex, true),
		"startswith":   affixMethod(strings.HasPrefix),
		"endswith":     affixMethod(strings.HasSuffix),
		"ljust":        padMethod('<'),
		"rjust":        padMethod('>'),
		"center":       padMethod('c'),
		"split":        func(s Str, c *Call) Value { return split(s, c, false) },
		"rsplit":       func(s Str, c *Call) Value { return split(s, c, true) },
		"partition":    func(s Str, c *Call) Value { return partition(s, c, false) },
		"rpartition":   func(s Str, c *Call) Value { return partition(s, c, true) },
		"format":       func(s Str, c *Call) Value { return c.st.braceFormat(s, c.Args, c.kwarg) },
		"format_map":   formatMap,
		"expandtabs":   expandTabs,
		"translate":    translate,
		"maketrans":    makeTranslation,
		"isidentifier": func(s Str, c *Call) Value { c.bind(); c.st.step(len(s.text)); return isIdentifier(s.text) },
		"count": func(s Str, c *Call) Value {
			sub, _, window, ok := searchArguments(s, c)
			if needle := c.strArg("sub", sub).text; ok {
				return strings.Count(window, needle)
			}
			return 0
		},
		"join": func(s Str, c *Call) Value {
			var parts []Str
			for _, item := range c.st.collect(c.only()) {
				parts = append(parts, c.st.escapeIf(s.safe, c.strArg("items", item)))
			}
			return c.st.join(s, parts)
		},
		"replace": func(s Str, c *Call) Value {
			var old, replacement Str
			count := -1
			c.bind("old", &old, "new", &replacement, "count?", &count)
			return c.st.replace(s, old.text, c.st.escapeIf(s.safe, replacement), count)
		},
		"removeprefix": func(s Str, c *Call) Value {
			c.st.scan(s.text)
			rest := strings.TrimPrefix(s.text, c.strArg("prefix", c.only()).text)
			return c.st.substring(s, len(s.text)-len(rest), len(s.text))
		},
		"removesuffix": func(s Str, c *Call) Value {
			c.st.scan(s.text)
			return c.st.substring(s, 0, len(strings.TrimSuffix(s.text, c.strArg("suffix", c.only()).text)))
		},
		"splitlines": func(s Str, c *Call) Value {
			var keep bool
			c.bind("keepends?", &keep)
			return strList(c.st.lines(s, keep))
		},
		"zfill": func(s Str, c *Call) Value {
			sign, _ := cutSign(s.text)
			b := builder{st: c.st}
			b.writePart(s, 0, len(sign))
			b.repeat("0", max(c.st.toInt(c.only()), 0)-c.st.runeCount(s.text))
			b.writePart(s, len(sign), len(s.text))
			return b.strLike(s)
		},
	}
	for name, change := range map[string]func(string) string{
		"lower": lower, "upper": upper, "capitalize": capitalize, "title": title, "swapcase": swapCase,
		"casefold": caseFold,
	} {
		strMethods[name] = func(s Str, c *Call) Value { c.bind(); return c.st.recase(s, change) }
	}
	every := func(is func(rune) bool, ifEmpty bool) func(string) bool {
		return func(s string) bool {
			return (s != "" || ifEmpty) && !strings.ContainsFunc(s, func(r rune) bool { return !is(r) })
		}
	}
	for name, is := range map[string]func(string) bool{
		"islower": isLower, "isupper": isUpper, "istitle": isTitle,
		"isalpha":     every(unicode.IsLetter, false),
		"isalnum":     every(func(r rune) bool { return isWord(r) && r != '_' }, false),
		"isdecimal":   every(unicode.IsDigit, false),
		"isdigit":     every(isDigit, false),
		"isnumeric":   every(unicode.IsNumber, false),
		"isspace":     every(isSpace, false),
		"isascii":     every(func(r rune) bool { return r < utf8.RuneSelf }, true),
		"isprintable": every(unicode.IsPrint, true),
	} {
		strMethods[name] = func(s Str, c *Call) Value { c.bind(); c.st.step(len(s.text) / 2); return is(s.text) }
	}
}

func isDigit(r rune) bool {
	return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func isIdentifier(s string) bool { return s != "" && nameLength(s) == len(s) }

func strList(parts []Str) *List {
	items := make([]Value, len(parts))
	for i, part := range parts {
		items[i] = part
	}
	return &List{items}
}

// cut appends a part of s to parts.
func (st *state) cut(parts []Str, s Str, start, end int) []Str {
	st.allocate(2, valueCost)
	st.step(2)
	return append(parts, st.substring(s, start, end))
}

func (st *state) join(separator Str, parts []Str) Str {
	b := builder{st: st}
	st.step(len(parts))
	for i, part := range parts {
		if i > 0 {
			b.write(separator)
		}
		b.write(part)
	}
	return b.strLike(separator)
}

func (st *state) replace(s Str, old string, replacement Str, count int) Str {
	b := builder{st: st}
	st.scan(s.text)
	done := 0
	for from := 0; count != 0 && from <= len(s.text); count-- {
		i := strings.Index(s.text[from:], old)
		if i < 0 {
			break
		}
		st.step(1)
		b.writePart(s, done, from+i)
		b.write(replacement)
		done = from + i + len(old)
		if from = done; old == "" {
			from += max(byteOffset(s.text[from:], 1), 1)
		}
	}
	if done == 0 && b.text.Len() == 0 {
		return s
	}
	b.writePart(s, done, len(s.text))
	return b.strLike(s)
}

func stripMethod(left, right bool) func(Str, *Call) Value {
	return func(s Str, c *Call) Value {
		var chars Value
		c.bind("chars?", &chars)
		strips := isSpace
		if chars != nil {
			set := c.strArg("chars", chars).text
			strips = func(r rune) bool { c.st.scan(set); return strings.ContainsRune(set, r) }
		}
		start, end := 0, len(s.text)
		if left {
			start = end - len(strings.TrimLeftFunc(s.text, strips))
		}
		if right {
			end = start + len(strings.TrimRightFunc(s.text[start:], strips))
		}
		c.st.step((start + len(s.text) - end) / 4)
		return c.st.substring(s, start, end)
	}
}

// searchArguments reads (sub, start, end). The window is that part of s, and skipped the code points before it.
func searchArguments(s Str, c *Call) (sub Value, skipped int, window string, ok bool) {
	var start, end Value
	c.bind("sub", &sub, "start?", &start, "end?", &end)
	if c.st.scan(s.text); start == nil && end == nil {
		return sub, 0, s.text, true
	}
	length := c.st.runeCount(s.text)
	skipped, _, count := c.st.sliceBounds(length, start, end, nil)
	_, _, stop := c.st.sliceBounds(length, nil, end, nil)
	window = s.text[byteOffset(s.text, skipped):]
	given, _ := smallInt(start)
	return sub, skipped, window[:byteOffset(window, count)], given <= length && skipped <= stop
}

func findMethod(index func(s, sub string) int, must bool) func(Str, *Call) Value {
	return func(s Str, c *Call) Value {
		sub, skipped, window, ok := searchArguments(s, c)
		needle := c.strArg("sub", sub).text
		if i := index(window, needle); ok && i >= 0 {
			return skipped + utf8.RuneCountInString(window[:i])
		}
		if must {
			c.st.fail("the string does not contain %s", quote(abbreviate(needle)))
		}
		return -1
	}
}

func affixMethod(has func(s, affix string) bool) func(Str, *Call) Value {
	return func(s Str, c *Call) Value {
		sub, _, window, ok := searchArguments(s, c)
		affixes := []Value{sub}
		if t, isTuple := sub.(*Tuple); isTuple {
			affixes = t.items
		}
		for _, v := range affixes {
			affix := c.strArg("affix", v).text
			if c.st.scan(affix); ok && has(window, affix) {
				return true
			}
		}
		return false
	}
}

func padMethod(align byte) func(Str, *Call) Value {
	return func(s Str, c *Call) Value {
		width, fill := 0, " "
		c.bind("width", &width, "fillchar?", &fill)
		if c.st.runeCount(fill) != 1 {
			c.st.fail("%s() fills with exactly one character", c.name)
		}
		return c.st.pad(s, width, align, fill)
	}
}

// pad aligns s by '<', '>' or '^', or by 'c' as str.center does, which places an odd fill differently.
func (st *state) pad(s Str, width int, align byte, fill string) Str {
	if width <= 0 {
		return s
	}
	missing := max(width-st.runeCount(s.text), 0)
	left := 0
	switch align {
	case '>':
		left = missing
	case '^':
		left = missing / 2
	case 'c':
		left = missing/2 + missing&width&1
	}
	b := builder{st: st}
	b.repeat(fill, left)
	b.write(s)
	b.repeat(fill, missing-left)
	return b.strLike(s)
}

func split(s Str, c *Call, fromRight bool) Value {
	var sep Value
	limit := -1
	c.bind("sep?", &sep, "maxsplit?", &limit)
	if sep == nil {
		return strList(c.st.words(s, limit, fromRight))
	}
	return strList(c.st.splitAt(s, c.strArg("sep", sep).text, limit, fromRight))
}

func (st *state) splitAt(s Str, sep string, limit int, fromRight bool) (parts []Str) {
	if sep == "" {
		st.fail("the separator cannot be empty")
	}
	st.scan(s.text)
	start, end := 0, len(s.text)
	for ; limit != 0; limit-- {
		if fromRight {
			i := strings.LastIndex(s.text[:end], sep)
			if i < 0 {
				break
			}
			parts, end = st.cut(parts, s, i+len(sep), end), i
		} else {
			i := strings.Index(s.text[start:], sep)
			if i < 0 {
				break
			}
			parts, start = st.cut(parts, s, start, start+i), start+i+len(sep)
		}
	}
	return reverseIf(fromRight, st.cut(parts, s, start, end))
}

// words splits at runs of whitespace.
func (st *state) words(s Str, limit int, fromRight bool) (parts []Str) {
	st.step(len(s.text) / 4)
	inWord := func(r rune) bool { return !isSpace(r) }
	for start, end := 0, len(s.text); ; limit-- {
		if fromRight {
			end = len(strings.TrimRightFunc(s.text[:end], isSpace))
		} else {
			start = end - len(strings.TrimLeftFunc(s.text[start:], isSpace))
		}
		switch {
		case start == end:
			return reverseIf(fromRight, parts)
		case limit == 0:
			return reverseIf(fromRight, st.cut(parts, s, start, end))
		case fromRight:
			i := len(strings.TrimRightFunc(s.text[:end], inWord))
			parts, end = st.cut(parts, s, i, end), i
		default:
			i := end - len(strings.TrimLeftFunc(s.text[start:], inWord))
			parts, start = st.cut(parts, s, start, i), i
		}
	}
}

func reverseIf[T any](reverse bool, items []T) []T {
	if reverse {
		slices.Reverse(items)
	}
	return items
}

func partition(s Str, c *Call, fromRight bool) Value {
	sep, empty := c.strArg("sep", c.only()), Str{safe: s.safe}
	parts := c.st.splitAt(s, sep.text, 1, fromRight)
	switch sep.safe = s.safe; {
	case len(parts) == 2:
		return tupleOf(parts[0], sep, parts[1])
	case fromRight:
		return tupleOf(empty, empty, s)
	}
	return tupleOf(s, empty, empty)
}

func (st *state) lines(s Str, keepEnds bool) (lines []Str) {
	st.step(len(s.text) / 4)
	breaksLine := func(r rune) bool {
		return '\n' <= r && r <= '\r' || 0x1c <= r && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
	}
	for start := 0; start < len(s.text); {
		i := strings.IndexFunc(s.text[start:], breaksLine)
		if i < 0 {
			return st.cut(lines, s, start, len(s.text))
		}
		end := start + i
		next := end + byteOffset(s.text[end:], 1)
		if strings.HasPrefix(s.text[end:], "\r\n") {
			next++
		}
		if keepEnds {
			end = next
		}
		lines, start = st.cut(lines, s, start, end), next
	}
	return lines
}

func expandTabs(s Str, c *Call) Value {
	size, column := 8, 0
	c.bind("tabsize?", &size)
	return c.st.mapRunes(s, func(r rune) (spaces Str, isTab bool) {
		if r == '\t' && size > 0 {
			spaces = c.st.indentation(size - column%size)
		}
		if column++; r == '\t' || r == '\n' || r == '\r' {
			column = 0
		}
		return spaces, r == '\t'
	})
}

// mapRunes copies s, but for the code points that replace has a text for.
func (st *state) mapRunes(s Str, replace func(rune) (Str, bool)) Str {
	st.step(len(s.text) / 2)
	b, done := builder{st: st}, 0
	for i, r := range s.text {
		if piece, ok := replace(r); ok {
			st.step(2)
			b.writePart(s, done, i)
			b.write(piece)
			done = i + byteOffset(s.text[i:], 1)
		}
	}
	if done == 0 {
		return s
	}
	b.writePart(s, done, len(s.text))
	return b.strLike(s)
}

func translate(s Str, c *Call) Value {
	table := c.only()
	return c.st.mapRunes(s, func(r rune) (Str, bool) {
		switch v, ok := c.st.item(table, int(r)); {
		case v == nil:
			return Str{}, ok
		case isInteger(v):
			return plain(c.st.character(v)), true
		default:
			return c.strArg("table", v), true
		}
	})
}

func (st *state) character(code Value) string {
	n := st.toInt(code)
	if n < 0 || n > utf8.MaxRune {
		st.fail("%d is not a code point", n)
	}
	return string(rune(n))
}

func makeTranslation(_ Str, c *Call) Value {
	var from Value
	var to, deleted string
	c.bind("x", &from, "y?", &to, "z?", &deleted)
	st, table := c.st, &Dict{}
	if d, ok := from.(*Dict); ok {
		for k, v := range d.All() {
			if s, ok := k.(Str); ok && st.runeCount(s.text) == 1 {
				k = int([]rune(s.text)[0])
			}
			st.setItem(table, st.toInt(k), v)
		}
		return table
	}
	st.step(len(c.strArg("x", from).text) + len(to) + len(deleted))
	keys, values := []rune(from.(Str).text), []rune(to)
	if len(keys) != len(values) {
		st.fail("the first two arguments of maketrans() must be equally long")
	}
	for i, r := range keys {
		st.setItem(table, int(r), int(values[i]))
	}
	for _, r := range deleted {
		st.setItem(table, int(r), nil)
	}
	return table
}
