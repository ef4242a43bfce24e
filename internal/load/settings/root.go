package settings

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/moult/moult/internal/base/diag"
)

// FileNames are the names that the settings file may have.
var FileNames = []string{"moult.yaml", "moult.yml", "moult.toml"}

// FindRoot gives the absolute path of the nearest folder, from dir upward, that
// holds a settings file. An empty dir is MOULT_PROJECT_DIR, or else the working
// folder. Its error is a diag.Diagnostic.
func FindRoot(dir string) (string, error) {
	dir = cmp.Or(dir, os.Getenv("MOULT_PROJECT_DIR"), ".")
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", diag.NoProject.Errorf("the folder %s does not exist or cannot be read", dir).
			WithHint("Check --project-dir.")
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		if len(settingsFiles(folder)) > 0 {
			return folder, nil
		}
		if folder == filepath.Dir(folder) {
			hint := "Run `moult init` to start a project here, or name one with --project-dir."
			if _, err := os.Stat(filepath.Join(start, "dbt_project.yml")); err == nil {
				hint = "This is a dbt project. Add an empty moult.yaml, and `moult compile` lists what to change in its files."
			}
			return "", diag.NoProject.Errorf("there is no moult.yaml in %s or any folder above it", start).
				WithHint("%s", hint)
		}
	}
}

func settingsFiles(folder string) []string {
	var found []string
	for _, name := range FileNames {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.Mode().IsRegular() {
			found = append(found, name)
		}
	}
	return found
}
