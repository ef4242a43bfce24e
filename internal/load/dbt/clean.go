package dbt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

// sourceFolders holds the default of each key of dbt_project.yml that names folders of the user's own files.
var sourceFolders = map[string]string{
	"model-paths": "models", "seed-paths": "seeds", "test-paths": "tests", "macro-paths": "macros",
	"snapshot-paths": "snapshots", "analysis-paths": "analyses", "function-paths": "functions",
}

// readFolders gives a Project that knows only where its folders are.
func readFolders(request Request) (*Project, diag.List) {
	own, _, found := ReadProject(request)
	return &Project{
		Flags: request.Flags, Config: &settings.Config{Settings: model.Settings{Root: request.Root}},
		Manifest: &manifest.Manifest{Packages: []*manifest.Package{own}},
	}, found
}

// Clean removes the project's clean-targets, and gives their paths from its root. It removes nothing if one of them
// lies outside the project or holds its sources.
func Clean(request Request) (removed []string, found diag.List) {
	p, found := readFolders(request)
	if found.HasErrors() {
		return nil, found
	}
	project := p.Manifest.Root().Project
	targets := []string{p.TargetDir()}
	if listed := manifest.Lookup(project, "clean-targets"); listed != nil {
		targets = textsOf(listed)
	}
	kept := []string{settings.DbtProjectFile}
	for key, folder := range sourceFolders {
		if listed := manifest.Lookup(project, key); listed != nil {
			kept = append(kept, textsOf(listed)...)
		} else {
			kept = append(kept, folder)
		}
	}
	refuse := func(target, why string) {
		found.Add(diag.FlagRefused.Errorf("%s is not cleaned, as it %s", target, why).
			At(diag.Pos{Path: settings.DbtProjectFile}).WithHint("Take it out of clean-targets. Nothing was removed."))
	}
	for _, target := range targets {
		// A link is removed and not followed, so only the folders above the target are resolved.
		path := filepath.Clean(p.abs(target))
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(parent, filepath.Base(path))
		}
		inside, err := filepath.Rel(request.Root, path)
		switch {
		case err != nil || !filepath.IsLocal(inside):
			refuse(target, "lies outside the project")
		case slices.ContainsFunc(kept, func(own string) bool { return holds(path, p.abs(own)) }):
			refuse(target, "holds the project's own files")
		}
		removed = append(removed, inside)
	}
	if found.HasErrors() {
		return nil, found
	}
	root, err := os.OpenRoot(request.Root)
	if err != nil {
		return nil, diag.From(err, diag.CommandFailed)
	}
	if err = p.keepDbtsState(); err == nil {
		for _, inside := range removed {
			err = errors.Join(err, root.RemoveAll(inside))
		}
	}
	return removed, append(found, diag.From(errors.Join(err, root.Close()), diag.CommandFailed)...)
}

// holds reports whether a path is a folder or lies in it. It ignores case, as some file systems do.
func holds(folder, path string) bool {
	inside, err := filepath.Rel(strings.ToLower(folder), strings.ToLower(path))
	return err == nil && filepath.IsLocal(inside)
}

// RemoveResults removes run_results.json, for a build that has written none: a script would take it for that build's.
func RemoveResults(request Request) error {
	p, found := readFolders(request)
	if found.HasErrors() {
		p.Manifest.Packages[0] = &manifest.Package{}
	}
	if p.Flags.NoWriteJSON {
		return nil
	}
	if err := p.keepDbtsState(); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(p.TargetDir(), artifact.RunResultsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
