package dbt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/selector"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// selection is the nodes that a command works on.
type selection struct {
	nodes []*manifest.Node
	ids   []string
	// after holds the selected nodes that each waits for, by unique id.
	after map[string][]string
}

// typesOf holds the kinds of node that a command selects among.
var typesOf = map[string][]manifest.ResourceType{
	"build": {
		manifest.Model, manifest.Seed, manifest.Snapshot, manifest.Test, manifest.UnitTest, manifest.Exposure,
		manifest.SavedQuery, manifest.Function,
	},
	"run":      {manifest.Model},
	"seed":     {manifest.Seed},
	"snapshot": {manifest.Snapshot},
	"test":     {manifest.Test, manifest.UnitTest},
	"compile": {
		manifest.Model, manifest.Seed, manifest.Snapshot, manifest.Test, manifest.Analysis, manifest.Operation,
		manifest.Function,
	},
	"list": {
		manifest.Model, manifest.Seed, manifest.Snapshot, manifest.Test, manifest.UnitTest, manifest.Source,
		manifest.Exposure, manifest.Metric, manifest.SemanticModel, manifest.SavedQuery, manifest.Function,
	},
}

// SelectNodes gives the nodes that the flags select for the command. modified is as for model.Project.Select.
func (p *Project) SelectNodes(modified func(*model.Model) (bool, error)) ([]*manifest.Node, diag.List) {
	flags := p.Flags
	types, err := flags.types()
	if err != nil {
		return nil, diag.From(err, diag.BadSelector)
	}
	request := selector.Request{
		Root: p.Config.Root, Invocation: p.Invocation, Select: flags.Select, Exclude: flags.Exclude,
		Selector: flags.Selector, Types: types, TargetDir: p.TargetDir(),
		IndirectSelection: cmp.Or(flags.IndirectSelection, textAt(p.Manifest.Root().Project, "flags", "indirect_selection")),
	}
	if modified != nil {
		request.Modified = func(n *manifest.Node) (bool, error) {
			if m := p.ModelOf(n); m != nil && m.Materialized.IsStored() {
				return modified(m)
			}
			return false, nil
		}
	}
	if flags.State != "" {
		if request.State, err = artifact.ReadState(p.abs(flags.State)); err != nil {
			return nil, diag.From(err, diag.UnreadableFile)
		}
	}
	return selector.Select(p.Manifest, request)
}

func (f Flags) types() ([]manifest.ResourceType, error) {
	types := typesOf[f.Which]
	if types == nil {
		types = typesOf["build"]
	}
	known := append(slices.Clone(typesOf["list"]), manifest.Analysis)
	read := func(names []string) (asked []manifest.ResourceType, err error) {
		for _, name := range strings.Fields(strings.Join(names, " ")) {
			switch kind := manifest.ResourceType(name); {
			case name == "all":
				asked = append(asked, known...)
			case name == "default":
				asked = append(asked, types...)
			case slices.Contains(known, kind):
				asked = append(asked, kind)
			default:
				return nil, diag.BadSelector.Errorf("there is no resource type %s", name).WithHint("The types are %v.", known)
			}
		}
		return asked, nil
	}
	only, err := read(f.ResourceTypes)
	without, otherErr := read(f.ExcludeResourceTypes)
	if f.Which == "list" && only != nil {
		types = only
	}
	kept := slices.DeleteFunc(slices.Clone(types), func(kind manifest.ResourceType) bool {
		return slices.Contains(without, kind) || (only != nil && !slices.Contains(only, kind))
	})
	return kept, cmp.Or(err, otherErr)
}

// selectInOrder selects the command's nodes, and keeps them for its templates and its results.
func (p *Project) selectInOrder(modified func(*model.Model) (bool, error)) (*selection, diag.List) {
	nodes, found := p.SelectNodes(modified)
	if found.HasErrors() {
		return nil, found
	}
	if p.Flags.Which == "build" {
		// A unit test runs only as the first step of its model.
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *manifest.Node) bool {
			return n.Type == manifest.UnitTest && len(n.DependsOn) > 0 &&
				!slices.Contains(nodes, p.Manifest.ByID[n.DependsOn[0]])
		})
	}
	s := &selection{}
	s.nodes, s.after = selector.Order(p.Manifest, nodes,
		!slices.Contains([]string{"run", "seed", "snapshot", "test", "compile"}, p.Flags.Which))
	for _, n := range nodes {
		s.ids = append(s.ids, n.UniqueID)
	}
	p.selected.Store(s)
	return s, found
}

// Select implements model.Templates.
func (t templates) Select(modified func(*model.Model) (bool, error)) (order []model.Selected, found diag.List) {
	s, found := t.selectInOrder(modified)
	if s == nil || len(s.ids) == 0 {
		return nil, found
	}
	found.Add(t.readPriorBuilds()...)
	places := map[string]int{}
	add := func(n *manifest.Node, after []int) {
		places[n.UniqueID], order = len(order), append(order, model.Selected{Model: t.ModelOf(n), After: after})
	}
	// A hook that fails skips those after it.
	addHooks := func(hooks []*manifest.Node) (last []int) {
		for _, n := range hooks {
			add(n, last)
			last = []int{len(order) - 1}
		}
		return last
	}
	started := addHooks(t.Manifest.OnRunStart)
	if !jinja.Truth(manifest.Lookup(t.Manifest.Root().Project, "flags", "skip_nodes_if_on_run_start_fails")) {
		started = nil
	}
	for _, n := range seedsFirst(s) {
		if t.ModelOf(n) == nil {
			if n.Type == manifest.Function {
				found.Add(diag.NotBuildable.Warnf("the function %s is not created: build it with dbt", n.Name).At(n.Pos))
			}
			continue
		}
		after := slices.Clone(started)
		waits := slices.Clone(s.after[n.UniqueID])
		for _, parent := range t.storedParents(n) {
			waits = append(waits, t.Node(parent).UniqueID)
		}
		for _, id := range waits {
			if place, selected := places[id]; selected {
				after = append(after, place)
			}
		}
		slices.Sort(after)
		add(n, slices.Compact(after))
	}
	addHooks(t.Manifest.OnRunEnd)
	return order, found
}

// seedsFirst puts the seeds that wait for nothing first, as a source may name one.
func seedsFirst(s *selection) []*manifest.Node {
	var seeds, others []*manifest.Node
	for _, n := range s.nodes {
		if n.Type == manifest.Seed && len(s.after[n.UniqueID]) == 0 {
			seeds = append(seeds, n)
		} else {
			others = append(others, n)
		}
	}
	return append(seeds, others...)
}
