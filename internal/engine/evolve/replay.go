package evolve

import (
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// Forward reports whether a replay leaves history alone.
func Forward(r model.Replay) bool { return !r.Full && r.Bounded.IsZero() }

// Longer returns the replay that reaches as far back as both. A time and a count have
// no order, so it may have one of each, and then has the time's text.
func Longer(a, b model.Replay) model.Replay {
	if a.Full || b.Full {
		return model.Replay{Full: true}
	}
	span := a.Bounded
	if b.Bounded.Duration > span.Duration {
		span.Duration, span.Text = b.Bounded.Duration, b.Bounded.Text
	}
	if b.Bounded.Count > span.Count {
		if span.Count = b.Bounded.Count; span.Duration == 0 {
			span.Text = b.Bounded.Text
		}
	}
	return model.Replay{Bounded: span}
}

// Unseen returns the replay that covers those of an input's marks that its reader has not seen.
func Unseen(marks, seen []state.Mark) model.Replay {
	var longest model.Replay
	for _, mark := range marks {
		if !slices.Contains(seen, mark) {
			longest = Longer(longest, mark.Span)
		}
	}
	return longest
}

// Replay says how much history a model reads again. Its own policy, if it has one,
// answers both a change to its query and a replay upstream.
func Replay(own *model.Replay, queryChanged bool, upstream model.Replay) model.Replay {
	switch {
	case own == nil:
		return upstream
	case queryChanged || !Forward(upstream):
		return *own
	}
	return model.Replay{}
}

// Marked adds a replay to a model's marks. Only the newest of each span is kept:
// a reader that missed the older has missed this one too.
func Marked(marks []state.Mark, mark state.Mark) []state.Mark {
	if Forward(mark.Span) {
		return marks
	}
	return append(slices.DeleteFunc(slices.Clone(marks), func(m state.Mark) bool { return m.Span == mark.Span }), mark)
}
