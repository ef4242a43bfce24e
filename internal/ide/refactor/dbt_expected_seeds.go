package refactor

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
)

// learnExpectedSeeds is for a test that cannot follow the column. If it compares the model by name with a seed that
// only tests read, that seed holds expected rows, as a unit test's fixture does. The next attempt renames its column
// too, and the one after leaves it alone again if that has not helped.
func (r *dbtRenaming) learnExpectedSeeds(test *manifest.Node) {
	all := r.w.Loaded.Manifest
	for _, id := range test.DependsOn {
		seed := all.ByID[id]
		if seed == nil || seed.Type != manifest.Seed || r.w.Installed(seed.Pos.Path) {
			continue
		}
		switch follows, tried := r.expectedSeeds[seed]; {
		case follows:
			r.expectedSeeds[seed], r.again = false, true
		case !tried && r.headerOf(seed) != nil && !r.w.HasSourceAt(r.w.ModelOf(seed).Relation) &&
			!slices.ContainsFunc(all.Nodes, func(n *manifest.Node) bool { return r.w.feeds(seed, n) }):
			r.expectedSeeds[seed], r.again = true, true
		}
	}
}

// feeds reports whether a node other than a test reads a seed, and does more than wait for it.
func (w *Dbt) feeds(seed, n *manifest.Node) bool {
	if n.Type == manifest.Test || !slices.Contains(n.DependsOn, seed.UniqueID) {
		return false
	}
	return w.ModelOf(n) == nil || slices.ContainsFunc(w.variants(n), func(in *rendering) bool {
		return in.err != nil || slices.ContainsFunc(in.Query.Inputs, func(input model.Input) bool {
			return w.ModelAt(input.Relation) == w.ModelOf(seed)
		})
	})
}

// headerOf finds the column in the first row of a seed's file.
func (r *dbtRenaming) headerOf(seed *manifest.Node) (places []location) {
	data, err := os.ReadFile(filepath.Join(r.w.Settings.Root, filepath.FromSlash(seed.Pos.Path)))
	if err != nil {
		return nil
	}
	file, err := textfile.Decode(seed.Pos.Path, data)
	if err != nil {
		return nil
	}
	header, _ := file.Line(1)
	for _, span := range r.columnsInFixture(header, false) {
		places = append(places, location{file, span})
	}
	return places
}

func (r *dbtRenaming) followExpectedSeeds() {
	for _, seed := range r.w.Loaded.Manifest.Nodes {
		if !r.expectedSeeds[seed] {
			continue
		}
		for _, at := range r.headerOf(seed) {
			r.settle(seed, at, true, "expected rows")
		}
		r.markRenamed(r.w.ModelOf(seed))
		r.followColumnTypes(seed)
		r.notices.Add(diag.ExpectedRowsRenamed.Noticef("a test compares the column with the seed %s, which only tests "+
			"read, so it is renamed there too", seed.Name).At(seed.Pos).
			WithHint("moult loads the seed again by itself. dbt needs `dbt seed --full-refresh` once."))
	}
}

// followColumnTypes renames the column's key in the seed's own column_types. A folder's stays, and is copied.
func (r *dbtRenaming) followColumnTypes(seed *manifest.Node) {
	find := func(config *pyyaml.Node) (key, value *pyyaml.Node) {
		for _, types := range []*pyyaml.Node{config.Get("column_types"), config.Get("+column_types")} {
			for i := 0; types != nil && i < len(types.Keys); i++ {
				if r.from.is(r.storedFor(textOf(types.Keys[i]))) {
					return types.Keys[i], types.Items[i]
				}
			}
		}
		return nil, nil
	}
	rename := func(d *document, key *pyyaml.Node) {
		for _, at := range r.placesIn(d, key) {
			r.settle(seed, at, true, "column_types")
		}
	}
	d, entry := r.w.entryOf(seed)
	if key, _ := find(entry.Get("config")); key != nil {
		rename(d, key)
		return
	}
	project := r.w.document(projectFile)
	for depth := len(seed.FQN); depth >= 0 && project != nil; depth-- {
		_, config := keyAt(project.root, append([]string{"seeds"}, seed.FQN[:depth]...))
		key, value := find(config)
		if key == nil {
			continue
		}
		typ := scalarSpan(value).Text(project.Text)
		if typ == textOf(value) {
			typ = yamlScalar(typ) // it may go between braces
		}
		switch own := nested(typ, "config", "column_types", yamlScalar(r.to.String())); {
		case depth == len(seed.FQN):
			rename(project, key)
		case d == nil:
			r.w.newProperties(r.draft, seed, seed.Name, seed.Pos.Path, own)
		default:
			added, _ := d.add(entry, own)
			r.draft.add(d.File, added)
		}
		return
	}
}
