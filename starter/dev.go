package starter

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/hostlock"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/worker"
)

func init() { register(groupOperate, devCommand) }

// devDrain is short, as someone is waiting and the build resumes at the next start.
const devDrain = 2 * time.Second

type devRun struct {
	*cli
	port, uiPort uint16
	log          *slog.Logger
}

func devCommand(c *cli) *cobra.Command {
	r := &devRun{cli: c}
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Keep a Temporal server, a worker, schedules and the web UI running",
		Long: `Keep the target's embedded Temporal server running, with a worker, its schedules and
Temporal's web UI, all on 127.0.0.1. Other commands in the project find and use it.
The web UI opens only by the link that is printed, and other users of the machine
can reach neither it nor the server.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.loadConfig()
			if err != nil {
				return err
			}
			if options, err := clusterOptions(cfg); err != nil {
				return err
			} else if options.HostPort != "" {
				return diag.ServerInUse.Errorf("this project uses the Temporal server at %s, so no command would find "+
					"an embedded one",
					options.HostPort).
					WithHint("Run `moult worker` for that server, or unset the address.")
			}
			var sdkLog *slog.Logger
			r.log, sdkLog = c.loggers(false)
			dial := dialOptions{port: int(r.port), log: sdkLog}
			return c.withTemporal(cmd.Context(), cfg, dial, func(t *connection) error {
				return r.serve(cmd.Context(), t, cfg)
			})
		},
	}
	cmd.Flags().Uint16Var(&r.port, "port", 0, "Temporal's `port` (default: a free one)")
	cmd.Flags().Uint16Var(&r.uiPort, "ui-port", 0, "the web UI's `port` (default: a free one)")
	return cmd
}

func (r *devRun) serve(ctx context.Context, t *connection, cfg *settings.Config) (err error) {
	if host := t.hostLock.Host; host != nil {
		busy := diag.ServerInUse.Errorf("%s already runs this target's Temporal server", host.Holder)
		if host.LongRunning {
			return busy.WithHint("Its web UI is at %s", host.UI)
		}
		return busy.WithHint("Try again when it has ended.")
	}
	ui, err := t.server.ServeUI(int(r.uiPort))
	if err != nil {
		return err
	}
	acts := activities.New(r.liveSource(cfg))
	defer func() { err = errors.Join(err, acts.Close()) }()
	if _, err := r.resumeOrEnd(ctx, t, acts, ""); err != nil {
		return err
	}
	w, err := worker.Start(t.Client, acts, worker.Options{
		Place: t.Place, Version: version(), SoleWorker: true, LongRunning: true, Drain: devDrain,
		Monitor: worker.NewMonitor(r.log),
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	host := hostlock.Host{Address: t.address, UI: ui, Holder: r.holder(), LongRunning: true}
	if err := t.hostLock.Announce(host); err != nil {
		return localFailure(err)
	}

	certificate := worker.CertificatePath(t.hostLock.Dir)
	r.printf("Web UI:     %s\nTemporal:   %s\nTask queue: %s\n", ui, t.address, report.Harmless(t.Place.TaskQueue))
	r.printf("Temporal's own command connects like this:\n"+
		"  temporal workflow list --address %s --tls-ca-path %s --tls-cert-path %[2]s --tls-key-path %[2]s\n",
		t.address, report.Harmless(shellWord(certificate)))
	r.printf("Serving %s on %s. Press Ctrl-C to stop.\n", report.Harmless(t.Place.Project),
		report.Harmless(t.Place.Target))
	r.resultNow(map[string]string{
		"ui": ui, "address": t.address, "certificate": certificate, "namespace": t.Namespace,
		"task_queue": t.Place.TaskQueue,
	})
	return serveUntilStopped(ctx, w, t.server.DiskFull())
}
