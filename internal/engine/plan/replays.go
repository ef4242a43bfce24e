package plan

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// replay says how much history this build reads again, and why.
func (n *node) replay(r reading, built state.Built, verdict compare.Verdict) (model.Replay, string) {
	def := n.def
	if def.Materialized == model.Snapshot {
		return model.Replay{}, ""
	}
	upstream, parent := r.upstreamReplay(built.Inputs)
	if column, ok := n.Naming.Find(n.step.Next.Outputs, def.Cursor); ok && def.Replay == nil && !upstream.Full {
		upstream, parent = n.measuredReplay(r, built.Inputs, column)
	}
	span := evolve.Replay(def.Replay, verdict.Changed, upstream)
	if verdict.Changed && def.Replay != nil {
		return span, "its query changed"
	}
	return span, parent + " was replayed"
}

// upstreamReplay covers the replays among the parents that the model has not seen.
func (r reading) upstreamReplay(old []state.Input) (span model.Replay, parent string) {
	for i, in := range r.inputs {
		if longer := evolve.Longer(span, r.unseenReplay(i, old)); longer != span {
			span, parent = longer, in.Name
		}
	}
	return span, parent
}

// measuredReplay is upstreamReplay for the bounded replays in a cursor's unit. It warns of the others.
func (n *node) measuredReplay(r reading, old []state.Input, cursor schema.Column) (span model.Replay, parent string) {
	def := n.def
	for i, in := range r.inputs {
		measured, rest := n.cursorOf(cursor).Split(r.unseenReplay(i, old).Bounded)
		if !rest.IsZero() {
			n.report(diag.BadCursor.Warnf("the replay of %s by %s does not reach %s, whose cursor is %s", in.Name, rest.Text, def.Name, cursor.Type).
				At(def.Place("cursor")).WithHint("Give %s a replay_on_change of its own.", def.Name))
		}
		if longer := evolve.Longer(span, model.Replay{Bounded: measured}); longer != span {
			span, parent = longer, in.Name
		}
	}
	return span, parent
}

// unseenReplay covers the replays of input i since the model last read it.
func (r reading) unseenReplay(i int, old []state.Input) model.Replay {
	before, ok := r.before(i, old)
	if !ok {
		return model.Replay{}
	}
	return evolve.Unseen(r.inputs[i].Replays, before.Replays)
}

// marksThrough adds the parents' marks to a view's own, since a view shows a
// replay at once, whether or not it is built.
func (r reading) marksThrough(own []state.Mark) []state.Mark {
	marks := slices.Clone(own)
	for _, in := range r.inputs {
		for _, mark := range in.Replays {
			if !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
	}
	return marks
}
