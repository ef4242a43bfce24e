package refactor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

// prove renders each node of the edited project that reads the column, and reports whether all have the expected SQL.
// From each that has not, it learns what the next attempt must do otherwise.
func (r *dbtRenaming) prove(after *dbt.Outline) (proved bool) {
	before, edited := r.w.Loaded.Manifest, after.Loaded.Manifest
	tests := map[*manifest.Node]*manifest.Node{}
	was, now := r.genericTests(before, true), r.genericTests(edited, false)
	for key, group := range was {
		for i, n := range group[:min(len(group), len(now[key]))] {
			tests[n] = now[key][i]
		}
	}
	failed := map[*manifest.Node]bool{}
	for _, e := range r.expected {
		n := e.before.node
		if failed[n] {
			continue
		}
		found := &difference{what: "be gone"}
		if twin := cmp.Or(tests[n], edited.ByID[n.UniqueID]); twin != nil {
			found = r.check(e, r.renderAfter(after, twin, e.before))
		}
		if found != nil {
			failed[n] = true
			r.learn(e, found)
		}
	}
	return len(failed) == 0
}

// genericTests groups the tests by all that stays of them, since their ids hold the column's name.
func (r *dbtRenaming) genericTests(in *manifest.Manifest, unedited bool) map[string][]*manifest.Node {
	groups := map[string][]*manifest.Node{}
	for _, n := range in.Nodes {
		if test := n.Generic; test != nil {
			column := test.ColumnName
			if unedited && r.isRenamed(in.ByID[test.AttachedNode]) {
				column = r.renamedColumn(column)
			}
			key := fmt.Sprintf("%q", []string{n.Pos.Path, test.AttachedNode, test.FileKeyName, test.Name, column})
			groups[key] = append(groups[key], n)
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b *manifest.Node) int {
			return cmp.Or(a.Pos.Line-b.Pos.Line, a.Pos.Col-b.Pos.Col, slices.Compare(a.DependsOn, b.DependsOn))
		})
	}
	return groups
}

// catalogAfter answers as the warehouse will once the column is renamed.
func (r *dbtRenaming) catalogAfter(earlier *rendering) *recorder {
	return &recorder{
		earlier: earlier,
		describe: func(entry *model.CatalogEntry) {
			if m := r.w.ModelAt(entry.Relation); m != nil && r.renamed[m.Name] {
				for i, column := range entry.Columns {
					if r.from.is(column.Name) {
						entry.Columns[i].Name = r.to.stored
					}
				}
			}
		},
		resultNames: func(sql string) (names []string) {
			if binding := r.bindAfter(sql); binding != nil {
				for _, column := range binding.Output.Columns {
					names = append(names, column.Name)
				}
			}
			return names
		},
	}
}

func (r *dbtRenaming) renderAfter(in *dbt.Outline, n *manifest.Node, earlier *rendering) *rendering {
	return r.w.render(in, variant{n, earlier.delta}, r.catalogAfter(earlier))
}

// check gives the first way in which a rendering is not as expected, or nil.
func (r *dbtRenaming) check(e *expectation, got *rendering) *difference {
	if got.err != nil {
		return &difference{what: "fail to render"}
	}
	n := e.before.node
	rules := equivalence{
		namesMatter: r.w.ModelOf(n) != nil, labelsFollow: n.Generic != nil,
		stringsFollow: n.Generic != nil && e.before.readsCatalog,
	}
	if found := r.compare(e.sql(), got.Rendered.SQL, rules); found != nil {
		return found
	}
	if !slices.EqualFunc(e.queries, got.queries, func(want string, asked askedQuery) bool {
		return r.compare(want, asked.sql, equivalence{}) == nil
	}) {
		return &difference{what: "ask the warehouse something else while it renders"}
	}
	return nil
}

// learn takes one step: aliases that follow a reference, the next guess, the next naming, or else a blocker.
func (r *dbtRenaming) learn(e *expectation, found *difference) {
	v, n, isSubject := e.before.variant, e.before.node, r.modelFor(e.before.node) == r.subject
	offsets := &comparison{splices: e.splices, starts: spliceStarts(e.splices)}
	learned := false
	for _, alias := range found.aliases {
		if start := offsets.oldOffset(alias); start >= 0 && !r.follows[v][start] && !isSubject && n.Generic == nil {
			if r.follows[v] == nil {
				r.follows[v] = map[int]bool{}
			}
			r.follows[v][start], learned = true, true
		}
	}
	full := r.expected[slices.IndexFunc(r.expected, func(other *expectation) bool { return other.before.node == n })]
	switch {
	case learned:
	case r.guesses[n] < len(full.guesses):
		r.guesses[n]++
	case isSubject && r.tryNextNaming():
	default:
		pos := n.Pos
		if start := offsets.oldOffset(found.offset); start > 0 {
			pos = r.w.positionOf(e.before, start)
		}
		r.refused[n] = r.blocker(TemplateText, n, pos,
			"no edit of the template renames %s and nothing else: %s would %s. "+
				"Write the column's name out here, apart from its other uses", r.from, r.modelFor(n).Name, found.what)
	}
}
