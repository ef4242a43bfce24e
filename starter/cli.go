package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/artifact"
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
	quiet       bool
	// dbtFlags is the command line in dbt's terms, and dbtOnlyFlag a flag on it that no native project takes.
	dbtFlags    dbt.Flags
	dbtOnlyFlag string
	// loaded is the dbt project, once it is, and runID what its build is known by.
	loaded   *dbt.Project
	runID    string
	noPrint  bool
	logLevel artifact.Level
	// eventsOut is standard output under --log-format json, and eventLog what writes to it.
	eventsOut io.Writer
	eventLog  *artifact.Events
	// temporary lists the folders to remove when the command ends.
	temporary []string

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
func (c *cli) withWarehouse(
	ctx context.Context, cfg *settings.Config, mode access, use func(adapters.Warehouse) error,
) error {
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
