package model

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Query is a model's SELECT as a template: text with holes for what it reads and
// for the cursor's bounds. It has no closing semicolon, but may end in a comment.
type Query struct {
	Parts  []Part  `json:"parts"`
	Inputs []Input `json:"inputs,omitempty"`
	// Opaque means that the query may read more than Inputs: it calls a table function or could not be parsed.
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
	// ID is empty for an external table and for a source that is an expression.
	ID ID `json:"id,omitempty"`
	// Name is the model's, seed's or source's name, or the plain name.
	Name string `json:"name"`
	// Relation is zero for a source that is an expression.
	Relation schema.Relation `json:"relation,omitzero"`
	// SQL stands for the input in a FROM clause: a name, or an expression.
	SQL string `json:"sql"`
	// Cursor is the input's column in cursor_inputs, if it has one.
	Cursor string `json:"cursor,omitempty"`
	// Pos is where the query first names it.
	Pos diag.Pos `json:"pos"`
}

// Hole is what a Part leaves open.
type Hole uint8

// The holes.
const (
	NoHole Hole = iota
	// InputHole is an input in a FROM clause, where a subquery may take its place.
	InputHole
	CursorStartHole
	CursorEndHole
	// NameHole is an input's name anywhere else.
	NameHole
	// QualifierHole is the PathAlias of an input, before one of its columns.
	QualifierHole
	// ThisHole is the model's own table in a FROM clause.
	ThisHole
)

// Part is a run of text, or a hole.
type Part struct {
	// Text is the SQL that the part gives unless a Rendering fills it.
	Text  string `json:"text,omitempty"`
	Hole  Hole   `json:"hole,omitempty"`
	Input int    `json:"input,omitempty"`
	// Alias is the quoted name that a subquery in this place must take, or empty
	// if the text that follows has an alias.
	Alias string `json:"alias,omitempty"`
	// PathAlias means that the alias is the relation's whole path, as two inputs have one name.
	PathAlias bool `json:"path_alias,omitempty"`
	// Line and Col are where the part starts in the model's file. Generated text is not in
	// the file, so all of it has that position.
	Line      int  `json:"line,omitempty"`
	Col       int  `json:"col,omitempty"`
	Generated bool `json:"generated,omitempty"`
	// From is where a macro or another model has the text, if one has. Line and Col are then those of the call.
	From *diag.Pos `json:"from,omitempty"`
}

// NamesInput reports whether the part is a hole for the input at the index Input.
func (p Part) NamesInput() bool {
	return p.Hole == InputHole || p.Hole == NameHole || p.Hole == QualifierHole
}

// Filled returns a part that names an input, with the Text for the input's relation.
func (p Part) Filled(input Input, syntax parse.Dialect) Part {
	if p.PathAlias {
		p.Alias = syntax.Quote(strings.Join(input.Relation.Parts(), "_"))
	}
	switch {
	case p.Hole == QualifierHole:
		p.Text = p.Alias
	case p.Alias == "" || syntax.Key(p.Alias) == syntax.Key(syntax.Quote(input.Relation.Name)):
		p.Text = input.SQL
	default:
		p.Text = input.SQL + " AS " + p.Alias
	}
	return p
}

// Rendering fills a query's holes. Its zero value gives what `moult compile` prints.
type Rendering struct {
	// Input returns a query to read in place of an input, or "" to leave it.
	Input func(Input) string
	// CursorStart and CursorEnd are SQL for the window's bounds.
	CursorStart, CursorEnd string
	// This is a subquery, with its brackets, to read in place of the model's own table, or "".
	This string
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

func (q Query) reads() (models []string) {
	for _, input := range q.Inputs {
		if input.Kind == ModelInput {
			models = append(models, input.Name)
		}
	}
	return models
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

// Within is the query as a subquery, between two texts.
func (q Query) Within(before, after string) Query {
	edge := func(text string, beside Part) []Part {
		return []Part{{Text: text, Line: beside.Line, Col: beside.Col, Generated: true}}
	}
	if len(q.Parts) > 0 {
		q.Parts = slices.Concat(edge(before+"(\n", q.Parts[0]), q.Parts, edge("\n)"+after, q.Parts[0]))
	}
	return q
}

// Locate turns a byte offset in Render(r) into a place in the file at path. If the text there is a macro's or
// another model's, from is its place in that file.
func (q Query) Locate(path string, r Rendering, offset int) (pos, from diag.Pos) {
	pos = diag.Pos{Path: path, Line: 1, Col: 1}
	for _, part := range q.Parts {
		text := q.fill(part, r)
		pos.Line, pos.Col = part.Line, part.Col
		if offset >= len(text) {
			offset -= len(text)
			continue
		}
		moving := &pos
		if part.From != nil {
			from, moving = *part.From, &from
		}
		if part.Hole == NoHole && !part.Generated {
			*moving = advance(*moving, text[:offset])
		}
		break
	}
	return pos, from
}

func (q Query) fill(part Part, r Rendering) string {
	switch {
	case part.Hole == CursorStartHole && r.CursorStart != "":
		return r.CursorStart
	case part.Hole == CursorEndHole && r.CursorEnd != "":
		return r.CursorEnd
	case part.Hole == ThisHole && r.This != "" && part.Alias != "":
		return r.This + " AS " + part.Alias
	case part.Hole == ThisHole && r.This != "":
		return r.This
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
