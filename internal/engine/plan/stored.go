package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// readAsStored shows a model that is not selected as the warehouse has it.
func (n *node) readAsStored(ctx context.Context) error {
	if n.stored.table == nil {
		return nil
	}
	built, _ := n.stored.facts().Settled(n.Naming)
	n.output.replays = built.Replays
	n.output.columns = built.Columns.Identify(n.Naming, n.stored.table.Columns, n.nextSeq())
	if !n.stored.table.View || built.Materialized != model.View {
		return nil
	}
	r, err := n.read(ctx)
	if err != nil {
		return err
	}
	n.output.replays, n.output.late = r.facts().MarksThrough(built.Replays), r.late
	if r.late || n.Dialect.Capabilities().ViewsKeepColumns || r.facts().Same(built.Inputs) {
		return nil
	}
	columns, err := n.viewColumns(ctx, built, r)
	if len(columns) == 0 {
		return err
	}
	renames := r.facts().CompareQuery(n.Naming, built, built.SQL, columns, nil).Renames
	n.output.columns = built.Columns.Renamed(n.Naming, renames).Identify(n.Naming, columns, n.nextSeq())
	n.output.notYetBuilt = n.output.notYetBuilt || r.notYetBuilt
	return nil
}

// viewColumns gives the columns that a view has without being recreated, where its
// query is bound at each read and so follows what changes below it. They are
// unknown if it no longer binds; its reader then meets the warehouse's own error.
func (n *node) viewColumns(ctx context.Context, built state.Built, r reading) ([]schema.Column, error) {
	if r.notYetBuilt && !r.failed && !n.def.DeclaresTypes() && !n.def.Unrendered &&
		sameQuery(built, n.def.Query.SQL(), n.Naming.Syntax) {
		columns, _, err := n.bind(ctx, r, false)
		return columns, err
	}
	columns, err := n.Columns(ctx, n.Dialect.Name(n.stored.table.Relation))
	if adapters.Rejection(ctx, err) != nil {
		n.output.columns = nil
		return nil, nil
	}
	return columns, err
}

// brokenViews warns of the views that this build leaves as they are, and that read a
// column which it takes away.
func (p *planner) brokenViews(selected []*model.Model) (found diag.List) {
	if p.Dialect.Capabilities().ViewsKeepColumns {
		return nil
	}
	for _, def := range selected {
		parent := p.nodes[def.Name]
		gone := slices.DeleteFunc(parent.stored.built().Columns.Names(), func(name string) bool {
			return parent.output.failed || parent.output.dynamicColumns || p.Naming.Has(parent.output.columns.Names(), name)
		})
		if len(gone) == 0 || parent.skipped {
			continue
		}
		for _, child := range p.project.Children(def.Name) {
			view := p.nodes[child.Name]
			if (view.step != nil && !view.skipped) || view.stored.built().Materialized != model.View {
				continue
			}
			why, hint := "is not selected", "Select "+def.Name+"+ to build its readers too."
			if view.skipped {
				why, hint = "is skipped", "It works again once it is built, which it cannot be while "+view.step.Reason+"."
			}
			if name := p.firstNamed(view.stored.built().SQL, gone); name != "" {
				found.Add(diag.ViewLeftBehind.Warnf("the view %s %s and names %s, which %s will no longer have",
					child.Name, why, name, def.Name).
					At(def.Place("")).For(def.Name).WithHint("%s", hint))
			}
		}
	}
	return found
}

// firstNamed returns the first of some names that a query has as an identifier, or "".
func (p *planner) firstNamed(sql string, names []string) string {
	tokens, _ := parse.Lex(sql, p.Naming.Syntax) // it has been built, and what lexes is enough
	for _, token := range tokens {
		if token.IsName() && p.Naming.Has(names, token.Value(sql, p.Naming.Syntax)) {
			return token.Value(sql, p.Naming.Syntax)
		}
	}
	return ""
}

// nextSeq is no lower than the Seq of any record that the model's table has had.
func (n *node) nextSeq() int64 {
	return max(n.Record(n.def.Relation).Sequence(), n.stored.record.Sequence()) + 1
}
