package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// whyNotNow says why the columns of a rendered query cannot be known yet, or is "".
func (a *attempts) whyNotNow(ctx context.Context) (string, error) {
	n := a.node
	if n.planningLate {
		return "", nil
	}
	if why := n.whatHooksChange(n.before.and(n.hookEffects(ctx, n.def, isPreHook))); why != "" {
		return why, nil
	}
	if pivots.MatchString(n.def.Query.SQL()) && n.followsWrites(n.def.Name) {
		return "its PIVOT makes columns of rows that this build has yet to write", nil
	}
	return "", ctx.Err()
}

// postponeRejection gives a query that the warehouse rejects another chance, if what runs before it may mend that.
func (a *attempts) postponeRejection(ctx context.Context) error {
	n := a.node
	at := slices.IndexFunc(n.found, isRejectedQuery)
	if at < 0 || n.planningLate {
		return nil
	}
	why := ""
	switch {
	case n.def.Header != "" || n.before.and(n.hookEffects(ctx, n.def, isPreHook)).any:
		why = "a hook runs first"
	case slices.ContainsFunc(n.def.Query.Inputs, n.isAboutToBeBuilt):
		why = "it names a table that this build has yet to make"
	case n.def.Query.Opaque && n.followsWrites(n.def.Name):
		why = "its SQL may read what this build has yet to write"
	default:
		return nil
	}
	if _, column, err := n.readsChangingColumn(ctx); column != "" || err != nil {
		return err
	}
	complaint := n.found[at]
	a.reset()
	n.postpone(why + ", and the warehouse rejects its query until then")
	if n.stored.built().Definition == n.def.Definition && !n.validating {
		return nil // it was the same in the last build
	}
	complaint.Hint = strings.TrimSpace("It is planned late, and fails if this still holds then.\n" + complaint.Hint)
	complaint.Severity = diag.Notice
	n.report(complaint)
	return nil
}

// isAboutToBeBuilt reports whether a source or a plain name is the table of a selected model.
func (n *node) isAboutToBeBuilt(in model.Input) bool {
	m := n.modelStoredAt(in.Relation)
	return in.Kind != model.ModelInput && m != nil && m.step != nil && m != n
}

// notePivotColumns counts the columns that a PIVOT makes of rows among those that are never renames.
func (n *node) notePivotColumns(ctx context.Context, def *model.Model) error {
	sql := def.Query.SQL()
	if !def.Materialized.KeepsHistory() || n.stored.table == nil || !pivots.MatchString(sql) {
		return nil
	}
	defer func(found diag.List) { n.found = found }(n.found) // planning reports the same
	r, err := n.read(ctx)
	if err != nil || r.failed {
		return err
	}
	columns, _, err := n.bind(ctx, r, true)
	for _, name := range schema.Names(columns) {
		isInput := slices.ContainsFunc(r.inputs, func(in state.Input) bool { return n.Naming.Has(in.Columns.Names(), name) })
		if !isInput && n.firstNamed(sql, []string{name}) == "" {
			def.ResultColumns = append(slices.Clip(def.ResultColumns), name)
		}
	}
	return err
}
