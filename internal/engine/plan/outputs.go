package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// checkOutputs gives the bound columns their declared types and holds the header
// against them. It reports whether the model can be planned.
func (n *node) checkOutputs(ctx context.Context, r reading) (bool, error) {
	before := len(n.found)
	usable := func() bool { return !n.found[before:].HasErrors() }
	n.checkNames()
	if !n.step.DynamicColumns || (n.def.Materialized.KeepsHistory() && !n.awaitsRows(r)) {
		n.checkHeaderColumns()
	}
	if !usable() {
		return false, nil
	}
	if err := n.applyDeclaredTypes(ctx); err != nil || !usable() {
		return false, err
	}
	n.checkCursor()
	if !usable() {
		return false, nil
	}
	n.checkBuiltContract()
	return true, nil
}

func (n *node) checkNames() {
	def, seen := n.def, map[string]bool{}
	limit := n.Dialect.Capabilities().MaxNameBytes
	for _, column := range n.step.QueryColumns {
		key := n.Naming.Syntax.Key(column.Name)
		switch {
		case seen[key] && def.Materialized == model.View && !def.DeclaresTypes():
			// The warehouse numbers the second, or says that it cannot.
		case seen[key]:
			n.report(diag.BadOutput.Errorf("%s has two columns named %s", def.Name, column.Name).
				WithHint("Give one another name with AS, or leave it out."))
		case limit > 0 && len(column.Name) > limit:
			n.report(diag.BadOutput.Errorf("the name of %s.%s is longer than the warehouse's %d bytes",
				def.Name, column.Name, limit).
				WithHint("Give it a shorter name with AS."))
		case n.Naming.Has(n.step.AddedNames(), column.Name):
			keys := "valid_from_column and valid_to_column"
			if def.Conventions.DeclaresInMeta {
				keys = "snapshot_meta_column_names"
			}
			n.report(diag.BadOutput.Errorf("the snapshot %s selects %s, the name of a column that moult adds",
				def.Name, column.Name).
				WithHint("Rename it in the query, or set %s.", keys))
		}
		seen[key] = true
	}
}

func (n *node) checkHeaderColumns() {
	def, produced := n.def, schema.Names(n.step.QueryColumns)
	stored := slices.Concat(produced, n.step.AddedNames())
	need := func(among []string, what string, at diag.Pos, names ...string) {
		for _, name := range names {
			if name != "" && !n.Naming.Has(among, name) {
				n.report(diag.ColumnNotProduced.Errorf("%s names %s in %s, and its query has no such column",
					def.Name, name, what).
					At(at).WithHint("%s", decide.ColumnHint(name, produced)))
			}
		}
	}
	key := func(among []string, key string, names ...string) { need(among, key, def.Place(key), names...) }
	key(produced, "unique_key", def.UniqueKey...)
	key(produced, "replace_key", def.ReplaceKey...)
	key(produced, "cursor", def.Cursor)
	key(produced, "updated_at", def.Snapshot.UpdatedAt)
	if def.Conventions.DeclaresInMeta {
		key(produced, "check_cols", def.Snapshot.CheckColumns...)
	} else {
		key(produced, "check_columns", def.Snapshot.CheckColumns...)
	}
	key(stored, "indexes", slices.Concat(def.Storage.Indexes...)...)
	key(stored, "partition_by", def.Storage.PartitionBy...)
	key(stored, "cluster_by", def.Storage.ClusterBy...)
	for _, audit := range def.Audits {
		need(stored, "the audit "+string(audit.Kind), audit.Pos, audit.Column)
	}
	for _, column := range def.Columns {
		switch {
		case n.Naming.Has(stored, column.Name), def.Conventions.LooseColumns && column.MigrateFrom == nil:
		case def.Contract:
			n.breach(column.Pos, "%s has a contract for the column %s, and its query no longer has it", def.Name, column.Name)
		case len(column.MigrateFrom) > 0 &&
			slices.ContainsFunc(column.MigrateFrom, func(old string) bool { return n.Naming.Has(produced, old) }):
			n.step.ColumnMigrations = append(n.step.ColumnMigrations, decide.ColumnMigration{
				Model: def.Name, From: column.MigrateFrom[0], To: column.Name, Discovery: state.Manual,
				Decision: evolve.StillProduced,
			})
			n.report(diag.MigrationOriginProduced.Errorf("%s declares that %s migrates from %s, and its query "+
				"selects the old name in place of the new", def.Name, column.Name, column.MigrateFrom[0]).
				At(column.Pos).WithHint("Select it AS %s.", column.Name))
			need(stored, "columns", column.Pos, column.Name)
		case column.Type != "" || len(column.MigrateFrom) > 0:
			need(stored, "columns", column.Pos, column.Name)
		case !slices.ContainsFunc(def.Audits, func(a model.Audit) bool { return a.Column == column.Name }):
			n.report(diag.ColumnNotProduced.Warnf("%s describes the column %s, which its query does not have",
				def.Name, column.Name).
				At(column.Pos).WithHint("%s", decide.ColumnHint(column.Name, produced)))
		}
	}
}

func (n *node) applyDeclaredTypes(ctx context.Context) error {
	def, outputs := n.def, slices.Clone(n.step.QueryColumns)
	n.step.Next.Outputs = outputs
	for _, column := range def.Columns {
		at := slices.IndexFunc(outputs, func(c schema.Column) bool { return n.Naming.Same(c.Name, column.Name) })
		if column.Type == "" || at < 0 {
			continue
		}
		// The warehouse knows best that INT and INTEGER are one type.
		spelled, err := n.Columns(ctx, "("+n.Dialect.EmptyRow([]schema.Column{{Name: "c", Type: column.Type}})+")")
		if failure := adapters.Rejection(ctx, err); failure != nil {
			n.report(diag.BadSetting.Errorf("the type %s of %s.%s is not valid: %s",
				column.Type, def.Name, column.Name, failure.Message).At(column.Pos))
			continue
		} else if err != nil {
			return err
		}
		if declared := spelled[0].Type; !def.Contract {
			outputs[at].Type = declared
		} else if !evolve.SameType(n.Dialect, outputs[at].Type, declared) {
			n.breach(column.Pos, "the contract of %s says that %s is %s, and its query gives %s",
				def.Name, column.Name, declared, outputs[at].Type)
		}
	}
	return nil
}

// checkBuiltContract holds a model to every column that it has given under its contract.
func (n *node) checkBuiltContract() {
	def, old := n.def, n.stored.built()
	if !def.Contract || !old.Contract {
		return
	}
	for _, built := range old.Outputs {
		now, ok := n.Naming.Find(n.step.Next.Outputs, built.Name)
		if !ok {
			n.breach(def.Place("contract"),
				"%s was built with the column %s under a contract, and its query no longer has it", def.Name, built.Name)
		} else if widened := n.step.Declared(n.Naming, now.Name).Type != "" &&
			evolve.Fits(n.Dialect, built.Type, now.Type); !widened && !evolve.SameType(n.Dialect, built.Type, now.Type) {
			n.breach(def.Place("contract"), "%s.%s was built as %s under a contract, and its query now gives %s",
				def.Name, built.Name, built.Type, now.Type)
		}
	}
}

func (n *node) breach(at diag.Pos, format string, args ...any) {
	name, next := n.def.Name, 2
	if v := n.def.Version; v != nil {
		name = v.Family
		for _, other := range n.index.versions[name] {
			next = max(next, other.Version.Number+1)
		}
	}
	n.report(diag.ContractBreach.Errorf(format, args...).At(at).
		WithHint("Make the change in a new version, so that readers can move at their own pace: "+
			"%s_v%d.sql with `version %d`.", name, next, next))
}

func (n *node) checkCursor() {
	def := n.def
	if column, ok := n.Naming.Find(n.step.Next.Outputs, def.Snapshot.UpdatedAt); ok && !n.cursorOf(column).Timed() {
		n.report(diag.BadCursor.Errorf("%s.%s is %s, and updated_at must be a date or a timestamp",
			def.Name, column.Name, column.Type).
			At(def.Place("updated_at")).WithHint("Cast it in the query, or use `snapshot_strategy check`."))
	}
	column, ok := n.Naming.Find(n.step.Next.Outputs, def.Cursor)
	if !ok {
		return
	}
	cursor := n.cursorOf(column)
	misfit := func(key, hint string) {
		n.report(diag.BadCursor.Errorf("%s does not suit the cursor %s.%s, which is %s",
			key, def.Name, column.Name, column.Type).
			At(def.Place(key)).WithHint("%s", hint))
	}
	if !cursor.Valid() {
		n.report(diag.BadCursor.Errorf("the cursor %s.%s is %s", def.Name, column.Name, column.Type).At(def.Place("cursor")).
			WithHint("A cursor is an integer, a date or a timestamp: cast it in the query."))
		return
	}
	unit := "Give a count, such as 1000."
	if cursor.Timed() {
		unit = "Give a time, such as 3d or 6h."
	}
	if !cursor.Measures(def.Lookback) {
		misfit("lookback", unit)
	}
	if def.Replay != nil && !cursor.Measures(def.Replay.Bounded) {
		misfit("replay_on_change", unit)
	}
	if !cursor.Measures(def.BatchSize) {
		misfit("batch_size", unit)
	} else if !cursor.Divides(def.BatchSize) {
		misfit("batch_size", "A batch of dates is a whole number of days, such as 1d.")
	}
	if def.CursorGrain != "" && !cursor.Timed() {
		misfit("cursor_grain", "Remove it: only dates and timestamps have a grain.")
	}
}

func (n *node) cursorOf(column schema.Column) evolve.Cursor {
	return evolve.Cursor{Type: n.Dialect.ParseType(column.Type)}
}
