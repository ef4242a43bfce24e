package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/session"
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
	err = session.With(ctx, wh, "", 1, func(s *session.Session) error {
		all, err = displacements(ctx, s, archive)
		return err
	})
	return all, err
}

func displacements(ctx context.Context, s *session.Session, archive *state.Record) (all []Displacement, err error) {
	rows, err := s.Query(ctx, fmt.Sprintf("SELECT t.%s, count(*) AS n FROM %s AS t GROUP BY t.%[1]s ORDER BY t.%[1]s DESC",
		s.Quote(state.BuildColumn(s.Dialect)), s.Dialect.Name(archive.Relation)))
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

// source is the rows to put back: those of the build that the user named, or else of the last build.
func (r *restorer) source(ctx context.Context) (source state.ArchivedRows, err error) {
	if source.Archive = r.archive.Relation; !r.archive.Is(state.Displaced) {
		return source, nil
	}
	all, err := displacements(ctx, r.Session, r.archive)
	if err != nil {
		return source, err
	}
	all = slices.DeleteFunc(all, func(d Displacement) bool { return !strings.HasPrefix(d.Build, r.wanted) })
	hint := fmt.Sprintf("`moult restore %s --list` prints the archives and the builds.", r.Step.Name)
	switch {
	case len(all) == 0:
		return source, diag.NoArchive.Errorf("%s has no archive, and no rows displaced by a build, named %s",
			r.Step.Name, r.wanted).WithHint("%s", hint)
	case len(all) > 1 && r.wanted != "":
		return source, diag.NoArchive.Errorf("%d builds whose id starts with %s have displaced rows of %s",
			len(all), r.wanted, r.Step.Name).WithHint("%s", hint)
	}
	source.Build, r.result.Build = all[0].Build, all[0].Build
	if source.Archive == state.DisplacedName(r.Dialect, r.Step.Relation) {
		source.Archive = schema.Relation{} // the table of displaced rows moves with the model
	}
	return source, nil
}

// putBackRows gives the table some archived rows again.
func (r *restorer) putBackRows(ctx context.Context) error {
	step := r.Step
	if r.result.SetAside == "" {
		return diag.NoArchive.Errorf("%s holds only some rows of %s, whose table is gone",
			r.archive.Relation.Name, step.Name).
			WithHint("Build the model or restore a whole archive first; `moult restore %s --list` prints them.", step.Name)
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
	if r.result.Rows = stage.Rows - r.rewritten; stage.Rows == 0 {
		r.result.SetAside = ""
		return nil
	}
	table := r.Rows()
	replaced := table.Where("1 = 0")
	if merge.Match != "" {
		replaced = table.Where(r.Matched(merge))
	} else if merge.Sweep != "" {
		replaced = table.Where(merge.Sweep)
	}
	if r.result.NewerRows, err = r.Count(ctx, replaced.From, ""); err != nil {
		return err
	}
	r.result.NewerRows -= r.rewritten
	if err := r.PostDifferences(ctx, replaced, stage.Set(), true); err != nil {
		return err
	}
	aside, err := r.KeepArchive(ctx, step.Old)
	if err != nil {
		return err
	}
	if err := r.Dialect.Copy(ctx, r.Conn, step.Relation, aside); err != nil {
		return err
	}
	if !r.Next.Restored || len(r.Next.RestoredFrom) > 0 {
		r.Next.Restored, r.Next.RestoredFrom = true, append(slices.Clip(r.Next.RestoredFrom), source)
	}
	return r.WithWrites(ctx, func() error {
		if err := r.Dialect.Merge(ctx, r.Conn, merge); err != nil {
			return err
		}
		return r.Save(ctx, r.Next)
	})
}

// stageArchived stages archived rows under the names and types that their columns have now.
func (r *restorer) stageArchived(ctx context.Context, source state.ArchivedRows) (stage session.Staged, err error) {
	archived, err := r.ArchivedRows(ctx, source)
	if err != nil {
		return stage, err
	}
	if len(archived.Columns) == 0 {
		return stage, r.unplaceable()
	}
	var list []string
	for _, was := range archived.Columns {
		now, _ := r.Next.Columns.Named(r.Naming, was.Name)
		value := "q." + r.Quote(was.Name)
		if misfit, err := r.Misfit(ctx, archived.From, value, was.Type, now.Type); err != nil {
			return stage, err
		} else if misfit != "" {
			return stage, diag.LossyCast.Errorf("%s.%s is %s now, and the archive has a value that does not fit",
				r.Step.Name, now.Name, now.Type).WithRows(misfit).
				WithHint("First restore the archive that was made when its type changed.")
		}
		list = append(list, r.Dialect.Convert(value, was.Type, now.Type)+" AS "+r.Quote(now.Name))
		stage.Columns = append(stage.Columns, now.Column)
	}
	if source.Build != "" {
		list = append(list, "q."+r.Quote(state.TwinColumn(r.Dialect)))
	}
	return r.Restage(ctx, stage, "SELECT "+strings.Join(list, ", ")+" FROM "+archived.From+" AS q")
}

func (r *restorer) unplaceable() error {
	return diag.KeyChanged.Errorf("the rows of %s no longer fit the key and columns of %s",
		r.archive.Relation.Name, r.Step.Name).
		WithHint("Read the rows that you need with `moult query`.")
}

// placeOf gives the merge that puts staged rows back. They replace the rows with their key.
// Without a key, the rows that the table lacks are added.
func (r *restorer) placeOf(ctx context.Context, stage *session.Staged) (merge adapters.Merge, err error) {
	columns := schema.Names(stage.Columns)
	merge = adapters.Merge{Target: r.Step.Relation, Source: stage.Relation, Insert: columns}
	if r.archive.Is(state.RemovedRows) {
		return r.placeOfRemoved(ctx, *stage, merge)
	}
	key := r.Next.Columns.NamesOf(r.Next.Key...)
	if r.Next.Materialized == model.Snapshot {
		return merge, r.unplaceable()
	}
	groups := false
	if len(key) == 0 {
		key, err = r.groupKey(ctx, *stage)
	} else if r.Step.Conventions.LooseKeys {
		groups, err = r.namesGroups(ctx, *stage, key)
	}
	if err != nil {
		return merge, err
	}
	if len(key) == 0 || groups || r.Next.Strategy == model.Append {
		return r.placeWithoutKey(ctx, stage)
	}
	if len(r.Pick(stage.Columns, key...)) < len(key) {
		return merge, r.unplaceable()
	}
	if repeated, err := r.Comparer().RepeatedKey(ctx, stage.Name, key); err != nil {
		return merge, err
	} else if repeated != "" {
		return merge, r.unplaceable()
	}
	merge.Match, merge.Update = r.SameKey("t", "s", r.Pick(stage.Columns, key...)), r.Without(columns, key)
	return merge, nil
}

// groupKey is the key that the query's GROUP BY proves, if it also tells the archived and the stored rows apart.
// A total that came back beside its successor would count twice.
func (r *restorer) groupKey(ctx context.Context, stage session.Staged) ([]string, error) {
	key := r.Next.Columns.NamesOf(r.Next.GroupKey...)
	if len(key) == 0 || len(r.Pick(stage.Columns, key...)) < len(r.Next.GroupKey) {
		return nil, nil
	}
	for _, rows := range []string{stage.Name, r.Rows().From} {
		if repeated, err := r.Comparer().RepeatedKey(ctx, rows, key); err != nil || repeated != "" {
			return nil, err
		}
	}
	return key, nil
}

// placeOfRemoved is placeOf for format 1, whose archives hold all rows that a write removed. Those replace
// the rows with their key, or else with their cursor, in each batch that the archive has rows of.
func (r *restorer) placeOfRemoved(ctx context.Context, stage session.Staged, merge adapters.Merge,
) (adapters.Merge, error) {
	removal := r.archive.Removal
	key := r.Pick(stage.Columns, r.Next.Columns.NamesOf(removal.Key...)...)
	cursor := r.Pick(stage.Columns, r.Next.Columns.NamesOf(removal.Cursor)...)
	switch {
	case len(key) > 0 && len(key) == len(removal.Key):
		merge.Match, merge.DeleteMatched = r.SameKey("t", "s", key), true
		return merge, nil
	case len(cursor) == 0:
		return merge, r.unplaceable()
	}
	column, c := r.Quote(cursor[0].Name), evolve.Cursor{Type: r.Dialect.ParseType(cursor[0].Type)}
	if batches := c.Batches(&model.Model{BatchSize: r.Step.BatchSize}); !batches.IsZero() {
		merge.Match = batches.Bucket(r.Dialect, c, "t."+column) + " = " + batches.Bucket(r.Dialect, c, "s."+column)
		merge.DeleteMatched = true
		return merge, nil
	}
	bounds, err := r.Query(ctx, fmt.Sprintf("SELECT min(s.%[1]s), max(s.%[1]s) FROM %[2]s AS s", column, stage.Name))
	if err != nil {
		return merge, err
	}
	var conditions []string
	for i, operator := range []string{" >= ", " <= "} {
		bound, err := c.Read(bounds.Values[0][i])
		if err != nil || bound == nil {
			return merge, err
		}
		conditions = append(conditions, "t."+column+operator+c.Literal(r.Dialect, bound))
	}
	merge.Sweep = strings.Join(conditions, " AND ")
	return merge, nil
}
