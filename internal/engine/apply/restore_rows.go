package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Displacement is the rows that one build displaced from a model.
type Displacement struct {
	Build string `json:"build"`
	Rows  int64  `json:"rows"`
}

// Displacements lists the builds whose rows a table of displaced rows has, newest first.
func Displacements(ctx context.Context, wh adapters.Warehouse, archive *state.Record) (all []Displacement, err error) {
	err = withSession(ctx, wh, "", 1, func(s *session) error {
		all, err = s.displacements(ctx, archive)
		return err
	})
	return all, err
}

func (s *session) displacements(ctx context.Context, archive *state.Record) (all []Displacement, err error) {
	rows, err := s.query(ctx, fmt.Sprintf("SELECT t.%s, count(*) AS n FROM %s AS t GROUP BY t.%[1]s ORDER BY t.%[1]s DESC",
		s.quote(state.BuildColumn(s.d)), s.d.Name(archive.Relation)))
	for _, row := range rows.Values {
		found := Displacement{adapters.Text(row[0]), adapters.Int(row[1])}
		// Ids tell builds of the same second apart only at random.
		if found.Build == archive.Build {
			all = slices.Insert(all, 0, found)
		} else {
			all = append(all, found)
		}
	}
	return all, err
}

// source is the rows to put back: those of the build that the user named by the start of its id, or of the last.
func (r *restorer) source(ctx context.Context) (source state.ArchivedRows, err error) {
	if source.Archive = r.archive.Relation; !r.archive.Is(state.Displaced) {
		return source, nil
	}
	all, err := r.displacements(ctx, r.archive)
	if err != nil {
		return source, err
	}
	all = slices.DeleteFunc(all, func(d Displacement) bool { return !strings.HasPrefix(d.Build, r.wanted) })
	hint := fmt.Sprintf("`moult restore %s --list` prints the archives and the builds.", r.m.Name)
	switch {
	case len(all) == 0:
		return source, diag.NoArchive.Errorf("%s has no archive, and no rows displaced by a build, named %s", r.m.Name, r.wanted).WithHint("%s", hint)
	case len(all) > 1 && r.wanted != "":
		return source, diag.NoArchive.Errorf("%d builds whose id starts with %s have displaced rows of %s", len(all), r.wanted, r.m.Name).WithHint("%s", hint)
	}
	source.Build, r.result.Build = all[0].Build, all[0].Build
	if source.Archive == state.DisplacedName(r.d, r.m.Relation) {
		source.Archive = schema.Relation{} // it follows the model
	}
	return source, nil
}

// putBackRows gives the table some archived rows again.
func (r *restorer) putBackRows(ctx context.Context) error {
	m := r.m
	if r.result.SetAside == "" {
		return diag.NoArchive.Errorf("%s holds only some rows of %s, whose table is gone", r.archive.Relation.Name, m.Name).
			WithHint("Build the model or restore a whole archive first; `moult restore %s --list` prints them.", m.Name)
	}
	source, err := r.source(ctx)
	if err != nil {
		return err
	}
	stage, err := r.stageArchived(ctx, source)
	if err != nil {
		return err
	}
	merge, err := r.placeOf(ctx, &stage)
	if err != nil {
		return err
	}
	if r.result.Rows = stage.rows; stage.rows == 0 {
		r.result.SetAside = ""
		return nil
	}
	table := r.rowsOf(r.readyTarget(m.Relation))
	replaced := table.Where("1 = 0")
	if merge.Match != "" {
		replaced = table.Where(r.matched(merge))
	} else if merge.Sweep != "" {
		replaced = table.Where(merge.Sweep)
	}
	if r.result.NewerRows, err = r.count(ctx, replaced.From, ""); err != nil {
		return err
	}
	if err := r.postDifferences(ctx, replaced, stage.set(), true); err != nil {
		return err
	}
	aside, err := r.keepArchive(ctx, m.Old)
	if err != nil {
		return err
	}
	if err := r.d.Copy(ctx, r.conn, m.Relation, aside); err != nil {
		return err
	}
	if !r.next.Restored || len(r.next.RestoredFrom) > 0 {
		r.next.Restored, r.next.RestoredFrom = true, append(slices.Clip(r.next.RestoredFrom), source)
	}
	return r.withWrites(ctx, func() error {
		if err := r.d.Merge(ctx, r.conn, merge); err != nil {
			return err
		}
		return r.save(ctx, r.next)
	})
}

// stageArchived stages archived rows under the names and types that their columns have now.
func (r *restorer) stageArchived(ctx context.Context, source state.ArchivedRows) (stage staged, err error) {
	archived, err := r.archivedRows(ctx, source)
	if err != nil {
		return stage, err
	}
	if len(archived.Columns) == 0 {
		return stage, r.unplaceable()
	}
	var list []string
	for _, was := range archived.Columns {
		now, _ := r.next.Columns.Named(r.naming, was.Name)
		value := "q." + r.quote(was.Name)
		if misfit, err := r.misfit(ctx, archived.From, value, was.Type, now.Type); err != nil {
			return stage, err
		} else if misfit != "" {
			return stage, diag.LossyCast.Errorf("%s.%s is %s now, and the archive has a value that does not fit", r.m.Name, now.Name, now.Type).WithRows(misfit).
				WithHint("First restore the archive that was made when its type changed.")
		}
		list = append(list, r.d.Convert(value, was.Type, now.Type)+" AS "+r.quote(now.Name))
		stage.columns = append(stage.columns, now.Column)
	}
	if source.Build != "" {
		list = append(list, "q."+r.quote(state.TwinColumn(r.d)))
	}
	return r.restage(ctx, stage, "SELECT "+strings.Join(list, ", ")+" FROM "+archived.From+" AS q")
}

func (r *restorer) unplaceable() error {
	return diag.KeyChanged.Errorf("the rows of %s no longer fit the key and columns of %s", r.archive.Relation.Name, r.m.Name).
		WithHint("Read the rows that you need with `moult query`.")
}

// placeOf gives the merge that puts staged rows back: in place of those with their unique_key,
// and otherwise beside the others, as far as the table lacks them.
func (r *restorer) placeOf(ctx context.Context, stage *staged) (merge adapters.Merge, err error) {
	columns := schema.Names(stage.columns)
	merge = adapters.Merge{Target: r.m.Relation, Source: stage.relation, Insert: columns}
	if r.archive.Is(state.RemovedRows) {
		return r.placeOfRemoved(ctx, *stage, merge)
	}
	key := r.next.Columns.NamesOf(r.next.Key...)
	if r.next.Materialized == model.Snapshot {
		return merge, r.unplaceable()
	}
	if len(key) == 0 || r.next.Strategy == model.Append {
		twins := rowdiff.Set{From: stage.name, Columns: append(slices.Clip(stage.columns), r.ownColumns()[1])}
		lacking := r.comparer().Lacking(twins, r.rowsOf(r.readyTarget(r.m.Relation)), r.stable(stage.columns))
		*stage, err = r.restage(ctx, *stage, "SELECT "+r.list("t.", columns)+" FROM "+lacking.From+" AS t")
		merge.Source = stage.relation
		return merge, err
	}
	if len(r.pick(stage.columns, key...)) < len(key) {
		return merge, r.unplaceable()
	}
	if repeated, err := r.comparer().RepeatedKey(ctx, stage.name, key); err != nil {
		return merge, err
	} else if repeated != "" {
		return merge, r.unplaceable()
	}
	merge.Match, merge.Update = r.sameKey("t", "s", r.pick(stage.columns, key...)), r.without(columns, key)
	return merge, nil
}

// placeOfRemoved is placeOf for format 1, whose archives hold all that a write removed. They replace
// the rows with their key, or else with their cursor, in each batch that the archive has rows of.
func (r *restorer) placeOfRemoved(ctx context.Context, stage staged, merge adapters.Merge) (adapters.Merge, error) {
	removal := r.archive.Removal
	key, cursor := r.pick(stage.columns, r.next.Columns.NamesOf(removal.Key...)...), r.pick(stage.columns, r.next.Columns.NamesOf(removal.Cursor)...)
	switch {
	case len(key) > 0 && len(key) == len(removal.Key):
		merge.Match, merge.DeleteMatched = r.sameKey("t", "s", key), true
		return merge, nil
	case len(cursor) == 0:
		return merge, r.unplaceable()
	}
	column, c := r.quote(cursor[0].Name), evolve.Cursor{Type: r.d.ParseType(cursor[0].Type)}
	if batches := c.Batches(&model.Model{BatchSize: r.m.BatchSize}); !batches.IsZero() {
		merge.Match, merge.DeleteMatched = batches.Bucket(r.d, c, "t."+column)+" = "+batches.Bucket(r.d, c, "s."+column), true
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
			return merge, err
		}
		conditions = append(conditions, "t."+column+operator+c.Literal(r.d, bound))
	}
	merge.Sweep = strings.Join(conditions, " AND ")
	return merge, nil
}
