package plan

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// storedTable is where a model's rows are now, which is not yet its own relation if it has to move.
type storedTable struct {
	relation schema.Relation
	// table is nil if the model is not stored, and record if moult did not build it.
	table  *adapters.Table
	record *state.Record
	// origin is set if the model has a move to make or to finish.
	origin *origin
}

// origin is a place that a model may have to move from.
type origin struct {
	relation  schema.Relation
	discovery state.Discovery
	leaves    state.Role
}

// built is how the table was last built, if that is known.
func (s storedTable) built() state.Built {
	if s.record == nil {
		return state.Built{}
	}
	return s.record.Built
}

// recordIndex finds records without a pass over all of them for each model.
type recordIndex struct {
	byModel  map[string][]*state.Record
	byName   map[string][]*state.Record
	byPath   map[string][]*state.Record
	byFamily map[string][]*state.Record
	// movedFrom holds the records that a move has written, by the place that it left.
	movedFrom  map[schema.Relation][]*state.Record
	aliasViews map[schema.Relation][]schema.Relation
	// claimed holds the relations of the project's models, enabled or not.
	claimed  map[schema.Relation]*model.Model
	versions map[string][]*model.Model
	// schemas holds the keys of their schemas.
	schemas map[string]bool
	// adopted lists the other owners whose relations --adopt takes over.
	adopted []state.Owner
	// used means that the target has built something before.
	used bool
}

func (p *planner) indexRecords() {
	p.index = recordIndex{
		byModel: map[string][]*state.Record{}, byPath: map[string][]*state.Record{}, byFamily: map[string][]*state.Record{},
		aliasViews: map[schema.Relation][]schema.Relation{}, claimed: map[schema.Relation]*model.Model{},
		versions: map[string][]*model.Model{}, byName: map[string][]*state.Record{},
		movedFrom: map[schema.Relation][]*state.Record{}, schemas: map[string]bool{}, adopted: p.adoptedOwners(),
	}
	x := &p.index
	for _, m := range slices.Concat(p.project.Models, p.project.Disabled) {
		x.claimed[p.Naming.Key(m.Relation)], x.schemas[p.Naming.Syntax.Key(m.Relation.Schema)] = m, true
		if m.Version != nil {
			x.versions[m.Version.Family] = append(x.versions[m.Version.Family], m)
		}
	}
	for _, r := range p.Records() {
		switch {
		case r.Is(state.Model) && p.standingOf(r) >= sameName:
			x.used = true
			x.byModel[r.Model] = append(x.byModel[r.Model], r)
			name := p.Naming.Syntax.Key(r.Relation.Name)
			x.byName[name] = append(x.byName[name], r)
			x.byPath[r.Built.Path] = append(x.byPath[r.Built.Path], r)
			x.movedFrom[p.Naming.Key(r.Of)] = append(x.movedFrom[p.Naming.Key(r.Of)], r)
			x.byFamily[r.Built.Family] = append(x.byFamily[r.Built.Family], r)
		case p.isAliasView(r.Relation):
			x.aliasViews[p.Naming.Key(r.Of)] = append(x.aliasViews[p.Naming.Key(r.Of)], r.Relation)
		}
	}
}

// isAliasView reports whether a relation is a view of ours that shows another.
func (p *planner) isAliasView(r schema.Relation) bool {
	table := p.Table(r)
	return table != nil && table.View && p.Record(r).Is(state.Alias, state.OldName)
}

// storedTableAt describes what a relation holds. An alias view holds nothing of its own.
func (p *planner) storedTableAt(r schema.Relation) storedTable {
	s := storedTable{relation: r}
	if !p.isAliasView(r) {
		s.table = p.Table(r)
	}
	if record := p.Record(r); record.Is(state.Model) {
		s.record = record
	}
	return s
}

// locate finds the model's rows, where a declaration or the model's own records lead to them.
func (n *node) locate() {
	n.stored = n.storedTableAt(n.def.Relation)
	if to := n.movedAway(); to != nil {
		n.stored = n.storedTableAt(to.Relation)
		n.stored.origin = &origin{to.Relation, state.Automatic, state.Gone}
		n.noteHolder(n)
		return
	}
	for _, from := range n.origins() {
		there := n.storedTableAt(from.relation)
		if n.unfinishedMove(from.relation) {
			n.stored.origin = &from
			break
		}
		if n.stored.table == nil && there.table != nil && n.index.claimed[n.Naming.Key(from.relation)] == nil {
			n.stored, n.stored.origin = there, &from
			break
		}
		if n.stored.table != nil && n.stored.record == nil && there.table == nil && there.record != nil {
			n.stored.record, n.stored.origin = there.record, &from // someone has renamed the table by hand
			break
		}
	}
	n.noteHolder(n)
}

// movedAway finds the table that an unfinished move has taken from the model's name, to a name that no model has now.
func (n *node) movedAway() *state.Record {
	if n.stored.record == nil || (n.stored.table != nil &&
		(!n.stored.table.View || n.stored.built().Materialized == model.View)) {
		return nil
	}
	for _, to := range n.index.movedFrom[n.Naming.Key(n.def.Relation)] {
		if to.OfSeq == n.stored.record.Seq && n.Exists(to.Relation) && n.index.claimed[n.Naming.Key(to.Relation)] == nil {
			return to
		}
	}
	return nil
}

// noteHolder files a model under each place that its table has or had. A present place comes first.
func (p *planner) noteHolder(n *node) {
	for _, r := range n.stored.built().Formerly {
		if p.holders[p.Naming.Key(r)] == nil {
			p.holders[p.Naming.Key(r)] = n
		}
	}
	p.holders[p.Naming.Key(n.stored.relation)] = n
}

func (n *node) unfinishedMove(from schema.Relation) bool {
	here := n.stored.record
	return n.stored.table != nil && here != nil && n.Naming.Key(here.Of) == n.Naming.Key(from) && n.Record(from).
		Sequence() == here.OfSeq
}

// origins lists where the model may have been stored before, likeliest first.
func (n *node) origins() []origin {
	def := n.def
	var all []origin
	add := func(r schema.Relation, discovery state.Discovery, leaves state.Role) {
		if n.Naming.Key(r) != n.Naming.Key(def.Relation) {
			all = append(all, origin{r, discovery, leaves})
		}
	}
	if def.Version != nil && n.inheritingVersion(def.Version) == def {
		add(def.Version.Alias, state.Automatic, state.Alias)
	}
	for _, r := range def.MigrateFrom {
		add(r, state.Manual, state.OldName)
	}
	if def.Conventions.StaysPut {
		return all
	}
	for _, r := range n.namesakesElsewhere() {
		add(r, state.Manual, state.OldName)
	}
	for _, r := range n.index.byModel[def.Name] {
		if !r.Built.StaysPut {
			add(r.Relation, state.Automatic, state.OldName)
		}
	}
	if n.leftPriorBuild() {
		add(def.Prior.Relation, state.Automatic, state.OldName)
	}
	if def.Version == nil {
		if version := n.soleVersion(); version != nil {
			add(version.Relation, state.Automatic, state.Gone)
		}
	}
	for _, r := range n.index.byPath[def.Path] {
		if n.Naming.Same(r.Relation.Name, def.Relation.Name) && !r.Built.StaysPut {
			add(r.Relation, state.Automatic, state.OldName)
		}
	}
	// An inferred move that was interrupted has only its record to show for it.
	if here := n.stored.record; here != nil && !here.Of.IsZero() && n.unfinishedMove(here.Of) {
		add(here.Of, state.Automatic, state.OldName)
	}
	return all
}

// namesakesElsewhere finds the tables that migrate_from means if the model's schema
// changes along with its name: a plain name stands for one in the new schema.
func (n *node) namesakesElsewhere() (found []schema.Relation) {
	for _, from := range n.def.MigrateFrom {
		if from != n.def.Relation.Sibling(from.Name) || n.storedTableAt(from).table != nil {
			continue
		}
		for _, r := range n.index.byName[n.Naming.Syntax.Key(from.Name)] {
			if n.index.claimed[n.Naming.Key(r.Relation)] == nil {
				found = append(found, r.Relation)
			}
		}
	}
	return found
}

// inheritingVersion is the version that gets the table which has the plain name: version 1, or
// else the one in the file that built it. It may be nil.
func (p *planner) inheritingVersion(v *model.Version) *model.Model {
	var sameFile *model.Model
	for _, m := range p.index.versions[v.Family] {
		if m.Version.Number == 1 {
			return m
		}
		if m.Path == p.storedTableAt(v.Alias).built().Path {
			sameFile = m
		}
	}
	return sameFile
}

// soleVersion is the stored version that a model without versions continues: the
// one with its query, or else with its file, or else the first.
func (n *node) soleVersion() *state.Record {
	versions := n.index.byFamily[n.def.Name]
	hasQuery := func(r *state.Record) bool { return sameQuery(r.Built, n.def.Query.SQL(), n.Naming.Syntax) }
	for _, matches := range []func(*state.Record) bool{
		func(r *state.Record) bool { return r.Built.Path == n.def.Path && hasQuery(r) },
		hasQuery,
		func(r *state.Record) bool { return r.Built.Path == n.def.Path },
		func(r *state.Record) bool { return r.Built.Version == 1 },
		func(*state.Record) bool { return len(versions) == 1 },
	} {
		if i := slices.IndexFunc(versions, matches); i >= 0 {
			return versions[i]
		}
	}
	return nil
}
