package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/model"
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
	if r.notYetBuilt || step.DynamicColumns || n.found.HasErrors() || n.def.Materialized == model.Seed {
		return rowdiff.Set{}, notBuilt
	}
	list := make([]string, len(step.QueryColumns))
	for i, column := range step.QueryColumns {
		name := n.Naming.Syntax.Quote(column.Name)
		list[i] = n.Dialect.Convert("q."+name, column.Type, step.Next.Outputs[i].Type) + " AS " + name
	}
	query := n.def.Query.Render(window.Rendering(n.Dialect, func(in model.Input) string {
		return UnmovedParentSQL(n.Dialect, r.inputs, in)
	}))
	fresh := rowdiff.Set{
		From: "(SELECT " + strings.Join(list, ", ") + " FROM (\n" + query + "\n) AS q)", Columns: step.Next.Outputs,
	}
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
		return parent.step != nil && (parent.def.Materialized != model.Seed || parent.stored.built().
			Definition != parent.def.Definition)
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
	return rowdiff.Comparer{Dialect: n.Dialect,
		Query: func(ctx context.Context, query string) (rows adapters.Rows, err error) {
			err = n.With(ctx, func(c adapters.Conn) error {
				rows, err = c.Query(ctx, query)
				return err
			})
			return rows, err
		}}
}
