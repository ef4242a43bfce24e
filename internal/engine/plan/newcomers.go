package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/shell"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// suspects lists the gone models with history that a new model may continue, whatever its columns.
func (n *node) suspects() (found []*state.Record) {
	if len(n.gone)+len(n.cleared) == 0 || n.def.DeclaredNew || n.def.Materialized == model.Seed || !n.isNew() {
		return nil
	}
	candidates := n.gone
	if n.def.Materialized.KeepsHistory() {
		// An archive stays for long, and must not stand in the way of each new view of a source.
		candidates = slices.Concat(n.gone, n.cleared)
	}
	for _, r := range candidates {
		others := n.index.claimed[n.Naming.Key(storedAt(r))] != nil
		named := n.hadItsName(r) || n.among(n.def.MigrateFrom, storedAt(r))
		if r.Built.Materialized.KeepsHistory() && (named || (!others && n.readsLike(r.Built))) {
			found = append(found, r)
		}
	}
	return found
}

// orphans lists the suspects that only another tool has built, as records that hold just their columns.
func (n *node) orphans() (found []*state.Record) {
	if len(n.def.Orphans) == 0 || n.def.DeclaredNew || !n.isNew() {
		return nil
	}
	for _, r := range n.def.Orphans {
		table := n.Table(r)
		if table == nil || table.View || n.Record(r) != nil || n.holders[n.Naming.Key(r)] != nil {
			continue
		}
		found = append(found, &state.Record{
			Relation: r, Role: state.Model, Model: r.Name, Built: state.Built{Outputs: table.Columns},
		})
	}
	return found
}

// hadItsName reports whether a gone model's table was ever stored where this model is to be.
func (n *node) hadItsName(r *state.Record) bool {
	return n.among(append([]schema.Relation{storedAt(r)}, r.Built.Formerly...), n.def.Relation)
}

// noteDeclaredNew remembers a `migrate_from []`, and tells when it has done its work.
func (n *node) noteDeclaredNew() {
	recorded := n.stored.built().DeclaredNew
	n.step.Next.DeclaredNew = n.def.DeclaredNew || recorded
	if n.def.DeclaredNew && recorded && n.stored.table != nil {
		n.report(diag.MigrationDone.Noticef("%s has a table of its own on this target", n.def.Name).
			At(n.def.Place("migrate_from")).
			WithHint("Remove %s once every target has been built with it.", n.step.Spell("migrate_from", "[]")))
	}
}

// checkNewModel stops the plan if a new model, whose query is bound, is similar to one that is gone.
func (n *node) checkNewModel(ctx context.Context) error {
	if n.options.FullRefresh {
		return nil
	}
	n.noteVariants()
	var stakes, ways []string
	for _, r := range slices.Concat(n.suspects(), n.orphans()) {
		likeness := n.likeness(r)
		if likeness == "" {
			continue
		}
		rows, err := n.Count(ctx, r.Relation, "")
		if err != nil && adapters.Rejection(ctx, err) == nil {
			return err
		}
		if rows == 0 && err == nil {
			continue
		}
		stakes = append(stakes, fmt.Sprintf("%s, whose file was removed, %s; %s holds its %s",
			r.Model, likeness, r.Relation, diag.Count(rows, "row")))
		ways = append(ways, n.wayToContinue(r))
	}
	if len(stakes) > 0 {
		n.found = slices.DeleteFunc(n.found, func(d diag.Diagnostic) bool { return d.Code == diag.StartsEmpty })
		n.report(diag.MaybeRenamedModel.Errorf("%s is new and would start with no history, "+
			"but may continue an earlier model:\n%s",
			n.def.Name, strings.Join(stakes, "\n")).
			WithHint("%s\nIf it is a new model, write %s; those rows stay where they are.",
				strings.Join(ways, "\n"), n.def.Setting("migrate_from", "[]")))
	}
	return nil
}

// noteVariants tells a model that starts with no history of its table under a name that other variables gave.
func (n *node) noteVariants() {
	def := n.def
	if n.stored.table != nil || !def.Materialized.KeepsHistory() || def.DeclaredNew || len(def.MigrateFrom) > 0 {
		return
	}
	for _, r := range n.index.byModel[def.Name] {
		if n.isVariant(r) && n.Exists(r.Relation) {
			n.report(diag.StartsEmpty.Noticef("%s starts with no history in %s; "+
				"%s stays, as a variable seems to name one of the two",
				def.Name, def.Relation, r.Relation).
				WithHint("To move that table here, write %s.", def.Setting("migrate_from", n.formerName(r.Relation))))
			return
		}
	}
}

// likeness says how a gone model is like this one, or is "" if it is not.
func (n *node) likeness(r *state.Record) string {
	next := n.step.Next
	if len(next.Outputs) == 0 {
		return ""
	}
	if n.hadItsName(r) {
		return "had this name before"
	}
	if n.among(n.def.MigrateFrom, storedAt(r)) {
		return "is what migrate_from names"
	}
	read := reading{inputs: next.Inputs, parents: make([]*node, len(next.Inputs))}
	for i, in := range n.def.Query.Inputs {
		if in.Kind == model.ModelInput {
			read.parents[i] = n.nodes[in.Name]
		}
	}
	names := schema.Names(next.Outputs)
	for _, rename := range read.facts().CompareQuery(n.Naming, r.Built, next.SQL, next.Outputs, nil).Renames {
		if at := slices.Index(schema.Names(next.Outputs), rename.To); at >= 0 {
			names[at] = rename.From
		}
	}
	if shared, most := n.sharedColumns(r.Built, names); most {
		return fmt.Sprintf("shares its inputs and %s with %s", diag.Count(len(shared), "column"), n.def.Name)
	}
	return ""
}

func (n *node) wayToContinue(r *state.Record) string {
	key := n.def.Setting("migrate_from", n.formerName(storedAt(r)))
	if n.isOtherVersion(r) {
		key = n.def.Setting("history_from", fmt.Sprintf("%s_v%d", n.def.Version.Family, max(r.Built.Version, 1)))
	}
	var steps []string
	if r.Is(state.Archive) {
		steps = append(steps, fmt.Sprintf("run `moult restore %s --target %s --from %s`",
			shell.Word(r.Model), shell.Word(n.owner.Target), shell.Word(r.Relation.Name)))
	}
	if r.Is(state.Model) || !n.among(append([]schema.Relation{n.def.Relation}, n.def.MigrateFrom...), r.Of) {
		steps = append(steps, "write "+key)
	}
	return fmt.Sprintf("To continue the history of %s, %s.", r.Model, strings.Join(steps, ", then "))
}

// formerName spells a relation as this model's migrate_from has to.
func (n *node) formerName(r schema.Relation) string {
	spell := func(name string) string {
		if n.def.Conventions.DeclaresInMeta {
			return name // as an alias would be written
		}
		if !plainWord.MatchString(name) {
			return n.Naming.Syntax.Quote(name)
		}
		if lower := strings.ToLower(name); n.Naming.Syntax.Stored(lower, false) == name {
			return lower
		}
		return name
	}
	switch {
	case n.Naming.Same(r.Schema, n.def.Relation.Schema):
		return spell(r.Name)
	case n.Naming.Same(r.Schema, n.Home.Schema):
		return spell(r.Schema) + "." + spell(r.Name)
	}
	return spell(strings.TrimPrefix(r.Schema, n.project.Settings.Target.SchemaPrefix)) + "." + spell(r.Name)
}
