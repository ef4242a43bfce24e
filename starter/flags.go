package starter

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
)

// selection holds --select and --exclude.
type selection struct {
	include []string
	exclude []string
}

// selectors unites --select with a command's arguments.
func (s *selection) selectors(args []string) []string { return slices.Concat(args, s.include) }

// selectionFlags adds --select and --exclude, and completes model names.
func (c *cli) selectionFlags(cmd *cobra.Command) *selection {
	s := &selection{}
	// Not StringSlice, which would split on the commas that mean "and".
	cmd.Flags().StringArrayVarP(&s.include, "select", "s",
		nil, "a `selector`: name, glob, tag:x, path:x, state:modified, +x or x+")
	cmd.Flags().StringArrayVar(&s.exclude, "exclude", nil, "leave out what this `selector` matches")
	cmd.ValidArgsFunction = c.completeModels
	for _, flag := range []string{"select", "exclude"} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, c.completeModels))
	}
	return s
}

// completeModels offers model names to a shell.
func (c *cli) completeModels(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if cfg, found := settings.Load(c.configRequest()); !found.HasErrors() {
		if p, _ := native.Load(cfg); p != nil {
			for _, model := range p.Models {
				if strings.HasPrefix(model.Name, typed) {
					names = append(names, model.Name)
				}
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// planning holds the flags that plan and build share.
type planning struct {
	selection *selection
	flags     decide.Options
	failFast  bool
}

// options returns the flags, with a command's arguments as selectors.
func (p *planning) options(args []string) decide.Options {
	options := p.flags
	options.Select, options.Exclude = p.selection.selectors(args), p.selection.exclude
	return options
}

// planningFlags adds the flags that plan and build share.
func (c *cli) planningFlags(cmd *cobra.Command) *planning {
	p := &planning{selection: c.selectionFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&p.flags.FullRefresh, "full-refresh",
		false, "rebuild incremental models from their whole query, and archive the old tables")
	flags.StringVar(&p.flags.Start, "start", "", "replace the window from this cursor `value` on (included)")
	flags.StringVar(&p.flags.End, "end", "", "replace the window up to this cursor `value` (excluded)")
	flags.Var((*positive)(&c.concurrency), "concurrency", "build up to `N` models at once (default: the target's)")
	flags.BoolVar(&p.failFast, "fail-fast", false, "start no more models after a failure")
	flags.BoolVar(&p.flags.AllowMissingMigrationOrigin, "allow-missing-migration-origin",
		false, "go on when the column or model that migrate_from names is not stored")
	flags.BoolVar(&p.flags.AllowSnapshotFullRefresh, "allow-snapshot-full-refresh",
		false, "let --full-refresh start snapshots from scratch")
	flags.BoolVar(&p.flags.AllowHistoryLoss, "allow-history-loss", false, "go on when a change would discard stored history")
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
