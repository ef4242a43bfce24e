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
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (d *decider) renameStatement(from, to string) string {
	return d.Dialect.RenameCommand(adapters.Table{Relation: d.Stored.Relation}, from, to)
}

func (d *decider) refreshHint() string {
	flags := "--full-refresh"
	if d.def.Materialized == model.Snapshot {
		flags += " --allow-snapshot-full-refresh"
	}
	return fmt.Sprintf("Or archive the table and keep only what the sources still hold: moult build %s %s", d.def.Name, flags)
}

func (d *decider) keyLine(key string, names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = d.headerName(name)
	}
	return key + " [" + strings.Join(spelled, ", ") + "]"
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
