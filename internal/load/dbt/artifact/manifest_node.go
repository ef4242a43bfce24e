package artifact

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

func (w manifestWriter) node(n *manifest.Node) object {
	return func(yield func(string, jinja.Value) bool) {
		compiled, isCompiled := w.compiled[n.UniqueID]
		for key, value := range n.Fields() {
			switch key {
			case "relation_name":
				value = w.info.relationName(n, w.compiled)
			case "created_at":
				value = int(w.inv.StartedAt.Unix())
			case "root_path":
				value = w.packageRoot(n.Package)
			case "node_relation":
				value = w.nodeRelation(n)
			case "type_params":
				if params, ok := value.(*jinja.Dict); ok {
					params.Set("input_measures", w.inputMeasures(n))
				}
			case "compiled_path":
				if isCompiled && n.Type != manifest.Snapshot {
					value = path.Join(w.target, compiledPath(n.Package, n.OriginalFilePath, n.Path))
				}
				if isCompiled && (!yield("compiled", true) || !yield("compiled_code", compiled.SQL) ||
					!yield("extra_ctes_injected", true) || !yield("extra_ctes", []string(nil))) {
					return
				}
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

func (w manifestWriter) packageRoot(name string) jinja.Value {
	for _, p := range w.m.Packages {
		if p.Name == name {
			return filepath.Join(w.info.Root, p.Dir)
		}
	}
	return nil
}

// nodeRelation is the table of a semantic model.
func (w manifestWriter) nodeRelation(n *manifest.Node) jinja.Value {
	for _, id := range n.DependsOn {
		if parent := w.m.ByID[id]; parent != nil {
			return manifest.NewDict("alias", parent.Alias, "schema_name", parent.Schema, "database",
				orNull(parent.Database), "relation_name", w.info.relationName(parent, w.compiled))
		}
	}
	return nil
}

// inputMeasures gives the measures of a metric and of the metrics that it is made from.
func (w manifestWriter) inputMeasures(metric *manifest.Node) (measures []jinja.Value) {
	metrics, seen := []*manifest.Node{metric}, map[string]bool{}
	for i := 0; i < len(metrics); i++ {
		params := manifest.Lookup(metrics[i].Dict(), "type_params")
		for _, measure := range []jinja.Value{manifest.Lookup(params, "measure"),
			manifest.Lookup(params, "conversion_type_params", "base_measure"),
			manifest.Lookup(params, "conversion_type_params", "conversion_measure")} {
			if name := manifest.Text(manifest.Lookup(measure, "name")); measure != nil && !seen[name] {
				seen[name], measures = true, append(measures, measure)
			}
		}
		for _, id := range metrics[i].DependsOn {
			parent := w.m.ByID[id]
			if parent != nil && parent.Type == manifest.Metric && !slices.Contains(metrics, parent) {
				metrics = append(metrics, parent)
			}
		}
	}
	return measures
}
