package decide

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// checkMatching stops a build after which stored rows could no longer be told from
// new ones, and would be loaded a second time.
func (d *decider) checkMatching(built state.Built) {
	def, next := d.def, d.step.Next
	need := func(key string, names ...string) {
		for _, name := range names {
			if slices.ContainsFunc(d.step.Changes, func(c evolve.Change) bool {
				return d.Naming.Same(c.Column, name) && ((c.Kind == evolve.Replace && !c.Empty) || c.From == "")
			}) {
				d.report(diag.KeyChanged.Errorf("the stored rows of %s would have no values for its %s %s",
					def.Name, key, name).At(def.Place(key)).
					WithHint("%s\n%s", d.originHint(key, name, built), d.refreshHint()))
			}
		}
	}
	if len(built.Key) > 0 && built.Materialized == model.Snapshot && !slices.Equal(built.Key, next.Key) {
		was := built.Columns.NamesOf(built.Key...)
		d.report(diag.KeyChanged.Errorf("the unique_key of the snapshot %s changed from %s to %s",
			def.Name, strings.Join(was, ", "), strings.Join(def.UniqueKey, ", ")).
			At(def.Place("unique_key")).WithHint("Go back to `%s`; if the column was renamed, %s\n%s",
			d.keyLine("unique_key", was), d.declareRename(), d.refreshHint()))
		return
	}
	need("unique_key", def.UniqueKey...)
	need("replace_key", def.ReplaceKey...)
	if stamps := def.Snapshot.Stamps; stamps != nil {
		need("snapshot_meta_column_names", stamps.ID, stamps.Updated, def.Snapshot.ValidFrom, def.Snapshot.ValidTo)
	} else if def.Materialized == model.Snapshot {
		need("valid_from_column", def.Snapshot.ValidFrom)
		need("valid_to_column", def.Snapshot.ValidTo)
	}
	if len(d.step.MatchKey()) == 0 || def.OnSchemaChange == model.IgnoreChanges {
		need("cursor", def.Cursor)
	}
	if def.OnSchemaChange == model.IgnoreChanges {
		need("updated_at", def.Snapshot.UpdatedAt)
	}
	if stored, ok := next.Columns.Named(d.Naming, def.Cursor); ok && !d.cursorOf(stored.Column).Valid() {
		d.report(diag.BadCursor.Errorf("the cursor %s.%s is stored as %s", def.Name, stored.Name, stored.Type).
			At(def.Place("cursor")).
			WithHint("A cursor is an integer, a date or a timestamp: choose another.\n%s", d.refreshHint()))
	}
}

var validityColumns = map[string]*regexp.Regexp{
	"valid_from_column": regexp.MustCompile(`(?i)from|start|since|begin`),
	"valid_to_column":   regexp.MustCompile(`(?i)(^|_)to($|_)|end|until|thr(u|ough)|expir`),
}

// originHint says how to name the stored column that a key's new one continues.
func (d *decider) originHint(key, name string, built state.Built) string {
	pattern := validityColumns[key]
	if pattern == nil {
		return "If a stored column was renamed, declare it: " + d.declaration(name, "old_name")
	}
	stored := "NAME"
	for _, column := range built.Columns {
		if d.cursorOf(column.Column).Timed() && pattern.MatchString(column.Name) &&
			!d.Naming.Has(schema.Names(d.step.Next.Outputs), column.Name) {
			stored = d.headerName(column.Name)
		}
	}
	return fmt.Sprintf("If the table has that column under another name, say so in the header: %s %s", key, stored)
}

// planNewKeys lists the hazards of a key or cursor that is new to the stored rows.
func (d *decider) planNewKeys(built state.Built) {
	def, next := d.def, d.step.Next
	// Format 1 does not say which key an incremental model had.
	same := built.Definition == def.Definition
	sameKey := built.Materialized == def.Materialized &&
		(built.Strategy == model.Append) == (def.Strategy == model.Append) &&
		slices.Equal(built.Key, next.Key) && slices.Equal(built.ReplaceKey, next.ReplaceKey)
	identifying := d.step.MatchKey()
	if len(identifying) == 0 && built.Cursor != next.Cursor {
		identifying = []string{def.Cursor}
	} else if sameKey {
		identifying = nil
	}
	for _, name := range identifying {
		if column, _ := next.Columns.Named(d.Naming, name); !same && slices.Contains(built.Sparse, column.ID()) {
			d.risk(Hazard{Kind: NullKey, Column: name, Hint: d.fillHint(name, built) + "\n" + d.refreshHint()})
		}
	}
	// A record does not say which end the current versions of a snapshot with version ids were given.
	if def.Materialized == model.Snapshot &&
		(built.Materialized != model.Snapshot || (def.Snapshot.Stamps != nil && !same)) {
		d.risk(Hazard{Kind: FutureEnds, Column: def.Snapshot.ValidTo, Hint: d.refreshHint()})
	}
	// A loose key names a group under delete_insert, and may have repeated in a table that is adopted.
	mayRepeat := def.Conventions.LooseKeys &&
		(def.Strategy == model.DeleteInsert || len(built.Key) == 0 && built.Strategy == "")
	if same || sameKey || len(d.step.MatchKey()) == 0 || len(def.UniqueKey) == 0 || mayRepeat {
		return
	}
	way := "Add columns to unique_key until it names one stored row."
	if was := built.Columns.NamesOf(built.Key...); built.Strategy == model.Append {
		way = "To keep every row, go back to " + d.step.Spell("incremental_strategy", "append") + "."
	} else if len(was) > 0 {
		way = fmt.Sprintf("To keep every row, go back to `%s`.", d.keyLine("unique_key", was))
	}
	d.risk(Hazard{Kind: RepeatedKey, Hint: way + "\n" + d.refreshHint()})
}

// fillHint says how the stored rows get values in a column that is to identify them.
func (d *decider) fillHint(name string, built state.Built) string {
	switch {
	case !d.def.Conventions.DeclaresInMeta:
		return fmt.Sprintf("Fill it first: undo this edit, and run `moult build %s --start %s`.",
			d.def.Name, EarliestStart(d.step.Cursors(d.Dialect)))
	case len(built.Key) > 0 && d.def.Materialized == model.Incremental:
		return fmt.Sprintf("Fill it first: undo this edit, and run `moult build %s %s`.", d.def.Name, d.refillFlag(name))
	}
	return "Fill it first with an UPDATE of " + d.Stored.Relation.String() + "."
}

// planRetypedKey notes a key whose type changes.
func (d *decider) planRetypedKey(built state.Built) {
	step := d.step
	step.KeyRetyped = slices.ContainsFunc(step.Changes, func(c evolve.Change) bool {
		before, _ := d.Naming.Find(built.Outputs, c.Column)
		now, _ := d.Naming.Find(step.Next.Outputs, c.Column)
		return d.Naming.Has(step.MatchKey(), c.Column) && c.From != "" && c.To != "" && !c.Empty && before.Type != now.Type
	})
	if step.KeyRetyped {
		d.risk(Hazard{Kind: RetypedKey})
	}
}
