package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Past is what can be restored of one model.
type Past struct {
	Name string
	// Model is nil if the project no longer has it.
	Model *model.Model
	// Relation is where it is stored, or would be. AliasViews are the views that show that.
	Relation   schema.Relation
	AliasViews []schema.Relation
	// Archives holds its archives, newest first.
	Archives []*state.Record
	// Build, which Archive sets, starts the id of the build whose displaced rows are wanted.
	Build string
	// Followers and Stale are the descendants that a restore does and does not reach.
	Followers []decide.Follower
	Stale     []decide.Stale
}

// PastOf finds a model's archives, those from under its former names included.
func PastOf(seen *observe.Warehouse, proj *model.Project, name string) (Past, error) {
	p := locateAll(seen, proj, decide.Options{}, nil)
	past := Past{Name: name, Model: proj.Find(name)}
	var places []schema.Relation
	if m := past.Model; m != nil {
		at := p.storedTableAt(m.Relation)
		if n := p.nodes[m.Name]; n != nil {
			at = n.stored
			flows := p.traceFlows()
			past.Followers, past.Stale = flows.followers[flows.byNode[n]], flows.staleBelow(n)
		}
		past.Name, past.Relation = m.Name, at.relation
		places = slices.Concat([]schema.Relation{at.relation}, at.built().Formerly, m.MigrateFrom)
	}
	var others []string
	for _, r := range seen.Records() {
		if !r.Is(state.Archive, state.Displaced, state.RemovedRows) || !seen.Exists(r.Relation) {
			continue
		}
		// Who adopts a table gets its archives too.
		if table := p.tableOf(r); !r.Owner.Admits(p.owner) && (table == nil || !table.Owner.Admits(p.owner)) {
			continue
		}
		others = append(others, r.Model)
		if strings.EqualFold(r.Model, past.Name) ||
			slices.ContainsFunc(places, func(place schema.Relation) bool { return p.Naming.Key(place) == p.Naming.Key(r.Of) }) {
			past.Archives = append(past.Archives, r)
		}
	}
	slices.SortFunc(past.Archives, func(a, b *state.Record) int {
		return cmp.Compare(b.Since.UnixMicro(), a.Since.UnixMicro())
	})
	if past.Model == nil && len(past.Archives) == 0 {
		for _, m := range proj.Models {
			others = append(others, m.Name)
		}
		return past, diag.NoArchive.Errorf("there is no model %s, and no archive of one", name).
			WithHint("%s", suggest.Hint(name, others, "`moult ls` lists the models."))
	}
	if past.Model == nil {
		past.Name, past.Relation = past.Archives[0].Model, past.Archives[0].Of
	}
	past.AliasViews = p.index.aliasViews[p.Naming.Key(past.Relation)]
	return past, nil
}

// Archive picks the archive of a table's name, or the newest if the name is empty. Any other
// name is taken for a build's, whose rows are among the displaced ones.
func (p *Past) Archive(name string) (*state.Record, error) {
	for _, r := range p.Archives {
		if name == "" || strings.EqualFold(name, r.Relation.Name) || strings.EqualFold(name, r.Relation.String()) {
			return r, nil
		}
	}
	if at := slices.IndexFunc(p.Archives, func(r *state.Record) bool { return r.Is(state.Displaced) }); at >= 0 {
		p.Build = name
		return p.Archives[at], nil
	}
	if name == "" {
		return nil, diag.NoArchive.Errorf("%s has no archive", p.Name).
			WithHint("One is made before each destructive step, and kept until the janitor finds it expired.")
	}
	return nil, diag.NoArchive.Errorf("%s has no archive named %s", p.Name, name).
		WithHint("`moult restore %s --list` prints their names.", p.Name)
}
