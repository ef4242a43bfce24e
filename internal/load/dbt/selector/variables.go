package selector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// changedByVariables marks the models and snapshots whose SQL a variable has changed since the state. moult's
// manifest has the variables, so each node is rendered with both sets. dbt's has only the SQL that it compiled.
func (s *selection) changedByVariables() map[*manifest.Node]bool {
	inv, state := s.request.Invocation, s.request.State
	if inv == nil {
		return nil
	}
	target := func(key string) string { return manifest.Text(manifest.Lookup(inv.Target, key)) }
	builtIns, err := adapter.For(target("type"), target("database"))
	if err != nil {
		return nil // No project was loaded for such a target.
	}
	now := render.New(s.m, builtIns, inv)
	differs := func(n *manifest.Node) bool { return s.differsFromCompiled(now, n) }
	if state.Vars != nil {
		earlier, earlierInv := artifact.WithVars(s.m, inv, state.Vars)
		then := render.New(earlier, builtIns, earlierInv)
		differs = func(n *manifest.Node) bool {
			return slices.ContainsFunc([]bool{false, true}, func(delta bool) bool {
				return !renderOffline(now, n, delta, nil).equals(renderOffline(then, n, delta, nil))
			})
		}
	}
	marks := make([]bool, len(s.m.Nodes))
	parallel.Times(len(marks), func(i int) {
		n := s.m.Nodes[i]
		marks[i] = oneOf(n, manifest.Model, manifest.Snapshot) && n.Language != "python" &&
			state.Nodes[n.UniqueID] != nil && differs(n)
	})
	changed := map[*manifest.Node]bool{}
	for i, n := range s.m.Nodes {
		changed[n] = marks[i]
	}
	return changed
}

// differsFromCompiled compares a node that reads a variable with the state's SQL, under the state's relations.
func (s *selection) differsFromCompiled(r *render.Renderer, n *manifest.Node) bool {
	nodes := s.request.State.Nodes
	was := nodes[n.UniqueID]
	if was.CompiledSQL == "" {
		return false
	}
	asItWas := func(input *manifest.Node, relation *adapter.Relation) jinja.Value {
		if old := nodes[input.UniqueID]; old != nil && old.RelationName != "" && !input.IsEphemeral() {
			return relation.External(old.RelationName)
		}
		return relation
	}
	readsVars := false
	for _, delta := range []bool{false, true} {
		got := renderOffline(r, n, delta, asItWas)
		if got.failed || got.UsedClock ||
			slices.Equal(strings.Fields(got.SQL.String()), strings.Fields(was.CompiledSQL)) {
			return false
		}
		readsVars = readsVars || len(got.Vars) > 0
	}
	return readsVars
}

// offlineRender is a render without the warehouse, which has failed if the template needs that.
type offlineRender struct {
	render.Compiled
	failed bool
}

// equals goes by the variables that were read, if a render did not reach its end.
func (a offlineRender) equals(b offlineRender) bool {
	if a.failed || b.failed {
		return maps.Equal(a.Vars, b.Vars)
	}
	return a.SQL.String() == b.SQL.String()
}

func renderOffline(
	r *render.Renderer, n *manifest.Node, delta bool, relation func(*manifest.Node, *adapter.Relation) jinja.Value,
) offlineRender {
	run := render.Run{
		Catalog: noWarehouse{}, Relation: relation, Now: func() time.Time { return time.Unix(0, 0) },
		Incremental: delta && manifest.Text(n.Setting("materialized")) == "incremental",
	}
	if relation != nil {
		run.Extra = jinja.Vars{"this": relation(n, r.Relation(n))}
	}
	compiled, err := r.Compile(context.Background(), n, run)
	return offlineRender{compiled, err != nil}
}

type noWarehouse struct{}

func (noWarehouse) Relation(context.Context, schema.Relation) (*model.CatalogEntry, error) {
	return nil, errors.ErrUnsupported
}

func (noWarehouse) Relations(context.Context, schema.Relation) ([]model.CatalogEntry, error) {
	return nil, errors.ErrUnsupported
}

func (noWarehouse) Run(context.Context, string) (model.Rows, error) {
	return model.Rows{}, errors.ErrUnsupported
}
