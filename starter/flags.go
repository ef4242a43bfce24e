package starter

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

// selection holds --select and --exclude.
type selection struct {
	include []string
	exclude []string
	// models is dbt's old name for --select.
	models []string
}

// selectors unites --select with a command's arguments.
func (s *selection) selectors(args []string) []string {
	return slices.Concat(args, s.include, s.models)
}

// selecting has a dbt project loaded for a selection, which its templates can see.
func (c *cli) selecting(s *selection, args []string) {
	c.dbtFlags.Select, c.dbtFlags.Exclude = s.selectors(args), s.exclude
	if c.dbtFlags.Which == "list" && s.models != nil {
		c.dbtFlags.ResourceTypes = []string{"model"}
	}
}

// buildOptions gives the flags of a build, and has a dbt project loaded for them.
func (c *cli) buildOptions(options decide.Options, failFast bool) decide.Options {
	f := &c.dbtFlags
	if _, isDbt := c.dbtRequest(); isDbt {
		f.Select, f.Exclude, f.FullRefresh, f.FailFast = options.Select, options.Exclude, options.FullRefresh, failFast
		options.Command, options.Invocation = f.Which, f.Encode()
	}
	return options
}

// selectionFlags adds --select and --exclude, and completes model names.
func (c *cli) selectionFlags(cmd *cobra.Command) *selection {
	s := &selection{}
	// Not StringSlice, which would split on the commas that mean "and".
	cmd.Flags().StringArrayVarP(&s.include, "select", "s",
		nil, "a `selector`: name, glob, tag:x, path:x, state:modified, +x or x+")
	cmd.Flags().StringArrayVar(&s.exclude, "exclude", nil, "leave out what this `selector` matches")
	c.addDbtSelection(cmd, s)
	cmd.ValidArgsFunction = c.completeModels
	for _, flag := range []string{"select", "exclude"} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, c.completeModels))
	}
	return s
}

// completeModels offers model names to a shell.
func (c *cli) completeModels(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	var p *model.Project
	if request, isDbt := c.dbtRequest(); isDbt {
		loaded, _ := dbt.Load(cmd.Context(), request)
		p = loaded.Project
	} else if cfg, found := settings.Load(c.configRequest()); !found.HasErrors() {
		loaded, _ := native.Load(cfg)
		p = loaded.Project
	}
	for _, m := range cmp.Or(p, &model.Project{}).Models {
		if strings.HasPrefix(m.Name, typed) {
			names = append(names, m.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// planning holds the flags that plan and build share.
type planning struct {
	cli       *cli
	selection *selection
	flags     decide.Options
	failFast  bool
}

// options returns the flags, with a command's arguments as selectors.
func (p *planning) options(args []string) decide.Options {
	options := p.flags
	options.Select, options.Exclude = p.selection.selectors(args), p.selection.exclude
	if len(options.Select) == 0 {
		for _, column := range options.Refill {
			options.Select = append(options.Select, column[:max(strings.LastIndex(column, "."), 0)])
		}
		options.Select = slices.DeleteFunc(options.Select, func(name string) bool { return name == "" })
	}
	return p.cli.buildOptions(options, p.failFast)
}

// planningFlags adds the flags that plan and build share.
func (c *cli) planningFlags(cmd *cobra.Command) *planning {
	p := &planning{cli: c, selection: c.selectionFlags(cmd)}
	c.addEmptyFlag(cmd)
	addIdle(cmd, "show", "sample event-time-start event-time-end")
	flags := cmd.Flags()
	flags.BoolVarP(&p.flags.FullRefresh, "full-refresh", "f",
		false, "rebuild incremental models from their whole query, and archive the old tables")
	flags.StringVar(&p.flags.Start, "start", "", "replace the window from this cursor `value` on (included)")
	flags.StringVar(&p.flags.End, "end", "", "replace the window up to this cursor `value` (excluded)")
	flags.StringArrayVar(&p.flags.Refill, "refill",
		nil, "fill this `MODEL.COLUMN` in the stored rows, by key, and write nothing else")
	flags.Var((*positive)(&c.concurrency), "concurrency", "build up to `N` models at once (default: the target's)")
	flags.BoolVarP(&p.failFast, "fail-fast", "x", false, "start no more models after a failure")
	flags.BoolVar(&p.flags.AllowMissingMigrationOrigin, "allow-missing-migration-origin",
		false, "go on when the column or model that migrate_from names is not stored")
	flags.BoolVar(&p.flags.AllowSnapshotFullRefresh, "allow-snapshot-full-refresh",
		false, "let --full-refresh start snapshots from scratch")
	flags.BoolVar(&p.flags.AllowHistoryLoss, "allow-history-loss", false,
		"go on when a change would discard stored history")
	flags.BoolVar(&p.flags.Adopt, "adopt", false, "take over relations that another project or target built")
	return p
}

// positive is a flag's whole number above zero. Zero means that it was not given.
type positive int

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number, 1 or more")
	}
	*p = positive(n)
	return nil
}

func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Type() string { return "int" }
