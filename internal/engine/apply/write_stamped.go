package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// stampedWrite is the write of a snapshot whose versions have ids. It follows dbt, so that the two can take turns:
// a version starts at its row's own time, and is closed by its id.
type stampedWrite struct {
	snapshotWrite
	stamps *model.VersionStamps
}

// closesColumn marks the staged rows that close a version.
const closesColumn = "_moult_closes"

func newStampedWrite(w *Writer) stampedWrite {
	return stampedWrite{newSnapshotWrite(w), w.Step.Snapshot.Stamps}
}

func (w stampedWrite) run(ctx context.Context) (int64, error) {
	t, err := w.table.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	input, err := w.casts.stage(ctx, w.query.render(noWindow), w.Step.QueryColumns)
	if err != nil {
		return 0, err
	}
	if err := w.check(ctx, input, t); err != nil {
		return 0, err
	}
	versions, err := w.Restage(ctx, input, plan.FirstVersions(w.Dialect, w.Step.Snapshot, "SELECT * FROM "+input.Name))
	if err != nil {
		return 0, err
	}
	written, match := w.written(input), looseKey{w.Writer}.match()
	current := "(SELECT * FROM " + t.from + " AS t WHERE " + w.isCurrent("t") + ")"
	superseding := match + " AND " + w.supersedes(written)
	if err := (looseKey{w.Writer}).checkOneEach(ctx, current, versions.Name, superseding); err != nil {
		return 0, err
	}
	changes, err := w.Restage(ctx, input, w.changes(written, versions.Name, current, match))
	if err != nil {
		return 0, err
	}
	c := change{rows: changes.Rows}
	if id := w.Quote(w.stamps.ID); c.rows > 0 {
		c.merge = adapters.Merge{
			Target: t.relation, Source: changes.Relation, Update: []string{w.validTo.Name},
			Match:  fmt.Sprintf("t.%s = s.%[1]s AND s.%s = 1 AND %s", id, w.Quote(closesColumn), w.isCurrent("t")),
			Insert: append(written, w.Step.AddedNames()...),
		}
	}
	return w.commitLast(ctx, t, c)
}

// supersedes is the condition that the new version s takes the place of the current version t.
func (w stampedWrite) supersedes(written []string) string {
	settings := w.Step.Snapshot
	checked := settings.CheckColumns
	if settings.CheckAll {
		checked = written
	}
	condition := "t." + w.Quote(w.validFrom.Name) + " < s." + w.Quote(w.stamps.Updated)
	if settings.Checks() {
		differences := make([]string, len(checked))
		for i, name := range checked {
			s, t := "s."+w.Quote(name), "t."+w.Quote(name)
			differences[i] = fmt.Sprintf("%s <> %s OR (%[1]s IS NULL AND %[2]s IS NOT NULL) OR (%[1]s IS NOT NULL AND "+
				"%[2]s IS NULL)", s, t)
		}
		condition = strings.Join(differences, " OR ")
	}
	if slices.ContainsFunc(w.Step.Changes, func(c evolve.Change) bool {
		return c.Kind == evolve.Add && w.Naming.Has(checked, c.Column)
	}) {
		condition = "1 = 1"
	}
	if w.stamps.Deleted != "" {
		condition += " OR " + w.isDeleted()
	}
	return "(" + condition + ")"
}

func (w stampedWrite) isDeleted() string {
	return "t." + w.Quote(w.stamps.Deleted) + " = " + w.text("True")
}

func (w stampedWrite) text(value string) string {
	return w.Dialect.Literal(value, schema.Type{Kind: schema.Text})
}

// changes is the query for the versions to open, and for the ids and ends of those to close.
func (w stampedWrite) changes(written []string, versions, current, match string) string {
	stamps, supersedes := w.stamps, w.supersedes(written)
	// row selects each column of an alias, or NULL if that is "", but for those that are given.
	row := func(alias string, closes int, given map[string]string) string {
		var list []string
		for _, column := range w.Pick(w.Next.Columns.Plain(), slices.Concat(written, w.Step.AddedNames())...) {
			value := w.Null(column.Type)
			if alias != "" {
				value = alias + "." + w.Quote(column.Name)
			}
			for name, expr := range given {
				if w.Naming.Same(name, column.Name) {
					value = expr
				}
			}
			if w.Naming.Has(w.Step.AddedNames(), column.Name) {
				value = "CAST(" + value + " AS " + column.Type + ")"
			}
			list = append(list, value+" AS "+w.Quote(column.Name))
		}
		return fmt.Sprintf("SELECT %s, %d AS %s FROM ", strings.Join(list, ", "), closes, w.Quote(closesColumn))
	}
	id := "t." + w.Quote(stamps.ID)
	closing := func(end, from string) string {
		return row("", 1, map[string]string{stamps.ID: id, w.validTo.Name: end}) + from + " GROUP BY " + id
	}
	has := func(condition string) string {
		return "EXISTS (SELECT 1 FROM " + current + " AS t WHERE " + condition + ")"
	}
	parts := []string{
		row("s", 0, nil) + versions + " AS s WHERE NOT " + has(match),
		row("s", 0, nil) + versions + " AS s WHERE " + has(match+" AND "+supersedes),
		closing("min(s."+w.Quote(stamps.Updated)+")", versions+" AS s JOIN "+current+" AS t ON "+match+" WHERE "+supersedes),
	}
	gone := current + " AS t WHERE NOT EXISTS (SELECT 1 FROM " + versions + " AS s WHERE " + match + ")"
	if stamps.Deleted != "" {
		gone += " AND " + session.NotTrue(w.isDeleted())
		parts = append(parts, row("t", 0, map[string]string{
			stamps.ID: stamps.DeletedIDSQL, stamps.Updated: stamps.NowSQL, w.validFrom.Name: stamps.NowSQL,
			stamps.Deleted: w.text("True"),
		})+gone)
	}
	if w.Step.Snapshot.HardDeletes {
		parts = append(parts, closing(stamps.NowSQL, gone))
	}
	return strings.Join(parts, "\nUNION ALL\n")
}
