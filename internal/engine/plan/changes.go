package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// holder is the table that has a model's history while the plan is made, before
// any move or rename.
type holder struct {
	site
	recorded state.Columns
}

// nameOf gives the name that one of the planned columns has in the table now, or "".
func (h holder) nameOf(naming schema.Naming, planned state.Columns, name string) string {
	column, _ := planned.Named(naming, name)
	recorded, _ := h.recorded.ByID(column.ID())
	for _, candidate := range slices.Concat([]string{recorded.Name, name}, column.Formerly) {
		if stored, ok := naming.Find(h.table.Columns, candidate); ok {
			return stored.Name
		}
	}
	return ""
}

// planChanges applies on_schema_change to a table whose state, after renames, is built.
func (n *node) planChanges(ctx context.Context, r reading, built state.Built, verdict compare.Verdict, rows holder) error {
	def, step := n.def, n.step
	step.Changes = evolve.Diff(n.Dialect, def.OnSchemaChange, built.Columns.Plain(), n.wantedColumns(built.Columns))
	var lost []string
	for i := range step.Changes {
		change := &step.Changes[i]
		if into := n.joinTarget(change.Column); into != "" {
			change.Kind, change.Into, change.Stops, change.Destructive = evolve.Join, into, false, true
		}
		if at := slices.IndexFunc(verdict.Similar, func(r schema.Rename) bool { return n.Naming.Same(r.To, change.Column) }); at >= 0 && change.From == "" {
			change.Similar = verdict.Similar[at].From
		}
		if err := n.weigh(ctx, change, rows.table.Relation, rows.nameOf(n.Naming, built.Columns, change.Column)); err != nil {
			return err
		}
		if change.Destructive = change.Destructive && step.History.IsZero(); change.Destructive {
			lost = append(lost, string(change.Kind)+" "+change.Column)
		}
		n.reportChange(*change)
	}
	if len(lost) > 0 {
		n.lose(strings.Join(lost, ", "))
	}
	step.Next.Columns = built.Columns.Identify(n.Naming, evolve.Result(built.Columns.Plain(), step.Changes), n.nextSeq())
	n.recordColumns(built.Meanings)
	n.planComparison(built)
	n.checkMatching(built)
	if err := n.checkStoredRows(ctx, r, built, verdict, rows); err != nil {
		return err
	}
	if verdict.Unparsed && !n.found.HasErrors() && !slices.Equal(schema.Names(built.Outputs), schema.Names(step.Next.Outputs)) && step.Renaming == nil {
		n.report(diag.NotDetected.Warnf("the columns of %s changed, and its query could not be parsed, so no rename is detected", def.Name).
			WithHint("If a column was renamed, declare it: columns (new_name (migrate_from old_name))."))
	}
	if !step.History.IsZero() {
		return nil
	}
	return n.checkSupport(ctx, built, rows)
}

// checkStoredRows makes the checks on a changed model that need its stored values.
func (n *node) checkStoredRows(ctx context.Context, r reading, built state.Built, verdict compare.Verdict, rows holder) error {
	if err := n.checkJoins(ctx, built, rows); err != nil {
		return err
	}
	if err := n.checkLikelyRenames(ctx, built, verdict, rows); err != nil {
		return err
	}
	if err := n.checkStoredKeys(ctx, built, rows); err != nil {
		return err
	}
	return n.planRetypedKey(ctx, r, built, rows)
}

// weigh looks at the values that a change touches, in the column that is stored
// under a name: whether they survive a conversion, and how many are lost.
func (n *node) weigh(ctx context.Context, change *evolve.Change, table schema.Relation, stored string) (err error) {
	if stored == "" || n.validating {
		return nil
	}
	column := n.Naming.Syntax.Quote(stored)
	if change.Kind == evolve.Convert && evolve.Widens(n.def.OnSchemaChange) {
		found, err := n.Value(ctx, n.Dialect.Limit("SELECT 1 AS present FROM "+n.Dialect.Name(table)+" WHERE "+column+" IS NOT NULL", 1))
		if found == nil {
			change.Kind, change.Stops, change.Empty = evolve.Replace, false, true
			return err
		}
	}
	if change.Stops {
		return nil
	}
	if declared := n.declaresWayOut(*change); declared || change.Kind == evolve.Convert {
		altered, err := n.Count(ctx, table, n.Dialect.Altered(column, change.From, change.To))
		if err != nil && adapters.Rejection(ctx, err) == nil {
			return err
		}
		if survive := err == nil && altered == 0; survive {
			change.Kind = evolve.Convert
		} else if !declared {
			change.Kind, change.Destructive = evolve.Replace, true
		}
	}
	if change.Destructive {
		change.Values, err = n.Count(ctx, table, column+" IS NOT NULL")
	}
	return err
}

// declaresWayOut reports whether the model declares the type of a column that cannot be widened to hold it.
func (n *node) declaresWayOut(change evolve.Change) bool {
	return change.Kind == evolve.Keep && change.From != "" && change.To != "" &&
		evolve.Widens(n.def.OnSchemaChange) && evolve.Uncovered(n.Dialect, change.From, change.To) &&
		slices.ContainsFunc(n.def.Columns, func(c model.Column) bool { return c.Type != "" && n.Naming.Same(c.Name, change.Column) })
}

func (n *node) reportChange(change evolve.Change) {
	def, policy := n.def, n.def.OnSchemaChange
	at, name := def.Place("on_schema_change"), def.Name+"."+change.Column
	stop := func(hint, format string, args ...any) {
		d := diag.SchemaChangeStopped.Errorf(format, args...).At(at)
		d.Message += ", which on_schema_change " + string(policy) + " does not allow"
		n.report(d.WithHint("%s\n%s", hint, n.refreshHint()))
	}
	const rename = " If it was renamed, declare migrate_from."
	switch {
	case change.Stops && change.From == "":
		stop("Take it out of the query, or set on_schema_change append_new_columns."+rename, "%s (%s) is new", name, change.To)
	case change.Stops && change.To == "":
		stop("Put it back, or set on_schema_change append_new_columns to keep it or sync_all_columns to drop it."+rename,
			"%s (%s) is gone from the query", name, change.From)
	case change.Stops:
		way := "append_new_columns"
		if change.Kind == evolve.Convert {
			way = "sync_all_columns, which converts the stored values if all survive and else archives the table and replaces the column"
		}
		stop("Cast it to "+change.From+" in the query, or set on_schema_change "+way+".",
			"%s is stored as %s and would become %s", name, change.From, change.To)
	case change.Kind != evolve.Keep:
	case change.From == "":
		n.report(diag.ColumnLeft.Warnf("%s is new, and is not written under on_schema_change ignore", name).At(at))
	case change.To == "" && policy == model.IgnoreChanges:
		n.report(diag.ColumnLeft.Warnf("%s is gone from the query; it keeps its stored values and is NULL in new rows", name).At(at))
	case change.To == "":
		n.report(diag.ColumnLeft.Noticef("%s is gone from the query; it is kept with its stored values and is NULL in new rows", name).At(at).
			WithHint("on_schema_change sync_all_columns would archive the table and drop it."))
	}
}

// checkSupport asks the warehouse whether it can make each change to this table.
func (n *node) checkSupport(ctx context.Context, built state.Built, rows holder) error {
	allowed := slices.DeleteFunc(slices.Clone(n.step.Changes), func(c evolve.Change) bool { return c.Stops })
	for _, change := range evolve.Remaining(n.Dialect, allowed, built.Columns.Plain()) {
		name := change.Column.Name
		if stored := rows.nameOf(n.Naming, built.Columns, name); stored != "" {
			change.Column.Name = stored
		}
		refusal, err := n.refusal(ctx, change)
		if err != nil {
			return err
		}
		if refusal != nil {
			n.report(diag.ChangeUnsupported.Errorf("the warehouse cannot %s %s.%s: %s", change.Kind, n.def.Name, name, refusal.Reason).
				WithHint("%s", refusal.Remedy))
		}
	}
	return nil
}
