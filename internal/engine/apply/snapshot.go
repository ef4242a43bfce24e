package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// versions spells a snapshot's comparison of its input s with its stored rows t.
type versions struct {
	*writer
	validFrom, validTo schema.Column
}

func (w *writer) versions() versions {
	validity := w.pick(w.next.Columns.Plain(), w.m.Snapshot.ValidFrom, w.m.Snapshot.ValidTo)
	return versions{w, validity[0], validity[1]}
}

// withValidity opens a first version of each row, if the model is a snapshot.
func (w *writer) withValidity(query string) string {
	if w.m.Materialized != model.Snapshot {
		return query
	}
	v := w.versions()
	return fmt.Sprintf("SELECT s.*, %s AS %s, %s AS %s FROM %s AS s",
		v.start(), w.quote(v.validFrom.Name), v.openEnd(), w.quote(v.validTo.Name), nested(query))
}

// start is when the input's row came to be, and no later than now.
func (v versions) start() string {
	if updated, ok := v.next.Columns.Named(v.naming, v.m.Snapshot.UpdatedAt); ok {
		at := v.d.Convert("s."+v.quote(updated.Name), updated.Type, v.validFrom.Type)
		return fmt.Sprintf("CASE WHEN %[1]s > %[2]s THEN %[2]s ELSE %[1]s END", at, v.now())
	}
	return v.now()
}

// openEnd is the valid_to of a current version.
func (v versions) openEnd() string {
	if end := v.m.Snapshot.ValidToCurrent; end != "" {
		return v.d.Literal(end, v.d.ParseType(v.validTo.Type))
	}
	return v.null(v.validTo.Type)
}

// isCurrent is the condition that the row of an alias is a current version.
func (v versions) isCurrent(alias string) string {
	return v.m.Snapshot.IsCurrent(alias+"."+v.quote(v.validTo.Name), v.m.PriorValidToCurrent)
}

// reopen is the statement that gives the stored current versions a new valid_to_current, or "".
func (v versions) reopen() string {
	if v.m.Snapshot.ValidToCurrent == v.m.PriorValidToCurrent {
		return ""
	}
	column := v.quote(v.validTo.Name)
	return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", v.d.Name(v.m.Relation), column, v.openEnd(), v.m.Snapshot.IsCurrent(column, v.m.PriorValidToCurrent))
}

func (v versions) now() string {
	return v.d.Literal(v.build.Plan.Time, v.d.ParseType(v.validFrom.Type))
}

// later is the later of two times, and the first if the second is NULL.
func later(a, b string) string {
	return fmt.Sprintf("CASE WHEN %[2]s > %[1]s THEN %[2]s ELSE %[1]s END", a, b)
}

// changed is the condition that the input's row is a new version of the current one.
func (v versions) changed(written []string) string {
	settings := v.m.Snapshot
	values := v.pick(v.next.Columns.Plain(), v.without(written, v.m.UniqueKey)...)
	if settings.CheckAll {
		return v.differs(values, nil)
	} else if settings.Checks() {
		return v.differs(v.pick(values, settings.CheckColumns...), nil)
	}
	updated, _ := v.next.Columns.Named(v.naming, settings.UpdatedAt)
	stored := "t." + v.quote(updated.Name)
	newer := fmt.Sprintf("s.%s > %s OR (%[2]s IS NULL AND %[3]s > t.%[4]s)", v.quote(updated.Name), stored, v.start(), v.quote(v.validFrom.Name))
	// Where the stored updated_at cannot tell what is newer, the values do.
	untold := stored + " IS NULL OR " + v.d.Convert(stored, updated.Type, v.validFrom.Type) + " > " + v.now()
	if v.m.UpdatedAtIsNew {
		untold = "1 = 1"
	}
	differs := v.differs(v.pick(values, v.stable(values)...), v.next.Columns.NamesOf(v.next.Sparse...))
	return fmt.Sprintf("(%s OR ((%s) AND %s))", newer, untold, differs)
}

// differs is the condition that one of some columns has changed. A gained one has not, if the stored version has no value in it.
func (v versions) differs(columns []schema.Column, gained []string) string {
	differences := []string{"1 = 0"}
	for _, column := range columns {
		name := v.quote(column.Name)
		difference := "NOT " + v.d.Same("s."+name, "t."+name, column.Type)
		if v.naming.Has(gained, column.Name) {
			difference = "(t." + name + " IS NOT NULL AND " + difference + ")"
		}
		differences = append(differences, difference)
	}
	return "(" + strings.Join(differences, " OR ") + ")"
}

// changes is the query for the versions to open, and for those to close, which have
// their valid_to set. One merge can then do both.
func (v versions) changes(input staged, stored, match string) string {
	written := v.written(input)
	from, to := "t."+v.quote(v.validFrom.Name), "t."+v.quote(v.validTo.Name)
	open := v.openEnd()
	row := func(alias, start, end string) string {
		if end != open {
			end = v.d.Convert(end, v.validFrom.Type, v.validTo.Type)
		}
		return fmt.Sprintf("SELECT %s, %s AS %s, %s AS %s FROM ", v.list(alias, written), start, v.quote(v.validFrom.Name), end, v.quote(v.validTo.Name))
	}
	boundary := later(v.start(), from)
	superseded := fmt.Sprintf("%s AS s JOIN %s AS t ON %s WHERE %s AND %s", input.name, stored, match, v.isCurrent("t"), v.changed(written))
	key := v.list("t.", v.m.UniqueKey)
	ends := fmt.Sprintf("(SELECT %[1]s, max(%[2]s) AS moult_ended, sum(CASE WHEN %[4]s THEN 1 ELSE 0 END) AS moult_open FROM %[3]s AS t GROUP BY %[1]s)",
		key, to, stored, v.isCurrent("t"))
	lastEnd := v.d.Convert("t.moult_ended", v.validTo.Type, v.validFrom.Type)

	parts := []string{
		row("s.", boundary, open) + superseded,
		row("s.", from, boundary) + superseded,
		row("s.", later(v.start(), lastEnd), open) + input.name + " AS s LEFT JOIN " + ends + " AS t ON " + match + " WHERE COALESCE(t.moult_open, 0) = 0",
	}
	if v.m.Snapshot.HardDeletes {
		parts = append(parts, row("t.", from, later(v.now(), from))+
			fmt.Sprintf("%s AS t WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s)", stored, v.isCurrent("t"), input.name, match))
	}
	return strings.Join(parts, "\nUNION ALL\n")
}

// writeVersions compares a snapshot's input with its current versions.
func (w *writer) writeVersions(ctx context.Context) (int64, error) {
	t, err := w.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	input, err := w.stageTyped(ctx, w.render(noWindow), w.m.QueryColumns)
	if err != nil {
		return 0, err
	}
	v := w.versions()
	if err := v.check(ctx, input, t); err != nil {
		return 0, err
	}
	match, err := w.matchKey(ctx, input, w.m.UniqueKey)
	if err != nil {
		return 0, err
	}
	var changes staged
	if changes.relation, changes.rows, err = w.stage(ctx, w.m.Relation, v.changes(input, t.from, match)); err != nil {
		return 0, err
	}
	changes.name, changes.columns = w.d.Name(changes.relation), input.columns
	// A key that has left the input may have a NULL where none in the input has.
	if match, err = w.matchKey(ctx, changes, w.m.UniqueKey); err != nil {
		return 0, err
	}

	c := change{delta: "(SELECT * FROM " + changes.name + " AS s WHERE " + v.isCurrent("s") + ")", rows: changes.rows, statement: v.reopen()}
	if c.rows > 0 {
		c.merge = adapters.Merge{
			Target: t.relation, Source: changes.relation, Match: match + " AND " + v.isCurrent("t") + " AND NOT " + v.isCurrent("s"),
			Update: []string{v.validTo.Name}, Insert: append(w.written(input), v.validFrom.Name, v.validTo.Name),
		}
	}
	return c.rows, w.commit(ctx, t, c, func() error { return w.commitState(ctx, w.next, state.LastBatch, c.rows) })
}

func (v versions) check(ctx context.Context, input staged, t *target) error {
	if err := v.checkKey(ctx, input.name, "its query"); err != nil {
		return err
	}
	if err := v.checkDated(ctx, input.name); err != nil {
		return err
	}
	current := "(SELECT * FROM " + t.from + " AS t WHERE " + v.isCurrent("t") + ")"
	if input.rows > 0 || !v.m.Snapshot.HardDeletes || v.options.AllowHistoryLoss {
		return nil
	}
	open, err := v.count(ctx, current, "")
	if open == 0 {
		return err
	}
	return diag.HistoryLoss.Errorf("the query of %s has no rows, which would close all of its %s", v.m.Name, diag.Count(open, "current version")).
		At(v.m.Place("invalidate_hard_deletes")).WithHint("Check that its source is loaded. If every key is really gone: moult build %s --allow-history-loss", v.m.Name)
}
