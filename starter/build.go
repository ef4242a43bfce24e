package starter

import (
	"context"
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/hostlock"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/starter/builds"
	"github.com/moult/moult/worker"
)

func init() {
	register(groupBuild, buildCommand)
	for _, part := range [][2]string{
		{"run", "Build only the models of a dbt project; in a native project, the same as build"},
		{"seed", "Load only the seeds of a dbt project"},
		{"snapshot", "Build only the snapshots of a dbt project"},
		{"test", "Run only the tests of a dbt project"},
	} {
		register(groupBuild, func(c *cli) *cobra.Command {
			cmd := buildCommand(c)
			cmd.Use, cmd.Short, cmd.Long, cmd.Example = part[0]+" [SELECTOR...]", part[1], "", ""
			cmd.Annotations = map[string]string{"flags": "build"}
			cmd.SetUsageTemplate("Usage:\n  {{.UseLine}}\n\nIt takes the flags of build: see `moult help build`.\n")
			return cmd
		})
	}
}

// buildRun is one `moult build`.
type buildRun struct {
	*cli
	detach, wait bool

	project *project
	request protocol.Request
	// waitingFor is the last build that the user was told this command waits for.
	waitingFor string
	withheld   withheld
	// wroteResults is set once run_results.json is this build's.
	wroteResults bool
}

func buildCommand(c *cli) *cobra.Command {
	b := &buildRun{cli: c}
	cmd := &cobra.Command{
		Use:   "build [SELECTOR...]",
		Short: "Build the models as a Temporal workflow, and follow it",
		Long: `Build the selected models, or all of them, as a Temporal workflow.

With no Temporal address, the server and a worker run inside this process. If the
process is killed, the same command resumes the same build.`,
		Example: `  moult build
  moult build state:modified+
  moult build fact_orders --start 2026-01-01 --end 2026-02-01`,
	}
	planning := c.planningFlags(cmd)
	cmd.Flags().BoolVar(&b.detach, "detach", false, "return once the build is planned, and leave it to the workers")
	cmd.Flags().BoolVar(&b.wait, "wait", false, "queue behind a running build of this target instead of refusing")
	forTests := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	forTests.BoolVar(&c.dbtFlags.StoreFailures, "store-failures", false,
		"dbt: keep the rows that fail each test in a table")
	addForDbt(cmd.Flags(), forTests)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		c.result(documentOf(nil, builds.NewBuildStatus(builds.NopObserver{})))
		// A reader that has seen enough, such as head, must not leave the build half done.
		signal.Ignore(syscall.SIGPIPE)
		if name := cmd.Name(); name != "build" && name != "run" {
			if _, err := c.needDbt(); err != nil {
				return err
			}
		}
		options := planning.options(args)
		defer func() { b.removeOlderResults(err) }()
		if b.project, err = c.loadProject(); err != nil {
			return err
		}
		if b.project.dbt != nil {
			if err := b.checkSelection(); err != nil {
				return err
			}
		}
		b.request = protocol.Request{
			Place:       placeOf(b.project.Config),
			Options:     protocol.Options(options),
			Digest:      b.project.Digest,
			Concurrency: b.project.Config.Target.Concurrency,
			FailFast:    planning.failFast,
		}
		return b.run(cmd.Context())
	}
	return cmd
}

// errBusy sends a build back to try again.
var errBusy = errors.New("the target is busy")

func (b *buildRun) run(ctx context.Context) error {
	for {
		err := b.try(ctx)
		if !errors.Is(err, errBusy) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (b *buildRun) try(ctx context.Context) error {
	// A large warehouse takes as long to open as the embedded server does to start.
	var warehouse *prefetchedWarehouse
	dial := dialOptions{beforeHosting: func() {
		if !b.detach {
			warehouse = b.prefetchWarehouse(ctx, b.project.Config)
		}
	}}
	defer func() {
		if warehouse != nil {
			warehouse.closeIfUnused()
		}
	}()
	return b.withTemporal(ctx, b.project.Config, dial, func(t *connection) error {
		switch {
		case t.longRunning():
			return b.onWorkers(ctx, t)
		case b.detach:
			return diag.NeedsService.Errorf("--detach needs a Temporal server that outlives this command").
				WithHint("Start `moult dev` in this project first, or set a Temporal address and run `moult worker`.")
		case t.server != nil:
			return b.inProcess(ctx, t, warehouse)
		default:
			// Another `moult build` has the server, and stops the server when it ends.
			return b.queue(ctx, t)
		}
	})
}

// queue deals with a target that was found busy.
func (b *buildRun) queue(ctx context.Context, t *connection) error {
	other, err := t.Current(ctx)
	switch {
	case err != nil && t.longRunning():
		return err
	case other == nil:
	case !b.wait:
		return diag.BuildRunning.Errorf("build %s of the target %s is already running: moult %s, since %s",
			other.ID, t.Place.Target, other.Command, other.Started.Local().Format(time.DateTime)).
			WithHint("Pass --wait to queue behind it, or stop it with `moult cancel`.")
	case b.waitingFor != other.ID:
		b.waitingFor = other.ID
		b.report(diag.BuildRunning.Noticef("waiting for build %s to end", other.ID))
	}
	return errBusy
}

// start is not interrupted, so that a build which has begun can always be cancelled.
func (b *buildRun) start(ctx context.Context, t *connection) (*builds.Build, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	b.request.Build = apply.NewID()
	return t.Start(context.WithoutCancel(ctx), b.request)
}

func (b *buildRun) onWorkers(ctx context.Context, t *connection) error {
	if p := b.project.dbt; p != nil {
		if err := p.CheckVarsMayTravel(); err != nil {
			return err
		}
	}
	_, noCredentials := b.project.Config.Connection()
	b.request.Attached = !b.detach && noCredentials == nil
	started, err := b.start(ctx, t)
	if errors.Is(err, builds.ErrRunning) {
		return b.queue(ctx, t)
	} else if err != nil {
		return err
	}
	return b.follow(ctx, t, started, "Starting")
}

// inProcess runs the worker in this process too. The worker starts last, so that an unfinished build
// does nothing until it is known to have the same files and flags.
func (b *buildRun) inProcess(ctx context.Context, t *connection, warehouse *prefetchedWarehouse) (err error) {
	acts := activities.New(activities.Source{
		Config: func() (*settings.Config, error) { return b.project.Config, nil },
		Project: func(protocol.Options) (*model.Project, *settings.Config, error) {
			return b.project.Project, b.project.Config, nil
		},
		Open: warehouse.open,

		Withheld: b.withheld.add,
	})
	defer func() { err = errors.Join(err, acts.Close()) }()

	// This worker has the project already, so --vars stays out of the history. The digest covers it.
	b.request.Options.Invocation = ""
	verb := "Resuming"
	build, err := b.resumeOrEnd(ctx, t, acts, b.request.Label().Fingerprint)
	if err == nil && build == nil {
		verb = "Starting"
		build, err = b.start(ctx, t)
	}
	if err != nil {
		return err
	}
	w, err := worker.Start(t.Client, acts, worker.Options{Place: t.Place, Version: version(), SoleWorker: true})
	if err != nil {
		return err
	}
	defer w.Stop()
	t.OwnWorker = true
	if err := t.hostLock.Announce(hostlock.Host{Address: t.address, Holder: b.holder()}); err != nil {
		return localFailure(err)
	}
	return b.follow(ctx, t, build, verb)
}
