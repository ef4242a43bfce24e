package refactor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

// naming is a way to give a column its new name in its own model. Each is tried where the one before fails.
type naming uint8

const (
	atDefinition naming = iota // edit the identifier that names the column, or give it an alias
	atStar                     // rename it in the star that selects it last
	aroundQuery                // select it under the new name from the whole query
)

// lessons is what failed proofs have shown of the templates. No step is taken twice, so the attempts end.
type lessons struct {
	naming naming
	// follows is query.follows for each variant.
	follows map[variant]map[int]bool
	// guesses counts the attempts at a node's strings that are in no SQL, such as the except list of a star macro.
	guesses map[*manifest.Node]int
	refused map[*manifest.Node]Blocker
	// expectedSeeds says, for each seed that a test compares the column with, whether it takes the new name.
	expectedSeeds map[*manifest.Node]bool
}

// dbtRenaming is one attempt at a rename in a dbt project.
type dbtRenaming struct {
	*renaming
	*lessons
	w *Dbt
	// seen holds the nodes that have been looked at as readers.
	seen     map[*manifest.Node]bool
	expected []*expectation
	// claims holds each mention of the old name that something needs renamed, or needs kept.
	claims  map[location]claim
	notices diag.List
	// subjectFailed means that the column's own query does not take this naming.
	subjectFailed bool
	// again means that this attempt has learned something before its proof.
	again bool
}

// Rename plans the rename of a column. It works out the SQL that each model, test and hook must have afterwards,
// edits the text which that SQL came from, and proves the edits by rendering the edited project.
// Its error holds diagnostics.
func (w *Dbt) Rename(request Request) (*Plan, error) {
	subject, err := w.lookupOwn(request.Model)
	if err != nil {
		return nil, err
	}
	learned := &lessons{
		follows: map[variant]map[int]bool{}, guesses: map[*manifest.Node]int{}, refused: map[*manifest.Node]Blocker{},
		expectedSeeds: map[*manifest.Node]bool{},
	}
	for w.ctx.Err() == nil {
		r := &dbtRenaming{lessons: learned, w: w, seen: map[*manifest.Node]bool{}, claims: map[location]claim{}}
		if r.renaming, err = startRenaming(w.Project, w.graph, subject, request); err != nil {
			return nil, err
		}
		if plan, err := r.attempt(); plan != nil || err != nil {
			return plan, err
		}
	}
	return nil, w.ctx.Err()
}

// attempt gives neither a plan nor an error if it has learned something for the next one.
func (r *dbtRenaming) attempt() (*Plan, error) {
	if err := r.readNewName(r.w.Loaded.Config.Adapter); err != nil {
		return nil, err
	}
	if r.to.sql(false) != r.to.bare {
		return nil, diag.BadRename.Errorf("%s needs quotes in SQL, and macros and tests take a name as plain text",
			r.to).
			WithHint("Choose a name of letters, digits and underscores that is no reserved word.")
	}
	if r.run(); r.again || r.subjectFailed && r.tryNextNaming() {
		return nil, nil
	}
	plan, err := r.plan()
	if err != nil || !plan.Forceable() {
		return plan, err
	}
	after, err := r.w.reload(plan.Changes)
	switch {
	case err != nil && r.tryNextNaming():
		return nil, nil
	case err != nil:
		return nil, err
	case !r.prove(after):
		return nil, nil
	}
	plan.Notices = r.notices
	return plan, r.checkDeclarations(after)
}

func (r *dbtRenaming) tryNextNaming() bool {
	if r.naming == aroundQuery {
		return false
	}
	r.naming++
	delete(r.guesses, r.w.Node(r.subject))
	return true
}

func (r *dbtRenaming) run() {
	r.readers = []string{r.subject.Name}
	if r.define(); len(r.renamed) == 0 {
		for i := range r.blocked {
			r.blocked[i].Forceable = false
		}
		return
	}
	r.followExpectedSeeds()
	// A model that names a table without ref may come before it.
	for renamed := 0; renamed < len(r.renamed); {
		renamed = len(r.renamed)
		for _, m := range r.w.Models {
			r.visit(r.w.Node(m))
		}
	}
	for _, n := range r.w.Loaded.Manifest.Nodes {
		switch {
		case n.Generic != nil:
			r.followTest(n)
		case n.Type == manifest.UnitTest:
			r.followUnitTest(n)
		case n.Type == manifest.Test || n.Type == manifest.Analysis:
			r.visit(n)
		}
		r.followConfig(n)
		r.followHooks(n)
		r.followEntry(n)
	}
	r.followSemanticModels()
	for _, e := range r.expected {
		r.checkUnrendered(e)
	}
	r.noteDisabled()
}

func (r *dbtRenaming) define() {
	m, table := r.subject, r.table(r.subject)
	switch known := slices.ContainsFunc(table.Columns, r.from.is); {
	case !known && !table.Open:
		r.blockAt(NoDefinition, m, m.Place(""), "%s has no column %s. %s", m.Name, r.from,
			suggest.Column(r.from.stored, table.Columns))
	case m.Materialized == model.Seed:
		r.blockAt(SeedColumn, m, m.Place(""),
			"the file's first row names this column, and moult does not edit a seed. Change it there")
		r.markRenamed(m)
	case m.Materialized == model.Snapshot && slices.ContainsFunc(m.Snapshot.Added(), r.from.is):
		r.blockAt(SnapshotColumn, m, m.Place("snapshot_meta_column_names"),
			"the snapshot adds %s to its query's columns. snapshot_meta_column_names gives it another name", r.from)
	default:
		r.seen[r.w.Node(m)] = true
		r.subjectFailed = !r.rewriteNode(r.w.Node(m))
	}
}

func (r *dbtRenaming) visit(n *manifest.Node) {
	if !r.seen[n] && n.Type != manifest.Seed && r.readsRenamed(n) {
		r.seen[n] = true
		r.rewriteNode(n)
	}
}

// isRenamed reports whether a node's table has the column under the new name afterwards.
func (r *dbtRenaming) isRenamed(n *manifest.Node) bool {
	if n == nil {
		return false
	}
	m := r.w.ModelOf(n)
	if n.Type == manifest.Source {
		m = r.w.ModelAt(r.w.Loaded.Renderer.Relation(n).Stored())
	}
	return m != nil && r.renamed[m.Name]
}

func (r *dbtRenaming) readsRenamed(n *manifest.Node) bool {
	if slices.ContainsFunc(n.DependsOn, func(id string) bool { return r.isRenamed(r.w.Loaded.Manifest.ByID[id]) }) {
		return true
	}
	var inputs []model.Input
	if m := r.w.Loaded.ModelOf(n); m != nil && m.Materialized.IsStored() {
		inputs = slices.Concat(m.Query.Inputs, m.DeltaQuery().Inputs)
	} else if n.Generic == nil && r.findOld(n.RawCode) != nil {
		inputs = r.w.variants(n)[0].Query.Inputs
	}
	return slices.ContainsFunc(inputs, func(input model.Input) bool {
		m := r.w.modelNamed(input.Relation)
		return input.Kind == model.ExternalInput && m != nil && r.renamed[m.Name]
	})
}

// modelFor gives a node's model, and for a test or a hook a stand-in with its name.
func (r *dbtRenaming) modelFor(n *manifest.Node) *model.Model {
	return cmp.Or(r.w.ModelOf(n), &model.Model{Name: n.Name, Path: n.Pos.Path, Materialized: model.Test})
}

func (r *dbtRenaming) blocker(reason Reason, n *manifest.Node, pos diag.Pos, format string, args ...any) Blocker {
	pos = cmp.Or(pos, n.Pos)
	pos.Line, pos.Col = max(pos.Line, 1), max(pos.Col, 1)
	return Blocker{
		Reason: reason, Model: r.modelFor(n).Name, Pos: pos, Message: fmt.Sprintf(format, args...),
		Forceable: reason != NameCollision,
	}
}

func (r *dbtRenaming) block(reason Reason, n *manifest.Node, pos diag.Pos, format string, args ...any) {
	r.blocked = append(r.blocked, r.blocker(reason, n, pos, format, args...))
}

// noteDisabled tells of the nodes that may read the column once they are enabled again.
func (r *dbtRenaming) noteDisabled() {
	for _, n := range r.w.Loaded.Manifest.Disabled {
		t := r.w.templateOf(n)
		if t == nil || !slices.ContainsFunc(n.Refs, func(ref manifest.Ref) bool { return r.renamed[ref.Name] }) {
			continue
		}
		if found := r.findOld(t.Text); found != nil {
			r.notices.Add(diag.LeftUnedited.Noticef("%s is disabled and names %s, and is left as it is", n.Name,
				r.from).
				At(t.Pos(found[0].Start, found[0].End)).WithHint("If it means this column, change it to %s.", r.to))
		}
	}
}
