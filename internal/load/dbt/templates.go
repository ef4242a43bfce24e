package dbt

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// templates renders a project's nodes for the engine.
type templates struct{ *Project }

// rendering is one render of a node.
type rendering struct {
	render.Compiled
	cutter   *cutter
	messages diag.List
}

// stableRun is a run whose time and id are always the same, for SQL that is compared and never run.
func stableRun(catalog model.Catalog) model.Run {
	return model.Run{Catalog: catalog, ID: uuid.Nil.String(), Rehearsal: true}
}

// renderRun gives the renderer a run, and a list that takes the templates' messages.
func (p *Project) renderRun(n *manifest.Node, run model.Run) (render.Run, *diag.List) {
	messages := &diag.List{}
	catalog := &localCatalog{Project: p, Catalog: run.Catalog}
	r := render.Run{Catalog: catalog, ID: run.ID, StartedAt: run.Time}
	if run.Time.IsZero() {
		r.StartedAt = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
		r.Now = func() time.Time { return r.StartedAt }
	}
	if selected := p.selected.Load(); selected != nil {
		r.Selected = selected.ids
	}
	r.Log = func(level render.Level, message string) {
		d := diag.MacroMessage.Noticef("%s", strings.TrimSpace(message))
		if level == render.Warn {
			d.Severity = diag.Warning
		}
		if catalog.gaveRows {
			d.Message, d.Rows = nameOf(n)+" says:", d.Message
		}
		if level != render.Debug && strings.TrimSpace(message) != "" {
			messages.Add(d.At(diag.Pos{Path: n.Pos.Path}))
		}
	}
	return r, messages
}

// failure makes a diagnostic of a render's error, unless that is the connection's.
func (p *Project) failure(ctx context.Context, n *manifest.Node, run render.Run, err error) error {
	if err == nil || adapters.Transient(err) || ctx.Err() != nil {
		return err
	}
	d := render.Diagnose(err, p.Manifest.Files, n.Pos)
	if run.Catalog.(*localCatalog).gaveRows || adapters.AsError(err) != nil {
		// Only Rows may hold a value from the warehouse.
		d.Message, d.Rows = nameOf(n)+" cannot be rendered:", d.Message
	}
	return d
}

func (p *Project) render(ctx context.Context, n *manifest.Node, delta bool, run model.Run) (r rendering, err error) {
	asked, messages := p.renderRun(n, run)
	asked.Incremental = delta
	r.Compiled, err = p.Renderer.Compile(ctx, n, asked)
	if r.messages = *messages; err != nil {
		return r, p.failure(ctx, n, asked, err)
	}
	if _, known := p.compiled.Load(n.UniqueID); !run.Rehearsal || (!known && !delta) {
		p.compiled.Store(n.UniqueID, r.SQL.String())
	}
	r.cutter = p.keepSecretsWhole(p.newCutter(n, r.SQL.String(), p.sourceMap(n, r.SQL)))
	if isStored(n) {
		err = r.cutter.checkOneQuery(p.models[n.UniqueID])
	}
	return r, err
}

// Query implements model.Templates.
func (t templates) Query(ctx context.Context, m *model.Model, delta bool, run model.Run) (model.RenderedQuery, error) {
	n := t.Node(m)
	r, err := t.render(ctx, n, delta, run)
	if err != nil {
		return model.RenderedQuery{Messages: r.messages}, err
	}
	rendered := model.RenderedQuery{Query: r.cutter.cut(), Rendered: r.cutter.rendered, Header: r.Header,
		Messages: r.messages}
	switch {
	case r.RanQueries:
		rendered.Stable, rendered.ResultColumns = new(r.cutter.cut(r.masks(run.ID)...)), r.resultColumns()
	case r.UsedClock:
		if stable, err := t.render(ctx, n, delta, stableRun(run.Catalog)); err == nil &&
			slices.EqualFunc(stable.cutter.query.Inputs, r.cutter.query.Inputs,
				func(a, b model.Input) bool { return a.SQL == b.SQL }) {
			rendered.Stable = new(stable.cutter.cut())
		}
	}
	return rendered, nil
}

// Hook implements model.Templates.
func (t templates) Hook(ctx context.Context, m *model.Model, index int, run model.Run) (model.Script, error) {
	n := t.Node(m)
	asked, messages := t.renderRun(n, run)
	var compiled render.Compiled
	var err error
	if n.Type == manifest.Operation {
		if m.Materialized == model.EndHook {
			asked.Results, asked.Schemas = t.resultsForHooks(run.Outcomes)
		}
		if compiled, err = t.Renderer.Compile(ctx, n, asked); err == nil && !run.Rehearsal {
			t.compiled.Store(n.UniqueID, compiled.SQL.String())
		}
	} else {
		sql, _ := t.compiled.Load(n.UniqueID)
		asked.CompiledCode, _ = sql.(string)
		asked.Incremental = run.Incremental
		hook := slices.Concat(n.PreHooks, n.PostHooks)[index]
		compiled, _, err = t.Renderer.Hook(ctx, n, hook.SQL, hook.Pos, asked)
	}
	return model.Script{SQL: compiled.SQL.String(), Messages: *messages}, t.failure(ctx, n, asked, err)
}

// localCatalog puts a template's questions in moult's terms.
type localCatalog struct {
	*Project
	model.Catalog
	// gaveRows is set once a template may hold a value from the warehouse.
	gaveRows bool
}

func (c *localCatalog) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	entry, err := c.Catalog.Relation(ctx, c.local(r))
	if entry != nil {
		entry.Relation.Database = r.Database
	}
	return entry, err
}

func (c *localCatalog) Relations(ctx context.Context, in schema.Relation) ([]model.CatalogEntry, error) {
	entries, err := c.Catalog.Relations(ctx, c.local(in))
	for i := range entries {
		entries[i].Relation.Database = in.Database
	}
	return entries, err
}

func (c *localCatalog) Run(ctx context.Context, sql string) (model.Rows, error) {
	rows, err := c.Catalog.Run(ctx, sql)
	c.gaveRows = c.gaveRows || len(rows.Values) > 0
	return rows, err
}
