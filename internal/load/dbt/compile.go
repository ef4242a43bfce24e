package dbt

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Compiled is a node with its SQL, as `compile` gives it.
type Compiled struct {
	Node *manifest.Node
	SQL  string
	// Named is set for a node that a selector spells out, and for inline SQL.
	Named bool
}

// InlineType is the kind of the node that stands for SQL from the command line.
const InlineType manifest.ResourceType = "sql_operation"

// Compile renders the selected nodes, or else the inline SQL, and writes the artifacts. The catalog is asked only by
// templates that need it, and for whether an incremental model has a table.
func (d Direct) Compile(ctx context.Context, inline string) (all []Compiled, found diag.List) {
	nodes := []*manifest.Node{{
		Type: InlineType, Name: "inline_query", RawCode: inline,
		UniqueID: string(InlineType) + "." + d.Manifest.Root().Name + ".inline_query",
	}}
	if inline == "" {
		if nodes, found = d.selectAs("compile"); found.HasErrors() {
			return nil, found
		}
	}
	if inline == "" && len(d.Flags.Select) == 0 && d.Flags.Selector == "" {
		nodes = slices.DeleteFunc(nodes, func(n *manifest.Node) bool { return n.Type == manifest.Operation })
		nodes = slices.Concat(nodes, d.Manifest.OnRunStart, d.Manifest.OnRunEnd)
	}
	all = make([]Compiled, len(nodes))
	results, problems := make([]artifact.Result, len(nodes)), make([]diag.List, len(nodes))
	tables, named := &tableLists{catalog: d.Catalog}, d.namesInSelectors()
	parallel.Times(len(nodes), func(i int) {
		n, started := nodes[i], time.Now()
		sql, err := d.compileNode(d.withInputs(ctx), n, tables)
		all[i] = Compiled{Node: n, SQL: sql, Named: inline != "" || named[n.Name] || named[nameOf(n)]}
		problems[i] = diag.From(err, diag.CommandFailed)
		results[i] = artifact.Result{
			Node: n, Status: artifact.Success, RowsAffected: -1, Started: started, Ended: time.Now(),
		}
	})
	if found.Add(slices.Concat(problems...)...); found.HasErrors() {
		return nil, found
	}
	found.Add(diag.From(d.writeRun(d.Version, results), diag.CommandFailed)...)
	return all, found
}

// namesInSelectors gives the names that --select spells out, without operators, folders and packages.
func (p *Project) namesInSelectors() map[string]bool {
	names := map[string]bool{}
	for _, term := range strings.FieldsFunc(strings.Join(p.Flags.Select, " "), func(c rune) bool {
		return strings.ContainsRune(" ,+@", c)
	}) {
		if method, _, has := strings.Cut(term, ":"); !has || method == "path" || method == "fqn" || method == "file" {
			term = strings.TrimSuffix(path.Base(term[strings.Index(term, ":")+1:]), ".sql")
			names[term[strings.LastIndex(term, ".")+1:]], names[strings.ReplaceAll(term, ".v", "_v")] = true, true
		}
	}
	return names
}

func (d Direct) compileNode(ctx context.Context, n *manifest.Node, tables *tableLists) (string, error) {
	if n.Type == manifest.Seed || n.Language == "python" || n.Type == manifest.Function {
		return "", nil
	}
	m, delta := d.ModelOf(n), false
	if m != nil && m.Materialized == model.Incremental && (m.Delta != nil || m.Unrendered) &&
		!m.Refreshes(d.Flags.FullRefresh) {
		table, err := tables.find(ctx, d.Project, m.Relation)
		if err != nil {
			return "", err
		}
		delta = table != nil && !table.View
	}
	if sql, known := d.compiled.Load(n.UniqueID); known && m != nil && !delta && !m.Unrendered &&
		!slices.ContainsFunc(m.Messages, func(said diag.Diagnostic) bool { return said.Code == diag.MacroMessage }) {
		return sql.(string), nil
	}
	run := d.run(n)
	run.Incremental = delta
	var compiled render.Compiled
	var err error
	if n.Type == InlineType {
		compiled, err = d.Renderer.Inline(ctx, n.RawCode, run)
	} else {
		compiled, err = d.Renderer.Compile(ctx, n, run)
	}
	d.compiled.Store(n.UniqueID, compiled.SQL.String())
	return compiled.SQL.String(), d.failure(ctx, n, run, err)
}

// tableLists asks a catalog once for each schema. It is safe for concurrent use.
type tableLists struct {
	catalog model.Catalog
	// bySchema holds a function that gives a schema's relations by their keys.
	bySchema sync.Map
}

// find is nil for a relation that is missing.
func (t *tableLists) find(ctx context.Context, p *Project, r schema.Relation) (*model.CatalogEntry, error) {
	type list = map[schema.Relation]*model.CatalogEntry
	read, _ := t.bySchema.LoadOrStore(r.Sibling(""), sync.OnceValues(func() (list, error) {
		entries, err := t.catalog.Relations(ctx, r.Sibling(""))
		byKey := list{}
		for _, entry := range entries {
			byKey[p.RelationKey(entry.Relation)] = &entry
		}
		return byKey, err
	}))
	byKey, err := read.(func() (list, error))()
	return byKey[p.RelationKey(r)], err
}

// Preview runs a compiled node for at most limit rows, or for all if limit is negative. A seed's are its table's.
func (d Direct) Preview(ctx context.Context, c Compiled, limit int) (model.Rows, error) {
	if c.Node.Type == manifest.Seed {
		c.SQL = "select * from " + d.Renderer.Relation(c.Node).Render()
	}
	if limit >= 0 {
		run := d.run(c.Node)
		limited, err := d.Renderer.Macro(ctx, nil, "get_limit_subquery_sql",
			[]jinja.Value{jinja.ValueOf(c.SQL), limit}, nil, run)
		if err != nil {
			return model.Rows{}, d.failure(ctx, c.Node, run, err)
		}
		c.SQL = manifest.Text(limited)
	}
	return d.query(ctx, c.Node, textAt(c.Node.Config, "sql_header")+"\n"+c.SQL)
}

// CompileSQL renders SQL that a user typed, which may ref any model.
func (p *Project) CompileSQL(ctx context.Context, sql string, catalog model.Catalog) (string, error) {
	typed := &manifest.Node{Name: "the query"}
	asked, _ := p.renderRun(typed, model.Run{Catalog: catalog, ID: p.Invocation.ID, Time: p.Invocation.StartedAt})
	compiled, err := p.Renderer.Inline(ctx, sql, asked)
	return compiled.SQL.String(), p.failure(ctx, typed, asked, err)
}
