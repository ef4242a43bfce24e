package dbt

import (
	"context"
	"slices"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

// Compiled is a node with its SQL, as `compile` gives it.
type Compiled struct {
	Node *manifest.Node
	SQL  string
}

// Compile renders the selected nodes against the warehouse as it is, and writes the artifacts. The catalog is asked
// only by templates that need it, and for whether an incremental model has a table.
func (p *Project) Compile(ctx context.Context, version string, catalog model.Catalog, modified func(*model.Model) (bool, error),
) (all []Compiled, found diag.List) {
	nodes, found := p.SelectNodes(modified)
	if found.HasErrors() {
		return nil, found
	}
	if len(p.Flags.Select) == 0 && p.Flags.Selector == "" {
		nodes = slices.Concat(slices.DeleteFunc(nodes, func(n *manifest.Node) bool { return n.Type == manifest.Operation }),
			p.Manifest.OnRunStart, p.Manifest.OnRunEnd)
	}
	all = make([]Compiled, len(nodes))
	results, problems := make([]artifact.Result, len(nodes)), make([]diag.List, len(nodes))
	parallel.Times(len(nodes), func(i int) {
		n, started := nodes[i], time.Now()
		all[i].Node = n
		all[i].SQL, problems[i] = p.compileNode(ctx, n, catalog)
		results[i] = artifact.Result{Node: n, Status: artifact.Success, RowsAffected: -1, Started: started, Ended: time.Now()}
	})
	if found.Add(slices.Concat(problems...)...); found.HasErrors() {
		return nil, found
	}
	found.Add(diag.From(p.writeRun(version, results), diag.CommandFailed)...)
	return slices.DeleteFunc(all, func(c Compiled) bool { return c.SQL == "" }), found
}

func (p *Project) compileNode(ctx context.Context, n *manifest.Node, catalog model.Catalog) (string, diag.List) {
	if n.Type == manifest.Seed || n.Language == "python" || n.Type == manifest.Function {
		return "", nil
	}
	m, delta := p.ModelOf(n), false
	if m != nil && m.Materialized == model.Incremental && (m.Delta != nil || m.Unrendered) && !m.Refreshes(p.Flags.FullRefresh) {
		table, err := catalog.Relation(ctx, m.Relation)
		if err != nil {
			return "", diag.From(err, diag.CommandFailed)
		}
		delta = table != nil && !table.View
	}
	if sql, known := p.compiled.Load(n.UniqueID); known && !delta && !m.Unrendered {
		return sql.(string), slices.DeleteFunc(slices.Clone(m.Messages), func(d diag.Diagnostic) bool { return d.Code != diag.MacroMessage })
	}
	asked, messages := p.renderRun(n, model.Run{Catalog: catalog, ID: p.Invocation.ID, Time: p.Invocation.StartedAt})
	asked.Incremental = delta
	compiled, err := p.Renderer.Compile(ctx, n, asked)
	p.compiled.Store(n.UniqueID, compiled.SQL.String())
	return compiled.SQL.String(), append(*messages, diag.From(p.failure(ctx, n, asked, err), diag.CommandFailed)...)
}

// CompileSQL renders SQL that a user typed, which may ref any model.
func (p *Project) CompileSQL(ctx context.Context, sql string, catalog model.Catalog) (string, error) {
	typed := &manifest.Node{Name: "the query"}
	asked, _ := p.renderRun(typed, model.Run{Catalog: catalog, ID: p.Invocation.ID, Time: p.Invocation.StartedAt})
	compiled, err := p.Renderer.Inline(ctx, sql, asked)
	return compiled.SQL.String(), p.failure(ctx, typed, asked, err)
}
