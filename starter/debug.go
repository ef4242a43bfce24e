package starter

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/settings"
)

func init() { register(groupDbt, debugCommand) }

func debugCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug",
		Short: "Check a dbt project's settings, its profile and the connection",
		Args:  cobra.NoArgs,
	}
	configDir := cmd.Flags().Bool("config-dir", false, "only print the folder in which profiles.yml is looked for")
	addIdle(cmd, "connection", "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := c.needDbt()
		if err != nil {
			return err
		}
		if *configDir {
			c.emit(profilesFolder(request))
			return nil
		}
		c.say("moult " + version() + ", for the project in " + request.Root)
		cfg, target, found := dbt.LoadTarget(request)
		if err := c.useConfig(cfg, found); err != nil {
			return err
		}
		c.say("dbt_project.yml and profiles.yml are valid.")
		shown := map[string]string{}
		for _, key := range []string{"profile_name", "name", "type", "host", "port", "user", "database", "schema"} {
			if value := c.secrets.Redact(manifest.Text(manifest.Lookup(target, key))); value != "" {
				shown[key] = value
				c.say("  " + key + ": " + value)
			}
		}
		c.result(map[string]any{"target": shown})
		err = c.withWarehouse(cmd.Context(), cfg, readOnly, func(wh adapters.Warehouse) error {
			_, err := runStatements(cmd.Context(), wh, []string{"SELECT 1 AS id"})
			return err
		})
		if err == nil {
			c.say("Connection test: OK")
			c.say("All checks passed!")
		}
		return err
	}
	return cmd
}

func profilesFolder(request dbt.Request) string {
	if named := cmp.Or(request.Flags.ProfilesDir, settings.DbtVariable("PROFILES_DIR")); named != "" {
		return named
	}
	here, _ := os.Getwd() // without one, the project's folder is next
	for _, folder := range []string{here, request.Root} {
		if _, err := os.Stat(filepath.Join(folder, settings.DbtProfilesFile)); err == nil {
			return folder
		}
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".dbt")
}
