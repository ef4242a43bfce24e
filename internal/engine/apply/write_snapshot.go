package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/sql/schema"
)

// snapshotWrite compares a snapshot's input s with its stored rows t, and closes and opens versions.
type snapshotWrite struct {
	*Writer
	validFrom, validTo schema.Column
}

func newSnapshotWrite(w *Writer) snapshotWrite {
	validity := w.Pick(w.Next.Columns.Plain(), w.Step.Snapshot.ValidFrom, w.Step.Snapshot.ValidTo)
	return snapshotWrite{w, validity[0], validity[1]}
}

func (w snapshotWrite) run(ctx context.Context) (int64, error) {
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
	match, err := w.matchKey(ctx, input, w.Step.UniqueKey)
	if err != nil {
		return 0, err
	}
	changes, err := w.Restage(ctx, input, w.changes(input, t.from, match))
	if err != nil {
		return 0, err
	}
	// A key that has left the input may have a NULL where no key in the input has.
	if match, err = w.matchKey(ctx, changes, w.Step.UniqueKey); err != nil {
		return 0, err
	}

	opened := "(SELECT * FROM " + changes.Name + " AS s WHERE " + w.isCurrent("s") + ")"
	c := change{delta: opened, rows: changes.Rows, statement: w.reopen()}
	if c.rows > 0 {
		c.merge = adapters.Merge{
			Target: t.relation, Source: changes.Relation,
			Match:  match + " AND " + w.isCurrent("t") + " AND NOT " + w.isCurrent("s"),
			Update: []string{w.validTo.Name},
			Insert: append(w.written(input), w.validFrom.Name, w.validTo.Name),
		}
	}
	return w.commitLast(ctx, t, c)
}

// check refuses an input with repeated keys or undated rows, and an empty input that would close every version.
func (w snapshotWrite) check(ctx context.Context, input session.Staged, t *target) error {
	if err := w.checks.uniqueKey(ctx, input.Name, "its query"); err != nil {
		return err
	}
	if err := w.checks.updatedAt(ctx, input.Name); err != nil {
		return err
	}
	current := "(SELECT * FROM " + t.from + " AS t WHERE " + w.isCurrent("t") + ")"
	if input.Rows > 0 || !w.Step.Snapshot.HardDeletes || w.Plan.Options.AllowHistoryLoss {
		return nil
	}
	open, err := w.Count(ctx, current, "")
	if open == 0 {
		return err
	}
	key := "invalidate_hard_deletes"
	if _, set := w.Step.Places["hard_deletes"]; set {
		key = "hard_deletes"
	}
	return diag.HistoryLoss.Errorf("the query of %s has no rows, which would close all of its %s",
		w.Step.Name, diag.Count(open, "current version")).
		At(w.Step.Place(key)).
		WithHint("Check that its source is loaded. If every key is really gone: moult build %s --allow-history-loss",
			w.Step.Name)
}

// firstVersions opens a first version of each row of a query.
func (w snapshotWrite) firstVersions(query string) string {
	return fmt.Sprintf("SELECT s.*, %s AS %s, %s AS %s FROM %s AS s",
		w.start(), w.Quote(w.validFrom.Name), w.openEnd(), w.Quote(w.validTo.Name), session.Nested(query))
}

// start is when the input's row came to be, and no later than now.
func (w snapshotWrite) start() string {
	if updated, ok := w.Next.Columns.Named(w.Naming, w.Step.Snapshot.UpdatedAt); ok {
		at := w.Dialect.Convert("s."+w.Quote(updated.Name), updated.Type, w.validFrom.Type)
		return fmt.Sprintf("CASE WHEN %[1]s > %[2]s THEN %[2]s ELSE %[1]s END", at, w.now())
	}
	return w.now()
}

// openEnd is the valid_to of a current version.
func (w snapshotWrite) openEnd() string {
	if end := w.Step.Snapshot.ValidToCurrent; end != "" {
		return w.Dialect.Literal(end, w.Dialect.ParseType(w.validTo.Type))
	}
	return w.Null(w.validTo.Type)
}

// isCurrent is the condition that the row of an alias is a current version.
func (w snapshotWrite) isCurrent(alias string) string {
	return w.Step.Snapshot.IsCurrent(alias+"."+w.Quote(w.validTo.Name), w.Step.PriorValidToCurrent)
}

// reopen is the statement that gives the stored current versions a new valid_to_current, or "".
func (w snapshotWrite) reopen() string {
	if w.Step.Snapshot.ValidToCurrent == w.Step.PriorValidToCurrent {
		return ""
	}
	column := w.Quote(w.validTo.Name)
	return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s",
		w.Dialect.Name(w.Step.Relation), column, w.openEnd(), w.Step.Snapshot.IsCurrent(column, w.Step.PriorValidToCurrent))
}

func (w snapshotWrite) now() string {
	return w.Dialect.Literal(w.Plan.Time, w.Dialect.ParseType(w.validFrom.Type))
}

// later is the later of two times, and the first if the second is NULL.
func later(a, b string) string {
	return fmt.Sprintf("CASE WHEN %[2]s > %[1]s THEN %[2]s ELSE %[1]s END", a, b)
}

// changed is the condition that the input's row is a new version of the current row.
func (w snapshotWrite) changed(written []string) string {
	settings := w.Step.Snapshot
	values := w.Pick(w.Next.Columns.Plain(), w.Without(written, w.Step.UniqueKey)...)
	if settings.CheckAll {
		return w.differs(values, nil)
	} else if settings.Checks() {
		return w.differs(w.Pick(values, settings.CheckColumns...), nil)
	}
	updated, _ := w.Next.Columns.Named(w.Naming, settings.UpdatedAt)
	stored := "t." + w.Quote(updated.Name)
	newer := fmt.Sprintf("s.%s > %s OR (%[2]s IS NULL AND %[3]s > t.%[4]s)",
		w.Quote(updated.Name), stored, w.start(), w.Quote(w.validFrom.Name))
	// Where the stored updated_at cannot tell what is newer, the values do.
	untold := stored + " IS NULL OR " + w.Dialect.Convert(stored, updated.Type, w.validFrom.Type) + " > " + w.now()
	if w.Step.UpdatedAtIsNew {
		untold = "1 = 1"
	}
	differs := w.differs(w.Pick(values, w.StableColumns(values)...), w.Next.Columns.NamesOf(w.Next.Sparse...))
	return fmt.Sprintf("(%s OR ((%s) AND %s))", newer, untold, differs)
}

// differs is the condition that one of some columns has changed. A gained column has not
// changed if the stored version has no value in it.
func (w snapshotWrite) differs(columns []schema.Column, gained []string) string {
	differences := []string{"1 = 0"}
	for _, column := range columns {
		name := w.Quote(column.Name)
		difference := "NOT " + w.Dialect.Same("s."+name, "t."+name, column.Type)
		if w.Naming.Has(gained, column.Name) {
			difference = "(t." + name + " IS NOT NULL AND " + difference + ")"
		}
		differences = append(differences, difference)
	}
	return "(" + strings.Join(differences, " OR ") + ")"
}

// changes is the query for the versions to open, and for the versions to close, which have
// their valid_to set. One merge can then do both.
func (w snapshotWrite) changes(input session.Staged, stored, match string) string {
	written := w.written(input)
	from, to := "t."+w.Quote(w.validFrom.Name), "t."+w.Quote(w.validTo.Name)
	open := w.openEnd()
	row := func(alias, start, end string) string {
		if end != open {
			end = w.Dialect.Convert(end, w.validFrom.Type, w.validTo.Type)
		}
		return fmt.Sprintf("SELECT %s, %s AS %s, %s AS %s FROM ",
			w.List(alias, written), start, w.Quote(w.validFrom.Name), end, w.Quote(w.validTo.Name))
	}
	boundary := later(w.start(), from)
	superseded := fmt.Sprintf("%s AS s JOIN %s AS t ON %s WHERE %s AND %s",
		input.Name, stored, match, w.isCurrent("t"), w.changed(written))
	key := w.List("t.", w.Step.UniqueKey)
	ends := fmt.Sprintf("(SELECT %[1]s, max(%[2]s) AS moult_ended, "+
		"sum(CASE WHEN %[4]s THEN 1 ELSE 0 END) AS moult_open FROM %[3]s AS t GROUP BY %[1]s)",
		key, to, stored, w.isCurrent("t"))
	lastEnd := w.Dialect.Convert("t.moult_ended", w.validTo.Type, w.validFrom.Type)

	parts := []string{
		row("s.", boundary, open) + superseded,
		row("s.", from, boundary) + superseded,
		row("s.", later(w.start(), lastEnd), open) + input.Name + " AS s LEFT JOIN " + ends + " AS t ON " + match +
			" WHERE COALESCE(t.moult_open, 0) = 0",
	}
	if w.Step.Snapshot.HardDeletes {
		parts = append(parts, row("t.", from, later(w.now(), from))+
			fmt.Sprintf("%s AS t WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s)",
				stored, w.isCurrent("t"), input.Name, match))
	}
	return strings.Join(parts, "\nUNION ALL\n")
}
