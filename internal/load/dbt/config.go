package dbt

import (
	"cmp"
	"context"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/shell"
	"github.com/moult/moult/internal/load/dbt/csvseed"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// configurer fills in one model from its node's config.
type configurer struct {
	*Project
	n *manifest.Node
	m *model.Model
}

// compile completes a stored node's model. What is wrong with it fails that model alone, when it is built.
func (p *Project) compile(ctx context.Context, n *manifest.Node) {
	c := configurer{p, n, p.models[n.UniqueID]}
	c.readCommon()
	c.readMeta()
	switch c.m.Materialized {
	case model.Seed:
		c.readSeed()
	case model.Incremental:
		c.readIncremental()
	case model.Snapshot:
		c.readSnapshot(ctx)
	}
	c.readContract(ctx)
	inputs := []string{printed(c.settingsAsWritten())}
	if c.m.Materialized != model.Seed && n.Language != "python" {
		inputs = append(inputs, c.renderOffline(ctx)...)
	}
	c.m.Define(p.Syntax(), inputs...)
}

func (c configurer) get(keys ...string) jinja.Value { return manifest.Lookup(c.n.Config, keys...) }

// refuse notes that the model asks for something which moult does not have.
func (c configurer) refuse(key, format string, args ...any) {
	c.m.Messages.Add(diag.NotBuildable.Errorf(format, args...).At(c.m.Place(key)).
		WithHint("Build it with dbt, and leave it out with --exclude %s: its table then serves its readers.",
			shell.Word(c.n.Name)))
}

func (c configurer) wrong(key, format string, args ...any) {
	c.m.Messages.Add(diag.BadValue.Errorf(format, args...).At(c.m.Place(key)))
}

// settingsAsWritten is the config without what changes nothing in the warehouse.
func (c configurer) settingsAsWritten() *jinja.Dict {
	kept := &jinja.Dict{}
	for key, value := range cmp.Or(c.n.UnrenderedConfig, &jinja.Dict{}).All() {
		if name := manifest.Text(key); !slices.Contains([]string{"tags", "meta", "docs", "group", "access"}, name) {
			kept.Set(name, value)
		}
	}
	return kept
}

var builtInKinds = []string{"view", "table", "incremental", "snapshot", "seed"}

func (c configurer) readCommon() {
	n, m := c.n, c.m
	switch kind := manifest.Text(c.get("materialized")); {
	case n.Language == "python":
		c.refuse("", "%s is a Python model, and moult runs no Python", m.Name)
	case c.isExternal(n):
		c.readExternal()
	case kind == "materialized_view" && c.Config.Adapter.Dialect.Capabilities().MaterializedViews:
		m.MaterializedView = true
	case !slices.Contains(builtInKinds, kind) || kind != string(m.Materialized):
		c.refuse("materialized", "%s has the materialization %s, which moult does not have on %s",
			m.Name, kind, c.Adapter.Type())
	}
	isTable := m.Materialized == model.Table || m.Materialized.KeepsHistory()
	if isTable && c.Adapter.Type() == "postgres" && jinja.Truth(c.get("unlogged")) {
		c.runFirstAfter("unlogged", "alter table {{ this }} set unlogged")
	}
	for _, parent := range c.storedParents(n) {
		m.DependsOn = append(m.DependsOn, parent.Name)
	}
	for _, hook := range n.PreHooks {
		m.Hooks = append(m.Hooks, model.Hook{InTransaction: hook.Transaction, Pos: hook.Pos})
	}
	for _, hook := range n.PostHooks {
		m.Hooks = append(m.Hooks, model.Hook{Post: true, InTransaction: hook.Transaction, Pos: hook.Pos})
	}
	if refresh := c.get("full_refresh"); refresh != nil {
		m.FullRefresh = new(jinja.Truth(refresh))
	}
	for _, column := range n.Columns {
		m.Columns = append(m.Columns, model.Column{
			Name: c.columnName(column), Description: column.Description, Pos: column.Pos,
		})
	}
	c.readStorage()
	c.readPublication()
}

// runFirstAfter carries out a setting by a hook in the write's transaction, before the user's post-hooks.
func (c configurer) runFirstAfter(key, sql string) {
	hook := manifest.Hook{SQL: sql, Transaction: true, Pos: c.m.Place(key)}
	c.n.PostHooks = slices.Concat([]manifest.Hook{hook}, c.n.PostHooks)
}

// dependencies gives the stored nodes and the sources that a node reads, also through ephemeral models, and those.
func (p *Project) dependencies(n *manifest.Node) (stored, ephemeral []*manifest.Node) {
	for queue := []*manifest.Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, id := range queue[0].DependsOn {
			switch parent := p.Manifest.ByID[id]; {
			case parent == nil || parent == n || slices.Contains(stored, parent) || slices.Contains(ephemeral, parent):
			case isEphemeral(parent):
				ephemeral, queue = append(ephemeral, parent), append(queue, parent)
			default:
				stored = append(stored, parent)
			}
		}
	}
	return stored, ephemeral
}

// storedParents gives the models that must be built before a node. A seed that a source names is among them.
func (p *Project) storedParents(n *manifest.Node) (parents []*model.Model) {
	stored, _ := p.dependencies(n)
	for _, parent := range stored {
		m := cmp.Or(p.models[parent.UniqueID], p.seedBehind(parent))
		if m != nil && m.Materialized.IsStored() && m.Origin != n {
			parents = append(parents, m)
		}
	}
	return parents
}

func (p *Project) seedBehind(n *manifest.Node) *model.Model {
	if source := p.sources[n.UniqueID]; source != nil {
		if m := p.ModelAt(source.Relation); m != nil && m.Materialized == model.Seed && !m.Disabled {
			return m
		}
	}
	return nil
}

func (c configurer) readStorage() {
	storage := &c.m.Storage
	storage.Exact = true
	if c.m.Materialized == model.View && !c.m.MaterializedView {
		return
	}
	switch c.Adapter.Type() {
	case "duckdb", "postgres":
		for _, index := range manifest.Elements(c.get("indexes")) {
			storage.IndexSpecs = append(storage.IndexSpecs, schema.Index{
				Columns: textsOf(manifest.Lookup(index, "columns")), Unique: jinja.Truth(manifest.Lookup(index, "unique")),
				Method: textAt(index, "type"),
			})
		}
	default:
		storage.PartitionBy, storage.ClusterBy = c.layout("partition_by"),
			slices.Concat(c.layout("cluster_by"), c.layout("liquid_clustered_by"))
	}
}

// layout reads the columns that a table is partitioned or clustered by.
func (c configurer) layout(key string) []string {
	value := c.get(key)
	if field := manifest.Lookup(value, "field"); field != nil {
		if grain := textAt(value, "granularity"); (grain != "" && grain != "day") || manifest.Lookup(value, "range") != nil {
			c.refuse(key, "%s is not partitioned by day, and moult has no other partitions", c.m.Name)
		}
		value = field
	}
	names, plain := c.namesIn(value)
	if !plain {
		c.refuse(key, "the %s of %s has an expression, and moult takes only columns", key, c.m.Name)
	}
	return names
}

func (c configurer) readPublication() {
	m := c.m
	if grants, _ := c.get("grants").(*jinja.Dict); grants != nil && grants.Len() > 0 {
		m.Grants = map[string][]string{}
		for privilege, roles := range grants.All() {
			m.Grants[manifest.Text(privilege)] = append([]string{}, textsOf(roles)...)
		}
	}
	comments := model.Comments{Columns: map[string]string{}}
	if jinja.Truth(c.get("persist_docs", "relation")) && m.Description != "" {
		comments.Relation = &m.Description
	}
	for _, column := range m.Columns {
		if jinja.Truth(c.get("persist_docs", "columns")) {
			comments.Columns[column.Name] = column.Description
		}
	}
	if comments.Relation != nil || len(comments.Columns) > 0 {
		m.Comments = &comments
	}
}

func (c configurer) readSeed() {
	file, err := csvseed.File(c.Config.Root, c.m.Path, c.n.Config, c.Adapter.Type(), c.Syntax())
	if c.m.Messages.Add(diag.From(err, diag.BadSeed)...); err == nil {
		c.m.Seed = file
	}
}
