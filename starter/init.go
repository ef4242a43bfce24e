package starter

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/examples"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupBuild, initCommand) }

func initCommand(c *cli) *cobra.Command {
	var forDbt bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write an example project that needs no set-up",
		Long:  "Write an example project into DIR, or into this folder. No file that exists is changed.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := cmp.Or(c.dir, ".")
			if len(args) > 0 && filepath.IsAbs(args[0]) {
				dir = args[0]
			} else if len(args) > 0 {
				dir = filepath.Join(dir, args[0])
			}
			example := "shop"
			if forDbt {
				example = "dbt_shop"
			}
			files, err := exampleFiles(example, dir)
			if err != nil {
				return err
			}
			written := []string{}
			for _, file := range files {
				if err := createFile(filepath.Join(dir, file.name), file.content); err != nil {
					return diag.FileInTheWay.Errorf("the example cannot be written: %v", err).
						WithHint("Choose a folder that you may write to.")
				}
				written = append(written, file.name)
			}
			c.result(map[string]any{"path": dir, "files": written})
			c.printf("Wrote an example project to %s. Next:\n\n", report.Harmless(dir))
			if dir != "." {
				c.printf("  cd %s\n", report.Harmless(shellWord(dir)))
			}
			c.printf("  moult build\n")
			return nil
		},
	}
	cmd.Flags().BoolVar(&forDbt, "dbt", false, "write the example as a dbt project")
	return cmd
}

type exampleFile struct {
	name    string
	content []byte
}

// exampleFiles gives the files that dir lacks, or an error if it has another of a name that the example needs.
func exampleFiles(example, dir string) ([]exampleFile, error) {
	var files []exampleFile
	var inTheWay []string
	settingsFiles := append(slices.Clone(settings.FileNames), settings.DbtProjectFile)
	for _, name := range settingsFiles {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, diag.FileInTheWay.Errorf("%s is a project already: it has %s", dir, name).
				WithHint("Name a new folder: moult init shop")
		}
	}
	err := fs.WalkDir(examples.Files, example, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, example+"/")
		content, err := examples.Files.ReadFile(path)
		switch present, readErr := os.ReadFile(filepath.Join(dir, name)); {
		case errors.Is(readErr, fs.ErrNotExist):
			files = append(files, exampleFile{name, content})
		case name == "README.md" || name == ".gitignore" || bytes.Equal(present, content):
			// A fresh repository has the first two, and the project works without them.
		default:
			inTheWay = append(inTheWay, name)
		}
		return err
	})
	if inTheWay != nil {
		return nil, diag.FileInTheWay.Errorf("the example cannot be written to %s without changing %s",
			dir, strings.Join(inTheWay, ", ")).
			WithHint("Name a new folder: moult init shop")
	}
	// With the settings last, an init that was cut short can be run again.
	if i := slices.IndexFunc(files, func(f exampleFile) bool { return slices.Contains(settingsFiles, f.name) }); i >= 0 {
		files[i], files[len(files)-1] = files[len(files)-1], files[i]
	}
	return files, err
}

func createFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"`$&|;<>()[]{}*?!#~\\") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
