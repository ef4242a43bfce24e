package activities

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/sql/secret"
)

type planResult = protocol.Planned[plan.Outline]

// plan compiles the worker's files, plans, and stores the plan in the warehouse,
// where every worker reads it.
func (a *Activities) plan(ctx context.Context, request protocol.Request) (planned planResult, err error) {
	err = runAttempt(ctx, "", func(*attempt) error {
		p, cfg, err := a.source.Project(request.Options)
		if err != nil {
			return err
		}
		if err := checkRequest(request, p); err != nil {
			return err
		}
		// A build that was terminated never reached Finish, and may still hold a file.
		if err := a.sessions.endAll(request.Build); err != nil {
			return err
		}
		connected := false
		config := func() (*settings.Config, error) { return cfg, nil }
		err = a.withSession(ctx, request.Build, config, func(s *session) error {
			connected = true
			s.attached.Store(request.Attached)
			s.setProject(p)
			planned, err = start(ctx, s, p, request)
			planned.Outline.Diagnostics = a.withhold(ctx, s, planned.Outline.Diagnostics)
			return err
		})
		if err != nil || planned.Outline.Diagnostics.HasErrors() {
			err = errors.Join(err, a.sessions.end(request.Build))
		}
		if err != nil && !connected && request.Schedule == "" {
			// Nothing is at stake yet, and someone is waiting to hear of a wrong address.
			return nonRetryable{err}
		}
		return err
	})
	return planned, err
}

func checkRequest(request protocol.Request, p *model.Project) error {
	if target := p.Settings.Target.Name; target != request.Place.Target {
		return diag.WrongWorker.Errorf("the worker on task queue %s serves the target %s, not %s",
			request.Place.TaskQueue, target, request.Place.Target).
			WithHint("Give each target its own temporal.task_queue, or leave that key unset.")
	}
	if request.Digest != "" && request.Digest != p.Digest {
		return diag.FilesDiffer.Errorf("the worker's files differ from those in this folder, so nothing was built").
			WithHint("Deploy these files to the worker's folder (%s), or check out the ones that it has.", p.Settings.Root)
	}
	return nil
}

func start(ctx context.Context, s *session, p *model.Project, request protocol.Request) (planResult, error) {
	made, err := plan.Make(ctx, s.warehouse, p, decide.Options(request.Options))
	if err != nil {
		return planResult{}, err
	}
	if made.Diagnostics.HasErrors() {
		return planResult{Outline: outline(made, p.Settings.Secrets)}, nil
	}
	b, err := apply.Start(ctx, s.warehouse, made, request.Build)
	if err != nil {
		return planResult{}, err
	}
	s.setBuild(b)
	planned := planResult{
		Outline:     outline(b.Plan, p.Settings.Secrets),
		Models:      len(b.Plan.Models),
		Concurrency: request.Concurrency,
		Page:        tasks.List(b.Plan, protocol.Position{}),
	}
	if planned.Concurrency == 0 {
		planned.Concurrency = p.Settings.Target.Concurrency
	}
	planned.Concurrency = min(max(planned.Concurrency, 1), maxConcurrency)
	return planned, nil
}

const (
	// maxConcurrency is half of the pending activities that Temporal allows a workflow.
	maxConcurrency  = 1000
	maxOutlineBytes = 240 << 10
)

// outline returns the fullest outline that fits in a payload beside a page of tasks.
func outline(p *plan.Plan, secrets *secret.Set) plan.Outline {
	for limit := 1024; ; limit /= 2 {
		o := p.Outline(limit)
		// A secret that has been cut in two would no longer be found.
		for i, d := range secrets.RedactAll(o.Diagnostics) {
			o.Diagnostics[i] = clipped(d)
		}
		encoded, _ := json.Marshal(o) // plain data always encodes
		if len(encoded) > maxOutlineBytes && limit > 1 {
			continue
		}
		// DuckDB names a column that has no alias after its expression, literals included.
		if sealed, used := secrets.SealWithin(encoded); len(used) > 0 {
			o = plan.Outline{}
			_ = json.Unmarshal(sealed, &o) // Seal changes only the insides of strings
		}
		return o
	}
}
