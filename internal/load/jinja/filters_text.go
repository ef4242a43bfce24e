package jinja

import (
	"strings"
	"unicode"
)

func centerFilter(c *Call) Value {
	s, width := c.st.str(c.shift()), 80
	c.bind("width?", &width)
	return c.st.pad(s, width, 'c', " ")
}

func formatFilter(c *Call) Value {
	format := c.st.str(c.shift())
	if len(c.Kwargs) == 0 {
		return c.st.percentFormat(format, tupleOf(c.Args...))
	}
	if len(c.Args) > 0 {
		c.st.fail("format() takes positional or keyword arguments, but not both")
	}
	named := &Dict{}
	c.st.updateNamed(named, c.Kwargs)
	return c.st.percentFormat(format, named)
}

func replaceFilter(c *Call) Value {
	st, s, count := c.st, c.st.str(c.shift()), -1
	var oldValue, newValue Value
	c.bind("old", &oldValue, "new", &newValue, "count?", &count)
	old, replacement := st.str(oldValue), st.str(newValue)
	if st.autoescape && (s.safe || old.safe || replacement.safe) {
		return st.replace(st.escape(s), old.text, st.escape(replacement), count)
	}
	return st.replace(markUnsafe(s), old.text, replacement, count)
}

// indentation reads a width, or the text itself.
func (st *state) indentation(v Value) Str {
	if s, ok := v.(Str); ok {
		return s
	}
	b := builder{st: st}
	b.repeat(" ", st.toInt(v))
	return b.str()
}

func indentFilter(c *Call) Value {
	st, s := c.st, c.strArg("s", c.shift())
	width, first, blank := Value(4), false, false
	c.bind("width?", &width, "first?", &first, "blank?", &blank)
	indent, b := st.indentation(width), builder{st: st}
	for i, line := range st.lines(st.concat(s, plain("\n")), false) {
		if i > 0 {
			b.writeString("\n")
		}
		if i == 0 && first || i > 0 && (blank || line.text != "") {
			b.write(indent)
		}
		b.write(line)
	}
	return b.strLike(s)
}

func truncateFilter(c *Call) Value {
	st, v := c.st, c.shift()
	length, killWords, end, leeway := 255, false, plain("..."), 5
	c.bind("length?", &length, "killwords?", &killWords, "end?", &end, "leeway?", &leeway)
	if length < st.runeCount(end.text) || leeway < 0 {
		st.fail("truncate() needs a length of at least that of its end, and a leeway that is not negative")
	}
	if size, ok := st.length(v); ok && size-leeway <= length {
		return v
	}
	s := c.strArg("s", v)
	cut := byteOffset(s.text, length-st.runeCount(end.text))
	if space := strings.LastIndexByte(s.text[:cut], ' '); space >= 0 && !killWords {
		cut = space
	}
	return st.concatMarkup(st.substring(s, 0, cut), end)
}

func wordCountFilter(c *Call) Value {
	text, count := c.st.str(c.only()).text, 0
	c.st.step(len(text) / 2)
	for range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWord(r) }) {
		count++
	}
	return count
}

// wrapper breaks lines as Python's textwrap does.
type wrapper struct {
	width                    int
	breakWords, breakHyphens bool
}

func wordWrapFilter(c *Call) Value {
	st, s := c.st, c.strArg("s", c.shift())
	w, newline := wrapper{79, true, true}, "\n"
	c.bind("width?", &w.width, "break_long_words?", &w.breakWords, "wrapstring?", &newline,
		"break_on_hyphens?", &w.breakHyphens)
	if w.width <= 0 && s.text != "" {
		st.fail("wordwrap() needs a positive width")
	}
	st.step(2 * len(s.text))
	st.allocate(len(s.text), 32)
	b := builder{st: st}
	for i, paragraph := range st.lines(plain(s.text), false) {
		b.repeat(newline, min(i, 1))
		for j, line := range w.wrap(w.chunks([]rune(paragraph.text))) {
			b.repeat(newline, min(j, 1))
			b.writeString(line)
		}
	}
	return b.str()
}

// chunks cuts text into runs of whitespace, words, and the parts of hyphenated words.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	at := func(i int) rune {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	blank := func(i int) bool { return at(i) == ' ' || at(i) == '\t' }
	letter := func(i int) bool { return isWord(at(i)) && !unicode.IsDigit(at(i)) }
	// dashEnd returns the end of a dash of several hyphens between words that starts at i, or 0.
	dashEnd := func(i int) int {
		if !isWord(at(i-1)) && !strings.ContainsRune(`!"'&.,?`, at(i-1)) {
			return 0
		}
		end := i
		for at(end) == '-' {
			end++
		}
		if end-i < 2 || !isWord(at(end)) {
			return 0
		}
		return end
	}
	afterHyphen := func(i int) bool {
		return at(i-1) == '-' && letter(i-2) && (letter(i-3) || at(i-3) == '-' && letter(i-4)) &&
			letter(i) && (letter(i+1) || at(i+1) == '-' && letter(i+2))
	}
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || blank(i) != blank(i-1) ||
			w.breakHyphens && (afterHyphen(i) || dashEnd(i) > 0 || at(i-1) == '-' && at(i) != '-' && dashEnd(start) == i) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

func (w wrapper) wrap(chunks [][]rune) (lines []string) {
	blank := func(chunk []rune) bool { return len(chunk) == 0 || isSpace(chunk[0]) && isSpace(chunk[len(chunk)-1]) }
	for len(chunks) > 0 {
		if len(lines) > 0 && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line, last []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= w.width {
			line, last, chunks = append(line, chunks[0]...), chunks[0], chunks[1:]
		}
		switch {
		case len(chunks) == 0 || len(chunks[0]) <= w.width:
		case w.breakWords:
			last = chunks[0][:w.width-len(line)]
			head := string(last)
			if i := strings.LastIndexByte(head, '-'); w.breakHyphens && i > 0 && strings.Trim(head[:i], "-") != "" {
				last = []rune(head[:i+1])
			}
			line, chunks[0] = append(line, last...), chunks[0][len(last):]
		case len(line) == 0:
			line, last, chunks = chunks[0], chunks[0], chunks[1:]
		}
		if blank(last) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}
