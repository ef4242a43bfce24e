package jinja

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Syntax holds every setting that affects parsing. The zero value is Jinja's default syntax.
type Syntax struct {
	// MacroTags are further keywords that define a macro, as in
	//
	//	{% tag name(parameters), flag, option=constant %} ... {% endtag %}
	//
	// where all after the name is optional. Such a macro binds no variable: a host finds it in Template.Macros.
	MacroTags []string

	TrimBlocks          bool // drop the first newline after a statement or comment
	LStripBlocks        bool // drop the indentation before a statement or comment
	KeepTrailingNewline bool // keep the newline that ends the template
}

// Template is a parsed template. It never changes, so any number of renders may share it.
type Template struct {
	name, source string
	body         []statement
	scope        *scope
	macros       []*Macro
}

// Parse parses a template in the default syntax. The name only labels errors and spans.
func Parse(name, source string) (*Template, error) { return Syntax{}.Parse(name, source) }

// Parse parses a template. The error, if any, is an *Error.
func (syntax Syntax) Parse(name, source string) (*Template, error) {
	t := &Template{name: name, source: source}
	if err := parse(t, syntax, (*parser).template); err != nil {
		return nil, err
	}
	return t, nil
}

// Name returns the name given to Parse.
func (t *Template) Name() string { return t.name }

// Source returns the text given to Parse.
func (t *Template) Source() string { return t.source }

// Macros returns the top-level macros in source order. Each is a value that any render can call. It sees its
// arguments and that render's variables, and nothing of its own template: the host decides what a sibling's name means.
func (t *Template) Macros() []*Macro { return slices.Clone(t.macros) }

// pos is a range of bytes in a template that the context implies.
type pos struct{ start, end int32 }

func (p pos) position() pos { return p }

func (t *Template) span(p pos) Span { return Span{t, int(p.start), int(p.end)} }

// Span is the bytes from Start up to End of a template's source. The zero Span is no place.
type Span struct {
	Template   *Template
	Start, End int
}

// Text returns the source that the span covers.
func (s Span) Text() string {
	if s.Template == nil {
		return ""
	}
	return s.Template.source[s.Start:s.End]
}

// Position returns the line and column where the span starts. Both count from 1, the column in code points.
func (s Span) Position() (line, column int) {
	if s.Template == nil {
		return 0, 0
	}
	before := s.Template.source[:s.Start]
	if strings.HasPrefix(s.Template.source[s.Start:], "\n") {
		before = strings.TrimSuffix(before, "\r")
	}
	line = 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	return line, 1 + utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:])
}

// String returns name:line:column.
func (s Span) String() string {
	if s.Template == nil {
		return ""
	}
	line, column := s.Position()
	return fmt.Sprintf("%s:%d:%d", s.Template.name, line, column)
}
