package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/diag"
	"github.com/moult/moult/internal/evolve"
	"github.com/moult/moult/internal/observe"
	"github.com/moult/moult/internal/plan"
	"github.com/moult/moult/internal/project"
	"github.com/moult/moult/internal/schema"
	"github.com/moult/moult/internal/state"
)

// Restored is what a restore did.
type Restored struct {
	Model string `json:"model"`
	From  string `json:"from"`
	Rows  int64  `json:"rows"`
	// SetAside is the archive of the table as it was. NewerRows are only there now.
	SetAside  string `json:"set_aside,omitempty"`
	NewerRows int64  `json:"newer_rows"`
}

// Restore puts an archive back, and archives the table that it replaces.
func Restore(ctx context.Context, wh adapters.Warehouse, seen *observe.Warehouse, owner state.Owner, past plan.Past, archive *state.Record) (result Restored, err error) {
	model := project.Model{Name: past.Name}
	if past.Model != nil {
		model = *past.Model
	}
	model.Relation = past.Relation
	p := &plan.Plan{Owner: owner, Home: seen.Home, Time: time.Now().UTC().Truncate(time.Microsecond)}
	p.Models = []*plan.Model{{
		Model: &model, Anew: true, Seq: seen.Record(past.Relation).Sequence(), Old: seen.Table(past.Relation), Pointers: past.Pointers,
		Loss: &plan.Loss{Cause: "a restore", Archive: state.ArchiveName(wh.Dialect, past.Relation, p.Time)},
	}}
	id := NewID()
	err = newBuild(wh, p, id).onModel(ctx, Step{Model: model.Name, Attempt: 1}, func(w *writer) error {
		r := restorer{writer: w, archive: archive, table: seen.Table(archive.Relation)}
		if !seen.Prepared(past.Relation) {
			if err := w.prepare(ctx, p.Home, past.Relation.Sibling("")); err != nil {
				return err
			}
		}
		err := r.run(ctx)
		result = r.result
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
	result  Restored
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
	}
	// A build that was interrupted must not be resumed over this.
	if err := r.store.StartRun(ctx, p.Home, p.Owner, "restore"); err != nil {
		return err
	}
	if r.archive.Is(state.RemovedRows) {
		return r.withDDL(ctx, func() error { return r.putBackRows(ctx) })
	}
	return r.withDDL(ctx, func() error { return r.putBackTable(ctx) })
}

func (r *restorer) putBackTable(ctx context.Context) (err error) {
	m, now := r.m, r.built()
	r.next = r.archive.Built
	r.next.Restored, r.next.Intent = true, nil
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
	m.Materialized, m.Storage = project.Table, r.restoredStorage()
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

// countNewer counts the table's rows that the archive lacks: by key, else by cursor, else by number.
func (r *restorer) countNewer(ctx context.Context) (int64, error) {
	current, archived := r.d.Name(r.m.Relation), r.project(r.table, r.built().Columns.RenamesSince(r.naming, r.next.Columns), nil)
	alike := func(names ...string) []schema.Column {
		columns := r.pick(archived.columns, names...)
		if len(columns) < len(names) || !slices.EqualFunc(columns, r.pick(r.m.Old.Columns, names...), func(a, b schema.Column) bool {
			return evolve.Fits(r.d, a.Type, b.Type) || evolve.Fits(r.d, b.Type, a.Type)
		}) {
			return nil
		}
		return columns
	}
	identity := r.m.UniqueKey
	if r.m.Materialized == project.Snapshot {
		identity = append(slices.Clip(identity), r.m.Snapshot.ValidFrom)
	}
	if key := alike(identity...); len(key) > 0 {
		return r.count(ctx, current, "NOT EXISTS (SELECT 1 FROM "+archived.from+" AS s WHERE "+r.sameKey("t", "s", key)+")")
	}
	if len(alike(r.m.Cursor)) > 0 {
		return r.count(ctx, current, notTrue(fmt.Sprintf("t.%[1]s <= (SELECT max(s.%[1]s) FROM %[2]s AS s)", r.quote(r.m.Cursor), archived.from)))
	}
	now, err := r.count(ctx, current, "")
	if err != nil {
		return 0, err
	}
	before, err := r.count(ctx, archived.from, "")
	return max(now-before, 0), err
}

// putBackRows gives removed rows their place again, in place of those that took it.
func (r *restorer) putBackRows(ctx context.Context) error {
	m := r.m
	if r.result.SetAside == "" {
		return diag.NoArchive.Errorf("%s holds only some rows of %s, whose table is gone", r.archive.Relation.Name, m.Name).
			WithHint("Build the model or restore a whole archive first; `moult restore %s --list` prints them.", m.Name)
	}
	r.next = r.describeStored(r.record, m.Old.Columns)
	r.next.Restored = true
	stage, err := r.stageArchived(ctx)
	if err != nil {
		return err
	}
	merge, err := r.placeOf(ctx, stage)
	if err != nil {
		return err
	}
	r.result.Rows = stage.rows
	if r.result.NewerRows, err = r.count(ctx, r.removedRows(r.readyTarget(m.Relation), merge, true), ""); err != nil {
		return err
	}
	aside, err := r.keepArchive(ctx, m.Old)
	if err != nil {
		return err
	}
	if err := r.d.Copy(ctx, r.conn, m.Relation, aside); err != nil {
		return err
	}
	return r.withWrites(ctx, func() error {
		if err := r.d.Merge(ctx, r.conn, merge); err != nil {
			return err
		}
		return r.save(ctx, r.next)
	})
}

// stageArchived stages the archive's rows under the names and types that their columns have now.
func (r *restorer) stageArchived(ctx context.Context) (stage staged, err error) {
	var list []string
	from := r.d.Name(r.archive.Relation)
	for _, was := range r.archive.Built.Columns {
		now, kept := r.next.Columns.ByID(was.ID())
		if !kept {
			continue
		}
		value := "q." + r.quote(was.Name)
		if misfit, err := r.misfit(ctx, from, value, was.Type, now.Type); err != nil {
			return stage, err
		} else if misfit != "" {
			return stage, diag.LossyCast.Errorf("%s.%s is %s now, and in the archive it has %s", r.m.Name, now.Name, now.Type, misfit).
				WithHint("First restore the archive that was made when its type changed.")
		}
		list = append(list, r.d.Convert(value, was.Type, now.Type)+" AS "+r.quote(now.Name))
		stage.columns = append(stage.columns, now.Column)
	}
	stage.relation, stage.rows, err = r.stage(ctx, r.m.Relation, "SELECT "+strings.Join(list, ", ")+" FROM "+from+" AS q")
	stage.name = r.d.Name(stage.relation)
	return stage, err
}

// placeOf matches the rows that have the place of the staged ones: by key, or else
// by cursor, in each batch that the archive has rows of.
func (r *restorer) placeOf(ctx context.Context, stage staged) (adapters.Merge, error) {
	removal := r.archive.Removal
	merge := adapters.Merge{Target: r.m.Relation, Source: stage.relation, Insert: schema.Names(stage.columns)}
	key, cursor := r.pick(stage.columns, r.next.Columns.NamesOf(removal.Key...)...), r.pick(stage.columns, r.next.Columns.NamesOf(removal.Cursor)...)
	switch {
	case len(key) > 0 && len(key) == len(removal.Key):
		merge.Match, merge.DeleteMatched = r.sameKey("t", "s", key), true
		return merge, nil
	case len(cursor) == 0:
		return merge, diag.KeyChanged.Errorf("%s no longer has the key or cursor that the rows of %s were replaced by", r.m.Name, r.archive.Relation.Name).
			WithHint("Copy the rows that you need with `moult query`.")
	}
	column, c := r.quote(cursor[0].Name), evolve.Cursor{Type: r.d.ParseType(cursor[0].Type)}
	if size := r.m.BatchSize; !size.IsZero() {
		batch := func(alias string) string { return r.d.Bucket(alias+column, c.Type, c.BatchUnits(size)) }
		merge.Match, merge.DeleteMatched = batch("t.")+" = "+batch("s."), true
		return merge, nil
	}
	bounds, err := r.query(ctx, fmt.Sprintf("SELECT min(s.%[1]s), max(s.%[1]s) FROM %[2]s AS s", column, stage.name))
	if err != nil {
		return merge, err
	}
	var conditions []string
	for i, operator := range []string{" >= ", " <= "} {
		bound, err := c.Read(bounds.Values[0][i])
		if err != nil || bound == nil {
			merge.Sweep = "1 = 0"
			return merge, err
		}
		conditions = append(conditions, "t."+column+operator+c.Literal(r.d, bound))
	}
	merge.Sweep = strings.Join(conditions, " AND ")
	return merge, nil
}
