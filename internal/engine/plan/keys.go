package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// checkMatching stops a build after which stored rows could no longer be told from
// new ones, and would be loaded a second time.
func (n *node) checkMatching(built state.Built) {
	def, next := n.def, n.step.Next
	need := func(key string, names ...string) {
		for _, name := range names {
			if slices.ContainsFunc(n.step.Changes, func(c evolve.Change) bool {
				return n.Naming.Same(c.Column, name) && ((c.Kind == evolve.Replace && !c.Empty) || c.From == "")
			}) {
				n.report(diag.KeyChanged.Errorf("the stored rows of %s would have no values for its %s %s", def.Name, key, name).At(def.Place(key)).
					WithHint("%s\n%s", n.originHint(key, name, built), n.refreshHint()))
			}
		}
	}
	if len(built.Key) > 0 && built.Materialized == model.Snapshot && !slices.Equal(built.Key, next.Key) {
		was := built.Columns.NamesOf(built.Key...)
		n.report(diag.KeyChanged.Errorf("the unique_key of the snapshot %s changed from %s to %s", def.Name, strings.Join(was, ", "), strings.Join(def.UniqueKey, ", ")).
			At(def.Place("unique_key")).WithHint("Go back to `%s`; if the column was renamed, declare migrate_from.\n%s", n.keyLine("unique_key", was), n.refreshHint()))
		return
	}
	need("unique_key", def.UniqueKey...)
	need("replace_key", def.ReplaceKey...)
	if def.Materialized == model.Snapshot {
		need("valid_from_column", def.Snapshot.ValidFrom)
		need("valid_to_column", def.Snapshot.ValidTo)
	}
	if len(n.step.MatchKey()) == 0 || def.OnSchemaChange == model.IgnoreChanges {
		need("cursor", def.Cursor)
	}
	if def.OnSchemaChange == model.IgnoreChanges {
		need("updated_at", def.Snapshot.UpdatedAt)
	}
	if stored, ok := next.Columns.Named(n.Naming, def.Cursor); ok && !n.cursorOf(stored.Column).Valid() {
		n.report(diag.BadCursor.Errorf("the cursor %s.%s is stored as %s", def.Name, stored.Name, stored.Type).At(def.Place("cursor")).
			WithHint("A cursor is an integer, a date or a timestamp: choose another.\n%s", n.refreshHint()))
	}
}

var validityColumns = map[string]*regexp.Regexp{
	"valid_from_column": regexp.MustCompile(`(?i)from|start|since|begin`),
	"valid_to_column":   regexp.MustCompile(`(?i)(^|_)to($|_)|end|until|thr(u|ough)|expir`),
}

// originHint says how to name the stored column that a key's new one continues.
func (n *node) originHint(key, name string, built state.Built) string {
	pattern := validityColumns[key]
	if pattern == nil {
		return "If a stored column was renamed, declare it: " + n.declaration(name, "old_name")
	}
	stored := "NAME"
	for _, column := range built.Columns {
		if n.cursorOf(column.Column).Timed() && pattern.MatchString(column.Name) && !n.Naming.Has(schema.Names(n.step.Next.Outputs), column.Name) {
			stored = n.headerName(column.Name)
		}
	}
	return fmt.Sprintf("If the table has that column under another name, say so in the header: %s %s", key, stored)
}

func (n *node) refreshHint() string {
	flags := "--full-refresh"
	if n.def.Materialized == model.Snapshot {
		flags += " --allow-snapshot-full-refresh"
	}
	return fmt.Sprintf("Or archive the table and keep only what the sources still hold: moult build %s %s", n.def.Name, flags)
}

func (n *node) keyLine(key string, names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = n.headerName(name)
	}
	return key + " [" + strings.Join(spelled, ", ") + "]"
}

// checkStoredKeys looks at the stored rows where the model's key or cursor is new to them.
func (n *node) checkStoredKeys(ctx context.Context, built state.Built, rows holder) error {
	def, next := n.def, n.step.Next
	if n.validating || n.found.HasErrors() {
		return nil
	}
	stored := n.storedRows(built, rows)
	// Format 1 does not say which key an incremental model had.
	same := built.Definition == def.Definition
	sameKey := built.Materialized == def.Materialized && (built.Strategy == model.Append) == (def.Strategy == model.Append) &&
		slices.Equal(built.Key, next.Key) && slices.Equal(built.ReplaceKey, next.ReplaceKey)
	identifying := n.step.MatchKey()
	if len(identifying) == 0 && built.Cursor != next.Cursor {
		identifying = []string{def.Cursor}
	} else if same || sameKey {
		identifying = nil
	}
	for _, name := range identifying {
		if column, _ := next.Columns.Named(n.Naming, name); same || !slices.Contains(built.Sparse, column.ID()) {
			continue
		}
		if err := n.checkFilled(ctx, stored, name); err != nil {
			return err
		}
	}
	if def.Materialized == model.Snapshot && built.Materialized != model.Snapshot {
		if err := n.checkOpenEnds(ctx, stored); err != nil {
			return err
		}
	}
	if same || sameKey || len(n.step.MatchKey()) == 0 || len(def.UniqueKey) == 0 {
		return nil
	}
	return n.checkUnique(ctx, built, stored)
}

// checkFilled stops a key or cursor that was added after some of the stored rows.
func (n *node) checkFilled(ctx context.Context, stored rowdiff.Set, name string) error {
	empty, err := n.Value(ctx, "SELECT count(*) FROM "+stored.From+" AS t WHERE t."+n.Naming.Syntax.Quote(name)+" IS NULL")
	if count := adapters.Int(empty); count > 0 {
		n.report(diag.KeyChanged.Errorf("%s would tell its rows apart by %s, which was added later and is NULL in %s", n.def.Name, name, diag.Count(count, "stored row")).
			WithHint("Fill it first: undo this edit, and run `moult build %s --start %s`.\n%s", n.def.Name, decide.EarliestStart(n.step.Cursors(n.Dialect)), n.refreshHint()))
	}
	return err
}

func (n *node) checkUnique(ctx context.Context, built state.Built, stored rowdiff.Set) error {
	def, among := n.def, "stored rows"
	if def.Materialized == model.Snapshot {
		stored, among = stored.Where(def.Snapshot.IsCurrent("t."+n.Naming.Syntax.Quote(def.Snapshot.ValidTo), built.ValidToCurrent)), "current versions"
	}
	repeated, err := n.comparer().RepeatedKey(ctx, stored.From, def.UniqueKey)
	if repeated == "" {
		return err
	}
	way := "Add columns to unique_key until it names one stored row."
	if was := built.Columns.NamesOf(built.Key...); built.Strategy == model.Append {
		way = "To keep every row, go back to `incremental_strategy append`."
	} else if len(was) > 0 {
		way = fmt.Sprintf("To keep every row, go back to `%s`.", n.keyLine("unique_key", was))
	}
	n.report(diag.RepeatedKey.Errorf("the unique_key %s is new to %s and repeats among its %s, so one new row would overwrite several", strings.Join(def.UniqueKey, ", "), def.Name, among).
		At(def.Place("unique_key")).WithRows(repeated).WithHint("%s\n%s", way, n.refreshHint()))
	return nil
}

// checkOpenEnds stops the adoption of a snapshot whose current versions end in the far future.
func (n *node) checkOpenEnds(ctx context.Context, stored rowdiff.Set) error {
	def := n.def
	column, _ := n.Naming.Find(stored.Columns, def.Snapshot.ValidTo)
	validTo, cursor := "t."+n.Naming.Syntax.Quote(column.Name), n.cursorOf(column)
	key := make([]string, len(def.UniqueKey))
	for i, name := range def.UniqueKey {
		key[i] = "t." + n.Naming.Syntax.Quote(name)
	}
	end, err := n.Value(ctx, fmt.Sprintf("SELECT max(k.ended) FROM (SELECT max(%s) AS ended FROM %s AS t GROUP BY %s "+
		"HAVING sum(CASE WHEN %s THEN 1 ELSE 0 END) = 0) AS k", validTo, stored.From, strings.Join(key, ", "), def.Snapshot.IsCurrent(validTo, n.step.PriorValidToCurrent)))
	if at, timed := end.(time.Time); (timed && at.After(n.time.AddDate(0, 0, 2))) || end == "infinity" {
		n.report(diag.KeyChanged.Errorf("the last versions in the table of %s end in the future, so they are probably its current ones", def.Name).
			At(def.Place("valid_to_column")).
			WithHint("Say so in the header: valid_to_current '%s'\n%s", strings.TrimSuffix(cursor.Show(end), " 00:00:00"), n.refreshHint()))
	}
	return err
}

// planRetypedKey notes a key whose type changes, and stops the build if stored keys would no longer match.
func (n *node) planRetypedKey(ctx context.Context, r reading, built state.Built, rows holder) error {
	step := n.step
	step.KeyRetyped = slices.ContainsFunc(step.Changes, func(c evolve.Change) bool {
		before, _ := n.Naming.Find(built.Outputs, c.Column)
		now, _ := n.Naming.Find(step.Next.Outputs, c.Column)
		return n.Naming.Has(step.MatchKey(), c.Column) && c.From != "" && c.To != "" && !c.Empty && before.Type != now.Type
	})
	fresh, ready := n.preview(r, evolve.Window{Cursor: step.Cursors(n.Dialect)})
	if !step.KeyRetyped || ready == notBuilt {
		return nil
	}
	example, err := n.comparer().KeyMismatch(ctx, n.storedRows(built, rows), fresh, step.MatchKey())
	if example != "" {
		n.reportPreviewed(step.KeyMismatch(example), ready)
	}
	return unlessRejected(ctx, err)
}
