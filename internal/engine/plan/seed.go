package plan

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// carriedSeedBytes is the largest seed that a plan carries, so that editing the
// file does not disturb the build. A larger one is read again, and checked by its hash.
const carriedSeedBytes = 4 << 20

// OpenSeed opens a seed's file, as it was planned if the plan carries it.
func OpenSeed(m *decide.Step, root string) (io.ReadCloser, error) {
	if m.Content != nil {
		return io.NopCloser(bytes.NewReader(m.Content)), nil
	}
	return os.Open(filepath.Join(root, filepath.FromSlash(m.Seed.Path)))
}

// inspectSeed works out a seed's columns, and reports whether it can be read.
func (n *node) inspectSeed(ctx context.Context) bool {
	step, root := n.step, n.project.Settings.Root
	if step.Seed.Size <= carriedSeedBytes {
		content, err := os.ReadFile(filepath.Join(root, filepath.FromSlash(step.Seed.Path)))
		if err != nil {
			n.report(diag.InputMissing.Errorf("the seed %s cannot be read: %v", step.Name, err))
			return false
		}
		step.Content = content
	}
	open := func() (io.ReadCloser, error) { return OpenSeed(step, root) }
	layout, found := n.project.Settings.Seeds.Inspect(step.Seed, open)
	for _, d := range found {
		n.report(d)
	}
	step.Layout, step.Next.SeedRules = &layout, model.SeedRules
	for _, column := range layout.Columns {
		typ := cmp.Or(n.keptType(column), n.spelled(ctx, column.Spelled), n.Dialect.SpellType(column.Type))
		step.QueryColumns = append(step.QueryColumns, schema.Column{Name: column.Name, Type: typ})
	}
	return !found.HasErrors()
}

// keptType is the stored type of a seed's column if that stays, or "". dbt empties a seed's table and fills it again,
// so an inferred type changes only in a full refresh. Here it also changes if it cannot hold the file's values.
func (n *node) keptType(column model.SeedColumn) string {
	def, table := n.def, n.stored.table
	isDeclared := func(c model.SeedColumn) bool { return n.Naming.Same(c.Name, column.Name) }
	if !def.Conventions.SharesTables || table == nil || table.View || def.Refreshes(n.options.FullRefresh) ||
		slices.ContainsFunc(def.Seed.Declared, isDeclared) {
		return ""
	}
	stored, found := n.Naming.Find(table.Columns, column.Name)
	typ := n.Dialect.ParseType(stored.Type)
	if found && (schema.Holds(typ, column.Type) || typ.Kind == schema.Text && typ.Length == 0) {
		return stored.Type
	}
	return ""
}

// spelled is a type as the warehouse's catalog will have it. A type that it does not know stays, and fails the write.
func (n *node) spelled(ctx context.Context, typ string) string {
	if typ == "" {
		return ""
	}
	row := n.Dialect.EmptyRow([]schema.Column{{Name: "c", Type: typ}})
	if columns, _ := n.Columns(ctx, "("+row+")"); len(columns) > 0 {
		return columns[0].Type
	}
	return typ
}

// seedAsLoaded reports whether a seed's unchanged file still gives the table that was loaded
// from it. Only a seed that was loaded under earlier rules is read to find out.
func (n *node) seedAsLoaded() bool {
	step, old := n.step, n.stored.built()
	if step.Next.SeedRules = model.SeedRules; old.SeedRules == model.SeedRules {
		return true
	}
	layout, found := n.project.Settings.Seeds.Inspect(step.Seed, func() (io.ReadCloser, error) {
		return OpenSeed(step, n.project.Settings.Root)
	})
	return !found.HasErrors() && !layout.Revised &&
		slices.EqualFunc(layout.Columns, old.Outputs, func(now model.SeedColumn, then schema.Column) bool {
			declared := slices.ContainsFunc(step.Seed.Declared, func(c model.SeedColumn) bool {
				return n.Naming.Same(c.Name, now.Name)
			})
			return n.Naming.Same(now.Name, then.Name) &&
				(declared || evolve.SameType(n.Dialect, n.Dialect.SpellType(now.Type), then.Type))
		})
}
