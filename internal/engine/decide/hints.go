package decide

import (
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

func (d *decider) placeOfColumn(name string) diag.Pos {
	if column := d.declaredColumn(name); column.Name != "" {
		return column.Pos
	}
	return d.def.Place("")
}

// declaration is the setting for a column's origin, or for having none.
func (d *decider) declaration(column, origin string) string { return d.declarations(origin, column) }

func (d *decider) declarations(origin string, columns ...string) string {
	list, entry, from := "columns (%s)", "%s (migrate_from %s)", "[]"
	if d.def.Conventions.DeclaresInMeta {
		list, entry = "columns: [%s]", "{name: %s, config: {meta: {moult: {migrate_from: %s}}}}"
	}
	if origin != "" {
		from = d.headerName(origin)
	}
	entries := make([]string, len(columns))
	for i, column := range columns {
		entries[i] = fmt.Sprintf(entry, d.headerName(column), from)
	}
	return fmt.Sprintf(list, strings.Join(entries, ", "))
}

// headerName spells a stored name as a header has to.
func (d *decider) headerName(name string) string {
	plain := !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if plain && d.Naming.Same(d.Naming.Syntax.Stored(name, false), name) {
		return name
	}
	if d.def.Conventions.DeclaresInMeta {
		return "'" + strings.ReplaceAll(d.Naming.Syntax.Quote(name), "'", "''") + "'" // YAML takes off one pair of quotes
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (d *decider) renameStatement(from, to string) string {
	return d.Dialect.RenameCommand(adapters.Table{Relation: d.Stored.Relation}, from, to)
}

// refreshHint tells how to start again, which --full-refresh does not do for every model.
func (s *Step) refreshHint() string {
	way, flags := "Or archive the table", "--full-refresh"
	switch passedBy := !s.Refreshes(true); {
	case passedBy && s.Materialized == model.Snapshot:
		return "Or give its table another name in the warehouse, and build again from what the sources still hold."
	case passedBy:
		way = "Or take " + s.Spell("full_refresh", "false") + " out of its config, archive the table"
	case s.Materialized == model.Snapshot:
		flags += " --allow-snapshot-full-refresh"
	}
	return fmt.Sprintf("%s and keep only what the sources still hold: moult build %s %s", way, s.Name, flags)
}

func (d *decider) refreshHint() string { return d.step.refreshHint() }

// Spell is a key and its value as the model's files would have them, in backquotes.
func (s *Step) Spell(key, value string) string { return "`" + s.assignment(key, value) + "`" }

func (s *Step) assignment(key, value string) string {
	if s.Conventions.DeclaresInMeta {
		return key + ": " + value
	}
	return key + " " + value
}

// declareRename completes "if it was renamed,".
func (d *decider) declareRename() string {
	if d.def.Conventions.DeclaresInMeta {
		return "declare it in " + d.def.SettingsPlace() + ": " + d.declaration("new_name", "old_name")
	}
	return "declare migrate_from."
}

func (d *decider) keyLine(key string, names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = d.headerName(name)
	}
	return d.step.assignment(key, "["+strings.Join(spelled, ", ")+"]")
}

// WeighMissingOrigin makes the report of a rename with nothing to rename as grave as the target asks.
func (b Build) WeighMissingOrigin(d diag.Diagnostic) diag.Diagnostic {
	d.Hint = "It starts empty. Check the spelling of migrate_from."
	switch {
	case b.MissingOrigin == model.OriginDeny:
		d.Severity = diag.Error
		d.Hint = "This target has missing_migration_origin: deny. Correct migrate_from, or remove it to start empty."
	case b.MissingOrigin == model.OriginConfirm && !b.Options.AllowMissingMigrationOrigin:
		d.Severity, d.Hint = diag.Error, "Correct migrate_from, or pass --allow-missing-migration-origin to start empty."
	}
	return d
}
