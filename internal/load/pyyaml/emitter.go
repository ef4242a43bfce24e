package pyyaml

import (
	"fmt"
	"regexp"
	"strings"
)

// foldColumn is the column after which a scalar goes on in the next line.
const foldColumn = 80

var (
	needsEscapes = regexp.MustCompile(`[^\n -~]| \n|\n `)
	needsQuotes  = regexp.MustCompile("^([ #,\\[\\]{}&*!|>'\"%@`]|---|\\.\\.\\.|[?-]( |$))|:( |$)| #|\n| $")
	shortEscapes = map[rune]string{
		0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1b: `\e`,
		'"': `\"`, '\\': `\\`, 0x85: `\N`, 0xa0: `\_`, 0x2028: `\L`, 0x2029: `\P`,
	}
)

// emitter writes ASCII and knows its column.
type emitter struct {
	out    strings.Builder
	column int
	// spaced is true once the line has more than its indentation.
	spaced bool
}

func (e *emitter) write(s string) {
	e.out.WriteString(s)
	e.column, e.spaced = e.column+len(s), true
}

// token writes s after a space, unless it starts the line.
func (e *emitter) token(s string) {
	if e.spaced {
		e.write(" ")
	}
	e.write(s)
}

func (e *emitter) newline(indent int) {
	e.out.WriteString("\n" + strings.Repeat(" ", indent))
	e.column, e.spaced = indent, false
}

// text writes a string in the plainest style that reads back the same, and reports whether it has no quotes.
func (e *emitter) text(s string, indent int, fold bool) (plain bool) {
	switch {
	case needsEscapes.MatchString(s):
		e.token(`"`)
		e.escaped([]rune(s), indent, fold)
		e.write(`"`)
	case needsQuotes.MatchString(s) || implicitTag(s) != "!!str":
		e.token("'")
		e.folded(strings.ReplaceAll(s, "'", "''"), indent, fold)
		e.write("'")
	default:
		e.token("")
		e.folded(s, indent, fold)
		return true
	}
	return false
}

func (e *emitter) folded(s string, indent int, fold bool) {
	for i := range len(s) {
		switch {
		case s[i] == '\n':
			e.out.WriteByte('\n')
			if !strings.HasPrefix(s[i+1:], "\n") {
				e.newline(indent)
			}
		case fold && e.column > foldColumn && s[i] == ' ' && i > 0 && i < len(s)-1 && s[i-1] != ' ' && s[i+1] != ' ':
			e.newline(indent)
		default:
			e.write(s[i : i+1])
		}
	}
}

func (e *emitter) escaped(s []rune, indent int, fold bool) {
	breakBefore := func(next rune) {
		e.write(`\`)
		e.newline(indent)
		if next == ' ' {
			e.write(`\`)
		}
	}
	afterEscape := false
	for i, r := range s {
		mayBreak := fold && i > 0 && i < len(s)-1
		if code := escape(r); code != "" {
			if e.write(code); mayBreak && e.column > foldColumn+1 {
				breakBefore(s[i+1])
			}
			afterEscape = true
			continue
		}
		if mayBreak && (r == ' ' || afterEscape) && e.column > foldColumn {
			breakBefore(r)
		}
		e.write(string(r))
		afterEscape = false
	}
}

// escape returns how r is spelled in double quotes, or "" if it stands for itself.
func escape(r rune) string {
	switch short, ok := shortEscapes[r]; {
	case ok:
		return short
	case ' ' <= r && r <= '~':
		return ""
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
