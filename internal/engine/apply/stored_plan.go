package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// storedPlan is what _moult_plans holds. If Private is set, it says only where to clean up.
type storedPlan struct {
	*plan.Plan
	Private bool `json:"private,omitempty"`
}

// privatePlan is what the private table holds.
type privatePlan struct {
	*plan.Plan
	// Invocation is not text, so that it is not sealed: a worker learns the secrets in --vars from it.
	Invocation []byte `json:"invocation,omitempty"`
}

// isPrivate reports whether a plan has, or will get, SQL that is made of rows, or has the text of --vars.
func isPrivate(p *plan.Plan) bool {
	return len(p.Models) > 0 && p.Options.Invocation != "" || slices.ContainsFunc(p.Models, func(m *decide.Step) bool {
		return m.Action == decide.Late || m.Stable != nil
	})
}

func savePlan(ctx context.Context, s *session.Session, p *plan.Plan) error {
	stored := storedPlan{Plan: withoutRows(p), Private: isPrivate(p)}
	if stored.Private {
		stored.Plan = &plan.Plan{Format: p.Format, Owner: p.Owner, Home: p.Home, Time: p.Time, Schemas: p.Schemas}
	}
	save := func() error {
		// This comes first, as it leads to the private table.
		if err := s.Store.SavePlan(ctx, p.Home, stored); err != nil {
			return err
		}
		return s.Store.StartRun(ctx, p.Home, p.Owner, "build")
	}
	if !stored.Private {
		return s.WithWrites(ctx, save)
	}
	return s.WithDDL(ctx, func() error {
		if err := s.WithWrites(ctx, save); err != nil {
			return err
		}
		if err := s.Store.CreatePrivate(ctx, p.Home); err != nil {
			return err
		}
		whole := *p
		whole.Diagnostics, whole.Options.Invocation = nil, ""
		return s.Store.Private().SavePlan(ctx, p.Home, privatePlan{&whole, []byte(p.Options.Invocation)})
	})
}

// withoutRows is a plan without rows' values, for storing where other roles may read it.
func withoutRows(p *plan.Plan) *plan.Plan {
	stored := *p
	stored.Diagnostics, stored.Models = nil, slices.Clone(p.Models)
	for i, m := range p.Models {
		if len(m.Rejected) == 0 {
			continue
		}
		rejected := *m
		rejected.Rejected = slices.Clone(m.Rejected)
		for j := range rejected.Rejected {
			rejected.Rejected[j].Rows = ""
		}
		stored.Models[i] = &rejected
	}
	return &stored
}

// loadedPlan is what loadPlan has learned besides the plan.
type loadedPlan struct {
	// ended means that the private table is gone already, and only cleaning up is left.
	private, ended bool
	// unknown names the variables whose values here are not those that the plan was made with.
	unknown []string
}

func loadPlan(ctx context.Context, store state.Store, home schema.Relation, p *plan.Plan) (loadedPlan, error) {
	stored := storedPlan{Plan: p}
	found, unknown, err := store.LoadPlan(ctx, home, &stored)
	if err == nil && !found {
		err = ErrNoBuild
	}
	if err == nil && stored.Private {
		whole := privatePlan{Plan: p}
		found, unknown, err = store.Private().LoadPlan(ctx, home, &whole)
		p.Options.Invocation = string(whole.Invocation)
	}
	return loadedPlan{private: stored.Private, ended: !found, unknown: unknown}, err
}
