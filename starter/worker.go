package starter

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/worker"
)

func init() { register(groupOperate, workerCommand) }

type workerRun struct {
	*cli
	listen string
	drain  time.Duration
	log    *slog.Logger
}

func workerCommand(c *cli) *cobra.Command {
	r := &workerRun{cli: c}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve a target's builds and schedules from this project's folder",
		Long: `Serve a target's builds and schedules on a Temporal cluster, from this project's folder.

Several workers share a build. On SIGTERM a worker takes no more work and finishes
what it has. It logs to standard error, as JSON unless that is a terminal.`,
		Example: "  TEMPORAL_ADDRESS=localhost:7233 moult worker --target prod --listen 127.0.0.1:9464",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.loadConfig()
			if err != nil {
				return err
			}
			// A missing credential is better found now than by the first build.
			if _, err := cfg.Connection(); err != nil {
				return err
			}
			var sdkLog *slog.Logger
			r.log, sdkLog = c.loggers(!isTerminal(c.stderr))
			return c.withTemporal(cmd.Context(), cfg, dialOptions{log: sdkLog}, func(t *connection) error {
				return r.serve(cmd.Context(), t, cfg)
			})
		},
	}
	cmd.Flags().StringVar(&r.listen, "listen", "127.0.0.1:0",
		"the `address` of /healthz, /readyz and /metrics; port 0 takes a free one")
	cmd.Flags().DurationVar(&r.drain, "drain", 5*time.Minute, "how long running models may go on after SIGTERM")
	return cmd
}

func (r *workerRun) serve(ctx context.Context, t *connection, cfg *settings.Config) (err error) {
	if !t.longRunning() {
		return diag.NeedsService.Errorf("a worker needs the address of a Temporal server").
			WithHint("Set temporal.address in moult.yaml, or TEMPORAL_ADDRESS. `moult dev` runs a server " +
				"and a worker together.")
	}
	listener, err := net.Listen("tcp", r.listen)
	if err != nil {
		return diag.PortTaken.Errorf("cannot listen: %v", err).WithHint("Pass another --listen.")
	}
	monitor := worker.NewMonitor(r.log)
	acts := activities.New(r.liveSource(cfg))
	w, err := worker.Start(t.Client, acts, worker.Options{
		Place: t.Place, Version: version(), LongRunning: true, Drain: r.drain, Monitor: monitor,
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	endpoints := &http.Server{Handler: monitor.Handler(t.Client), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = endpoints.Serve(listener) }() // it ends only when it is closed below

	r.log.Info("worker started", "project", t.Place.Project, "target", t.Place.Target, "temporal", t.address,
		"namespace", t.Namespace, "task_queue", t.Place.TaskQueue, "endpoints", "http://"+listener.Addr().String())
	err = serveUntilStopped(ctx, w, nil)
	monitor.Draining()
	r.log.Info("draining", "at_most", r.drain.String())
	w.Stop()
	r.log.Info("worker stopped")
	return errors.Join(err, acts.Close(), endpoints.Close())
}
