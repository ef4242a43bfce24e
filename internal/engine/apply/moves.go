package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// mover takes a stored model to a new name.
type mover struct{ *Writer }

func (mv mover) moveAll(ctx context.Context) error {
	for _, move := range mv.Step.Moves {
		if err := mv.Lock(ctx, "", move.To, move.From); err != nil {
			return err
		}
		if err := mv.aliases.lock(ctx, move.AliasViews); err != nil {
			return err
		}
		if err := mv.WithDDL(ctx, func() error { return mv.move(ctx, move) }); err != nil {
			return err
		}
	}
	return nil
}

// move writes the old name's record last. Without a transaction, that is how a later
// attempt or plan recognizes an unfinished move.
func (mv mover) move(ctx context.Context, move decide.Move) error {
	from, err := mv.Store.Record(ctx, move.From)
	if err != nil {
		return err
	}
	if from.Sequence() != move.FromSeq && mv.isPlannedOrOurs(from, move.FromSeq) {
		return nil
	}
	to, err := mv.Store.Record(ctx, move.To)
	if err != nil {
		return err
	}
	if !mv.isPlannedOrOurs(from, move.FromSeq) || !mv.isPlannedOrOurs(to, move.ToSeq) {
		return mv.stale("another build or command has changed %s or %s", move.From, move.To)
	}
	table, err := mv.moveTable(ctx, move, from, to)
	if err != nil {
		return err
	}
	built, _ := evolve.Settle(mv.Naming, move.Result.Built, table.Columns)

	left := move.Result
	left.Relation, left.Role, left.Of, left.Built = move.From, move.Leaves, move.To, state.Built{}
	if left.Role == state.OldName {
		left.Shows = built.Columns
	}
	if left.Role != state.Gone {
		// The readers of the plain name keep their access, whichever version is the latest.
		view := adapters.Replacement{KeepsReaders: left.Role == state.Alias}
		if _, err := mv.aliases.create(ctx, left, built.Columns, view); err != nil {
			return err
		}
	}
	if err := mv.moveDisplaced(ctx, move); err != nil {
		return err
	}
	if err := mv.repoint(ctx, move, built.Columns); err != nil {
		return err
	}
	return mv.AppendRecord(ctx, move.From, from, left)
}

// moveTable gives the table its new name and record, unless an earlier attempt has.
func (mv mover) moveTable(ctx context.Context, move decide.Move, from, to *state.Record) (*adapters.Table, error) {
	source, err := mv.Dialect.Inspect(ctx, mv.Conn, move.From)
	if err != nil {
		return nil, err
	}
	there, err := mv.Dialect.Inspect(ctx, mv.Conn, move.To)
	if err != nil {
		return nil, err
	}
	var alias *adapters.Table
	// A move away from here may have left its view, and stopped before that view's record.
	returns := from.Is(state.Model) && from.Of == move.To && from.OfSeq == move.ToSeq && source != nil && !source.View
	if there != nil && there.View && (to.Is(state.Alias, state.OldName) || returns) {
		alias, there = there, nil
	}
	begun := to.Is(state.Model) && to.Of == move.From && to.OfSeq == move.FromSeq
	if source != nil && !source.View && there != nil && !mv.Can.TransactionalDDL && begun {
		there = nil // a move by copy stopped before its drop, and Move knows its own copy
	}
	if (source == nil && there == nil) || (source != nil && !source.View && there != nil) {
		return nil, mv.stale("%s or %s has been created or dropped", move.From, move.To)
	}
	// A swap keeps the views that read the alias, where the warehouse would refuse to drop the alias.
	swap := alias != nil && !source.View && mv.Can.TransactionalDDL && mv.Can.ViewsKeepColumns
	if alias != nil && !swap {
		if err := mv.Dialect.Drop(ctx, mv.Conn, *alias); err != nil {
			return nil, err
		}
	}
	if to.Sequence() == move.ToSeq {
		record := move.Result
		record.Relation, record.Seq = move.To, max(to.Sequence(), from.Sequence())+1
		record.Of, record.OfSeq = move.From, move.FromSeq
		if err := mv.Store.Append(ctx, record); err != nil {
			return nil, err
		}
	}
	switch {
	case there != nil:
		return there, nil
	case swap:
		r := adapters.Replacement{
			Relation: move.To, From: move.From, AccessFrom: move.From, Old: alias, Views: mv.aliases.selectedViews,
		}
		_, err = mv.Dialect.Replace(ctx, mv.Conn, r)
		return source, err
	}
	return source, mv.Dialect.Move(ctx, mv.Conn, *source, move.To)
}

// repoint has the alias views of the old name select from the new name.
func (mv mover) repoint(ctx context.Context, move decide.Move, columns state.Columns) error {
	aliases, err := mv.aliases.showing(ctx, move.From, move.AliasViews)
	if err != nil {
		return err
	}
	for _, old := range aliases {
		alias := *old
		alias.Of, alias.Model = move.To, move.Result.Model
		if _, err := mv.aliases.create(ctx, alias, columns, adapters.Replacement{}); err != nil {
			return err
		}
		if err := mv.AppendRecord(ctx, old.Relation, old, alias); err != nil {
			return err
		}
	}
	return nil
}

// moveDisplaced takes a model's displaced rows along to its new name. The displaced rows of an
// earlier model of that name become an archive with a name of its own.
func (mv mover) moveDisplaced(ctx context.Context, move decide.Move) error {
	from, to := state.DisplacedName(mv.Dialect, move.From), state.DisplacedName(mv.Dialect, move.To)
	if table, err := mv.Dialect.Inspect(ctx, mv.Conn, from); table == nil {
		return err
	}
	if err := mv.moveArchive(ctx, to, state.ArchiveName(mv.Dialect, move.To, mv.Plan.Time), move); err != nil {
		return err
	}
	return mv.moveArchive(ctx, from, to, move)
}

func (mv mover) moveArchive(ctx context.Context, from, to schema.Relation, move decide.Move) error {
	table, err := mv.Dialect.Inspect(ctx, mv.Conn, from)
	if table == nil {
		return err
	}
	record, err := mv.Store.Record(ctx, from)
	if !record.Is(state.Displaced) {
		return err
	}
	there, err := mv.Store.Record(ctx, to)
	if err != nil {
		return err
	}
	moved := *record
	moved.Of, moved.Model = move.To, move.Result.Model
	if err := mv.AppendRecord(ctx, to, there, moved); err != nil {
		return err
	}
	return mv.Dialect.Move(ctx, mv.Conn, *table, to)
}
