package manifest

import (
	"slices"

	"github.com/moult/moult/internal/load/jinja"
)

// ResolveRef finds the enabled node that a ref means, or gives nil. A ref without a package looks in the project,
// then in the package of from, which may be nil, and then in the others. Without a version it means the latest.
func (m *Manifest) ResolveRef(from *Node, ref Ref) *Node {
	version := VersionText(ref.Version)
	for _, pkg := range m.searchOrder(from, ref.Package, m.flag("require_ref_searches_node_package_before_root")) {
		key := "." + pkg + "." + ref.Name
		if version != "" {
			if n := m.ByID[string(Model)+key+".v"+version]; n != nil {
				return n
			}
			continue
		}
		for _, kind := range []ResourceType{Model, Seed, Snapshot} {
			if n := m.ByID[string(kind)+key]; n != nil {
				return n
			}
		}
		if n := m.Latest[string(Model)+key]; n != nil {
			return n
		}
	}
	return nil
}

// ResolveSource finds the enabled source table that a call of source means, or gives nil.
func (m *Manifest) ResolveSource(from *Node, ref SourceRef) *Node {
	return m.resolve(Source, from, Ref{Name: ref.Source + "." + ref.Table})
}

// ResolveFunction finds the enabled function that a call of function means, or gives nil.
func (m *Manifest) ResolveFunction(from *Node, ref Ref) *Node { return m.resolve(Function, from, ref) }

// ResolveMetric finds the enabled metric that a call of metric means, or gives nil.
func (m *Manifest) ResolveMetric(from *Node, ref Ref) *Node { return m.resolve(Metric, from, ref) }

func (m *Manifest) resolve(kind ResourceType, from *Node, ref Ref) *Node {
	for _, pkg := range m.searchOrder(from, ref.Package, false) {
		if n := m.ByID[string(kind)+"."+pkg+"."+ref.Name]; n != nil {
			return n
		}
	}
	return nil
}

// Package gives the project or the installed package of that name, or nil.
func (m *Manifest) Package(name string) *Package {
	if i := slices.IndexFunc(m.Packages, func(p *Package) bool { return p.Name == name }); i >= 0 {
		return m.Packages[i]
	}
	return nil
}

func (m *Manifest) searchOrder(from *Node, named string, ownFirst bool) []string {
	if named != "" {
		return []string{named}
	}
	order := make([]string, 0, len(m.Packages)+1)
	for _, pkg := range m.Packages {
		order = append(order, pkg.Name)
	}
	if from == nil {
		return order
	}
	if ownFirst {
		return slices.Insert(order, 0, from.Package)
	}
	return slices.Insert(order, min(1, len(order)), from.Package)
}

// flag reports whether the project's dbt_project.yml turns a behavior flag on.
func (m *Manifest) flag(name string) bool {
	if len(m.Packages) == 0 || m.Root().Project == nil {
		return false
	}
	value, _ := m.Root().Project.Get("flags")
	flags, ok := value.(*jinja.Dict)
	if !ok {
		return false
	}
	value, _ = flags.Get(name)
	return jinja.Truth(value)
}

// VersionText is a model's version as unique ids spell it, and "" for none.
func VersionText(version jinja.Value) string {
	if version == nil {
		return ""
	}
	text, _ := jinja.ToStr(version)
	return text.String()
}
