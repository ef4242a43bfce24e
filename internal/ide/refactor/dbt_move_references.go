package refactor

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/sql/parse"
)

// renameReferences edits each call of ref in the project's own files, whether or not this target reaches it.
func (v *dbtMover) renameReferences() {
	for _, name := range slices.Sorted(maps.Keys(v.w.files)) {
		file := v.w.files[name]
		switch d := v.w.document(name); {
		case v.w.Installed(name) || !strings.Contains(file.Text, v.from):
		case d != nil:
			for n := range descend(d.root) {
				v.renameCalls(file, scalarSpan(n))
			}
		case path.Ext(name) == ".sql":
			for _, r := range v.w.scanned(file).regions {
				if r.kind == codeRegion && r.Start == r.tag.Start {
					v.renameCalls(file, r.tag)
				}
			}
		}
	}
}

func (v *dbtMover) renameCalls(file *textfile.File, within parse.Span) {
	text := within.Text(file.Text)
	for _, at := range refCall.FindAllStringSubmatchIndex(text, -1) {
		if text[at[4]:at[5]] == v.from && (at[2] < 0 || text[at[2]:at[3]] == v.nodes[0].Package) {
			v.draft.add(file, splice{parse.Span{Start: within.Start + at[4], End: within.Start + at[5]}, v.to})
		}
	}
}

// guessReferences edits the strings that may reach ref through a macro, a loop or a variable.
func (v *dbtMover) guessReferences() {
	for _, n := range v.readers() {
		if !slices.ContainsFunc(n.Refs, v.isComputed) {
			continue
		}
		if t := v.w.templateOf(n); t != nil {
			for _, r := range t.regions {
				name := parse.Span{Start: r.Start + 1, End: r.End - 1}
				if r.kind == literalRegion && t.body.Contains(r.Span) && name.Text(t.Text) == v.from &&
					!t.isConfig(r) &&
					!namesNode(t.Text, name.Start) {
					v.draft.add(t.File, splice{name, v.to})
					v.guessed[n] = true
				}
			}
		}
	}
}

// isComputed reports whether a call of ref names the model without spelling its name.
func (v *dbtMover) isComputed(ref manifest.Ref) bool {
	file := v.w.files[ref.Pos.Path]
	if ref.Name != v.from || file == nil {
		return false
	}
	line, _ := file.Line(ref.Pos.Line)
	return !slices.ContainsFunc(refCall.FindAllStringSubmatch(line, -1), func(call []string) bool {
		return call[2] == v.from
	})
}

// readers gives the nodes with a template of their own that read the model.
func (v *dbtMover) readers() (readers []*manifest.Node) {
	for _, n := range v.w.Loaded.Manifest.Nodes {
		if n.Template != nil && n.Generic == nil && n.Type != manifest.Operation &&
			slices.ContainsFunc(v.nodes, func(moved *manifest.Node) bool {
				return moved == n || slices.Contains(n.DependsOn, moved.UniqueID)
			}) {
			readers = append(readers, n)
		}
	}
	return readers
}
