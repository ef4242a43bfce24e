package plan

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// recordColumns notes the keys and meanings of a model with history, once its columns are settled.
func (n *node) recordColumns(earlier state.Meanings) {
	n.step.RecordKeys(n.Naming)
	n.recordMeanings(earlier)
	if n.def.Materialized == model.Incremental {
		n.ask(n.readCursorAndGroups)
	}
}

// readCursorAndGroups notes what the query itself says about its rows.
func (n *node) readCursorAndGroups(query *compare.Analysis) {
	def, step := n.def, n.step
	if len(def.UniqueKey) == 0 && def.Strategy != model.Append {
		step.GroupKey = query.GroupKey()
	}
	inputs := def.Query.Inputs
	if !def.Query.UsesCursorBounds() && !slices.ContainsFunc(inputs, func(in model.Input) bool { return in.Cursor != "" }) {
		return
	}
	passes := query.Passes(def.Cursor)
	step.PartialUndated = def.Query.UsesCursorBounds()
	for i, in := range inputs {
		isOrigin := func(pass compare.Pass) bool { return pass.Input == i && n.Naming.Same(pass.Column, in.Cursor) }
		step.PartialUndated = step.PartialUndated || (in.Cursor != "" && !slices.ContainsFunc(passes, isOrigin))
	}
	// A window that cut one of the query's periods would have it compute a part for the whole.
	if at := slices.IndexFunc(passes, func(pass compare.Pass) bool { return pass.Grain != "" }); at >= 0 && def.CursorGrain == "" {
		withGrain := *def
		withGrain.CursorGrain, step.Model = passes[at].Grain, &withGrain
	}
}

// planComparison notes how the stored rows differ in kind from those that the query now
// gives, so that a write does not take that for a change of the rows themselves.
func (n *node) planComparison(built state.Built) {
	step, next := n.step, &n.step.Next
	produced := built.Produced(n.Naming)
	step.PriorValidToCurrent = built.ValidToCurrent
	next.Sparse, next.Recomputed = nil, built.Recomputed
	for _, column := range next.Columns {
		id := column.ID()
		_, wasWritten := produced.ByID(id)
		_, wasStored := built.Columns.ByID(id)
		written := n.Naming.Has(schema.Names(next.Outputs), column.Name)
		replaced := slices.ContainsFunc(step.Changes, func(c evolve.Change) bool { return c.Kind == evolve.Replace && c.Column == column.Name })
		if slices.Contains(built.Sparse, id) || !wasStored || replaced || (written && !wasWritten && len(produced) > 0) {
			next.Sparse = append(next.Sparse, id)
		}
		before, _ := built.Meanings.Of(id)
		now, _ := next.Meanings.Of(id)
		recomputed := written && before.Expression != "" && before.Expression != now.Expression
		if recomputed && n.def.Strategy == model.Append {
			step.Recomputed = append(step.Recomputed, id)
		}
		if id == next.UpdatedAt && built.Materialized == model.Snapshot {
			step.UpdatedAtIsNew = recomputed || (id != built.UpdatedAt && built.Definition != next.Definition)
		}
	}
}

// planOwed says what the next ordinary window must cover beyond its own, and why.
func (n *node) planOwed(built state.Built) (reason string) {
	step := n.step
	if step.Next.Cursor == "" {
		return ""
	}
	step.QueryHash = compare.Hash(parse.Fingerprint(step.Next.SQL, n.Naming.Syntax))
	if built.Strategy != "" && built.Cursor != step.Next.Cursor && (built.Cursor != "" || len(step.MatchKey()) > 0) {
		step.NewCursor = true
		for _, prior := range step.Next.Columns.NamesOf(built.Cursor) {
			if column, ok := n.Naming.Find(step.Next.Outputs, prior); ok && built.Owed == nil && n.cursorOf(column).Valid() {
				step.PriorCursor = prior
			}
		}
		return "its cursor changed, so the window also covers what " + cmp.Or(step.PriorCursor, "the last build") + " had not loaded"
	}
	switch owed := built.Owed; {
	case owed == nil || owed.Except == step.QueryHash:
		return ""
	case owed.Replay:
		step.Owed = owed
		return "the batches that a failed build left are replayed"
	default:
		step.Owed = owed
		return "the window also covers what its former cursor had not loaded"
	}
}
