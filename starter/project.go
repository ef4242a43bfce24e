package starter

import (
	"context"
	"fmt"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

// project is a loaded project of either kind. One of native and dbt is set.
type project struct {
	*model.Project
	Config *settings.Config
	native *native.Project
	dbt    *dbt.Project
}

// errUnparsed fails a command in a dbt project that does not parse, for which dbt's exit status is 2.
var errUnparsed = fmt.Errorf("the project does not parse: %w", errReported)

// unusable is an error that has yet to be reported, and for which dbt's exit status is 2.
type unusable struct{ error }

func (u unusable) Unwrap() error { return u.error }

func (c *cli) configRequest() settings.Request {
	return settings.Request{Dir: c.dir, Target: c.target, Concurrency: c.concurrency, Adapters: c.parts.Adapters}
}

// dbtRequest is the request for the dbt project that the command is run in, if it is run in one.
func (c *cli) dbtRequest() (dbt.Request, bool) {
	root, err := settings.FindRoot(c.dir)
	flags := withoutUnusedState(c.dbtFlags, root)
	flags.Target, flags.Threads = c.target, c.concurrency
	return dbt.Request{Root: root, Flags: flags, Adapters: c.parts.Adapters}, err == nil && settings.IsDbt(root)
}

// loadConfig reads the settings and reports what is wrong with them.
func (c *cli) loadConfig() (*settings.Config, error) {
	if request, isDbt := c.dbtRequest(); isDbt {
		cfg, found := dbt.LoadConfig(request)
		if err := c.useConfig(cfg, found); err != nil {
			return nil, errUnparsed
		}
		return cfg, c.recoverEdits(cfg.Root)
	}
	cfg, found := settings.Load(c.configRequest())
	if err := c.useConfig(cfg, found); err != nil {
		return nil, err
	}
	if c.dbtOnlyFlag != "" {
		return nil, diag.Usage.Errorf("%s is for dbt projects, and %s is a native one", c.dbtOnlyFlag, cfg.Root)
	}
	return cfg, c.recoverEdits(cfg.Root)
}

func (c *cli) useConfig(cfg *settings.Config, found diag.List) error {
	c.root, c.secrets = cfg.Root, cfg.Secrets
	if cfg.Temporary != "" {
		c.temporary = append(c.temporary, cfg.Temporary)
	}
	if err := c.check(found); err != nil {
		return err
	}
	// The folder must be found again after openWarehouse has changed the current one.
	c.dir = cfg.Root
	return nil
}

// recoverEdits keeps a command from reading files that a killed rename left half written.
func (c *cli) recoverEdits(root string) error {
	undone, err := filetx.Recover(context.Background(), root)
	c.report(undone...)
	return err
}

// loadProject compiles the project and reports its warnings and errors.
func (c *cli) loadProject() (*project, error) {
	if request, isDbt := c.dbtRequest(); isDbt {
		return c.loadDbt(request)
	}
	cfg, err := c.loadConfig()
	if err != nil {
		return nil, err
	}
	p, found := native.Load(cfg)
	if err := c.check(found); err != nil {
		return nil, err
	}
	return &project{Project: p.Project, Config: cfg, native: p}, nil
}

func (c *cli) loadDbt(request dbt.Request) (*project, error) {
	c.root = request.Root
	if err := c.recoverEdits(request.Root); err != nil {
		return nil, err
	}
	p, found := dbt.Load(context.Background(), request)
	if !found.HasErrors() {
		c.loaded = p
		c.describeEvents()
	}
	if err := c.useConfig(p.Config, found); err != nil {
		return nil, errUnparsed
	}
	return &project{Project: p.Project, Config: p.Config, dbt: p}, nil
}

// loadNative is loadProject for a command that edits moult's own file format.
func (c *cli) loadNative() (*native.Project, error) {
	if request, isDbt := c.dbtRequest(); isDbt {
		return nil, diag.Unsupported.Errorf("%s needs a native project, and %s is a dbt project", c.command,
			request.Root)
	}
	p, err := c.loadProject()
	if err != nil {
		return nil, err
	}
	return p.native, nil
}

// needDbt is dbtRequest for a command that only a dbt project has.
func (c *cli) needDbt() (dbt.Request, error) {
	request, isDbt := c.dbtRequest()
	if c.root = request.Root; isDbt {
		return request, nil
	}
	if _, err := settings.FindRoot(c.dir); err != nil {
		return request, unusable{err}
	}
	return request, diag.Usage.Errorf("%s is for dbt projects, and %s is a native one", c.command, request.Root).
		WithHint("`moult build` builds seeds, snapshots and models, and runs their audits.")
}
