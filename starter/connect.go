package starter

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/hostlock"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/starter/builds"
	"github.com/moult/moult/worker"
)

const (
	dialWait = 5 * time.Second
	// hostLockWait is how long another process may take to start or stop its server.
	hostLockWait = 30 * time.Second
)

// connection is a command's client of Temporal: of an outside cluster, another moult
// process's embedded server, or of its own.
type connection struct {
	builds.Target
	address string
	// hostLock is nil on an outside cluster, and server is nil unless this process runs it.
	hostLock *hostlock.Lock
	server   worker.Server
}

// longRunning reports whether the server and its workers outlive this command.
func (t *connection) longRunning() bool {
	return t.hostLock == nil || (t.hostLock.Host != nil && t.hostLock.Host.LongRunning)
}

// dialOptions holds the choices that only some commands make.
type dialOptions struct {
	port int
	log  *slog.Logger
	// beforeHosting, if set, is called before this process starts the embedded server.
	beforeHosting func()
}

// placeOf names the chosen target.
func placeOf(cfg *settings.Config) protocol.Place {
	project := cfg.Name
	if !cfg.Named {
		// Copies in folders of different names that share workers are one project.
		project = cmp.Or(cfg.Temporal.TaskQueue, cfg.Name)
	}
	return protocol.Place{
		Project:   project,
		Target:    cfg.Target.Name,
		TaskQueue: cmp.Or(cfg.Temporal.TaskQueue, "moult-"+project+"-"+cfg.Target.Name),
	}
}

// withTemporal connects for the length of use.
func (c *cli) withTemporal(
	ctx context.Context, cfg *settings.Config, dial dialOptions, use func(*connection) error,
) error {
	t := &connection{Target: builds.Target{Place: placeOf(cfg)}}
	err := c.connect(ctx, t, cfg, dial)
	if err == nil {
		err = use(t)
	}
	if _, fromServer := errors.AsType[serviceerror.ServiceError](err); fromServer {
		err = unreachable(t.address, err)
	}
	if closeErr := t.close(); err == nil {
		err = closeErr
	}
	if t.hostLock != nil && isDiskFull(err) {
		return diskFull()
	}
	return err
}

func (c *cli) connect(ctx context.Context, t *connection, cfg *settings.Config, dial dialOptions) error {
	options, err := clusterOptions(cfg)
	if err != nil {
		return err
	}
	if options.HostPort == "" {
		if options, err = c.localOptions(ctx, t, cfg, dial); err != nil {
			return err
		}
	}
	options.Logger = log.NewStructuredLogger(cmp.Or(dial.log, slog.New(slog.DiscardHandler)))
	t.address, t.Namespace, t.Embedded = options.HostPort, options.Namespace, t.hostLock != nil

	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	if t.Client, err = client.DialContext(ctx, options); err != nil {
		return unreachable(t.address, err)
	}
	return nil
}

// clusterOptions reads Temporal's own settings. Its variables beat moult.yaml, as
// any variable does, and its profile file yields to it.
func clusterOptions(cfg *settings.Config) (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, diag.TemporalUnreachable.Errorf("Temporal's settings cannot be read: %v", err).
			WithHint("Check the TEMPORAL_* variables and the profile that they name.")
	}
	pick := func(variable, inProject, inProfile string) string {
		return cmp.Or(os.Getenv("MOULT_"+variable), os.Getenv(variable), inProject, inProfile)
	}
	options.HostPort = pick("TEMPORAL_ADDRESS", cfg.Temporal.Address, options.HostPort)
	options.Namespace = cmp.Or(pick("TEMPORAL_NAMESPACE", cfg.Temporal.Namespace, options.Namespace),
		client.DefaultNamespace)
	return options, nil
}

// localOptions finds the target's embedded server, or starts it.
func (c *cli) localOptions(
	ctx context.Context, t *connection, cfg *settings.Config, dial dialOptions,
) (_ client.Options, err error) {
	options := client.Options{Namespace: worker.LocalNamespace, WorkerHeartbeatInterval: -1}
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	ctx, cancel := context.WithTimeout(ctx, hostLockWait)
	defer cancel()
	switch t.hostLock, err = hostlock.Acquire(ctx, cfg.Root, cfg.Target.Name); {
	case errors.Is(err, context.DeadlineExceeded):
		return options, diag.ServerInUse.Errorf("another moult process holds this target's embedded server " +
			"and does not answer").
			WithHint("Resume or end that process.")
	case err != nil:
		return options, localFailure(err)
	case t.hostLock.Host != nil:
		options.HostPort = t.hostLock.Host.Address
	default:
		if dial.beforeHosting != nil {
			dial.beforeHosting()
		}
		var notices diag.List
		t.server, notices, err = c.parts.StartServer(t.hostLock.Dir, dial.port)
		if c.report(notices...); err != nil {
			return options, localFailure(err)
		}
		options.HostPort = t.server.Address()
	}
	if options.ConnectionOptions.TLS, err = worker.LocalTLS(t.hostLock.Dir); err != nil {
		return options, localFailure(err)
	}
	return options, nil
}

// isDiskFull also knows the embedded server's answer, which arrives as text.
func isDiskFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || strings.Contains(err.Error(), worker.ErrDiskFull.Error()))
}

func diskFull() error {
	return diag.DiskFull.Errorf("%v", worker.ErrDiskFull).
		WithHint("Free some space, then run the command again. Finished models stay, and the others are as they were.")
}

func localFailure(err error) error {
	if _, isDiagnostic := diag.Of(err); isDiagnostic {
		return err
	}
	if isDiskFull(err) {
		return diskFull()
	}
	return diag.LocalServer.Errorf("%v", err).
		WithHint("The project's .moult folder must be writable. It holds no warehouse data and may be deleted.")
}

func unreachable(address string, err error) error {
	return diag.TemporalUnreachable.Errorf("Temporal at %s: %v", address, err).
		WithHint("Check that it is running, and its address, namespace and credentials: " +
			"`temporal` in moult.yaml, or the TEMPORAL_* variables.")
}

func (t *connection) close() (err error) {
	if t.server != nil {
		err = t.hostLock.Withdraw()
	}
	if t.Client != nil {
		t.Client.Close()
	}
	if t.server != nil {
		err = errors.Join(err, t.server.Stop())
	}
	if t.hostLock != nil {
		err = errors.Join(err, t.hostLock.Release())
	}
	return err
}
