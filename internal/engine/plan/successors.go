package plan

import (
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// inferMoves gives a model that has no table the table of one that is gone, where that is
// surely the same model: its file was only renamed, or its move was reverted.
func (p *planner) inferMoves() {
	p.gone, p.cleared = p.goneModels(), p.clearedTables()
	if len(p.gone) == 0 {
		return
	}
	var newcomers []*node
	for _, def := range p.project.Models {
		if n := p.nodes[def.Name]; n.isNew() {
			newcomers = append(newcomers, n)
		}
	}
	// Parents come first, so that a child's query is compared with their moves known.
	for _, n := range newcomers {
		if r := n.predecessor(newcomers); r != nil {
			n.stored = p.storedTableAt(r.Relation)
			n.stored.origin = &origin{r.Relation, state.Automatic, state.OldName}
			p.gone = slices.DeleteFunc(p.gone, func(other *state.Record) bool { return other == r })
			p.noteHolder(n)
		}
	}
}

// goneModels lists the stored relations that no model has or is to get.
func (p *planner) goneModels() (gone []*state.Record) {
	taken := map[schema.Relation]bool{}
	for _, n := range p.everyNode() {
		taken[p.Naming.Key(n.def.Relation)], taken[p.Naming.Key(n.stored.relation)] = true, true
		taken[p.Naming.Key(n.def.HistoryRelation)] = true
		if v := n.def.Version; v != nil && (p.inheritingVersion(v) != nil || n.def.HistoryFrom != "") {
			taken[p.Naming.Key(v.Alias)] = true
		}
	}
	for _, source := range p.project.Sources {
		taken[p.Naming.Key(source.Relation)] = true
	}
	for _, r := range p.Records() {
		if table := p.Table(r.Relation); table != nil && r.Is(state.Model) && !taken[p.Naming.Key(r.Relation)] &&
			table.View == (r.Built.Materialized == model.View) && p.standingOf(r) != foreign && !p.isVariant(r) {
			gone = append(gone, r)
		}
	}
	return gone
}

// isVariant reports whether a table is that of a present model, under a name that other variables give the model.
func (p *planner) isVariant(r *state.Record) bool {
	n := p.nodes[r.Model]
	return n != nil && (r.Built.StaysPut || n.def.Conventions.StaysPut)
}

// clearedTables lists the janitor's newest archive of each model that has had no table since.
func (p *planner) clearedTables() (archives []*state.Record) {
	places := map[schema.Relation]int{}
	for _, r := range p.Records() {
		if !r.Is(state.Archive) || r.Cause != RemovedModel || !p.Exists(r.Relation) || p.standingOf(r) == foreign ||
			p.tableOf(r) != nil {
			continue
		}
		if at, known := places[p.Naming.Key(r.Of)]; !known {
			places[p.Naming.Key(r.Of)], archives = len(archives), append(archives, r)
		} else if r.Since.After(archives[at].Since) {
			archives[at] = r
		}
	}
	return archives
}

// storedAt is where a model's record, or an archive's, has the model's table.
func storedAt(r *state.Record) schema.Relation {
	if r.Is(state.Model) {
		return r.Relation
	}
	return r.Of
}

// isNew reports whether the model has no table, and no older version to start from.
func (n *node) isNew() bool {
	def, own := n.def, n.stored.record
	if n.stored.table != nil || def.HistoryFrom != "" || def.Conventions.StaysPut {
		return false
	}
	// Whoever drops a model's table wants it built again. Of marks a move that has only begun.
	dropped := own != nil && own.Of.IsZero() && n.hasQueryOf(own.Built)
	return !dropped && n.previousBuiltVersion() == ""
}

// predecessor is the one gone model that n surely is, or nil.
func (n *node) predecessor(newcomers []*node) *state.Record {
	var reverted, renamed []*state.Record
	for _, r := range n.gone {
		switch {
		case n.standingOf(r) < sameName || n.isOtherVersion(r) || n.disowns(r):
		case n.among(r.Built.Formerly, n.def.Relation) && n.resemblesInText(r.Built):
			reverted = append(reverted, r)
		case n.identical(r):
			renamed = append(renamed, r)
		}
	}
	candidates := reverted
	if len(candidates) == 0 {
		candidates = renamed
	}
	// Another folder of this name may have a model with the same query, but hardly this model's old name.
	if len(candidates) != 1 || (len(reverted) == 0 && n.standingOf(candidates[0]) != ours) {
		return nil
	}
	r := candidates[0]
	// Where an old name returns, the revert has the better claim.
	contested := slices.ContainsFunc(newcomers, func(other *node) bool {
		return other != n && other.stored.table == nil && !other.disowns(r) &&
			(n.among(r.Built.Formerly, other.def.Relation) || (len(reverted) == 0 && other.identical(r)))
	})
	if contested {
		return nil
	}
	return r
}

// disowns reports whether the model's `migrate_from []` is about a gone model. If that
// one had the key too, it may only have come along with the file.
func (n *node) disowns(r *state.Record) bool { return n.def.DeclaredNew && !r.Built.DeclaredNew }

// isOtherVersion reports whether a table is of the model's family, and so for history_from to copy.
func (n *node) isOtherVersion(r *state.Record) bool {
	v := n.def.Version
	return v != nil && (r.Built.Family == v.Family || n.Naming.Key(storedAt(r)) == n.Naming.Key(v.Alias))
}

// resemblesInText is a test that needs no warehouse: the query names most of a table's
// columns, or has a star over its inputs.
func (n *node) resemblesInText(built state.Built) bool {
	if n.def.Materialized == model.Seed || built.Materialized == model.Seed {
		return n.def.Materialized == built.Materialized
	}
	names, open := n.writtenColumns()
	if open {
		return n.readsLike(built)
	}
	_, most := n.sharedColumns(built, names)
	return most
}
