package diag

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Code names a kind of diagnostic. Codes are stable across releases.
//
//	M001-M099  project files and seeds    M300-M399  workflows and the command line
//	M100-M199  planning                   M400-M499  warehouses
//	M200-M299  building a model           M500-M599  refactoring and the editor
type Code string

// Entry is what `moult explain` says about a code.
type Entry struct {
	Code        Code   `json:"code"`
	Title       string `json:"title"`
	Explanation string `json:"explanation"`
}

var entries = map[Code]Entry{}

func define(code Code, title, explanation string) Code {
	if _, taken := entries[code]; taken {
		panic("diagnostic code defined twice: " + code)
	}
	entries[code] = Entry{code, title, explanation}
	return code
}

// Explain looks a code up.
func Explain(code Code) (Entry, bool) {
	entry, ok := entries[code]
	return entry, ok
}

// Entries returns every code in order.
func Entries() []Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return cmp.Compare(a.Code, b.Code) })
}

// Errorf makes an error with this code.
func (c Code) Errorf(format string, args ...any) Diagnostic {
	return Diagnostic{Code: c, Severity: Error, Message: fmt.Sprintf(format, args...)}
}

// Warnf makes a warning with this code.
func (c Code) Warnf(format string, args ...any) Diagnostic {
	return Diagnostic{Code: c, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// Noticef makes a notice with this code.
func (c Code) Noticef(format string, args ...any) Diagnostic {
	return Diagnostic{Code: c, Severity: Notice, Message: fmt.Sprintf(format, args...)}
}
