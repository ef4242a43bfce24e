package refactor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/sql/parse"
)

// ByteOrderMark starts the content of a file that has one.
const ByteOrderMark = "\ufeff"

// splice puts text in the place of a span of bytes, which may be empty.
type splice struct {
	parse.Span
	text string
}

func insertion(at int, text string) splice { return splice{parse.Span{Start: at, End: at}, text} }

// inOrder sorts splices, and drops the duplicates that several models asked for.
func inOrder(splices []splice) []splice {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	return slices.Compact(splices)
}

// spliced applies splices that are in order and do not overlap.
func spliced(text string, splices []splice) string {
	var out strings.Builder
	done := 0
	for _, s := range splices {
		out.WriteString(text[done:s.Start])
		out.WriteString(s.text)
		done = s.End
	}
	out.WriteString(text[done:])
	return out.String()
}

// spliceStarts gives where each of those splices begins in the new text.
func spliceStarts(splices []splice) (starts []int) {
	growth := 0
	for _, s := range splices {
		starts = append(starts, s.Start+growth)
		growth += len(s.text) - (s.End - s.Start)
	}
	return starts
}

// Content is a file's text as the API sends it. A Place counts in this text.
func Content(file *textfile.File) string { return withMark(file, file.Text) }

func withMark(file *textfile.File, text string) string {
	if file.BOM {
		return ByteOrderMark + text
	}
	return text
}

// placer turns spans into places. It is quick for the spans of one file in order.
type placer struct {
	file           *textfile.File
	offset, points int
}

func (p *placer) place(file *textfile.File, span parse.Span) Place {
	if file != p.file || span.Start < p.offset {
		p.file, p.offset, p.points = file, 0, utf8.RuneCountInString(withMark(file, ""))
	}
	p.points += utf8.RuneCountInString(file.Text[p.offset:span.Start])
	p.offset = span.Start
	pos := file.Pos(span.Start, span.Start)
	return Place{Path: file.Path, Line: pos.Line, Col: pos.Col, Start: p.points,
		End: p.points + utf8.RuneCountInString(span.Text(file.Text))}
}

// draft collects the splices of each file.
type draft map[*textfile.File][]splice

func (d draft) add(file *textfile.File, splices ...splice) {
	if len(splices) > 0 {
		d[file] = append(d[file], splices...)
	}
}

// rewrite makes the files' new bytes, each in its own encoding.
func (d draft) rewrite() (Rewrite, error) {
	r := Rewrite{Edits: []Edit{}, Files: []File{}}
	var places placer
	for _, file := range slices.SortedFunc(maps.Keys(d),
		func(a, b *textfile.File) int { return cmp.Compare(a.Path, b.Path) }) {
		splices, err := joined(file, inOrder(d[file]))
		if err != nil {
			return r, err
		}
		text := spliced(file.Text, splices)
		if text == file.Text {
			continue
		}
		for _, s := range splices {
			if old := s.Text(file.Text); old != s.text {
				r.Edits = append(r.Edits, Edit{places.place(file, s.Span), old, s.text})
			}
		}
		r.Files = append(r.Files, File{file.Path, withMark(file, text), file.Hash})
		r.Changes = append(r.Changes, filetx.Change{Path: file.Path, Content: file.Encode(text), Expected: file.Hash})
	}
	return r, nil
}

// joined merges adjacent splices, such as a name and its new alias.
func joined(file *textfile.File, splices []splice) (apart []splice, err error) {
	for _, s := range splices {
		switch last := len(apart) - 1; {
		case last < 0 || apart[last].End < s.Start:
			apart = append(apart, s)
		case apart[last].End == s.Start:
			apart[last].End, apart[last].text = s.End, apart[last].text+s.text
		default:
			return nil, diag.BadRename.Errorf("several models share this text, and each needs another edit of it").
				At(file.Pos(s.Start, s.End)).WithHint("Give each model its own copy first.")
		}
	}
	return apart, nil
}

// compileWith loads the project as the changes would leave it.
func compileWith(p *native.Project, changes []filetx.Change) (*native.Project, diag.List) {
	overlay := make(map[string][]byte, len(changes))
	for _, change := range changes {
		overlay[change.Path] = change.Content
	}
	return native.LoadOverlay(p.Config, overlay)
}

// brokenBy gives the errors of an edited project, if it has any. They lose their
// lines, which are those of files that were never written.
func brokenBy(found diag.List) error {
	refusal := diag.List{diag.RenameBreaksProject.Errorf("the project would not compile after the edits, so nothing " +
		"was written")}
	for _, d := range found {
		if d.Severity == diag.Error {
			refusal.Add(d.At(diag.Pos{Path: d.Path}))
		}
	}
	if len(refusal) == 1 {
		return nil
	}
	return refusal
}
