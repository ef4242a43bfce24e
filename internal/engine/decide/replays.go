package decide

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// replay says how much history this build reads again, and why.
func (d *decider) replay(built state.Built, verdict compare.Verdict) (model.Replay, string) {
	def := d.def
	if def.Materialized == model.Snapshot {
		return model.Replay{}, ""
	}
	upstream, parent := d.Inputs.upstreamReplay(built.Inputs)
	if column, ok := d.Naming.Find(d.step.Next.Outputs, def.Cursor); ok && def.Replay == nil && !upstream.Full {
		upstream, parent = d.measuredReplay(built.Inputs, column)
	}
	span := evolve.Replay(def.Replay, verdict.Changed, upstream)
	if verdict.Changed && def.Replay != nil {
		return span, "its query changed"
	}
	return span, parent + " was replayed"
}

// upstreamReplay covers the replays among the parents that the model has not seen.
func (inputs Inputs) upstreamReplay(old []state.Input) (span model.Replay, parent string) {
	for _, in := range inputs {
		if longer := evolve.Longer(span, in.unseenReplay(old)); longer != span {
			span, parent = longer, in.Name
		}
	}
	return span, parent
}

// measuredReplay is upstreamReplay for the bounded replays in a cursor's unit. It warns of the others.
func (d *decider) measuredReplay(old []state.Input, cursor schema.Column) (span model.Replay, parent string) {
	def := d.def
	for _, in := range d.Inputs {
		measured, rest := d.cursorOf(cursor).Split(in.unseenReplay(old).Bounded)
		if !rest.IsZero() {
			d.report(diag.BadCursor.Warnf("the replay of %s by %s does not reach %s, whose cursor is %s",
				in.Name, rest.Text, def.Name, cursor.Type).
				At(def.Place("cursor")).WithHint("Give %s a replay_on_change of its own.", def.Name))
		}
		if longer := evolve.Longer(span, model.Replay{Bounded: measured}); longer != span {
			span, parent = longer, in.Name
		}
	}
	return span, parent
}

// unseenReplay covers the replays of an input since the model last read it.
func (in Input) unseenReplay(old []state.Input) model.Replay {
	before, ok := in.Among(old)
	if !ok {
		return model.Replay{}
	}
	return evolve.Unseen(in.Replays, before.Replays)
}

// MarksThrough adds the parents' marks to a view's own, since a view shows a
// replay at once, whether or not it is built.
func (inputs Inputs) MarksThrough(own []state.Mark) []state.Mark {
	marks := slices.Clone(own)
	for _, in := range inputs {
		for _, mark := range in.Replays {
			if !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
	}
	return marks
}

// mark lets descendants see that this build replays the model.
func (d *decider) mark(span model.Replay) {
	id := fmt.Sprintf("%s@%d", d.def.Name, d.Time.UnixMicro())
	d.step.Next.Replays = evolve.Marked(d.step.Next.Replays, state.Mark{ID: id, Span: span})
}
