package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// fileEdit is a splice of a file. Its site has no Kind if it is not worth listing.
type fileEdit struct {
	file *textfile.File
	splice
	site Site
}

// location is a span of a file. Its zero value is for text that no file of the project spells.
type location struct {
	file *textfile.File
	parse.Span
}

func (l location) pos() diag.Pos {
	if l.file == nil {
		return diag.Pos{}
	}
	return l.file.Pos(l.Start, l.End)
}

// positionOf gives the innermost of the project's own places that led to a byte of rendered SQL.
func (w *Dbt) positionOf(in *rendering, offset int) diag.Pos {
	origin, _ := in.SQL.Origin(min(offset, len(in.Rendered.SQL)-1))
	for _, span := range slices.Concat([]jinja.Span{origin.Span}, origin.Via) {
		if file := w.fileOf(span); file != nil && !w.Installed(file.Path) && in.node.Generic == nil {
			return file.Pos(span.Start, span.Start)
		}
	}
	return in.node.Pos
}

// spelling finds where a template spells some bytes of a string, in the same case or in another.
func (w *Dbt) spelling(s jinja.Str, span parse.Span) location {
	origins := s.Origins(span.Start, span.End)
	if len(origins) != 1 {
		return location{}
	}
	origin := origins[0].Span
	if file := w.fileOf(origin); file != nil && strings.EqualFold(origin.Text(), span.Text(s.String())) {
		return location{file, parse.Span{Start: origin.Start, End: origin.End}}
	}
	return location{}
}

// mayEdit reports whether some text is a node's alone: in its file, or in a macro that nothing else calls.
func (w *Dbt) mayEdit(n *manifest.Node, at location) bool {
	if at.file == nil || w.Installed(at.file.Path) {
		return false
	}
	return at.file.Path == n.Pos.Path || slices.ContainsFunc(w.Loaded.Manifest.Macros,
		func(macro *manifest.Macro) bool {
			span := macro.Definition.Span()
			return w.fileOf(span) == at.file && span.Start <= at.Start && at.End <= span.End &&
				w.onlyCaller(n, macro, map[string]bool{})
		})
}

// onlyCaller goes by the macro's name in the text, so that it also sees the calls in branches not taken.
func (w *Dbt) onlyCaller(n *manifest.Node, macro *manifest.Macro, checked map[string]bool) bool {
	name := macro.Name
	if _, dispatched, found := strings.Cut(name, "__"); found {
		name = dispatched
	}
	if checked[name] {
		return true
	}
	checked[name] = true
	find, all := wordFinder(name), w.Loaded.Manifest
	names := func(text string) bool { return strings.Contains(text, name) && find(text) != nil }
	for _, other := range slices.Concat(all.Nodes, all.Disabled) {
		hooks := slices.Concat(other.PreHooks, other.PostHooks)
		if other != n && names(other.RawCode) ||
			slices.ContainsFunc(hooks, func(hook manifest.Hook) bool { return names(hook.SQL) }) {
			return false
		}
	}
	return !slices.ContainsFunc(all.Macros, func(caller *manifest.Macro) bool {
		return caller.Package == macro.Package && names(caller.Definition.Span().Text()) &&
			!w.onlyCaller(n, caller, checked)
	})
}

// withoutQuotes leaves out the quotes that the old and the new name share, as a macro may have added them.
func withoutQuotes(sql string, s splice) splice {
	old := s.Text(sql)
	if len(old) > 2 && len(s.text) > 2 && old[0] == s.text[0] && strings.ContainsRune("\"`[", rune(old[0])) {
		return splice{parse.Span{Start: s.Start + 1, End: s.End - 1}, s.text[1 : len(s.text)-1]}
	}
	return s
}

// place turns a splice of rendered SQL into one of the text that gave the SQL.
func (r *dbtRenaming) place(in *rendering, s splice) (fileEdit, bool) {
	sql := in.Rendered.SQL
	if s.Start < s.End {
		s = withoutQuotes(sql, s)
		at := r.w.spelling(in.SQL, s.Span)
		if at.file != nil && at.Text(at.file.Text) != s.Text(sql) && strings.EqualFold(s.text, r.to.stored) {
			s.text = r.to.String() // a filter changes its case
		}
		return fileEdit{file: at.file, splice: splice{at.Span, s.text}}, r.w.mayEdit(in.node, at)
	}
	// An insertion goes into plain SQL on either side, and into the node's own file if it can.
	var found []location
	if at := r.w.spelling(in.SQL, parse.Span{Start: max(s.Start-1, 0), End: s.Start}); r.isSQL(at) {
		found = append(found, location{at.file, parse.Span{Start: at.End, End: at.End}})
	}
	for next := s.Start; next < len(sql); next++ {
		if at := r.w.spelling(in.SQL, parse.Span{Start: next, End: next + 1}); r.isSQL(at) {
			at.Start = len(strings.TrimSuffix(at.file.Text[:at.Start], "\r")) // Jinja keeps only the end of CRLF
			found = append(found, location{at.file, parse.Span{Start: at.Start, End: at.Start}})
		}
		if !strings.ContainsRune(" \t\r\n", rune(sql[next])) {
			break
		}
	}
	i := slices.IndexFunc(found, func(at location) bool { return at.file.Path == in.node.Pos.Path })
	if len(found) == 0 || !r.w.mayEdit(in.node, found[max(i, 0)]) {
		return fileEdit{}, false
	}
	return fileEdit{file: found[max(i, 0)].file, splice: splice{found[max(i, 0)].Span, s.text}}, true
}

func (r *dbtRenaming) isSQL(at location) bool {
	return at.file != nil && r.w.scanned(at.file).regionAt(at.Start).kind == dataRegion
}

// checkUnplaced blocks a splice whose text is not the node's own. One whose text was computed is left to the proof,
// as it may follow from the catalog or from a string that is in no SQL.
func (r *dbtRenaming) checkUnplaced(in *rendering, s splice, defines bool) {
	n, at := in.node, r.w.spelling(in.SQL, withoutQuotes(in.Rendered.SQL, s).Span)
	name, pos := r.modelFor(n).Name, r.w.positionOf(in, s.Start)
	switch {
	case at.file != nil && r.w.Installed(at.file.Path):
		r.block(InPackage, n, pos, "%s names %s at %s, and moult does not edit a package. Give it the old name in a "+
			"model or CTE between", name, r.from, at.pos())
	case at.file != nil:
		r.block(SharedMacro, n, pos, "%s names %s in a macro that other nodes call too. Pass the name to it as an "+
			"argument",
			name, r.from)
	case defines:
		r.block(TemplateText, n, pos, "the template computes the name %s. Select the column by name", r.from)
	}
}

// apply makes an edit that a node needs.
func (r *dbtRenaming) apply(n *manifest.Node, edit fileEdit) {
	if edit.Start < edit.End {
		r.claim(n, location{edit.file, edit.Span}, true)
	}
	if r.draft.add(edit.file, edit.splice); edit.site.Kind != "" {
		r.addSite(r.modelFor(n), edit.file, edit.Span, edit.site)
	}
}

// claim is a node's need to have a mention renamed, or kept.
type claim struct {
	node    *manifest.Node
	renames bool
}

// claim blocks a mention that is needed both ways, as under a YAML anchor, in a fixture or in a folder's config.
func (r *dbtRenaming) claim(n *manifest.Node, at location, renames bool) {
	first, claimed := r.claims[at]
	if !claimed {
		r.claims[at] = claim{n, renames}
	}
	if !claimed || first.renames == renames {
		return
	}
	needs, keeps := r.modelFor(n).Name, r.modelFor(first.node).Name
	if !renames {
		needs, keeps = keeps, needs
	}
	b := r.blocker(SharedDeclaration, n, at.pos(), "%s needs this to be %s, and %s needs it to stay %s. "+
		"Give each its own copy", needs, r.to, keeps, r.from)
	b.Forceable = false
	if !slices.ContainsFunc(r.blocked, func(other Blocker) bool { return other.Pos == b.Pos }) {
		r.blocked = append(r.blocked, b)
	}
}
