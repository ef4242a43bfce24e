package refactor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// foundSite is a Site that still lacks all that its span gives.
type foundSite struct {
	Site
	file *textfile.File
	span parse.Span
}

// collect takes a query's sites and blockers. locate turns the query's spans into a file's.
func (r *renaming) collect(q *query, file *textfile.File, locate func(parse.Span) parse.Span) {
	for _, site := range q.sites {
		r.addSite(q.model, file, locate(site.span), site.Site)
	}
	for _, o := range q.obstacles {
		span := locate(o.span)
		r.blockAt(o.reason, q.model, file.Pos(span.Start, span.End), "%s", o.message)
	}
}

func (r *renaming) addSite(m *model.Model, file *textfile.File, span parse.Span, site Site) {
	site.Model = m.Name
	r.sites = append(r.sites, foundSite{site, file, span})
	r.noteReader(m)
}

func (r *renaming) noteReader(m *model.Model) { r.readers = append(r.readers, m.Name) }

func (r *renaming) blockAt(reason Reason, m *model.Model, pos diag.Pos, format string, args ...any) {
	r.blocked = append(r.blocked, Blocker{
		Reason: reason, Model: m.Name, Pos: pos, Message: fmt.Sprintf(format, args...),
		Forceable: reason != NameCollision,
	})
}

// references puts the column's own file first, and the others in the order of their paths.
func (r *renaming) references() References {
	rank := func(path string) string {
		if path == r.subject.Path {
			return ""
		}
		return path
	}
	slices.SortStableFunc(r.sites, func(a, b foundSite) int {
		return cmp.Or(cmp.Compare(rank(a.file.Path), rank(b.file.Path)), a.span.Start-b.span.Start)
	})
	slices.SortStableFunc(r.blocked, func(a, b Blocker) int {
		return cmp.Or(cmp.Compare(rank(a.Path), rank(b.Path)), a.Line-b.Line, a.Col-b.Col)
	})
	found := References{Model: r.subject.Name, Column: r.from.typed(), Sites: []Site{},
		Blocked: append([]Blocker{}, slices.Compact(r.blocked)...)}
	var places placer
	for _, site := range slices.CompactFunc(r.sites,
		func(a, b foundSite) bool { return a.file == b.file && a.span == b.span }) {
		site.Place, site.Text = places.place(site.file, site.span), site.span.Text(site.file.Text)
		site.LineText, site.LineTextCol = excerpt(site.file, site.Place)
		found.Sites = append(found.Sites, site.Site)
	}
	listed := map[string]bool{}
	for _, model := range r.readers {
		if !listed[model] {
			listed[model], found.Models = true, append(found.Models, model)
		}
	}
	return found
}

// excerpt gives a place's line, cut to the text near the place if the line is long.
func excerpt(file *textfile.File, place Place) (text string, col int) {
	const reach = 80
	line, _ := file.Line(place.Line)
	col = max(place.Col-reach, 1)
	start, at := 0, 1
	for offset := range line {
		switch at {
		case col:
			start = offset
		case place.Col + place.End - place.Start + reach:
			return line[start:offset], col
		}
		at++
	}
	return line[start:], col
}
