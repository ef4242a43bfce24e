package plan

import (
	"context"
	"slices"
	"strings"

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
	// routines names the functions, macros and types that they may change.
	routines []string
}

func (e effects) and(other effects) effects {
	e.any, e.rows = e.any || other.any, e.rows || other.rows
	e.reshaped, e.routines = union(e.reshaped, other.reshaped), union(e.routines, other.routines)
	return e
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

func (e effects) reshapes(naming schema.Naming, r schema.Relation) bool {
	return naming.Has(e.reshaped, r.Name)
}

func isPreHook(hook model.Hook) bool { return !hook.Post }

// whatHooksChange says how some hooks change what the model's query is planned against, or is "".
func (n *node) whatHooksChange(before effects) string {
	for _, in := range n.def.Query.Inputs {
		if before.reshapes(n.Naming, in.Relation) {
			return "a hook changes the columns of " + in.Name + " first"
		}
	}
	if n.stored.table != nil && before.reshapes(n.Naming, n.def.Relation) {
		return "a hook changes its table first"
	}
	if len(before.routines) == 0 {
		return ""
	}
	if name := n.firstNamed(n.def.Query.SQL(), before.routines); name != "" {
		return "a hook defines " + name + " first"
	}
	return ""
}

// hookEffects renders some of a model's hooks without running anything, and reads their statements.
func (p *planner) hookEffects(ctx context.Context, m *model.Model, wanted func(model.Hook) bool) (all effects) {
	for i, hook := range m.Hooks {
		if wanted(hook) {
			all = all.and(p.listen(ctx, m, i).heard)
		}
	}
	return all
}

func (p *planner) listen(ctx context.Context, m *model.Model, index int) *hookListener {
	listener := &hookListener{planner: p, tracker: script.Tracker{Syntax: p.Naming.Syntax}}
	run := model.Run{
		Catalog: listener, ID: p.runID, Time: p.time, Rehearsal: true, Incremental: m.Materialized == model.Incremental,
	}
	rendered, err := p.project.Templates.Hook(ctx, m, index, run)
	// A hook that needs real rows to render may do anything. So may one whose own statement calls a function.
	unknown := err != nil || listener.queried
	listener.hear(rendered.SQL)
	unknown = unknown || (listener.queried && strings.Contains(rendered.SQL, "("))
	listener.heard = listener.heard.and(effects{any: unknown, rows: unknown})
	return listener
}

// placeHooks takes out of the write's transaction the hooks that commit it in order to run what no transaction
// admits, such as VACUUM, and with them all that are further from the write.
func (p *planner) placeHooks(ctx context.Context, m *model.Model) []model.Hook {
	hooks := slices.Clone(m.Hooks)
	for _, post := range []bool{false, true} {
		firstCommit, lastAlone := -1, -1
		for i, hook := range hooks {
			if hook.Post != post || !hook.InTransaction {
				continue
			}
			listener := p.listen(ctx, m, i)
			if listener.commits && firstCommit < 0 {
				firstCommit = i
			}
			if listener.alone && firstCommit >= 0 {
				lastAlone = i
			}
		}
		for i, hook := range hooks {
			if lastAlone >= 0 && hook.Post == post && ((post && i >= firstCommit) || (!post && i <= lastAlone)) {
				hooks[i].InTransaction = false
			}
		}
	}
	return hooks
}

// hookListener is the catalog as it is stored. It runs nothing, and notes what each statement would change.
type hookListener struct {
	*planner
	tracker script.Tracker
	heard   effects
	// queried is set by a query, and the others by a statement that Commits, is Alone or sets up the Process.
	queried, commits, alone, process bool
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
		statement := l.tracker.Classify(text)
		l.queried = l.queried || statement.Effect == script.Reads
		l.commits, l.alone = l.commits || statement.Commits, l.alone || statement.Alone
		l.process = l.process || statement.Process
		found := effects{any: statement.Effect >= script.Session, rows: statement.Effect >= script.Writes}
		// What is made only if it is missing can at most mend a query that fails now.
		if statement.Effect == script.Reshapes && statement.Target != "" && !statement.IfMissing {
			found.reshaped = []string{statement.Target}
		}
		if statement.Routine != "" && !statement.IfMissing {
			found.routines = []string{statement.Routine}
		}
		l.heard = l.heard.and(found)
	}
}
