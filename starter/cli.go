package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/secret"
)

// cli is one run of the command line. It is not safe for concurrent use.
type cli struct {
	parts Parts
	stdin io.Reader
	// stdout takes results as text. Under --json it discards them.
	stdout io.Writer
	stderr io.Writer

	dir         string
	target      string
	concurrency int
	json        bool
	noColor     bool
	verbose     bool

	// command names this run to another process, as in "moult build".
	command string
	// root is the project's folder, once it is known.
	root string
	// secrets are kept out of diagnostics, once the settings are read.
	secrets     *secret.Set
	diagnostics diag.List
	document    any
	// documentOut is standard output, while it still awaits the --json document.
	documentOut io.Writer
}

// errReported fails a command that has already said why.
var errReported = errors.New("the command failed")

func (c *cli) configRequest() settings.Request {
	return settings.Request{Dir: c.dir, Target: c.target, Concurrency: c.concurrency, Adapters: c.parts.Adapters}
}

// loadConfig reads the settings and reports what is wrong with them.
func (c *cli) loadConfig() (*settings.Config, error) {
	cfg, found := settings.Load(c.configRequest())
	if cfg != nil {
		c.root, c.secrets = cfg.Root, cfg.Secrets
	}
	if err := c.check(found); err != nil {
		return nil, err
	}
	// The folder must be found again after openWarehouse has changed the current one.
	c.dir = cfg.Root
	// No command may read files that a killed rename left half written.
	undone, err := filetx.Recover(context.Background(), cfg.Root)
	if c.report(undone...); err != nil {
		return nil, err
	}
	return cfg, nil
}

// loadProject compiles the project and reports its warnings and errors.
func (c *cli) loadProject() (*native.Project, error) {
	cfg, err := c.loadConfig()
	if err != nil {
		return nil, err
	}
	p, found := native.Load(cfg)
	if err := c.check(found); err != nil {
		return nil, err
	}
	return p, nil
}

type access bool

const (
	readOnly  access = true
	readWrite access = false
)

// openWarehouse connects to the target. The caller closes the result.
func (c *cli) openWarehouse(ctx context.Context, cfg *settings.Config, mode access) (adapters.Warehouse, error) {
	options, err := cfg.Connection()
	if err != nil {
		return adapters.Warehouse{}, err
	}
	// A relative path inside SQL starts at the project's root.
	if err := os.Chdir(cfg.Root); err != nil {
		return adapters.Warehouse{}, err
	}
	options.ReadOnly = mode == readOnly
	options.Holder = c.holder()
	pool, err := cfg.Adapter.Open(ctx, options)
	if err != nil {
		return adapters.Warehouse{}, err
	}
	return adapters.Warehouse{Pool: pool, Dialect: cfg.Adapter.Dialect, Secrets: cfg.Secrets}, nil
}

// withWarehouse connects to the target for the length of use.
func (c *cli) withWarehouse(ctx context.Context, cfg *settings.Config, mode access, use func(adapters.Warehouse) error) error {
	wh, err := c.openWarehouse(ctx, cfg, mode)
	if err != nil {
		return err
	}
	err = use(wh)
	if closeErr := wh.Close(); err == nil {
		err = closeErr
	}
	return err
}

func (c *cli) holder() string {
	return fmt.Sprintf("%s (process %d)", c.command, os.Getpid())
}
