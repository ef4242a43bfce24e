package artifact

import (
	"crypto/md5"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

var sections = []string{"nodes", "sources", "exposures", "metrics", "saved_queries", "semantic_models", "unit_tests",
	"functions"}

// section is the key of manifest.json under which a kind of node stands.
func section(kind manifest.ResourceType) string {
	switch kind {
	case manifest.Model, manifest.Seed, manifest.Snapshot, manifest.Test, manifest.Analysis, manifest.Operation:
		return "nodes"
	case manifest.SavedQuery:
		return "saved_queries"
	}
	return string(kind) + "s"
}

type manifestWriter struct {
	m        *manifest.Manifest
	inv      *manifest.Invocation
	info     Info
	compiled map[string]Compiled
	// target is the files' folder from the project's root.
	target string
}

// WriteManifest writes manifest.json. The nodes in compiled get their compiled_code.
func WriteManifest(dir string, m *manifest.Manifest, inv *manifest.Invocation, info Info,
	compiled map[string]Compiled) error {
	w := manifestWriter{m: m, inv: inv, info: info, compiled: compiled, target: dir}
	if inside, err := filepath.Rel(info.Root, dir); err == nil && filepath.IsLocal(inside) {
		w.target = inside
	}
	w.target = filepath.ToSlash(w.target)

	nodes := make([]encoded, len(m.Nodes))
	parallel.Times(len(nodes), func(i int) { nodes[i] = appendJSON(make([]byte, 0, 2560), w.node(m.Nodes[i])) })
	size := 1 << 20
	for _, node := range nodes {
		size += len(node) + 400
	}
	file := manifest.NewDict("metadata", w.metadata())
	for _, name := range sections {
		file.Set(name, object(func(yield func(string, jinja.Value) bool) {
			for i, n := range m.Nodes {
				if section(n.Type) == name && !yield(n.UniqueID, nodes[i]) {
					return
				}
			}
		}))
	}
	file.Set("macros", w.macros())
	file.Set("docs", w.docs())
	groups, members := w.groups()
	file.Set("groups", groups)
	file.Set("group_map", members)
	file.Set("selectors", info.Selectors)
	file.Set("disabled", w.disabled())
	parents, children := w.edges()
	file.Set("parent_map", parents)
	file.Set("child_map", children)
	return replaceFile(filepath.Join(dir, ManifestFile), appendJSON(make([]byte, 0, size), file))
}

func (w manifestWriter) metadata() *jinja.Dict {
	d, name := metadata("manifest/v12", w.inv, w.info), w.m.Root().Name
	env := w.info.env()
	env.Set(varsKey, w.vars())
	d.Set("env", env)
	d.Set("project_name", name)
	d.Set("project_id", fmt.Sprintf("%x", md5.Sum([]byte(name))))
	d.Set("user_id", nil)
	d.Set("send_anonymous_usage_stats", false)
	d.Set("adapter_type", w.info.AdapterType)
	quoting := &jinja.Dict{}
	for _, part := range []string{"database", "schema", "identifier"} {
		quoted, set := manifest.Lookup(w.m.Root().Project, "quoting", part).(bool)
		quoting.Set(part, quoted || !set && w.info.AdapterType != "snowflake")
	}
	quoting.Set("column", nil)
	d.Set("quoting", quoting)
	d.Set("run_started_at", w.inv.StartedAt.UTC().Format(awareLayout))
	return d
}

func (w manifestWriter) docs() *jinja.Dict {
	docs := &jinja.Dict{}
	for _, doc := range w.m.Docs {
		id := "doc." + doc.Package + "." + doc.Name
		docs.Set(id, manifest.NewDict("name", doc.Name, "resource_type", "doc", "package_name", doc.Package,
			"path", belowFirstFolder(doc.Path), "original_file_path", doc.Path, "unique_id", id,
			"block_contents", doc.Contents))
	}
	return docs
}

func belowFirstFolder(file string) string {
	for i, c := range file {
		if c == '/' {
			return file[i+1:]
		}
	}
	return file
}

func (w manifestWriter) groups() (groups *jinja.Dict, members jinja.Value) {
	groups = &jinja.Dict{}
	byGroup := map[string][]string{}
	for _, group := range w.m.Groups {
		groups.Set(manifest.Text(manifest.Lookup(group, "unique_id")), group)
		byGroup[manifest.Text(manifest.Lookup(group, "name"))] = nil
	}
	for _, n := range w.m.Nodes {
		if name := n.Group(); name != "" {
			byGroup[name] = append(byGroup[name], n.UniqueID)
		}
	}
	return groups, jinja.ValueOf(byGroup)
}

func (w manifestWriter) disabled() jinja.Value {
	byID := map[string][]jinja.Value{}
	for _, n := range w.m.Disabled {
		byID[n.UniqueID] = append(byID[n.UniqueID], w.node(n))
	}
	return jinja.ValueOf(byID)
}

func (w manifestWriter) edges() (parents, children object) {
	up, down := map[string][]string{}, map[string][]string{}
	for _, n := range w.m.Nodes {
		up[n.UniqueID] = slices.Compact(slices.Sorted(slices.Values(n.DependsOn)))
		for _, id := range up[n.UniqueID] {
			down[id] = append(down[id], n.UniqueID)
		}
	}
	inOrder := func(edges map[string][]string) object {
		return func(yield func(string, jinja.Value) bool) {
			for _, n := range w.m.Nodes {
				if !yield(n.UniqueID, edges[n.UniqueID]) {
					return
				}
			}
		}
	}
	return inOrder(up), inOrder(down)
}
