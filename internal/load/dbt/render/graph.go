package render

import (
	"sync"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// graphPool lends each render that reads `graph` one for itself, and builds another only if all are in use.
// Templates may change the graph. As in dbt, later renders can then see the change.
type graphPool struct {
	mu   sync.Mutex
	idle []*jinja.Dict
}

func (p *graphPool) take() *jinja.Dict {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	graph := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return graph
}

func (p *graphPool) put(graph *jinja.Dict) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, graph)
}

func (s *session) borrowGraph() jinja.Value {
	if !s.execute {
		return &jinja.Dict{}
	}
	if s.graph = s.r.graphs.take(); s.graph == nil {
		s.graph = s.r.newGraph()
	}
	return s.graph
}

func (r *Renderer) newGraph() *jinja.Dict {
	graph := &jinja.Dict{}
	for _, section := range []string{
		"exposures", "functions", "groups", "metrics", "nodes", "sources", "semantic_models", "saved_queries",
	} {
		graph.Set(section, &jinja.Dict{})
	}
	for _, n := range r.manifest.Nodes {
		section := "nodes"
		switch n.Type {
		case manifest.UnitTest:
			continue
		case manifest.SavedQuery:
			section = "saved_queries"
		case manifest.Exposure, manifest.Function, manifest.Metric, manifest.Source, manifest.SemanticModel:
			section = string(n.Type) + "s"
		}
		dictAt(graph, section).Set(n.UniqueID, r.nodeDict(n))
	}
	for _, group := range r.manifest.Groups {
		dictAt(graph, "groups").Set(textAt(group, "unique_id"), copyOf(group))
	}
	return graph
}

func (r *Renderer) nodeDict(n *manifest.Node) *jinja.Dict {
	d := n.Dict()
	if n.HasRelation() {
		d.Set("relation_name", r.Relation(n).Render())
	}
	return d
}

// model gives `model`. Unlike a node in the graph, it has no keys whose value is None.
func (s *session) model() jinja.Value {
	if s.node == nil {
		return manifest.NewDict("package_name", s.pkg, "resource_type", "macro")
	}
	model := withoutNone(s.r.nodeDict(s.node))
	if config := dictAt(model, "config"); config != nil {
		model.Set("config", withoutNone(config))
	}
	columns := dictAt(model, "columns")
	for _, column := range kwargsOf(columns) {
		if properties, ok := column.Value.(*jinja.Dict); ok {
			columns.Set(column.Name, withoutNone(properties))
		}
	}
	if s.run.CompiledCode != "" {
		model.Set("compiled_code", s.run.CompiledCode)
		model.Set("compiled_sql", s.run.CompiledCode)
	}
	return model
}

func withoutNone(d *jinja.Dict) *jinja.Dict {
	kept := &jinja.Dict{}
	for _, entry := range kwargsOf(d) {
		if entry.Value != nil {
			kept.Set(entry.Name, entry.Value)
		}
	}
	return kept
}

// nodeView is a node as an object. It makes the node's dict only if that is needed.
type nodeView struct {
	node *manifest.Node
	dict *jinja.Dict
}

func (v *nodeView) String() string { return v.node.Name }

// Attr implements jinja.Object.
func (v *nodeView) Attr(name string) (jinja.Value, bool) {
	switch n := v.node; {
	case name == "name", name == "metric_name" && n.Type == manifest.Metric:
		return n.Name, true
	case name == "resource_type":
		return string(n.Type), true
	case name == "package_name":
		return n.Package, true
	case name == "version" && n.Type == manifest.Model:
		return n.Version, true
	case name == "version":
		return nil, false
	case name == "identifier":
		return n.Alias, true
	}
	if v.dict == nil {
		v.dict = v.node.Dict()
	}
	return v.dict.Get(name)
}
