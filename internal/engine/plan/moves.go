package plan

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// planMove decides the selected model's migration, and what will have its name.
func (n *node) planMove() {
	def, step := n.def, n.step
	step.Seq = n.Record(def.Relation).Sequence()
	step.Old = n.Table(def.Relation)
	step.AliasViews = slices.Clone(n.index.aliasViews[n.Naming.Key(def.Relation)])
	step.ClaimsAlias = claimsAlias(n.Warehouse, def)
	n.checkOwner(def.Relation)
	if step.ClaimsAlias {
		n.checkOwner(def.Version.Alias)
	}

	from := n.stored.origin
	if from == nil {
		n.explainNoMove(n.origins())
		return
	}
	move := n.addMove(*from, n.stored, def)
	moved := *n.stored.table
	moved.Relation = def.Relation
	step.Old = &moved
	step.AliasViews = append(step.AliasViews, move.AliasViews...)
	if from.leaves != state.Gone {
		step.AliasViews = append(step.AliasViews, from.relation)
	}
}

// addMove has this node's activity take what is stored at one place to a model's relation.
func (n *node) addMove(from origin, at storedTable, to *model.Model) decide.Move {
	if from.leaves != state.Alias || !n.step.ClaimsAlias {
		n.checkOwner(from.relation)
	}
	built := at.built()
	built.Columns = built.Columns.Identify(n.Naming, at.table.Columns, n.Record(from.relation).Sequence()+1)
	if len(at.built().Intent) > 0 {
		built.Columns = at.built().Columns // the renames that are under way need the old names
	}
	built.Formerly = slices.DeleteFunc(append([]schema.Relation{from.relation}, built.Formerly...),
		func(r schema.Relation) bool { return r == to.Relation })
	built.Family, built.Version = family(to)
	built.StaysPut = to.Conventions.StaysPut
	move := decide.Move{
		From: from.relation, FromSeq: n.Record(from.relation).
			Sequence(), To: to.Relation, ToSeq: n.Record(to.Relation).Sequence(),
		Result: state.Record{Role: state.Model, Owner: n.owner, Model: to.Name, Since: n.time, Built: built},
		Leaves: from.leaves,
		AliasViews: slices.DeleteFunc(slices.Clone(n.index.aliasViews[n.Naming.Key(from.relation)]),
			func(r schema.Relation) bool { return n.Naming.Key(r) == n.Naming.Key(to.Relation) }),
	}
	decision := evolve.MoveInPlace
	if n.Naming.Key(at.relation) == n.Naming.Key(to.Relation) {
		decision = evolve.AlreadyMoved
	}
	n.step.Moves = append(n.step.Moves, move)
	n.noteMove(to, from, decision)
	return move
}

func (n *node) noteMove(to *model.Model, from origin, decision evolve.Decision) {
	n.step.ModelMigrations = append(n.step.ModelMigrations, decide.ModelMigration{
		Model: to.Name, From: from.relation.String(), To: to.Relation.String(), Discovery: from.discovery, Decision: decision,
	})
}

// explainNoMove gives the decision on a former place that the model does not move from.
func (n *node) explainNoMove(origins []origin) {
	def, place := n.def, n.def.Place("migrate_from")
	for _, from := range origins {
		recorded := slices.Contains(n.stored.built().Formerly, from.relation)
		other := n.index.claimed[n.Naming.Key(from.relation)]
		switch {
		case recorded && from.discovery == state.Manual && n.stored.table != nil:
			n.noteMove(def, from, evolve.Done)
			n.report(diag.MigrationDone.Noticef("%s has moved from %s on this target", def.Name, from.relation).At(place).
				WithHint("Remove migrate_from once every target has been built with it."))
		case n.storedTableAt(from.relation).table == nil:
			continue
		case other != nil && from.discovery == state.Manual:
			n.noteMove(def, from, evolve.StillProduced)
			n.report(diag.MigrationOriginProduced.Errorf("%s migrates from %s, which %s still builds",
				def.Name, from.relation, other.Path).At(place).
				WithHint("Remove that file, or build the move first and use the name again afterwards."))
		case other != nil || (n.stored.record != nil && from.discovery == state.Automatic && from.leaves != state.Alias):
			continue
		case from.leaves == state.Alias && n.foreignView(from.relation):
			continue
		default:
			n.noteMove(def, from, evolve.Conflict)
			n.report(diag.MigrationConflict.Errorf("%s is to move from %s to %s, and both exist",
				def.Name, from.relation, def.Relation).At(place).
				WithHint("%s", n.conflictHint(from, def)))
		}
		return
	}
	if len(def.MigrateFrom) > 0 && n.stored.table == nil && n.index.used && def.Materialized.KeepsHistory() {
		from := origin{relation: def.MigrateFrom[0], discovery: state.Manual}
		n.noteMove(def, from, evolve.SourceMissing)
		n.report(n.build().WeighMissingOrigin(diag.MigrationOriginMissing.Warnf("%s migrates from %s, which does not exist",
			def.Name, from.relation).At(place)))
	}
}

// conflictHint gives the ways out of a move onto a name that is taken. None of them discards a row.
func (p *planner) conflictHint(from origin, def *model.Model) string {
	to := def.Relation
	stay := "set the other aside: " + p.setAside(from.relation)
	if from.discovery == state.Manual {
		stay = "write " + def.Setting("migrate_from", "[]") + "; the other stays as it is."
	}
	return fmt.Sprintf("To go on with the rows of %s, set the other aside: %s\nTo go on with those of %s, %s",
		from.relation, p.setAside(to), to, stay)
}

func (p *planner) foreignView(r schema.Relation) bool {
	at := p.storedTableAt(r)
	return at.table != nil && at.table.View && at.record == nil
}

// freeAliases moves a table out of the way of its versions' alias when the version
// that inherits it is not selected, or does not exist.
func (p *planner) freeAliases(selected []*model.Model) {
	done := map[string]bool{}
	for _, def := range selected {
		v := def.Version
		if v == nil || done[v.Family] {
			continue
		}
		done[v.Family] = true
		at, inheritor, n := p.storedTableAt(v.Alias), p.inheritingVersion(v), p.nodes[def.Name]
		if at.table == nil || p.foreignView(v.Alias) {
			continue
		}
		if inheritor == nil {
			name := v.Alias.Name + p.Naming.Syntax.Stored("_v1", false)
			inheritor = &model.Model{
				Name: v.Family + "_v1", Relation: v.Alias.Sibling(name), Version: &model.Version{Family: v.Family, Number: 1},
			}
		} else if other := p.nodes[inheritor.Name]; other != nil && other.step != nil {
			continue
		}
		from := origin{v.Alias, state.Automatic, state.Alias}
		if p.storedTableAt(inheritor.Relation).table != nil {
			n.noteMove(inheritor, from, evolve.Conflict)
			n.report(diag.MigrationConflict.Errorf("%s is to become %s, and both exist", v.Alias, inheritor.Relation).
				WithHint("%s", p.conflictHint(from, inheritor)))
			continue
		}
		n.addMove(from, at, inheritor)
		if other := p.nodes[inheritor.Name]; other != nil {
			other.stored.relation = inheritor.Relation // it is read after the move
			other.output.notYetBuilt = true
		}
	}
}

// claimsAlias reports whether a model is the latest version and its alias shows something else.
func claimsAlias(seen *observe.Warehouse, m *model.Model) bool {
	if m.Version == nil || !m.Version.Latest {
		return false
	}
	alias := seen.Record(m.Version.Alias)
	return !alias.Is(state.Alias) || !seen.Exists(m.Version.Alias) ||
		seen.Naming.Key(alias.Of) != seen.Naming.Key(m.Relation)
}

func family(m *model.Model) (name string, version int) {
	if m.Version == nil {
		return "", 0
	}
	return m.Version.Family, m.Version.Number
}
