package settings

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
)

// The files of a dbt project that hold its settings.
const (
	DbtProjectFile  = "dbt_project.yml"
	DbtProfilesFile = "profiles.yml"
)

// FileNames are the names that the settings file may have.
var FileNames = []string{"moult.yaml", "moult.yml", "moult.toml"}

// HoldsSecrets reports whether the lines of a file must go through MaskSecrets before they are shown.
func HoldsSecrets(file string) bool {
	return slices.Contains(FileNames, file) ||
		slices.Contains([]string{DbtProfilesFile, "packages.yml", "dependencies.yml"}, path.Base(file))
}

// DbtVariable reads one of dbt's environment variables, such as TARGET, under both of its prefixes.
func DbtVariable(name string) string {
	return cmp.Or(os.Getenv("DBT_ENGINE_"+name), os.Getenv("DBT_"+name))
}

// FindRoot gives the absolute path of the nearest folder, from dir upward, that holds a settings file or
// dbt_project.yml. An empty dir is MOULT_PROJECT_DIR, DBT_PROJECT_DIR, or else the working folder. Its error is a
// diag.Diagnostic.
func FindRoot(dir string) (string, error) {
	dir = cmp.Or(dir, os.Getenv("MOULT_PROJECT_DIR"))
	if dir == "" {
		// A variable that was set for dbt must not take a command away from the native project that it is run in.
		if root, err := findRoot("."); err == nil && !IsDbt(root) {
			return root, nil
		}
	}
	return findRoot(cmp.Or(dir, DbtVariable("PROJECT_DIR"), "."))
}

func findRoot(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", diag.NoProject.Errorf("the folder %s does not exist or cannot be read", dir).
			WithHint("Check --project-dir.")
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		if len(settingsFiles(folder)) > 0 || hasFile(folder, DbtProjectFile) {
			return folder, nil
		}
		if folder == filepath.Dir(folder) {
			return "", diag.NoProject.Errorf("there is no moult.yaml in %s or any folder above it, and no %s",
				start, DbtProjectFile).
				WithHint("Run `moult init` to start a project here, or name one with --project-dir.")
		}
	}
}

// IsDbt reports whether a project's root is that of a dbt project: it has dbt_project.yml and no settings file, or a
// settings file that says `dbt: true`. A settings file that cannot be read is left for Load to report.
func IsDbt(root string) bool {
	names := settingsFiles(root)
	if len(names) == 0 {
		return hasFile(root, DbtProjectFile)
	}
	layers, diags := readLayers(root, names[0])
	if diags.HasErrors() {
		return false
	}
	key := layers.top.Value.Get("dbt")
	if key == nil || key.Value == nil {
		return false
	}
	isDbt, _ := header.ParseBool(key.Value.Text)
	return isDbt
}

func settingsFiles(folder string) []string {
	return slices.DeleteFunc(slices.Clone(FileNames), func(name string) bool { return !hasFile(folder, name) })
}

func hasFile(folder, name string) bool {
	info, err := os.Stat(filepath.Join(folder, name))
	return err == nil && info.Mode().IsRegular()
}
