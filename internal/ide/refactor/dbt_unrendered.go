package refactor

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/sql/parse"
)

// unrendered finds the old name where a node's template has it, its SQL does not, and nothing has claimed it.
func (r *dbtRenaming) unrendered(n *manifest.Node) (inSQL, inStrings []location) {
	t := r.w.templateOf(n)
	if t == nil {
		return nil, nil
	}
	var covered []parse.Span
	for _, in := range r.w.variants(n) {
		for _, origin := range in.SQL.Origins(0, len(in.Rendered.SQL)) {
			if origin.Verbatim && r.w.fileOf(origin.Span) == t.File {
				covered = append(covered, parse.Span{Start: origin.Span.Start, End: origin.Span.End})
			}
		}
	}
	for _, span := range r.findOld(t.Text) {
		at := location{t.File, span}
		if _, claimed := r.claims[at]; claimed || !t.body.Contains(span) ||
			slices.ContainsFunc(covered, func(c parse.Span) bool { return c.Contains(span) }) {
			continue
		}
		switch in := t.regionAt(span.Start); {
		case in.kind == dataRegion && !t.inSQLComment(span.Start):
			inSQL = append(inSQL, at)
		case in.kind == literalRegion && !namesNode(t.Text, span.Start) && !t.isConfig(in):
			inStrings = append(inStrings, at)
		}
	}
	return inSQL, inStrings
}

// guessable gives the mentions that may steer a node's SQL without being a part of it.
func (r *dbtRenaming) guessable(n *manifest.Node) []location {
	inSQL, inStrings := r.unrendered(n)
	if r.asksAboutColumn(n) {
		return append(inStrings, inSQL...)
	}
	return inStrings
}

func (r *dbtRenaming) asksAboutColumn(n *manifest.Node) bool {
	return slices.ContainsFunc(r.w.variants(n), func(in *rendering) bool {
		return slices.ContainsFunc(in.queries, func(asked askedQuery) bool { return r.findOld(asked.sql) != nil })
	})
}

// checkUnrendered makes this attempt's guess for a node, and blocks the SQL that this target does not render.
func (r *dbtRenaming) checkUnrendered(e *expectation) {
	n := e.before.node
	if e.before.delta || n.Generic != nil {
		return
	}
	candidates := r.guessable(n)
	e.guesses = choices(len(candidates))[1:]
	if guess := r.guesses[n]; guess > 0 && guess <= len(e.guesses) {
		for i, at := range candidates {
			r.settle(n, at, e.guesses[guess-1][i], "argument")
		}
	}
	isSubject := r.modelFor(n) == r.subject
	if isSubject && r.naming == aroundQuery {
		return
	}
	inSQL, inStrings := r.unrendered(n)
	for _, at := range inStrings {
		r.notices.Add(diag.LeftUnedited.Noticef("this string has %s and changes no SQL for this target, so it is "+
			"left as "+
			"it is", r.from).At(at.pos()).WithHint("If it means the column, change it to %s.", r.to))
	}
	if len(inSQL) > 0 && !r.asksAboutColumn(n) {
		r.subjectFailed = r.subjectFailed || isSubject
		r.block(UnrenderedBranch, n, inSQL[0].pos(),
			"this target and these variables do not render this SQL, so %s in "+
				"it may be the column. Pass --force, and edit it by hand", r.from)
	}
}
