package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// effects is what some hooks may change.
type effects struct {
	// any means that they do more than read and annotate, and rows that they may change rows.
	any, rows bool
	// reshaped names the tables whose columns they may change.
	reshaped []string
}

func (e effects) and(other effects) effects {
	e.any, e.rows = e.any || other.any, e.rows || other.rows
	for _, name := range other.reshaped {
		if !slices.Contains(e.reshaped, name) {
			e.reshaped = append(slices.Clip(e.reshaped), name)
		}
	}
	return e
}

func (e effects) reshapes(naming schema.Naming, r schema.Relation) bool {
	return naming.Has(e.reshaped, r.Name)
}

func (n *node) preHookEffects(ctx context.Context) effects {
	if n.planningLate {
		return effects{}
	}
	return n.hookEffects(ctx, n.def, func(hook model.Hook) bool { return !hook.Post })
}

// hookEffects renders some of a model's hooks without running anything, and reads their statements.
func (p *planner) hookEffects(ctx context.Context, m *model.Model, wanted func(model.Hook) bool) effects {
	listener := &hookListener{planner: p}
	for i, hook := range m.Hooks {
		if !wanted(hook) || p.planningLate {
			continue
		}
		run := model.Run{Catalog: listener, ID: p.runID, Time: p.time, Rehearsal: true, Incremental: m.Materialized == model.Incremental}
		rendered, err := p.project.Templates.Hook(ctx, m, i, run)
		// A hook that needs real rows to render may do anything.
		listener.heard = listener.heard.and(effects{any: err != nil, rows: err != nil})
		listener.hear(rendered.SQL)
	}
	return listener.heard
}

// hookListener is the catalog as it is stored. It runs nothing, and notes what each statement would change.
type hookListener struct {
	*planner
	heard effects
}

func (l *hookListener) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	return l.storedEntry(ctx, r)
}

func (l *hookListener) Relations(ctx context.Context, in schema.Relation) ([]model.CatalogEntry, error) {
	return l.storedEntries(ctx, in)
}

func (l *hookListener) Run(_ context.Context, sql string) (model.Rows, error) {
	l.hear(sql)
	return model.Rows{}, nil
}

func (l *hookListener) hear(sql string) {
	for _, text := range adapters.SplitScript(sql, l.Naming.Syntax) {
		statement := script.Classify(text, l.Naming.Syntax)
		found := effects{any: statement.Effect >= script.Session, rows: statement.Effect >= script.Writes}
		// What is made only if it is missing can at most mend a query that fails now.
		if statement.Target != "" && !statement.IfMissing {
			found.reshaped = []string{statement.Target}
		}
		l.heard = l.heard.and(found)
	}
}
