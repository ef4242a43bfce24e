package decide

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
func (d *decider) recordColumns(earlier state.Meanings) {
	d.step.RecordKeys(d.Naming)
	d.recordMeanings(earlier)
	if d.def.Materialized == model.Incremental {
		d.readCursorAndGroups()
	}
}

// readCursorAndGroups notes what the query itself says about its rows.
func (d *decider) readCursorAndGroups() {
	def, step := d.def, d.step
	if def.Conventions.LooseKeys {
		step.GroupKey = step.MatchKey() // one row in place of one is an update
	} else if len(def.UniqueKey) == 0 && def.Strategy != model.Append {
		step.GroupKey = d.Query.GroupKey
		step.Next.GroupKey = step.Next.Columns.IDs(d.Naming, step.GroupKey...)
	}
	inputs := def.Query.Inputs
	if !def.Query.UsesCursorBounds() && !slices.ContainsFunc(inputs, func(in model.Input) bool {
		return in.Cursor != ""
	}) {
		return
	}
	passes := d.Query.CursorPasses
	step.PartialUndated = def.Query.UsesCursorBounds()
	for i, in := range inputs {
		isOrigin := func(pass compare.Pass) bool { return pass.Input == i && d.Naming.Same(pass.Column, in.Cursor) }
		step.PartialUndated = step.PartialUndated || (in.Cursor != "" && !slices.ContainsFunc(passes, isOrigin))
	}
	// A window that cut one of the query's periods would have it compute a part for the whole.
	if at := slices.IndexFunc(passes, func(pass compare.Pass) bool { return pass.Grain != "" }); at >= 0 &&
		def.CursorGrain == "" {
		withGrain := *def
		withGrain.CursorGrain, step.Model = passes[at].Grain, &withGrain
	}
}

// planComparison notes how the stored rows differ in kind from those that the query now
// gives, so that a write does not take that for a change of the rows themselves.
func (d *decider) planComparison(built state.Built) {
	step, next := d.step, &d.step.Next
	produced := built.Produced(d.Naming)
	step.PriorValidToCurrent = built.ValidToCurrent
	next.Sparse, next.Recomputed = nil, built.Recomputed
	for _, column := range next.Columns {
		id := column.ID()
		_, wasWritten := produced.ByID(id)
		_, wasStored := built.Columns.ByID(id)
		written := d.Naming.Has(schema.Names(next.Outputs), column.Name)
		replaced := slices.ContainsFunc(step.Changes, func(c evolve.Change) bool {
			return c.Kind == evolve.Replace && c.Column == column.Name
		})
		if slices.Contains(built.Sparse, id) || !wasStored || replaced || (written && !wasWritten && len(produced) > 0) {
			next.Sparse = append(next.Sparse, id)
		}
		before, _ := built.Meanings.Of(id)
		now, _ := next.Meanings.Of(id)
		recomputed := written && before.Expression != "" && before.Expression != now.Expression
		if recomputed && d.def.Strategy == model.Append {
			step.Recomputed = append(step.Recomputed, id)
		}
		if id == next.UpdatedAt && built.Materialized == model.Snapshot {
			step.UpdatedAtIsNew = recomputed || (id != built.UpdatedAt && built.Definition != next.Definition)
		}
	}
}

// planOwed says what the next ordinary window must cover beyond its own, and why.
func (d *decider) planOwed(built state.Built) (reason string) {
	step := d.step
	if step.Next.Cursor == "" {
		return ""
	}
	step.QueryHash = compare.Hash(parse.Fingerprint(step.Next.LogicalSQL(d.Naming.Syntax), d.Naming.Syntax))
	if built.Strategy != "" && built.Cursor != step.Next.Cursor && (built.Cursor != "" || len(step.MatchKey()) > 0) {
		step.NewCursor = true
		for _, prior := range step.Next.Columns.NamesOf(built.Cursor) {
			if column, ok := d.Naming.Find(step.Next.Outputs, prior); ok && built.Owed == nil && d.cursorOf(column).Valid() {
				step.PriorCursor = prior
			}
		}
		return "its cursor changed, so the window also covers what " + cmp.Or(step.PriorCursor, "the last build") +
			" had not loaded"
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

// recordMeanings notes what each column holds once the model is built, after the earlier meanings.
func (d *decider) recordMeanings(earlier state.Meanings) {
	next := &d.step.Next
	next.Volatile = nil
	next.Meanings = slices.DeleteFunc(slices.Clone(earlier), func(m state.Meaning) bool {
		column, stored := next.Columns.ByID(m.ID)
		return !stored || (d.Naming.Same(m.Name, column.Name) && d.Naming.Has(schema.Names(next.Outputs), column.Name))
	})
	for _, column := range next.Columns {
		meaning, volatile := state.Meaning{Name: column.Name}, false
		if d.Naming.Has(schema.Names(next.Outputs), column.Name) {
			meaning, volatile = d.meaningOf(column.Name)
		} else if _, known := next.Meanings.Of(column.ID()); known {
			continue
		}
		meaning.ID = column.ID()
		next.Meanings = append(next.Meanings, meaning)
		if volatile {
			next.Volatile = append(next.Volatile, column.ID())
		}
	}
}
