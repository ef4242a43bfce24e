package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/shell"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Rejections lists why models will fail, in a plan whose other models are built.
func (p *Plan) Rejections() (found diag.List) {
	for _, m := range p.Models {
		found.Add(m.Rejected...)
	}
	return found
}

// stoppingCodes are the errors that guard history, which stop a whole build even for a model that fails alone.
var stoppingCodes = []diag.Code{
	diag.ForeignRelation, diag.MigrationOriginMissing, diag.MigrationConflict, diag.MigrationOriginProduced,
	diag.MigrationUnsupported, diag.KeyChanged, diag.SnapshotRefresh, diag.RestoredGuard, diag.LikelyRename,
	diag.MaybeRenamedModel, diag.ExchangedNames, diag.RepeatedKey, diag.HistoryLoss, diag.EasierToRead, diag.BadRefill,
	diag.BadWindow,
}

func isRejectedQuery(d diag.Diagnostic) bool {
	return d.Severity == diag.Error && (d.Code == diag.QueryRejected || d.Code == diag.InputMissing)
}

// isRejection reports whether an error fails only its model's branch.
func (p *planner) isRejection(d diag.Diagnostic) bool {
	n := p.nodes[d.Model]
	if d.Severity != diag.Error || n == nil {
		return false
	}
	return d.Code == diag.QueryRejected || d.Code == diag.InputMissing ||
		(n.def.Conventions.FailsAlone && !slices.Contains(stoppingCodes, d.Code))
}

// isolateRejections lets each model that the warehouse rejects fail alone, with its
// descendants. In a plan that stops anyway, the rejections stay among its errors.
func (p *planner) isolateRejections(ctx context.Context, plan *Plan) error {
	stops := false
	for i, d := range plan.Diagnostics {
		if !p.isRejection(d) {
			stops = stops || d.Severity == diag.Error
			continue
		}
		if d.Code != diag.QueryRejected && d.Code != diag.InputMissing {
			continue
		}
		parent, column, err := p.nodes[d.Model].readsChangingColumn(ctx)
		if err != nil {
			return err
		}
		if column != "" {
			stops = true
			plan.Diagnostics[i] = stoppingAll(d, parent, column)
		}
	}
	if stops || !plan.Diagnostics.HasErrors() {
		return nil
	}
	plan.Diagnostics = slices.DeleteFunc(plan.Diagnostics, p.isRejection)

	// failed names, for each model that is not built, the rejected model that is the cause.
	failed := make([]string, len(plan.Models))
	for i, m := range plan.Models {
		for _, parent := range m.After {
			if failed[parent] != "" {
				failed[i] = failed[parent]
			}
		}
		if !m.Materialized.IsStored() {
			continue
		}
		n := p.nodes[m.Name]
		rejected := slices.DeleteFunc(slices.Clone(n.found), func(d diag.Diagnostic) bool { return !p.isRejection(d) })
		switch {
		case len(rejected) > 0:
			failed[i] = m.Name
			n.leaveAsStored(decide.Fail, failureReason(rejected[0]))
			m.Rejected = rejected
		case failed[i] != "":
			n.leaveAsStored(decide.Skip, failed[i]+" fails")
		}
	}
	return nil
}

func failureReason(d diag.Diagnostic) string {
	if entry, _ := diag.Explain(d.Code); d.Code != diag.QueryRejected && d.Code != diag.InputMissing {
		return strings.ToLower(entry.Title[:1]) + entry.Title[1:]
	}
	return "the warehouse cannot run its query"
}

// leaveAsStored takes back what was planned for a model. Only a move off the name of its
// versions is still made, as another version needs that name.
func (n *node) leaveAsStored(action decide.Action, reason string) {
	planned := *n.step
	*n.step = decide.Step{Model: n.def, Action: action, Reason: reason, After: planned.After, Seq: planned.Seq}
	n.skipped = true
	if slices.ContainsFunc(planned.Moves, func(move decide.Move) bool { return move.Leaves == state.Alias }) {
		n.step.Moves, n.step.ModelMigrations, n.step.Old = planned.Moves, planned.ModelMigrations, planned.Old
	}
}

func stoppingAll(d diag.Diagnostic, parent *model.Model, column string) diag.Diagnostic {
	if d.Hint != "" {
		d.Hint += "\n"
	}
	return d.WithHint("%sNothing is built, because %s reads %s.%s, which this build would rename or drop.\n"+
		"Correct the query, or build without it: --exclude %s", d.Hint, d.Model, parent.Name, column, shell.Word(d.Model+"+"))
}

// readsChangingColumn finds a parent's column that this build renames or drops, and that the
// model's query, or the one that it was last built from, names or has under a star.
func (n *node) readsChangingColumn(ctx context.Context) (parent *model.Model, column string, err error) {
	_, star := n.writtenColumns()
	for _, in := range n.def.Query.Inputs {
		if in.Kind != model.ModelInput {
			continue
		}
		from := n.nodes[in.Name]
		changing, err := from.changingColumns(ctx)
		if err != nil {
			return nil, "", err
		}
		for _, change := range changing {
			names := []string{change.From, change.To}
			if star || n.firstNamed(n.def.Query.SQL(), names) != "" || n.firstNamed(n.stored.built().SQL, names[:1]) != "" {
				return from.def, change.From, nil
			}
		}
	}
	return nil, "", nil
}

// changingColumns lists the stored columns that this build renames, or drops, which leaves To empty.
func (n *node) changingColumns(ctx context.Context) (changes []schema.Rename, err error) {
	table, next := n.stored.table, n.output.columns
	if table == nil || n.output.failed || len(next) == 0 {
		return nil, nil
	}
	stored := table.Columns
	if table.View {
		// A view over a source may have lost a column already, which the catalog does not show.
		if stored, err = n.Columns(ctx, n.Dialect.Name(table.Relation)); adapters.Rejection(ctx, err) != nil {
			return nil, nil
		}
	}
	for _, column := range stored {
		known, _ := n.stored.built().Columns.Named(n.Naming, column.Name)
		if now, kept := next.ByID(known.ID()); kept && !n.Naming.Same(now.Name, column.Name) {
			changes = append(changes, schema.Rename{From: column.Name, To: now.Name})
		} else if !n.Naming.Has(next.Names(), column.Name) {
			changes = append(changes, schema.Rename{From: column.Name})
		}
	}
	return changes, err
}
