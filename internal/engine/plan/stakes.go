package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// readiness is how far a query's rows can be known before the build.
type readiness uint8

const (
	notBuilt readiness = iota
	// provisional rows come from inputs that the build will write first.
	provisional
	final
)

// preview is the query's rows in a window, from its inputs as they are now.
func (n *node) preview(r reading, window evolve.Window) (rowdiff.Set, readiness) {
	step := n.step
	if r.pending || step.DynamicColumns || n.validating || n.found.HasErrors() || n.def.Materialized == model.Seed {
		return rowdiff.Set{}, notBuilt
	}
	list := make([]string, len(step.QueryColumns))
	for i, column := range step.QueryColumns {
		name := n.Naming.Syntax.Quote(column.Name)
		list[i] = n.Dialect.Convert("q."+name, column.Type, step.Next.Outputs[i].Type) + " AS " + name
	}
	query := n.def.Query.Render(window.Rendering(n.Dialect, func(in model.Input) string { return UnmovedParentSQL(n.Dialect, r.inputs, in) }))
	fresh := rowdiff.Set{From: "(SELECT " + strings.Join(list, ", ") + " FROM (\n" + query + "\n) AS q)", Columns: step.Next.Outputs}
	if n.inputsAreWritten(map[*node]bool{}) {
		return fresh, provisional
	}
	return fresh, final
}

// inputsAreWritten reports whether this build changes rows that the model reads, directly or through views.
func (n *node) inputsAreWritten(seen map[*node]bool) bool {
	return slices.ContainsFunc(n.def.Query.Inputs, func(in model.Input) bool {
		parent := n.nodes[in.Name]
		if in.Kind != model.ModelInput || seen[parent] {
			return false
		}
		seen[parent] = true
		if parent.def.Materialized == model.View {
			return parent.inputsAreWritten(seen)
		}
		return parent.step != nil && (parent.def.Materialized != model.Seed || parent.site.built().Definition != parent.def.Definition)
	})
}

// reportPreviewed stops the build for what is certain. What may yet change is left to the write.
func (n *node) reportPreviewed(d diag.Diagnostic, ready readiness) {
	if ready != final {
		d.Severity, d.Message = diag.Warning, "as things stand, this will fail: "+d.Message
	}
	n.report(d)
}

// unlessRejected drops the error of a query that the warehouse cannot run yet. The write will meet it.
func unlessRejected(ctx context.Context, err error) error {
	if adapters.Rejection(ctx, err) != nil {
		return nil
	}
	return err
}

func (n *node) comparer() rowdiff.Comparer {
	return rowdiff.Comparer{Dialect: n.Dialect, Query: func(ctx context.Context, query string) (rows adapters.Rows, err error) {
		err = n.With(ctx, func(c adapters.Conn) error {
			rows, err = c.Query(ctx, query)
			return err
		})
		return rows, err
	}}
}

// storedRows is a table as it is now, under the names that its columns have in built.
func (n *node) storedRows(built state.Built, rows holder) (stored rowdiff.Set) {
	var list []string
	for _, column := range built.Columns {
		if now, ok := n.Naming.Find(rows.table.Columns, rows.nameOf(n.Naming, built.Columns, column.Name)); ok {
			list = append(list, "t."+n.Naming.Syntax.Quote(now.Name)+" AS "+n.Naming.Syntax.Quote(column.Name))
			stored.Columns = append(stored.Columns, schema.Column{Name: column.Name, Type: now.Type})
		}
	}
	stored.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + n.Dialect.Name(rows.table.Relation) + " AS t)"
	return stored
}

// warnOfLoss tells of the stored rows in a window that a backfill or replay would not give
// back. The write decides, and fails only this model.
func (n *node) warnOfLoss(ctx context.Context, r reading, stored rowdiff.Set, window evolve.Window) error {
	step := n.step
	fresh, ready := n.preview(r, window)
	if ready == notBuilt || n.options.AllowHistoryLoss {
		return nil
	}
	var batches evolve.Periods
	if !step.FromScratch {
		holds := window.Holds(n.Dialect, "t."+n.Naming.Syntax.Quote(n.def.Cursor))
		stored, fresh, batches = stored.Where(holds), fresh.Where(holds), window.Cursor.Batches(step.Model)
	}
	loss, err := n.comparer().Lost(ctx, stored, fresh, step.Identity(), batches)
	if loss.Rows > 0 && err == nil {
		n.reportPreviewed(step.HistoryLoss(loss, n.options), provisional)
	}
	return unlessRejected(ctx, err)
}

// planLeaving guards a model with history that becomes another kind of model.
func (n *node) planLeaving(ctx context.Context, r reading) error {
	step := n.step
	old, _ := n.settleIntent()
	refreshed := n.options.FullRefresh && (old.Materialized != model.Snapshot || n.options.AllowSnapshotFullRefresh)
	if !old.Materialized.KeepsHistory() || old.Materialized == n.def.Materialized || n.options.AllowHistoryLoss || refreshed {
		return nil
	}
	rows := holder{n.site, old.Columns}
	old.Columns = old.Columns.Identify(n.Naming, n.site.table.Columns, n.nextSeq()).Renamed(n.Naming, step.Renamed)
	step.Leaving = &decide.Leaving{Was: old.Materialized}
	if old.Materialized == model.Incremental && old.Strategy != model.Append {
		step.Leaving.Key = old.Columns.NamesOf(old.Key...)
	}
	for _, output := range step.Next.Outputs {
		if _, volatile := n.meaningOf(output.Name); volatile {
			step.Leaving.Volatile = append(step.Leaving.Volatile, output.Name)
		}
	}
	fresh, ready := n.preview(r, evolve.Window{Cursor: step.Cursors(n.Dialect)})
	if ready == notBuilt {
		return nil
	}
	loss, err := n.comparer().Lost(ctx, n.storedRows(old, rows), fresh, step.Identity(), evolve.Periods{})
	if loss.Rows > 0 && err == nil {
		n.reportPreviewed(step.HistoryLoss(loss, n.options), ready)
	}
	return unlessRejected(ctx, err)
}
