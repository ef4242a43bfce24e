package starter

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/render"
)

func init() {
	register(groupDbt, parseCommand)
	register(groupDbt, cleanCommand)
	register(groupDbt, runOperationCommand)
	register(groupDbt, func(*cli) *cobra.Command {
		return refusedCommand("clone", "Build the nodes in this target, or clone them with dbt.")
	})
	register(groupDbt, func(*cli) *cobra.Command {
		return refusedCommand("retry", "Run `moult build --select result:error+ result:fail+ result:skipped "+
			"--state target`. A killed build resumes when its own command is run again.")
	})
}

// refusedCommand is a command of dbt's that moult does not have.
func refusedCommand(name, hint string) *cobra.Command {
	return &cobra.Command{
		Use: name, Hidden: true, FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return unusable{diag.FlagRefused.Errorf("there is no `%s`", cmd.CommandPath()).WithHint("%s", hint)}
		},
	}
}

// loadOnlyDbt is loadProject for a command that only a dbt project has.
func (c *cli) loadOnlyDbt() (*project, error) {
	request, err := c.needDbt()
	if err != nil {
		return nil, err
	}
	return c.loadDbt(request)
}

// direct lets use work on a dbt project's warehouse, to which it connects when that is first needed.
func (c *cli) direct(ctx context.Context, p *project, mode access, use func(dbt.Direct) error) error {
	catalog := c.lazyCatalog(p.Config)
	catalog.mode = mode
	var oneAtATime sync.Mutex
	err := use(dbt.Direct{
		Project: p.dbt, Version: version(), Catalog: catalog, Modified: c.modifiedTest(ctx, p.Project, p.Config),
		Log: func(level render.Level, message string) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			c.logTemplate(level, message)
		},
	})
	if err == nil && catalog.inTransaction {
		_, err = catalog.Run(ctx, "COMMIT")
	}
	if closeErr := catalog.Close(); err == nil {
		err = closeErr
	}
	return err
}

func parseCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "parse",
		Short: "Check a dbt project's files, and write manifest.json",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			p, err := c.loadOnlyDbt()
			if err != nil {
				return err
			}
			if err := p.dbt.WriteManifest(version(), nil); err != nil {
				return err
			}
			c.result(map[string]int{"nodes": len(p.dbt.Manifest.Nodes)})
			c.say("Parsed " + diag.Count(len(p.dbt.Manifest.Nodes), "node") + ".")
			return nil
		},
	}
	addIdle(cmd, "", "threads")
	return cmd
}

func cleanCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove a dbt project's clean-targets, but nothing outside it",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			request, err := c.needDbt()
			if err != nil {
				return err
			}
			removed, found := dbt.Clean(request)
			if c.check(found) != nil {
				return errUnparsed
			}
			c.result(map[string]any{"removed": append([]string{}, removed...)})
			for _, path := range removed {
				c.say("Cleaned " + path)
			}
			return nil
		},
	}
	addIdle(cmd, "clean-project-files-only", "")
	return cmd
}

func runOperationCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run-operation MACRO",
		Short:   "Call a macro of a dbt project",
		Long:    "Calls a macro. Its statements run as they are: nothing that they drop is archived.",
		Example: `  moult run-operation grant_select --args '{role: reporter}'`,
		Args:    cobra.ExactArgs(1),
	}
	given := cmd.Flags().String("args", "", "the macro's arguments, as a `mapping` in YAML")
	addIdle(cmd, "", "threads")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kwargs, err := dbt.ParseMapping("--args", *given)
		if err != nil {
			return unusable{err}
		}
		p, err := c.loadOnlyDbt()
		if err != nil {
			return err
		}
		if err := p.dbt.CheckMacro(args[0]); err != nil {
			return unusable{err}
		}
		return c.direct(cmd.Context(), p, readWrite, func(d dbt.Direct) error {
			return d.RunOperation(cmd.Context(), args[0], kwargs)
		})
	}
	return cmd
}
