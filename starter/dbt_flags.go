package starter

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/internal/load/settings"
)

// forDbt marks a flag that only a dbt project takes.
const forDbt = "dbt"

// dbtSwitches and dbtSettings are dbt's global flags that help does not list. Most ask for nothing that moult does.
const (
	dbtSwitches = "partial-parse partial-parse-file-diff static-parser use-experimental-parser " +
		"send-anonymous-usage-stats populate-cache cache-selected-only introspect log-cache-events use-colors-file " +
		"use-fast-test-edges macro-debugging single-threaded show-all-deprecations show-resource-report " +
		"export-saved-queries include-saved-query favor-state defer"
	dbtSettings = "log-path log-level-file log-format-file log-file-max-bytes printer-width partial-parse-file-path " +
		"record-timing-info defer-state sqlparse"
)

// idleFlags makes hidden flags that set no variable, from lists of names. Each switch has its opposite too.
func idleFlags(switches, settings string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	for _, name := range strings.Fields(switches) {
		flags.Bool(name, false, "")
		flags.Bool("no-"+name, false, "")
	}
	for _, name := range strings.Fields(settings) {
		flags.String(name, "", "")
	}
	return hidden(flags)
}

func hidden(flags *pflag.FlagSet) *pflag.FlagSet {
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return flags
}

// addIdle lets a command take flags of dbt's that have no effect, or that refusedFlags names.
func addIdle(cmd *cobra.Command, switches, settings string) {
	addForDbt(cmd.Flags(), idleFlags(switches, settings))
}

// addEmptyFlag adds --empty.
func (c *cli) addEmptyFlag(cmd *cobra.Command) {
	flags := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	flags.BoolVar(&c.dbtFlags.Empty, "empty", false, "dbt: have each ref and source give no rows")
	flags.AddFlagSet(idleFlags("empty", ""))
	addForDbt(cmd.Flags(), flags)
}

// addDbtFlags adds dbt's global flags, which may stand before the command.
func (c *cli) addDbtFlags(root *cobra.Command) {
	flags, f := pflag.NewFlagSet(forDbt, pflag.ContinueOnError), &c.dbtFlags
	flags.StringVar(&f.ProfilesDir, "profiles-dir", "", "dbt: the `folder` of profiles.yml")
	flags.StringVar(&f.Profile, "profile", "", "dbt: the `name` of a profile, in place of dbt_project.yml's")
	flags.StringVar(&f.Vars, "vars", "", "dbt: variables, as a `mapping` in YAML")
	flags.StringVar(&f.TargetPath, "target-path", "", "dbt: the `folder` for artifacts (default: target)")
	flags.StringVar(&f.State, "state", "", "dbt: a `folder` with the artifacts of an earlier run")
	flags.BoolVar(&f.WarnError, "warn-error", false, "dbt: make each of dbt's warnings an error")
	flags.StringVar(&f.WarnErrorOptions, "warn-error-options", "",
		"dbt: a `mapping` of dbt's warnings under error, warn and silence")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "dbt: print only results and errors")
	flags.String("log-level", "", "dbt: print nothing below this `level`: debug, info, warn, error or none")
	flags.String("log-format", "", "dbt: with the `format` json, print dbt's events, one to a line")
	flags.Bool("no-write-json", false, "dbt: write no manifest.json, run_results.json or sources.json")

	others := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	others.BoolVarP(&c.verbose, "debug", "d", false, "")
	for _, name := range []string{"use-colors", "write-json", "print", "version-check"} {
		others.Bool(name, true, "")
	}
	// A command that has one of these two hides it with its own.
	others.BoolP("fail-fast", "x", false, "")
	others.StringVar(&f.IndirectSelection, "indirect-selection", "", "")
	flags.AddFlagSet(hidden(others))
	flags.AddFlagSet(idleFlags("debug quiet use-colors print version-check fail-fast "+dbtSwitches, dbtSettings))
	addForDbt(root.PersistentFlags(), flags)
}

// addDbtSelection adds the flags by which dbt selects, beyond --select and --exclude.
func (c *cli) addDbtSelection(cmd *cobra.Command, s *selection) {
	flags, f := pflag.NewFlagSet(forDbt, pflag.ContinueOnError), &c.dbtFlags
	flags.StringVar(&f.Selector, "selector", "", "dbt: the `name` of a selector in selectors.yml")
	flags.StringVar(&f.IndirectSelection, "indirect-selection", "",
		"dbt: the `mode` for tests of selected nodes: eager, cautious, buildable or empty")
	flags.StringArrayVar(&f.ResourceTypes, "resource-type", nil, "dbt: keep only nodes of this `type`")
	flags.StringArrayVar(&f.ExcludeResourceTypes, "exclude-resource-type", nil, "dbt: leave out nodes of this `type`")
	flags.Var((*positive)(&c.concurrency), "threads", "dbt: work on up to `N` nodes at once")
	flags.StringArrayVarP(&s.models, "models", "m", nil, "")
	cobra.CheckErr(flags.MarkHidden("models"))
	addForDbt(cmd.Flags(), flags)
}

func addForDbt(to, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) { flag.Annotations = map[string][]string{forDbt: nil} })
	to.AddFlagSet(flags)
}

// listFlags are dbt's flags that take several values in a row, by the name that moult knows each by.
var listFlags = map[string]string{
	"-s": "--select", "--select": "--select", "-m": "--models", "--models": "--models", "--model": "--models",
	"--exclude": "--exclude", "--resource-type": "--resource-type", "--resource-types": "--resource-type",
	"--exclude-resource-type": "--exclude-resource-type", "--exclude-resource-types": "--exclude-resource-type",
	"--output-keys": "--output-keys",
}

// inDbtsGrammar gives each value of such a flag the flag of its own, if the command is for a dbt project.
// `--exclude a b` would otherwise select b.
func inDbtsGrammar(args []string) []string {
	dir := pflag.NewFlagSet("", pflag.ContinueOnError)
	dir.ParseErrorsAllowlist.UnknownFlags, dir.Usage = true, func() {}
	folder := dir.StringP("project-dir", "C", "", "")
	_ = dir.Parse(args) // the command reports what is wrong
	if root, err := settings.FindRoot(*folder); err != nil || !settings.IsDbt(root) {
		return args
	}
	var spelled []string
	list := ""
	for i, arg := range args {
		switch {
		case arg == "--":
			return append(spelled, args[i:]...)
		case listFlags[arg] != "" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			list = listFlags[arg]
		case strings.HasPrefix(arg, "-") || list == "":
			spelled, list = append(spelled, arg), ""
		default:
			spelled = append(spelled, list+"="+arg)
		}
	}
	return spelled
}
