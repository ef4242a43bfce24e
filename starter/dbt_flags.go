package starter

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
)

// forDbt marks a flag that only a dbt project takes.
const forDbt = "dbt"

// dbtSwitches and dbtSettings are dbt's global flags that ask for nothing which moult does otherwise or not at all.
var (
	dbtSwitches = strings.Fields("partial-parse partial-parse-file-diff static-parser use-experimental-parser version-check " +
		"send-anonymous-usage-stats populate-cache cache-selected-only introspect log-cache-events use-colors-file " +
		"use-fast-test-edges")
	dbtSettings = strings.Fields("log-path log-level-file log-format-file log-file-max-bytes printer-width")
)

// addDbtFlags adds dbt's global flags, which may stand before the command.
func (c *cli) addDbtFlags(root *cobra.Command) {
	flags, f := pflag.NewFlagSet(forDbt, pflag.ContinueOnError), &c.dbtFlags
	flags.StringVar(&f.ProfilesDir, "profiles-dir", "", "dbt: the `folder` of profiles.yml")
	flags.StringVar(&f.Profile, "profile", "", "dbt: the `name` of a profile, in place of dbt_project.yml's")
	flags.StringVar(&f.Vars, "vars", "", "dbt: variables, as a `mapping` in YAML")
	flags.StringVar(&f.TargetPath, "target-path", "", "dbt: the `folder` for artifacts (default: target)")
	flags.StringVar(&f.State, "state", "", "dbt: a `folder` with the artifacts of an earlier run")
	flags.BoolVar(&f.WarnError, "warn-error", false, "dbt: fail on a test's warning")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "dbt: print only results and errors")

	hidden := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	hidden.BoolVar(&c.noColor, "no-use-colors", false, "")
	hidden.BoolVarP(&c.verbose, "debug", "d", false, "")
	for _, name := range []string{"use-colors", "no-debug", "no-quiet", "write-json"} {
		hidden.Bool(name, false, "")
	}
	for _, name := range dbtSwitches {
		hidden.Bool(name, false, "")
		hidden.Bool("no-"+name, false, "")
	}
	for _, name := range dbtSettings {
		hidden.String(name, "", "")
	}
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
	addForDbt(root.PersistentFlags(), flags)
}

// addDbtSelection adds the flags by which dbt selects, beyond --select and --exclude.
func (c *cli) addDbtSelection(cmd *cobra.Command, s *selection) {
	flags, f := pflag.NewFlagSet(forDbt, pflag.ContinueOnError), &c.dbtFlags
	flags.StringVar(&f.Selector, "selector", "", "dbt: the `name` of a selector in selectors.yml")
	flags.StringVar(&f.IndirectSelection, "indirect-selection", "", "dbt: the `mode` for tests of selected nodes: eager, cautious, buildable or empty")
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

// noteDbtFlags finishes the flags of a command that has been understood.
func (c *cli) noteDbtFlags(cmd *cobra.Command) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if _, only := flag.Annotations[forDbt]; only {
			c.dbtOnlyFlag = "--" + flag.Name
		}
	})
	f := &c.dbtFlags
	f.Which = cmp.Or(map[string]string{"ls": "list", "plan": "build", "validate": "build", "create": "build"}[cmd.Name()], cmd.Name())
	f.TargetPath = cmp.Or(f.TargetPath, settings.DbtVariable("TARGET_PATH"))
	f.State = cmp.Or(f.State, settings.DbtVariable("STATE"))
	f.IndirectSelection = cmp.Or(f.IndirectSelection, settings.DbtVariable("INDIRECT_SELECTION"))
	if f.ProfilesDir != "" {
		// Opening the warehouse changes the current folder.
		f.ProfilesDir, _ = filepath.Abs(f.ProfilesDir)
	}
	f.WarnError, f.StoreFailures = f.WarnError || dbtSwitch("WARN_ERROR"), f.StoreFailures || dbtSwitch("STORE_FAILURES")
}

// dbtSwitch reads one of dbt's environment variables that are on or off.
func dbtSwitch(name string) bool {
	on, _ := header.ParseBool(settings.DbtVariable(name))
	return on || settings.DbtVariable(name) == "1"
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
