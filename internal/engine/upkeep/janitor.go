package upkeep

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// ReviewChores compares each expired archive with its model's table. An archive that is
// the only copy of some rows or values is kept, unless the loss is allowed.
func ReviewChores(
	ctx context.Context, wh adapters.Warehouse, all []plan.Chore, allowLoss bool,
) (chores, kept []plan.Chore, err error) {
	err = session.With(ctx, wh, apply.NewID(), 1, func(s *session.Session) (err error) {
		for _, chore := range all {
			if chore.DropsArchive() {
				if chore.OnlyCopy, err = onlyCopy(ctx, s, chore); err != nil {
					return err
				}
			}
			if chore.OnlyCopy != nil && !allowLoss {
				chore.Action = "keep"
				kept = append(kept, chore)
			} else {
				chores = append(chores, chore)
			}
		}
		return nil
	})
	return chores, kept, err
}

// DoChores clears relations away, and returns the chores that it did. A chore that the
// warehouse refuses is reported and does not stop the others. An archive that is the only
// copy is dropped only if its chore says so.
func DoChores(ctx context.Context, wh adapters.Warehouse, chores []plan.Chore) (done []plan.Chore, err error) {
	runID := apply.NewID()
	for {
		// A view may be held by another that comes later in the list.
		var refused []plan.Chore
		var found diag.List
		for _, chore := range chores {
			err := session.With(ctx, wh, runID, 1, func(s *session.Session) error { return doChore(ctx, s, chore) })
			if apply.Transient(err) || ctx.Err() != nil {
				return done, errors.Join(err, ctx.Err())
			}
			if err == nil {
				done = append(done, chore)
				continue
			}
			refused = append(refused, chore)
			for _, d := range diag.From(err, diag.StatementFailed) {
				d.Message = chore.Relation + " is left as it is: " + d.Message
				found.Add(d)
			}
		}
		if len(refused) == 0 || len(refused) == len(chores) {
			return done, found.Err()
		}
		chores = refused
	}
}

func doChore(ctx context.Context, s *session.Session, chore plan.Chore) error {
	relation := chore.Record.Relation
	locks := []schema.Relation{relation}
	if chore.DropsArchive() {
		// A build or a restore holds the model's lock while it changes the table or adds to an archive.
		locks = []schema.Relation{cmp.Or(chore.Table, chore.Record.Of), relation}
	}
	if err := s.Lock(ctx, "", locks...); err != nil {
		return err
	}
	record, err := s.Store.Record(ctx, relation)
	if err != nil {
		return err
	}
	table, err := s.Dialect.Inspect(ctx, s.Conn, relation)
	if err != nil || table == nil {
		return err
	}
	if record.Sequence() != chore.Record.Seq {
		return diag.StalePlan.Errorf("a build has changed it since the list was made").WithHint("Run the janitor again.")
	}
	if chore.DropsArchive() && chore.OnlyCopy == nil {
		if only, err := onlyCopy(ctx, s, chore); err != nil {
			return err
		} else if only != nil {
			return diag.OnlyCopy.Errorf("it is now the only copy of %s", only.Holds).
				WithHint("To drop it all the same, run `moult janitor --allow-history-loss`.")
		}
	}
	note := state.Record{Role: state.Gone, Owner: record.Owner, Model: record.Model, Since: time.Now().UTC(), Of: relation}
	return s.WithDDL(ctx, func() error {
		if !chore.Archive.IsZero() {
			kept := note
			kept.Role, kept.Cause, kept.Built = state.Archive, plan.RemovedModel, s.DescribeStored(record, table.Columns)
			if err := s.RecordOnce(ctx, chore.Archive, kept); err != nil {
				return err
			}
			if err := s.Dialect.Copy(ctx, s.Conn, relation, chore.Archive); err != nil {
				return err
			}
		}
		if err := s.Dialect.Drop(ctx, s.Conn, *table); err != nil {
			return err
		}
		return s.AppendRecord(ctx, relation, record, note)
	})
}
