package dbt

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

var errOffline = errors.New("this needs the warehouse")

// offline is the catalog of a render that has no warehouse.
type offline struct{ asked bool }

func (o *offline) Relation(context.Context, schema.Relation) (*model.CatalogEntry, error) {
	o.asked = true
	return nil, errOffline
}

func (o *offline) Relations(context.Context, schema.Relation) ([]model.CatalogEntry, error) {
	o.asked = true
	return nil, errOffline
}

func (o *offline) Run(context.Context, string) (model.Rows, error) {
	o.asked = true
	return model.Rows{}, errOffline
}

// renderOffline gives the model its queries, if they depend on nothing but the project. Otherwise the model is
// left to the planner with a provisional query, and the result is the texts that its real one will come from.
func (c configurer) renderOffline(ctx context.Context) (texts []string) {
	m, catalog := c.m, &offline{}
	full, err := c.render(ctx, c.n, false, stableRun(catalog))
	settled := func(r rendering) bool { return err == nil && !catalog.asked && !r.UsedClock && !r.UsedSelection }
	if err == nil {
		m.Query, m.Rendered, m.Header = full.cutter.cut(), full.cutter.rendered, full.Header
	} else {
		parsed, _ := c.Renderer.Parse(ctx, c.n, c.n.Template) // the parser has reported any error
		provisional := c.keepSecretsWhole(c.newCutter(c.n, parsed.SQL.String(), c.sourceMap(c.n, parsed.SQL)))
		m.Query, m.Rendered = provisional.cut(), provisional.rendered
	}
	m.Unrendered = !settled(full)
	if m.Materialized == model.Incremental && full.AskedIncremental && err == nil {
		var delta rendering
		if delta, err = c.render(ctx, c.n, true, stableRun(catalog)); err == nil {
			m.Delta = new(delta.cutter.cut())
		}
		m.Unrendered = m.Unrendered || !settled(delta) || delta.Header != full.Header || len(delta.messages) > 0
	}
	// Which of two renders has its say is for the planner to decide.
	m.Unrendered = m.Unrendered || (m.Delta != nil && len(full.messages) > 0)
	if m.Unrendered {
		return c.templateTexts()
	}
	m.Messages.Add(full.messages...)
	return []string{m.Header}
}

// templateTexts gives the node's template, its ephemeral parents', the macros that they may call, and the values
// of the variables that any of those names.
func (c configurer) templateTexts() (texts []string) {
	_, ephemeral := c.dependencies(c.n)
	reached := map[string]bool{}
	var queue []string
	for _, n := range append(ephemeral, c.n) {
		texts, queue = append(texts, n.RawCode), append(queue, n.UsesMacros...)
	}
	for _, macro := range c.Manifest.Macros {
		// Parsing does not see a call under `if execute`.
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, macro.Name+"(") }) {
			queue = append(queue, macro.UniqueID())
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]], queue = true, append(queue, c.macroCalls()[queue[0]]...)
		}
	}
	for _, macro := range c.Manifest.Macros {
		if reached[macro.UniqueID()] {
			texts = append(texts, macro.Definition.Span().Text())
		}
	}
	all := strings.Join(texts, "\n")
	scopes := []*jinja.Dict{c.Invocation.Vars}
	for _, pkg := range c.Manifest.Packages {
		if pkg.Vars != nil {
			scopes = append(scopes, pkg.Vars)
			if own, _ := manifest.Lookup(pkg.Vars, c.n.Package).(*jinja.Dict); own != nil {
				scopes = append(scopes, own)
			}
		}
	}
	for _, scope := range scopes {
		for name, value := range scope.All() {
			if strings.Contains(all, manifest.Text(name)) {
				texts = append(texts, manifest.Text(name)+"="+printed(value))
			}
		}
	}
	return texts
}
