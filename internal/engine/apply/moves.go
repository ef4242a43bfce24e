package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
)

// MoveModel takes a stored model to its new name, with its rows and its state.
func (b *Build) MoveModel(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *writer) error { return w.moveAll(ctx) })
}

func (w *writer) moveAll(ctx context.Context) error {
	for _, move := range w.m.Moves {
		if err := w.lock(ctx, "", move.To, move.From); err != nil {
			return err
		}
		if err := w.lockPointers(ctx, w.m.Name, move.AliasViews); err != nil {
			return err
		}
		if err := w.withDDL(ctx, func() error { return w.move(ctx, move) }); err != nil {
			return err
		}
	}
	return nil
}

// move writes the old place's record last: without a transaction, that is how a
// later attempt or plan knows a move that has not ended.
func (w *writer) move(ctx context.Context, move decide.Move) error {
	from, err := w.store.Record(ctx, move.From)
	if err != nil {
		return err
	}
	if from.Sequence() != move.FromSeq && w.current(from, move.FromSeq) {
		return nil
	}
	to, err := w.store.Record(ctx, move.To)
	if err != nil {
		return err
	}
	if !w.current(from, move.FromSeq) || !w.current(to, move.ToSeq) {
		return w.stale("another build or command has changed %s or %s", move.From, move.To)
	}
	table, err := w.moveTable(ctx, move, from, to)
	if err != nil {
		return err
	}
	built, _ := evolve.Settle(w.naming, move.Result.Built, table.Columns)

	left := move.Result
	left.Relation, left.Role, left.Of, left.Built = move.From, move.Leaves, move.To, state.Built{}
	if left.Role == state.OldName {
		left.Shows = built.Columns
	}
	if left.Role != state.Gone {
		// Who read the name of a model's versions goes on to each latest one.
		heir := adapters.Replacement{KeepsReaders: left.Role == state.Alias}
		if _, err := w.point(ctx, left, built.Columns, heir); err != nil {
			return err
		}
	}
	if err := w.moveDisplaced(ctx, move); err != nil {
		return err
	}
	if err := w.repoint(ctx, move, built.Columns); err != nil {
		return err
	}
	return w.note(ctx, move.From, from, left)
}

// moveTable gives the table its new name and record, as far as it lacks them.
func (w *writer) moveTable(ctx context.Context, move decide.Move, from, to *state.Record) (*adapters.Table, error) {
	source, err := w.d.Inspect(ctx, w.conn, move.From)
	if err != nil {
		return nil, err
	}
	there, err := w.d.Inspect(ctx, w.conn, move.To)
	if err != nil {
		return nil, err
	}
	var pointer *adapters.Table
	// A move away from here may have left its view, and stopped before that view's record.
	returns := from.Is(state.Model) && from.Of == move.To && from.OfSeq == move.ToSeq && source != nil && !source.View
	if there != nil && there.View && (to.Is(state.Alias, state.OldName) || returns) {
		pointer, there = there, nil
	}
	if source != nil && !source.View && there != nil && !w.can.TransactionalDDL && to.Is(state.Model) && to.Of == move.From && to.OfSeq == move.FromSeq {
		there = nil // a move by copy stopped before its drop, and Move knows its own copy
	}
	if (source == nil && there == nil) || (source != nil && !source.View && there != nil) {
		return nil, w.stale("%s or %s has been created or dropped", move.From, move.To)
	}
	// A swap keeps the views that read the pointer, where the warehouse would not let it go.
	swap := pointer != nil && !source.View && w.can.TransactionalDDL && w.can.ViewsKeepColumns
	if pointer != nil && !swap {
		if err := w.d.Drop(ctx, w.conn, *pointer); err != nil {
			return nil, err
		}
	}
	if to.Sequence() == move.ToSeq {
		record := move.Result
		record.Relation, record.Seq, record.Of, record.OfSeq = move.To, max(to.Sequence(), from.Sequence())+1, move.From, move.FromSeq
		if err := w.store.Append(ctx, record); err != nil {
			return nil, err
		}
	}
	switch {
	case there != nil:
		return there, nil
	case swap:
		r := adapters.Replacement{Relation: move.To, From: move.From, AccessFrom: move.From, Old: pointer, Views: w.selectedViews}
		_, err = w.d.Replace(ctx, w.conn, r)
		return source, err
	}
	return source, w.d.Move(ctx, w.conn, *source, move.To)
}

// repoint has the views that showed the old place show the new one.
func (w *writer) repoint(ctx context.Context, move decide.Move, columns state.Columns) error {
	p, err := w.pointersTo(ctx, move.From, move.AliasViews)
	if err != nil {
		return err
	}
	for _, old := range p.records {
		pointer := *old
		pointer.Of, pointer.Model = move.To, move.Result.Model
		if _, err := w.point(ctx, pointer, columns, adapters.Replacement{}); err != nil {
			return err
		}
		if err := w.note(ctx, old.Relation, old, pointer); err != nil {
			return err
		}
	}
	return nil
}
