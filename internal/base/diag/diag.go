// Package diag describes errors, warnings and notices as plain data: a stable
// code, a place in a file, and what to do about it.
package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a diagnostic stops the command.
type Severity string

// The severities, from the gravest.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Notice  Severity = "notice"
)

// Pos is a place in a project file. Path is relative to the project's root and
// uses slashes. Line and Col start at 1, and Col and Width count code points.
type Pos struct {
	Path  string `json:"path"`
	Line  int    `json:"line"`
	Col   int    `json:"col"`
	Width int    `json:"width,omitempty"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.Path
	}
	return fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Col)
}

// Diagnostic is one message to the user. It holds no source text, so it may
// travel through a workflow's history; the printer reads the line from the file.
type Diagnostic struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Pos
	// Hint is the way out. It may have several lines.
	Hint  string `json:"hint,omitempty"`
	Model string `json:"model,omitempty"`
	// Rows shows values from the warehouse, a row to a line. No other field holds any.
	Rows string `json:"rows,omitempty"`
	// Withheld is set on the copy in a workflow's history, which leaves values out. It
	// is the key by which the command that follows the build finds the whole diagnostic.
	Withheld string `json:"withheld,omitempty"`
}

func (d Diagnostic) Error() string {
	text := fmt.Sprintf("%s: %s", d.Code, d.Message)
	if d.Path != "" {
		text = fmt.Sprint(d.Pos, ": ", text)
	}
	if d.Rows != "" {
		text += "\n" + d.Rows
	}
	if d.Hint != "" {
		text += "\n" + d.Hint
	}
	return text
}

// At returns d placed at pos.
func (d Diagnostic) At(pos Pos) Diagnostic {
	d.Pos = pos
	return d
}

// WithHint returns d with its way out.
func (d Diagnostic) WithHint(format string, args ...any) Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// WithRows returns d with the rows or values that it is about.
func (d Diagnostic) WithRows(rows ...string) Diagnostic {
	d.Rows = strings.Join(rows, "\n")
	return d
}

// For returns d marked as being about a model.
func (d Diagnostic) For(model string) Diagnostic {
	d.Model = model
	return d
}

// List is the diagnostics of one run, in the order found.
type List []Diagnostic

// Add appends diagnostics.
func (l *List) Add(more ...Diagnostic) { *l = append(*l, more...) }

// HasErrors reports whether any entry stops the command.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(d Diagnostic) bool { return d.Severity == Error })
}

// Err returns the whole list as an error if it has errors, and else nil.
func (l List) Err() error {
	if l.HasErrors() {
		return l
	}
	return nil
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}

// Of returns the diagnostics that err carries, if any.
func Of(err error) (List, bool) {
	if list, ok := errors.AsType[List](err); ok {
		return list, true
	}
	if one, ok := errors.AsType[Diagnostic](err); ok {
		return List{one}, true
	}
	return nil, false
}

// From returns the diagnostics that err carries, or else its text under fallback.
func From(err error, fallback Code) List {
	if err == nil {
		return nil
	}
	if list, ok := Of(err); ok {
		return list
	}
	return List{fallback.Errorf("%v", err)}
}

// Count is a number with its noun: "1 row", "2 rows".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
