package parser

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
)

// configSections are the keys of dbt_project.yml that hold configs by package and folder.
var configSections = []string{
	"models", "seeds", "snapshots", "data_tests", "unit_tests", "sources", "exposures", "metrics", "semantic-models",
	"saved-queries", "functions",
}

// sectionOf gives the section that configures a kind of node. Analyses and operations take that of models.
func sectionOf(kind manifest.ResourceType) string {
	switch kind {
	case manifest.Analysis, manifest.Operation:
		return "models"
	case manifest.Test:
		return "data_tests"
	case manifest.SemanticModel:
		return "semantic-models"
	case manifest.SavedQuery:
		return "saved-queries"
	}
	return string(kind) + "s"
}

// configTree is one level of a section: its settings, and the levels below by their names in an FQN.
type configTree struct {
	settings []setting
	children map[string]*configTree
	pos      diag.Pos
	used     atomic.Bool
}

// newConfigTree takes a level rendered and as written. A key without a plus is a setting unless it holds a mapping.
func newConfigTree(level, raw *pyyaml.Node) *configTree {
	t := &configTree{children: map[string]*configTree{}}
	if level == nil {
		return t
	}
	for i, keyNode := range level.Keys {
		key, value := printed(keyNode.Scalar), level.Items[i]
		if value.Kind == pyyaml.Mapping && !strings.HasPrefix(key, "+") {
			t.children[key] = newConfigTree(value, raw.Get(key))
			t.children[key].pos = keyNode.Pos
			continue
		}
		t.settings = append(t.settings, newSetting(key, value, raw.Get(key)))
	}
	return t
}

// along gives the settings of each level that an FQN passes, outermost first.
func (t *configTree) along(fqn []string) []setting {
	settings := slices.Clone(t.settings)
	for _, name := range fqn {
		if t = t.children[name]; t == nil {
			break
		}
		settings = append(settings, t.settings...)
	}
	return settings
}

func (t *configTree) markUsed(fqn []string) {
	for _, name := range fqn {
		if t = t.children[name]; t == nil {
			return
		}
		t.used.Store(true)
	}
}

// unused calls found for each outermost level that no node has passed.
func (t *configTree) unused(path string, found func(path string, at diag.Pos)) {
	for name, child := range t.children {
		if child.used.Load() {
			child.unused(path+"."+name, found)
		} else {
			found(path+"."+name, child.pos)
		}
	}
}

// warnUnusedConfigs gives one warning for all paths of the root project that lead to no node.
func (p *parser) warnUnusedConfigs(drafts []*draft) {
	for _, d := range drafts {
		p.root().configs[sectionOf(d.Type)].markUsed(d.FQN)
	}
	var paths []string
	var first diag.Pos
	for section, tree := range p.root().configs {
		tree.unused(section, func(path string, at diag.Pos) {
			if len(paths) == 0 || comparePos(at, first) < 0 {
				first = at
			}
			paths = append(paths, path)
		})
	}
	if len(paths) > 0 {
		p.report(diag.UnusedProperties.Warnf("the settings under %s apply to nothing", abridged(sortedSet(paths))).
			At(first).
			WithHint("A path goes by package, folder and name. A setting that holds keys needs a + before it."))
	}
}

// abridged lists the first few of some names.
func abridged(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + diag.Count(len(names)-shown, "other")
}
