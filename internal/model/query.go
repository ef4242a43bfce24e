package model

import (
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Query is a model's SELECT as a template: text with holes for what it reads and
// for the cursor's bounds. It has no closing semicolon, but may end in a comment.
type Query struct {
	Parts  []Part  `json:"parts"`
	Inputs []Input `json:"inputs,omitempty"`
	// Opaque means that it may read more than Inputs: it calls a table function or
	// could not be parsed.
	Opaque   bool `json:"opaque,omitempty"`
	Unparsed bool `json:"unparsed,omitempty"`
}

// InputKind is what a query's input is to the project.
type InputKind string

// The kinds of input. An external one is a plain name left to the warehouse.
const (
	ModelInput    InputKind = "model"
	SourceInput   InputKind = "source"
	ExternalInput InputKind = "external"
)

// Input is one distinct thing that a query reads.
type Input struct {
	Kind InputKind `json:"kind"`
	// Name is the model's, seed's or source's name, or the plain name.
	Name string `json:"name"`
	// Relation is zero for a source that is an expression.
	Relation schema.Relation `json:"relation,omitzero"`
	// SQL stands for it in a FROM clause: a name, or an expression.
	SQL string `json:"sql"`
	// Cursor is its column in cursor_inputs, if it has one.
	Cursor string `json:"cursor,omitempty"`
	// Pos is where the query first names it.
	Pos diag.Pos `json:"pos"`
}

// Hole is what a Part leaves open.
type Hole uint8

// The holes.
const (
	NoHole Hole = iota
	InputHole
	CursorStartHole
	CursorEndHole
)

// Part is a run of text, or a hole.
type Part struct {
	// Text is the SQL that the part gives unless a Rendering fills it.
	Text  string `json:"text"`
	Hole  Hole   `json:"hole,omitempty"`
	Input int    `json:"input,omitempty"`
	// Alias is the quoted name that a subquery in this place must take, or empty
	// if the text that follows gives it one.
	Alias string `json:"alias,omitempty"`
	// Line and Col are where the part starts in the model's file.
	Line int `json:"line"`
	Col  int `json:"col"`
}

// Rendering fills a query's holes. Its zero value gives what `moult compile` prints.
type Rendering struct {
	// Input returns a query to read in place of an input, or "" to leave it.
	Input func(Input) string
	// CursorStart and CursorEnd are SQL for the window's bounds.
	CursorStart, CursorEnd string
}

// SQL is the query with its references resolved.
func (q Query) SQL() string { return q.Render(Rendering{}) }

// Render gives the query's SQL with its holes filled.
func (q Query) Render(r Rendering) string {
	var sql strings.Builder
	size := 0
	for _, part := range q.Parts {
		size += len(part.Text)
	}
	sql.Grow(size)
	for _, part := range q.Parts {
		sql.WriteString(q.fill(part, r))
	}
	return sql.String()
}

// UsesCursorBounds reports whether the query calls __cursor_start or __cursor_end.
func (q Query) UsesCursorBounds() bool {
	for _, part := range q.Parts {
		if part.Hole == CursorStartHole || part.Hole == CursorEndHole {
			return true
		}
	}
	return false
}

// Locate turns a byte offset in Render(r) into a place in the file at path.
func (q Query) Locate(path string, r Rendering, offset int) diag.Pos {
	pos := diag.Pos{Path: path, Line: 1, Col: 1}
	for _, part := range q.Parts {
		text := q.fill(part, r)
		pos.Line, pos.Col = part.Line, part.Col
		if offset >= len(text) {
			offset -= len(text)
			continue
		}
		if part.Hole != NoHole {
			break
		}
		for _, char := range text[:offset] {
			pos.Col++
			if char == '\n' {
				pos.Line, pos.Col = pos.Line+1, 1
			}
		}
		break
	}
	return pos
}

func (q Query) fill(part Part, r Rendering) string {
	switch {
	case part.Hole == CursorStartHole && r.CursorStart != "":
		return r.CursorStart
	case part.Hole == CursorEndHole && r.CursorEnd != "":
		return r.CursorEnd
	case part.Hole == InputHole && r.Input != nil:
		if query := r.Input(q.Inputs[part.Input]); query != "" {
			if part.Alias != "" {
				return "(" + query + ") AS " + part.Alias
			}
			return "(" + query + ")"
		}
	}
	return part.Text
}
