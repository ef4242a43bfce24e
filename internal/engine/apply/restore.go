package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Restored is what a restore did.
type Restored struct {
	Model string `json:"model"`
	From  string `json:"from"`
	// Build is set if the rows are those that it displaced.
	Build string `json:"build,omitempty"`
	Rows  int64  `json:"rows"`
	// SetAside is the archive of the table as it was. NewerRows are only there now.
	SetAside  string    `json:"set_aside,omitempty"`
	NewerRows int64     `json:"newer_rows"`
	Warnings  diag.List `json:"-"`
}

// Restore puts an archive back, and archives the table that it replaces.
func Restore(ctx context.Context, wh adapters.Warehouse, seen *observe.Warehouse, owner state.Owner, past plan.Past, archive *state.Record) (result Restored, err error) {
	m := model.Model{Name: past.Name}
	if past.Model != nil {
		m = *past.Model
	}
	m.Relation = past.Relation
	p := &plan.Plan{Owner: owner, Home: seen.Home, Time: time.Now().UTC().Truncate(time.Microsecond)}
	p.Models = []*decide.Step{{
		Model: &m, FromScratch: true, Seq: seen.Record(past.Relation).Sequence(), Old: seen.Table(past.Relation), AliasViews: past.AliasViews,
		Followers: past.Followers, Stale: past.Stale,
		Loss: &decide.Loss{Cause: "a restore", Archive: state.ArchiveName(wh.Dialect, past.Relation, p.Time)},
	}}
	id := NewID()
	err = newBuild(wh, p, id).onModel(ctx, Attempt{Model: m.Name, Number: 1}, func(w *writer) error {
		r := restorer{writer: w, archive: archive, table: seen.Table(archive.Relation), wanted: past.Build}
		for _, in := range []schema.Relation{p.Home, past.Relation.Sibling("")} {
			if seen.Prepared(in) {
				continue
			}
			if err := w.prepare(ctx, p.Home, in); err != nil {
				return err
			}
		}
		err := r.run(ctx)
		result = r.result
		result.Warnings = w.warnings
		return err
	})
	// A session that was lost may have left its stage. The restore's own outcome stands either way.
	_ = withSession(ctx, wh, id, 1, func(s *session) error { return s.d.Tidy(ctx, s.conn, past.Relation.Sibling(""), id) })
	return result, err
}

type restorer struct {
	*writer
	archive *state.Record
	table   *adapters.Table
	// wanted is the start of the id of the build whose displaced rows are put back.
	wanted string
	result Restored
}

func (r *restorer) run(ctx context.Context) error {
	m, p := r.m, r.build.Plan
	if err := r.claim(ctx); err != nil {
		return err
	}
	if err := r.checkCurrent(); err != nil {
		return err
	}
	if r.record.Is(state.Model) && m.Old != nil && !r.record.Owner.Admits(p.Owner) {
		return diag.ForeignRelation.Errorf("%s now belongs to target %s of project %s", m.Relation, r.record.Owner.Target, r.record.Owner.Project).
			WithHint("Take it over with `moult build %s --adopt` first.", m.Name)
	}
	if err := adapters.CheckCopy(ctx, r.conn, r.d, r.archive.Relation); err != nil {
		return err
	}
	r.result = Restored{Model: m.Name, From: r.archive.Relation.Name}
	if m.Old != nil && !m.Old.View {
		r.result.SetAside = m.Loss.Archive.Name
		r.next = r.describeStored(r.record, m.Old.Columns)
		if m.Next = r.next; r.next.Cursor != "" {
			m.Cursor = strings.Join(r.next.Columns.NamesOf(r.next.Cursor), "")
		}
	}
	// A build that was interrupted must not be resumed over this.
	if err := r.store.StartRun(ctx, p.Home, p.Owner, "restore"); err != nil {
		return err
	}
	if r.archive.Is(state.RemovedRows, state.Displaced) {
		return r.withDDL(ctx, func() error { return r.putBackRows(ctx) })
	}
	return r.withDDL(ctx, func() error { return r.putBackTable(ctx) })
}

func (r *restorer) putBackTable(ctx context.Context) (err error) {
	m, now, source := r.m, r.built(), state.ArchivedRows{Archive: r.archive.Relation}
	if r.result.SetAside != "" && r.followed() {
		archived, err := r.archivedRows(ctx, source)
		if err == nil {
			err = r.postDifferences(ctx, r.rowsOf(r.readyTarget(m.Relation)), archived, true)
		}
		if err != nil {
			return err
		}
	}
	r.next = r.archive.Built
	r.next.Restored, r.next.RestoredFrom, r.next.Intent = true, []state.ArchivedRows{source}, nil
	if r.record.Is(state.Model) {
		// Where it is stored, and what its descendants have seen of it, do not go back.
		r.next.Formerly, r.next.Family, r.next.Version, r.next.Replays = now.Formerly, now.Family, now.Version, now.Replays
	}
	m.Renamed = r.next.Columns.RenamesSince(r.naming, now.Columns)
	if r.result.SetAside == "" {
		m.AccessFrom = r.archive.Relation
	} else if r.result.NewerRows, err = r.countNewer(ctx); err != nil {
		return err
	}
	m.Materialized, m.Storage = model.Table, r.restoredStorage()
	if r.result.Rows, err = r.replace(ctx, adapters.Replacement{Query: "SELECT * FROM " + r.d.Name(r.archive.Relation)}); err != nil {
		return err
	}
	return r.save(ctx, r.next)
}

// restoredStorage is the model's layout, as far as the archive has its columns.
func (r *restorer) restoredStorage() (storage schema.Storage) {
	then := func(names []string) (had []string) {
		for _, name := range names {
			if name = r.naming.After(r.m.Renamed, name); !r.naming.Has(r.next.Columns.Names(), name) {
				return nil
			}
			had = append(had, name)
		}
		return had
	}
	for _, index := range r.m.Storage.Indexes {
		if columns := then(index); columns != nil {
			storage.Indexes = append(storage.Indexes, columns)
		}
	}
	storage.PartitionBy, storage.ClusterBy = then(r.m.Storage.PartitionBy), then(r.m.Storage.ClusterBy)
	return storage
}

// countNewer counts the table's rows that the archive lacks: by key, else by cursor, else row by row.
func (r *restorer) countNewer(ctx context.Context) (int64, error) {
	current, archived := r.d.Name(r.m.Relation), r.project(r.table, r.built().Columns.RenamesSince(r.naming, r.next.Columns), nil)
	alike := func(names ...string) []schema.Column {
		columns := r.pick(archived.Columns, names...)
		if len(columns) < len(names) || !slices.EqualFunc(columns, r.pick(r.m.Old.Columns, names...), func(a, b schema.Column) bool {
			return evolve.Fits(r.d, a.Type, b.Type) || evolve.Fits(r.d, b.Type, a.Type)
		}) {
			return nil
		}
		return columns
	}
	identity := r.m.UniqueKey
	if r.m.Materialized == model.Snapshot {
		identity = append(slices.Clip(identity), r.m.Snapshot.ValidFrom)
	}
	if key := alike(identity...); len(key) > 0 {
		return r.count(ctx, current, "NOT EXISTS (SELECT 1 FROM "+archived.From+" AS s WHERE "+r.sameKey("t", "s", key)+")")
	}
	if len(alike(r.m.Cursor)) > 0 {
		return r.count(ctx, current, notTrue(fmt.Sprintf("t.%[1]s <= (SELECT max(s.%[1]s) FROM %[2]s AS s)", r.quote(r.m.Cursor), archived.From)))
	}
	newer, err := r.comparer().Lost(ctx, rowdiff.Set{From: current, Columns: r.m.Old.Columns}, archived, rowdiff.Identity{}, evolve.Periods{})
	return newer.Rows, err
}
