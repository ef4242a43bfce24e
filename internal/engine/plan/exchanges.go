package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/shell"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// checkExchanges stops a plan in which a file has been renamed to or from a name that
// another file has or had. Its rows would go into the other model's history.
func (p *planner) checkExchanges(ctx context.Context, selected []*model.Model) error {
	var edited []*node
	for _, def := range p.project.Models {
		if n := p.nodes[def.Name]; n.stored.table != nil && n.stored.built().Materialized.KeepsHistory() &&
			!n.hasQueryOf(n.stored.built()) {
			edited = append(edited, n)
		}
	}
	for _, def := range selected {
		n := p.nodes[def.Name]
		if len(edited) == 0 || !def.Materialized.KeepsHistory() || def.DeclaredNew || n.stored.origin != nil ||
			p.options.FullRefresh {
			continue
		}
		r := n.tableOfItsQuery(edited)
		if r == nil {
			continue
		}
		rows, err := p.Count(ctx, r.Relation, "")
		if err != nil {
			return err
		}
		d := diag.ExchangedNames.Errorf("%s has the query and keys that %s was built with, which holds %s, ",
			def.Name, r.Relation, diag.Count(rows, "row"))
		way := "If files were renamed, undo that. Then rename one at a time with `moult mv OLD NEW`, " +
			"to a name that no model has, and build after each."
		if n.stored.table == nil {
			d.Message += "while that table's model now reads other inputs"
		} else {
			d.Message += "but would write into " + n.stored.relation.String() + ", the history of another query"
		}
		if slices.Contains(p.gone, r) {
			way = "To continue the history of " + r.Model + ", set the other table aside and build again: " +
				p.setAside(n.stored.relation)
		}
		n.report(d.WithHint("%s\nIf each table is to stay where it is, write %s.",
			way, def.Setting("migrate_from", "[]")))
	}
	return nil
}

// tableOfItsQuery finds another model's table that was built from this model's query,
// and whose own file is gone or has another query now.
func (n *node) tableOfItsQuery(edited []*node) *state.Record {
	isEdited := slices.Contains(edited, n)
	for _, other := range edited {
		if other == n || n.isOtherVersion(other.stored.record) {
			continue
		}
		// A copy of a file, made before the file is edited, is an ordinary new model.
		suspect := isEdited || (n.isNew() && !other.readsLike(other.stored.built()))
		if suspect && n.identical(other.stored.record) {
			return other.stored.record
		}
	}
	for _, r := range n.gone {
		if isEdited && n.standingOf(r) == ours && n.identical(r) &&
			(n.among(r.Built.Formerly, n.def.Relation) || !n.readsLike(n.stored.built())) {
			return r
		}
	}
	return nil
}

// setAside is the command that frees a table's name and keeps its rows.
func (p *planner) setAside(r schema.Relation) string {
	aside := r.Sibling(r.Name + p.Naming.Syntax.Stored("_old", false))
	for p.Exists(aside) {
		aside.Name += p.Naming.Syntax.Stored("_old", false)
	}
	table := p.Table(r)
	statement := p.Dialect.RenameCommand(adapters.Table{Relation: r, View: table != nil && table.View}, "", aside.Name)
	return "moult query --target " + shell.Word(p.owner.Target) + " " + shell.Word(statement)
}
