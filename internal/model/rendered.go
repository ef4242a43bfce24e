package model

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

// Rendered is the SQL that a loader got from a model's file, before its references are
// resolved. Lineage binds this text, and a Query is cut from it.
type Rendered struct {
	// SQL is empty if the file gave no query.
	SQL        string
	Map        SourceMap
	References []Reference
}

// Reference is one place where rendered SQL names an input.
type Reference struct {
	// Span covers the call or the plain name, and never an alias.
	parse.Span
	// Input is an index into the query's Inputs.
	Input int
}

// Pos is the position in the model's file of a span of the SQL.
func (r Rendered) Pos(span parse.Span) diag.Pos { return r.Map.Pos(span) }

// SourceMap leads from rendered SQL back to its file. The zero value knows no positions.
type SourceMap struct {
	File *textfile.File
	// Segments are in the order of the SQL. Text between two of them was generated, and
	// maps to where the earlier one ends in the file.
	Segments []Segment
}

// NotInFile is the FileOffset of text that no place in the file leads to, such as an inlined model's.
const NotInFile = -1

// Segment is a span of rendered SQL that was copied from the file.
type Segment struct {
	parse.Span
	FileOffset int
	// Generated marks text that the file's expression at FileOffset gave. If a macro or another model has that
	// text, From is its place there, and Copied says that the text is the same.
	Generated, Copied bool
	From              *diag.Pos
}

// IdentityMap is the map of SQL in which every offset is also the file's.
func IdentityMap(file *textfile.File) SourceMap {
	return SourceMap{File: file, Segments: []Segment{{Span: parse.Span{End: len(file.Text)}}}}
}

// segmentAt gives the index of the last segment that starts at or before an offset, or -1.
func (m SourceMap) segmentAt(offset int) int {
	return sort.Search(len(m.Segments), func(i int) bool { return m.Segments[i].Start > offset }) - 1
}

func (m SourceMap) fileOffset(segment, offset int) int {
	if segment < 0 {
		return 0
	}
	s := m.Segments[segment]
	if s.Generated {
		return s.FileOffset
	}
	return s.FileOffset + min(offset, s.End) - s.Start
}

// Pos is the position in the file of a span of the rendered SQL.
func (m SourceMap) Pos(span parse.Span) diag.Pos {
	if m.File == nil {
		return diag.Pos{}
	}
	start := m.fileOffset(m.segmentAt(span.Start), span.Start)
	if start == NotInFile {
		return diag.Pos{}
	}
	return m.File.Pos(start, max(start, m.fileOffset(m.segmentAt(span.End-1), span.End)))
}

// stretchAt gives where the copied or generated text at an offset ends, if before limit.
func (m SourceMap) stretchAt(offset, limit int) (end int, copied bool) {
	i := m.segmentAt(offset)
	switch {
	case i >= 0 && offset < m.Segments[i].End:
		return min(m.Segments[i].End, limit), !m.Segments[i].Generated
	case i+1 < len(m.Segments):
		return min(m.Segments[i+1].Start, limit), false
	}
	return limit, false
}

// Edit puts a part in the place of a span of rendered SQL.
type Edit struct {
	parse.Span
	Part
}

// Cut makes a query's Parts from the SQL after start: the edits, and what text gives for
// each span between them. It gives each part and input its position, so that a worker can
// place an error without the file.
func (r Rendered) Cut(q *Query, start int, edits []Edit, text func(parse.Span) string) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	c := cutter{Rendered: r, parts: make([]Part, 0, 2*len(edits)+1), done: start}
	c.pos = r.Pos(parse.Span{Start: start, End: start})
	for _, e := range edits {
		if e.Start < c.done {
			continue
		}
		c.addText(e.Start, text)
		if e.Hole == InputHole && q.Inputs[e.Input].Pos.Path == "" {
			q.Inputs[e.Input].Pos = c.pos
			q.Inputs[e.Input].Pos.Width = utf8.RuneCountInString(e.Span.Text(r.SQL))
		}
		c.add(e.Part, e.End)
		// A call ends in a bracket, which may be all that separates it from the next word.
		if next, _ := utf8.DecodeRuneInString(r.SQL[e.End:]); strings.ContainsRune(`_"'`, next) || unicode.IsLetter(next) {
			c.add(Part{Text: " "}, e.End)
		}
	}
	c.addText(len(r.SQL), text)
	q.Parts = c.parts
}

// cutter has made parts of the SQL up to done, which is at pos in the file.
type cutter struct {
	Rendered
	parts []Part
	done  int
	pos   diag.Pos
}

func (c *cutter) addText(limit int, text func(parse.Span) string) {
	for c.done < limit {
		end, copied := c.Map.stretchAt(c.done, limit)
		part := Part{Text: text(parse.Span{Start: c.done, End: end}), Generated: !copied}
		if i := c.Map.segmentAt(c.done); i >= 0 && c.Map.Segments[i].From != nil {
			segment := c.Map.Segments[i]
			from := *segment.From
			if part.From, part.Generated = &from, !segment.Copied; segment.Copied {
				from = advance(from, c.SQL[segment.Start:c.done])
			}
		}
		c.add(part, end)
	}
}

func (c *cutter) add(part Part, end int) {
	part.Line, part.Col = c.pos.Line, c.pos.Col
	c.parts = append(c.parts, part)
	// Counting on within a segment keeps a long line with many holes from taking quadratic time.
	if stop, copied := c.Map.stretchAt(c.done, len(c.SQL)); copied && end < stop {
		c.pos = advance(c.pos, textfile.UnixLines(c.SQL[c.done:end]))
	} else {
		c.pos = c.Pos(parse.Span{Start: end, End: end})
	}
	c.done = end
}

// advance gives the position after some text that starts at pos.
func advance(pos diag.Pos, text string) diag.Pos {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		pos.Line, pos.Col, text = pos.Line+strings.Count(text, "\n"), 1, text[last+1:]
	}
	pos.Col += utf8.RuneCountInString(text)
	return pos
}
