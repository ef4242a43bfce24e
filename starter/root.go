package starter

import (
	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/load/dbt/artifact"
)

// The headings of `moult help`.
const (
	groupBuild   = "Build:"
	groupInspect = "Look at a project and its data:"
	groupChange  = "Change a project and its data:"
	groupDbt     = "Only in a dbt project:"
	groupOperate = "Run as a service:"
	groupHelp    = "Help:"
)

type registration struct {
	group   string
	command func(*cli) *cobra.Command
}

var registrations []registration

// register adds a command. Its file calls it from init.
func register(group string, command func(*cli) *cobra.Command) {
	registrations = append(registrations, registration{group, command})
}

func rootCommand(c *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "moult",
		Short: "Build SQL models in a warehouse, and keep their history through schema changes",
		Example: `  moult init shop && cd shop
  moult plan
  moult build`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// An orchestrator looks for a version of three numbers here.
	root.SetVersionTemplate("moult version {{.Version}}\nreads the projects of dbt " + artifact.DBTVersion + "\n")
	flags := root.PersistentFlags()
	flags.StringVarP(&c.dir, "project-dir", "C", "",
		"look for the project from this `folder` upward (default: the current one)")
	flags.StringVarP(&c.target, "target", "t", "", "the `name` of a target in moult.yaml or profiles.yml")
	flags.Bool("json", false, "print one JSON document")
	flags.BoolVar(&c.noColor, "no-color", false, "print no colours (or set NO_COLOR)")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "say more")
	c.addDbtFlags(root)

	for _, group := range []string{groupBuild, groupInspect, groupChange, groupDbt, groupOperate, groupHelp} {
		root.AddGroup(&cobra.Group{ID: group, Title: group})
	}
	root.SetHelpCommandGroupID(groupHelp)
	root.SetCompletionCommandGroupID(groupHelp)
	for _, r := range registrations {
		cmd := r.command(c)
		cmd.GroupID = r.group
		root.AddCommand(cmd)
	}
	return root
}
