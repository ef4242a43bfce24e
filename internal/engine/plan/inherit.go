package plan

import (
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// historyOrigin is the version that history_from names, or nil. One that is disabled
// or gone is read as it is stored.
func (n *node) historyOrigin() *node {
	if origin := n.nodes[n.def.HistoryFrom]; origin != nil || n.def.HistoryFrom == "" {
		return origin
	}
	at := n.storedTableAt(n.def.HistoryRelation)
	if at.table == nil && n.def.Version != nil && n.inheritingVersion(n.def.Version) != n.def {
		at = n.storedTableAt(n.def.Version.Alias)
		at.relation = n.def.HistoryRelation // freeAliases takes it there
	}
	return &node{planner: n.planner, def: &model.Model{Name: n.def.HistoryFrom, Relation: at.relation}, stored: at}
}

// previousBuiltVersion names the newest older version that has a table, or is "".
func (n *node) previousBuiltVersion() (name string) {
	v, newest := n.def.Version, 0
	if v == nil {
		return ""
	}
	for _, m := range n.index.versions[v.Family] {
		if other := n.nodes[m.Name]; other != nil && other.stored.table != nil && m.Version.Number < v.Number &&
			m.Version.Number > newest {
			name, newest = m.Name, m.Version.Number
		}
	}
	return name
}

// archived reports whether the janitor has archived the model's table, and the archive is still there.
func (n *node) archived() bool {
	return n.Record(n.def.Relation).Is(state.Gone) && slices.ContainsFunc(n.Records(), func(r *state.Record) bool {
		return r.Is(state.Archive) && n.Naming.Key(r.Of) == n.Naming.Key(n.def.Relation) && n.Exists(r.Relation)
	})
}
