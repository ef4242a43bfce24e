package starter

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/load/settings"
)

var (
	// dbtsCommands are the commands that dbt has too, by the names that templates see.
	dbtsCommands = append(strings.Fields("list parse deps clean debug"), runningCommands...)
	// runningCommands are those of them that read the warehouse.
	runningCommands = strings.Fields("build run seed snapshot test compile show run-operation generate freshness")

	// flagsFromVariables may be set by a DBT_ variable, and flagsFromProject also under flags in dbt_project.yml.
	flagsFromVariables = append(strings.Fields("full-refresh empty store-failures target-path state resource-type "+
		"exclude-resource-type print quiet defer sample event-time-start event-time-end"), flagsFromProject...)
	flagsFromProject = strings.Fields("fail-fast indirect-selection warn-error warn-error-options write-json debug " +
		"log-level log-format use-colors version-check")

	// commandsOfFlag lists the commands on which a flag counts, if that is not all which have it. A variable that was
	// set for dbt must not silence moult's own commands.
	commandsOfFlag = map[string][]string{
		"empty": {"build", "run", "snapshot", "compile"}, "sample": {"build", "run"},
		"event-time-start": {"build", "run"}, "event-time-end": {"build", "run"},
		"resource-type": {"build", "test", "list"}, "exclude-resource-type": {"build", "test", "list"},
		"defer": runningCommands,
		"quiet": dbtsCommands, "debug": dbtsCommands, "log-level": dbtsCommands, "log-format": dbtsCommands,
	}

	// refusedFlags would change a result, and are not honoured. Each has its way out.
	refusedFlags = map[string]string{
		"defer":                       "Build the selected nodes' parents too, as in --select +orders.",
		"sample":                      "Use --empty, or a filter in the model that depends on the target.",
		"event-time-start":            "It is for microbatch models, which dbt must build.",
		"event-time-end":              "It is for microbatch models, which dbt must build.",
		"static":                      "moult writes manifest.json and catalog.json, and has no site to show them.",
		"no-inject-ephemeral-ctes":    "Compiled SQL always has its ephemeral parents.",
		"no-clean-project-files-only": "Remove a folder outside the project yourself.",
	}
)

// noteDbtFlags finishes the flags of a command that has been understood.
func (c *cli) noteDbtFlags(cmd *cobra.Command) error {
	flags, f := cmd.Flags(), &c.dbtFlags
	flags.Visit(func(flag *pflag.Flag) {
		if _, only := flag.Annotations[forDbt]; only {
			c.dbtOnlyFlag = "--" + flag.Name
		}
	})
	otherNames := map[string]string{"ls": "list", "plan": "build", "validate": "build", "create": "build"}
	f.Which = cmp.Or(otherNames[cmd.Name()], cmd.Name())
	request, isDbt := c.dbtRequest()
	if !isDbt {
		return nil
	}
	c.root = request.Root
	if err := fillFlags(cmd, request); err != nil {
		return err
	}
	value := func(name string) string {
		if flag := flags.Lookup(name); flag != nil {
			return flag.Value.String()
		}
		return ""
	}
	for name, hint := range refusedFlags {
		if given := value(name); given != "" && given != "false" && (name != "defer" || counts(name, f.Which)) {
			return diag.FlagRefused.Errorf("moult does not have --%s", name).WithHint("%s", hint)
		}
	}
	if f.Empty && !counts("empty", f.Which) {
		return diag.Usage.Errorf("%s takes no --empty", c.command)
	}
	f.NoWriteJSON, f.NoVersionCheck = value("write-json") == "false", value("version-check") == "false"
	c.noColor, c.noPrint = c.noColor || value("use-colors") == "false", value("print") == "false"
	// Opening the warehouse changes the current folder.
	if f.ProfilesDir != "" {
		f.ProfilesDir, _ = filepath.Abs(f.ProfilesDir)
	}
	if _, err := os.Stat(f.State); err == nil {
		f.State, _ = filepath.Abs(f.State)
	}
	return c.startLog(value("log-format"), value("log-level"))
}

func counts(flag, command string) bool {
	return commandsOfFlag[flag] == nil || slices.Contains(commandsOfFlag[flag], command)
}

// fillFlags gives each flag that the command line lacks its variable's value, or else the project's.
func fillFlags(cmd *cobra.Command, request dbt.Request) error {
	var project jinja.Value
	if own, _, found := dbt.ReadProject(request); !found.HasErrors() { // the command reports what is wrong
		project = own.Project
	}
	flags, command := cmd.Flags(), request.Flags.Which
	for _, name := range flagsFromVariables {
		flag, key := flags.Lookup(name), strings.ReplaceAll(name, "-", "_")
		if flag == nil || flag.Changed || !counts(name, command) {
			continue
		}
		variable := strings.ToUpper(key)
		if strings.HasSuffix(name, "resource-type") {
			variable += "S"
		}
		text, origin := settings.DbtVariable(variable), "DBT_"+variable
		switch setting := manifest.Lookup(project, "flags", key); {
		case flags.Changed("no-" + name):
			text = "false"
		case text != "" || setting == nil || !slices.Contains(flagsFromProject, name):
		case name == "warn-error-options":
			text, _ = pyyaml.Dump(setting, false) // it was read from YAML
		default:
			text, origin = manifest.Text(setting), key+" in "+settings.DbtProjectFile
		}
		if text == "" {
			continue
		}
		if flag.Value.Type() == "bool" {
			text = cmp.Or(switchWords[strings.ToLower(strings.TrimSpace(text))], text)
		}
		if err := flag.Value.Set(text); err != nil {
			return diag.Usage.Errorf("%s cannot be %q", origin, text).WithHint("Set it to true or false.")
		}
	}
	return nil
}

var switchWords = map[string]string{
	"true": "true", "yes": "true", "y": "true", "on": "true", "false": "false", "no": "false", "n": "false",
	"off": "false",
}

var readsState = regexp.MustCompile(`\b(state|result|source_status):`)

// withoutUnusedState drops a --state that holds nothing and that nothing reads, as in a pipeline's first run.
func withoutUnusedState(f dbt.Flags, root string) dbt.Flags {
	if f.State == "" || f.Selector != "" ||
		slices.ContainsFunc(slices.Concat(f.Select, f.Exclude), readsState.MatchString) {
		return f
	}
	if _, err := os.Stat(filepath.Join(root, "selectors.yml")); err == nil && len(f.Select)+len(f.Exclude) == 0 {
		return f // Its default selector may.
	}
	folder := f.State
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(root, folder)
	}
	if entries, _ := os.ReadDir(folder); len(entries) == 0 {
		f.State = ""
	}
	return f
}
