package starter

import (
	"context"
	"io"
	"log/slog"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/worker"
)

// liveSource reads the project's folder again for each build, so that a long-running
// worker builds the files as they are at that time.
func (c *cli) liveSource(started *settings.Config) activities.Source {
	// Activities run concurrently, and their diagnostics belong to the build.
	quiet := func() *cli {
		return &cli{
			parts: c.parts, dir: started.Root, target: started.Target.Name, command: c.command, dbtFlags: c.dbtFlags,
			stdout: io.Discard, stderr: io.Discard,
		}
	}
	return activities.Source{
		Config: func() (*settings.Config, error) {
			q := quiet()
			cfg, err := q.loadConfig()
			return cfg, q.explain(err)
		},
		Project: func(options protocol.Options) (_ *model.Project, _ *settings.Config, err error) {
			q := quiet()
			if q.dbtFlags, err = q.dbtFlags.With(options.Invocation); err != nil {
				return nil, nil, err
			}
			p, err := q.loadProject()
			if err != nil {
				return nil, nil, q.explain(err)
			}
			return p.Project, p.Config, nil
		},
		Open: c.openForWorker,
	}
}

// explain puts the diagnostics that were reported in the place of a bare failure.
func (c *cli) explain(err error) error {
	if err != nil && c.diagnostics.HasErrors() {
		return c.diagnostics
	}
	return err
}

func (c *cli) openForWorker(ctx context.Context, cfg *settings.Config) (adapters.Warehouse, error) {
	return c.openWarehouse(ctx, cfg, readWrite)
}

// loggers returns a long-running worker's log, and the one for Temporal's SDK, which
// says only what is wrong unless --verbose is given.
func (c *cli) loggers(asJSON bool) (own, sdk *slog.Logger) {
	handler := func(level slog.Level) slog.Handler {
		options := &slog.HandlerOptions{Level: level}
		if asJSON {
			return slog.NewJSONHandler(c.stderr, options)
		}
		return slog.NewTextHandler(c.stderr, options)
	}
	if c.verbose {
		return slog.New(handler(slog.LevelDebug)), slog.New(handler(slog.LevelInfo))
	}
	return slog.New(handler(slog.LevelInfo)), slog.New(withoutEchoes{handler(slog.LevelWarn)})
}

// withoutEchoes drops the SDK's records of how an attempt ended. They repeat the
// worker's own, and call a cancellation an error.
type withoutEchoes struct{ slog.Handler }

func (h withoutEchoes) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == "Activity error." || record.Message == "RecordActivityHeartbeat with error" {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h withoutEchoes) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutEchoes{h.Handler.WithAttrs(attrs)}
}

// serveUntilStopped returns on a signal, or with the error that stopped the worker.
// diskFull is the embedded server's, or nil.
func serveUntilStopped(ctx context.Context, w *worker.Worker, diskFull <-chan struct{}) error {
	select {
	case <-diskFull:
		return worker.ErrDiskFull
	case <-ctx.Done():
		return nil
	case err := <-w.Failed():
		return err
	}
}
