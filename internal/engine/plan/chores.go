package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// RemovedModel is the cause of the archive that the janitor makes of a gone model's table.
const RemovedModel = "its model was removed"

// Chore is one relation that the janitor clears away.
type Chore struct {
	// Action is drop or archive.
	Action   string `json:"action"`
	Relation string `json:"relation"`
	Reason   string `json:"reason"`
	// OnlyCopy is set for an archive that is known to hold what its model's table lacks.
	OnlyCopy *OnlyCopy `json:"only_copy,omitempty"`

	Record *state.Record `json:"-"`
	// Archive is where the table is kept, or zero if it is only dropped.
	Archive schema.Relation `json:"-"`
	// Table is, for an archive, where its model's table is now, or zero if there is none.
	Table schema.Relation `json:"-"`
	// ByRow is set for the displaced rows of a model whose key may name a group, which stays when a row of it goes.
	ByRow bool `json:"-"`
}

// OnlyCopy is what an archive holds and its model's table lacks.
type OnlyCopy struct {
	// Rows counts the archive's rows whose key, or else the whole row, is not in the table.
	Rows int64 `json:"rows"`
	// Columns names the archive's columns that have values which the table lacks.
	Columns []string `json:"columns,omitempty"`
	// Holds says that in words.
	Holds string `json:"holds"`
}

// DropsArchive reports whether the chore discards kept rows.
func (c Chore) DropsArchive() bool {
	return c.Record.Is(state.Archive, state.Displaced, state.RemovedRows)
}

// Chores lists what has expired, and what was built for models that are gone. Views
// come before tables, since they may read them.
func Chores(seen *observe.Warehouse, proj *model.Project) []Chore {
	return locateAll(seen, proj, decide.Options{}, nil).chores(ours)
}

// OtherFoldersChores counts the chores that Chores leaves out, as another folder of the
// project's name may have built their relations.
func OtherFoldersChores(seen *observe.Warehouse, proj *model.Project) int {
	p := locateAll(seen, proj, decide.Options{}, nil)
	return len(p.chores(sameName)) - len(p.chores(ours))
}

// chores is Chores for the relations of at least a standing.
func (p *planner) chores(least standing) []Chore {
	seen, inUse := p.Warehouse, p.placesInUse()
	mayTouch := func(r *state.Record) bool {
		standing := p.standingOf(r)
		if standing == sameName && !r.Owner.Named && r.Owner.Folder == "" {
			if table := p.tableOf(r); table != nil {
				standing = p.standingOf(table) // format 1 has no folder, so it goes with its model
			}
		}
		return standing >= least
	}
	orphaned := func(relation schema.Relation) bool {
		r := seen.Record(relation)
		return !inUse[p.Naming.Key(relation)] && (!r.Is(state.Model) || mayTouch(r))
	}
	expired := func(r *state.Record, retention time.Duration) bool {
		return retention == 0 || !p.time.Before(r.Since.Add(retention))
	}
	retention := p.project.Settings.Retention

	var aliasViews, views, tables []Chore
	for _, r := range seen.Records() {
		table := seen.Table(r.Relation)
		if table == nil || !mayTouch(r) {
			continue
		}
		chore := func(format string, args ...any) Chore {
			return Chore{Action: "drop", Relation: r.Relation.String(), Reason: fmt.Sprintf(format, args...), Record: r}
		}
		since := r.Since.Format(time.DateOnly)
		switch {
		case r.Is(state.Archive, state.Displaced, state.RemovedRows) && expired(r, retention.Archives):
			drop := chore("an archive of %s from %s, which has expired", r.Model, since)
			if m := p.tableOf(r); m != nil && !orphaned(m.Relation) {
				holder := p.holders[p.Naming.Key(m.Relation)]
				drop.Table = m.Relation
				drop.ByRow = r.Is(state.Displaced) && holder != nil && holder.def.Conventions.LooseKeys
			}
			tables = append(tables, drop)
		case r.Is(state.Side) && orphaned(r.Of):
			tables = append(tables, chore("an unfinished rebuild of %s, which is gone", r.Model))
		case p.isAliasView(r.Relation) && orphaned(r.Of):
			aliasViews = append(aliasViews, chore("a view of %s, which is gone", r.Model))
		case p.isAliasView(r.Relation) && r.Is(state.OldName) && expired(r, retention.OldNameViews):
			aliasViews = append(aliasViews, chore("the name of %s until %s, which has expired", r.Model, since))
		case r.Is(state.Model) && orphaned(r.Relation) && table.View && r.Built.Materialized == model.View:
			views = append(views, chore("the view of %s, which is gone", r.Model))
		case r.Is(state.Model) && orphaned(r.Relation) && !table.View && r.Built.Materialized != model.View:
			kept := chore("the table of %s, which is gone", r.Model)
			kept.Action, kept.Archive = "archive", state.ArchiveName(p.Dialect, r.Relation, p.time)
			tables = append(tables, kept)
		}
	}
	return slices.Concat(aliasViews, views, tables)
}

// tableOf gives the record of the model's table that an archive, a side table or an
// old name belongs to, wherever that table has moved since. It is nil if there is none.
func (p *planner) tableOf(r *state.Record) *state.Record {
	if r.Is(state.Model) {
		return r
	}
	stored := func(model *state.Record) bool {
		return model.Is(state.Model) && p.Exists(model.Relation) && p.standingOf(model) != foreign
	}
	there := p.Record(r.Of)
	if !stored(there) {
		there = nil
	} else if !there.Since.After(r.Since) {
		return there
	}
	// The name is free, or has been taken since: by the same model coming back, or by another.
	for _, model := range p.Records() {
		if model.Is(state.Model) && p.among(model.Built.Formerly, r.Of) && stored(model) {
			return model
		}
	}
	return there
}

// placesInUse holds each relation that a model or source has, or that a build has yet to move or let go of.
func (p *planner) placesInUse() map[schema.Relation]bool {
	inUse := map[schema.Relation]bool{}
	use := func(relations ...schema.Relation) {
		for _, r := range relations {
			inUse[p.Naming.Key(r)] = true
		}
	}
	for _, n := range p.everyNode() {
		m := n.def
		use(m.Relation, n.stored.relation)
		for _, r := range p.index.byModel[m.Name] {
			if r.Built.StaysPut || m.Conventions.StaysPut {
				use(r.Relation) // other variables name that table
			}
		}
		if !m.Disabled {
			for _, r := range n.suspects() {
				if n.resemblesInText(r.Built) {
					use(r.Relation) // the next build asks whether it is this model's
				}
			}
		}
		if n.stored.table == nil {
			use(m.HistoryRelation)
		}
		for _, in := range m.Query.Inputs {
			if in.Relation.Schema == "" {
				in.Relation = p.Home.Sibling(in.Relation.Name)
			}
			use(in.Relation)
		}
		if v := m.Version; v != nil {
			use(v.Alias)
			if p.isAliasView(v.Alias) {
				use(p.Record(v.Alias).Of)
			}
		}
	}
	for _, source := range p.project.Sources {
		use(source.Relation)
	}
	return inUse
}
