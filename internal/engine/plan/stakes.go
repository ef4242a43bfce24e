package plan

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// countStakes looks at the rows that a decision's hazards are about.
func (n *node) countStakes(ctx context.Context, r reading, decision decide.Decision) (err error) {
	if len(decision.Hazards) == 0 {
		return nil
	}
	stored, stopped := n.storedRows(decision.StoredRows), n.found.HasErrors()
	for _, hazard := range decision.Hazards {
		switch kind := hazard.Kind; {
		case kind == decide.TableReplaced:
			n.step.Loss.Rows, err = n.Count(ctx, n.stored.relation, "")
		case kind == decide.WindowReplaced:
			err = n.checkWindow(ctx, r, stored)
		case stopped:
			// The step may name columns that the table lacks.
		case kind == decide.RowsNotGiven:
			err = n.checkLoss(ctx, r, stored, evolve.Window{Cursor: n.step.Cursors(n.Dialect)})
		case kind == decide.NullKey:
			err = n.checkFilled(ctx, stored, hazard)
		case kind == decide.RepeatedKey:
			err = n.checkUnique(ctx, stored, hazard)
		case kind == decide.FutureEnds:
			err = n.checkOpenEnds(ctx, stored, hazard)
		case kind == decide.RetypedKey:
			err = n.checkKeysMatch(ctx, r, stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// storedRows is a table as it is now, under the names that the step knows its columns by.
func (n *node) storedRows(rows decide.StoredRows) (stored rowdiff.Set) {
	var list []string
	for _, column := range rows.Columns {
		list = append(list, "t."+n.Naming.Syntax.Quote(column.Name)+" AS "+n.Naming.Syntax.Quote(column.As))
		stored.Columns = append(stored.Columns, schema.Column{Name: column.As, Type: column.Type})
	}
	stored.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + n.Dialect.Name(rows.Table) + " AS t)"
	return stored
}

// checkWindow looks at the stored rows that a backfill or a bounded replay will replace.
func (n *node) checkWindow(ctx context.Context, r reading, stored rowdiff.Set) error {
	step, cursor := n.step, n.step.Cursors(n.Dialect)
	window, _ := n.options.Window(cursor, step.CursorGrain) // the decision has checked the flags
	column, _ := n.Naming.Find(stored.Columns, step.Cursor)
	watermark, _, err := cursor.Watermark(n.Dialect, stored.From+" AS t", "t."+n.Naming.Syntax.Quote(column.Name), n.time,
		func(query string) (any, error) { return n.Value(ctx, query) })
	if err != nil {
		return err
	}
	if gap, refused := diag.Of(decide.CheckNoGap(step.Model, window, watermark)); refused {
		n.found.Add(gap...)
		return nil
	}
	if window.Start == nil {
		window.Start = cursor.Start(step.Model, watermark, step.Replays.Bounded)
	}
	if step.Owed != nil && !n.options.Backfill() {
		window.Start = cursor.Lower(window.Start, cursor.Decode(step.Owed.From))
	}
	return n.checkLoss(ctx, r, stored, window)
}

// checkLoss tells of the stored rows in a window that the query would not give back. A change of kind
// stops the plan. A backfill or replay is left to its write, which fails only this model.
func (n *node) checkLoss(ctx context.Context, r reading, stored rowdiff.Set, window evolve.Window) error {
	step := n.step
	fresh, ready := n.preview(r, window)
	if ready == notBuilt || n.options.AllowHistoryLoss {
		return nil
	}
	if step.Leaving == nil {
		ready = provisional
	}
	var batches evolve.Periods
	if !step.FromScratch {
		holds := window.Holds(n.Dialect, "t."+n.Naming.Syntax.Quote(n.def.Cursor))
		stored, fresh, batches = stored.Where(holds), fresh.Where(holds), window.Cursor.Batches(step.Model)
	}
	loss, err := n.comparer().Lost(ctx, stored, fresh, step.Identity(), batches)
	if loss.Rows > 0 && err == nil {
		n.reportPreviewed(step.HistoryLoss(loss, n.options), ready)
	}
	return unlessRejected(ctx, err)
}

// checkFilled stops a key or cursor that was added after some of the stored rows.
func (n *node) checkFilled(ctx context.Context, stored rowdiff.Set, hazard decide.Hazard) error {
	empty, err := n.Value(ctx, "SELECT count(*) FROM "+stored.From+" AS t WHERE t."+
		n.Naming.Syntax.Quote(hazard.Column)+" IS NULL")
	if count := adapters.Int(empty); count > 0 {
		n.report(diag.KeyChanged.Errorf("%s would tell its rows apart by %s, which was added later and is NULL in %s",
			n.def.Name, hazard.Column, diag.Count(count, "stored row")).WithHint("%s", hazard.Hint))
	}
	return err
}

func (n *node) checkUnique(ctx context.Context, stored rowdiff.Set, hazard decide.Hazard) error {
	def, among := n.def, "stored rows"
	if def.Materialized == model.Snapshot {
		current := def.Snapshot.IsCurrent("t."+n.Naming.Syntax.Quote(def.Snapshot.ValidTo), n.step.PriorValidToCurrent)
		stored, among = stored.Where(current), "current versions"
	}
	repeated, err := n.comparer().RepeatedKey(ctx, stored.From, def.UniqueKey)
	if repeated != "" {
		n.report(diag.RepeatedKey.Errorf("the unique_key %s is new to %s and repeats among its %s, "+
			"so one new row would overwrite several",
			strings.Join(def.UniqueKey, ", "), def.Name, among).At(def.Place("unique_key")).WithRows(repeated).
			WithHint("%s", hazard.Hint))
	}
	return err
}

// checkOpenEnds stops the adoption of a snapshot whose current versions end in the far future.
func (n *node) checkOpenEnds(ctx context.Context, stored rowdiff.Set, hazard decide.Hazard) error {
	def := n.def
	column, _ := n.Naming.Find(stored.Columns, hazard.Column)
	validTo := "t." + n.Naming.Syntax.Quote(column.Name)
	key := make([]string, len(def.UniqueKey))
	for i, name := range def.UniqueKey {
		key[i] = "t." + n.Naming.Syntax.Quote(name)
	}
	// A version that another has followed ends where that one starts, which may be in the future too.
	end, err := n.Value(ctx, fmt.Sprintf("SELECT max(k.ended) FROM (SELECT max(%s) AS ended FROM %s AS t GROUP BY %s "+
		"HAVING sum(CASE WHEN %s THEN 1 ELSE 0 END) = 0 AND (max(%[1]s) > max(%[5]s) OR max(%[5]s) IS NULL)) AS k",
		validTo, stored.From, strings.Join(key, ", "), def.Snapshot.IsCurrent(validTo, n.step.PriorValidToCurrent),
		"t."+n.Naming.Syntax.Quote(def.Snapshot.ValidFrom)))
	if at, timed := end.(time.Time); (timed && at.After(n.time.AddDate(0, 0, 2))) || end == "infinity" {
		shown := strings.TrimSuffix(n.cursorOf(column).Show(end), " 00:00:00")
		way := "Say so in the header: valid_to_current '" + shown + "'"
		if def.Snapshot.Stamps != nil {
			way = fmt.Sprintf(`Say so in its config: dbt_valid_to_current: "CAST('%s' AS %s)"`, shown, column.Type)
		}
		n.report(diag.KeyChanged.Errorf("the last versions in the table of %s end in the future, so they are probably "+
			"its current ones", def.Name).
			At(def.Place("valid_to_column")).
			WithHint("%s\n%s", way, hazard.Hint))
	}
	return err
}

// checkKeysMatch stops the build if stored keys would no longer match the query's.
func (n *node) checkKeysMatch(ctx context.Context, r reading, stored rowdiff.Set) error {
	fresh, ready := n.preview(r, evolve.Window{Cursor: n.step.Cursors(n.Dialect)})
	if ready == notBuilt {
		return nil
	}
	example, err := n.comparer().KeyMismatch(ctx, stored, fresh, n.step.MatchKey())
	if example != "" {
		n.reportPreviewed(n.step.KeyMismatch(example), ready)
	}
	return unlessRejected(ctx, err)
}
