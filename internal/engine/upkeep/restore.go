// Package upkeep looks after what builds leave behind: it restores archives, and its
// janitor clears away expired archives, old names and the tables of removed models.
package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Restored is what a restore did.
type Restored struct {
	Model string `json:"model"`
	From  string `json:"from"`
	// Build is set if the restored rows are those that this build displaced.
	Build string `json:"build,omitempty"`
	Rows  int64  `json:"rows"`
	// SetAside is the archive of the table as it was. NewerRows counts the rows that are now only there.
	SetAside  string    `json:"set_aside,omitempty"`
	NewerRows int64     `json:"newer_rows"`
	Warnings  diag.List `json:"-"`
}

// Restore puts an archive back, and archives the table that the archive replaces.
func Restore(
	ctx context.Context, wh adapters.Warehouse, seen *observe.Warehouse,
	owner state.Owner, past plan.Past, archive *state.Record,
) (result Restored, err error) {
	m := model.Model{Name: past.Name}
	if past.Model != nil {
		m = *past.Model
	}
	m.Relation = past.Relation
	p := &plan.Plan{Owner: owner, Home: seen.Home, Time: time.Now().UTC().Truncate(time.Microsecond)}
	p.Models = []*decide.Step{{
		Model: &m, FromScratch: true, Seq: seen.Record(past.Relation).Sequence(), Old: seen.Table(past.Relation),
		AliasViews: past.AliasViews,
		Followers:  past.Followers, Stale: past.Stale,
		Loss: &decide.Loss{Cause: "a restore", Archive: state.ArchiveName(wh.Dialect, past.Relation, p.Time)},
	}}
	id := apply.NewID()
	err = apply.WithWriter(ctx, wh, p, id, m.Name, func(w *apply.Writer) error {
		r := restorer{Writer: w, archive: archive, table: seen.Table(archive.Relation), wanted: past.Build}
		for _, in := range []schema.Relation{p.Home, past.Relation.Sibling("")} {
			if seen.Prepared(in) {
				continue
			}
			if err := w.Prepare(ctx, p.Home, in); err != nil {
				return err
			}
		}
		err := r.run(ctx)
		result = r.result
		result.Warnings = w.Warnings
		return err
	})
	// A session that was lost may have left its stage. The restore's own outcome stands either way.
	_ = session.With(ctx, wh, id, 1, func(s *session.Session) error {
		return s.Dialect.Tidy(ctx, s.Conn, past.Relation.Sibling(""), id)
	})
	return result, err
}

// restorer puts one archive back in place of a model's table, or of some of its rows.
type restorer struct {
	*apply.Writer
	archive *state.Record
	table   *adapters.Table
	// wanted is the start of the id of the build whose displaced rows are put back.
	wanted string
	// rewritten counts the stored rows that are removed and written again as they are.
	rewritten int64
	result    Restored
}

func (r *restorer) run(ctx context.Context) error {
	step, p := r.Step, r.Plan
	if err := r.Claim(ctx); err != nil {
		return err
	}
	if err := r.CheckCurrent(); err != nil {
		return err
	}
	if r.Record.Is(state.Model) && step.Old != nil && !r.Record.Owner.Admits(p.Owner) {
		return diag.ForeignRelation.Errorf("%s now belongs to target %s of project %s",
			step.Relation, r.Record.Owner.Target, r.Record.Owner.Project).
			WithHint("Take it over with `moult build %s --adopt` first.", step.Name)
	}
	if err := adapters.CheckCopy(ctx, r.Conn, r.Dialect, r.archive.Relation); err != nil {
		return err
	}
	r.result = Restored{Model: step.Name, From: r.archive.Relation.Name}
	if step.Old != nil && !step.Old.View {
		r.result.SetAside = step.Loss.Archive.Name
		r.Next = r.DescribeStored(r.Record, step.Old.Columns)
		if step.Next = r.Next; r.Next.Cursor != "" {
			step.Cursor = strings.Join(r.Next.Columns.NamesOf(r.Next.Cursor), "")
		}
	}
	// A build that was interrupted must not be resumed over this.
	if err := r.Store.StartRun(ctx, p.Home, p.Owner, "restore"); err != nil {
		return err
	}
	if r.archive.Is(state.RemovedRows, state.Displaced) {
		return r.WithDDL(ctx, func() error { return r.putBackRows(ctx) })
	}
	return r.WithDDL(ctx, func() error { return r.putBackTable(ctx) })
}

func (r *restorer) putBackTable(ctx context.Context) (err error) {
	m, now, source := r.Step, r.Built(), state.ArchivedRows{Archive: r.archive.Relation}
	if r.result.SetAside != "" && r.Followed() {
		archived, err := r.ArchivedRows(ctx, source)
		if err == nil {
			err = r.PostDifferences(ctx, r.Rows(), archived, true)
		}
		if err != nil {
			return err
		}
	}
	r.Next = r.archive.Built
	r.Next.Restored, r.Next.RestoredFrom, r.Next.Intent = true, []state.ArchivedRows{source}, nil
	if r.Record.Is(state.Model) {
		// The model's former names, and what its descendants have seen of the model, do not go back.
		r.Next.Formerly, r.Next.Family, r.Next.Version, r.Next.Replays = now.Formerly, now.Family, now.Version, now.Replays
	}
	m.Renamed = r.Next.Columns.RenamesSince(r.Naming, now.Columns)
	if r.result.SetAside == "" {
		m.AccessFrom = r.archive.Relation
	} else if r.result.NewerRows, err = r.countNewer(ctx); err != nil {
		return err
	}
	m.Materialized, m.Storage = model.Table, r.restoredStorage()
	contents := adapters.Replacement{Query: "SELECT * FROM " + r.Dialect.Name(r.archive.Relation)}
	if r.result.Rows, err = r.Replace(ctx, contents); err != nil {
		return err
	}
	return r.Save(ctx, r.Next)
}

// restoredStorage is the model's layout, as far as the archive has its columns.
func (r *restorer) restoredStorage() (storage schema.Storage) {
	then := func(names []string) (had []string) {
		for _, name := range names {
			if name = r.Naming.After(r.Step.Renamed, name); !r.Naming.Has(r.Next.Columns.Names(), name) {
				return nil
			}
			had = append(had, name)
		}
		return had
	}
	for _, index := range r.Step.Storage.Indexes {
		if columns := then(index); columns != nil {
			storage.Indexes = append(storage.Indexes, columns)
		}
	}
	storage.PartitionBy, storage.ClusterBy = then(r.Step.Storage.PartitionBy), then(r.Step.Storage.ClusterBy)
	return storage
}

// countNewer counts the table's rows that the archive lacks: by key, else by cursor, else row by row.
func (r *restorer) countNewer(ctx context.Context) (int64, error) {
	current := r.Dialect.Name(r.Step.Relation)
	archived := r.Project(r.table, r.Built().Columns.RenamesSince(r.Naming, r.Next.Columns), nil)
	alike := func(names ...string) []schema.Column {
		columns := r.Pick(archived.Columns, names...)
		stored := r.Pick(r.Step.Old.Columns, names...)
		if len(columns) < len(names) || !slices.EqualFunc(columns, stored, func(a, b schema.Column) bool {
			return evolve.Fits(r.Dialect, a.Type, b.Type) || evolve.Fits(r.Dialect, b.Type, a.Type)
		}) {
			return nil
		}
		return columns
	}
	identity := r.Step.UniqueKey
	if r.Step.Materialized == model.Snapshot {
		identity = append(slices.Clip(identity), r.Step.Snapshot.ValidFrom)
	}
	if key := alike(identity...); len(key) > 0 {
		return r.Count(ctx, current, "NOT EXISTS (SELECT 1 FROM "+archived.From+" AS s WHERE "+r.SameKey("t", "s", key)+")")
	}
	if len(alike(r.Step.Cursor)) > 0 {
		covered := fmt.Sprintf("t.%[1]s <= (SELECT max(s.%[1]s) FROM %[2]s AS s)", r.Quote(r.Step.Cursor), archived.From)
		return r.Count(ctx, current, session.NotTrue(covered))
	}
	stored := rowdiff.Set{From: current, Columns: r.Step.Old.Columns}
	newer, err := r.Comparer().Lost(ctx, stored, archived, rowdiff.Identity{}, evolve.Periods{})
	return newer.Rows, err
}
