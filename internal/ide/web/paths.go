package web

import (
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
)

// checkPath refuses all but the project's own SQL and YAML, both by the path and by where its links lead.
func checkPath(cfg *settings.Config, name string) error {
	if name == "" {
		return refuse(http.StatusBadRequest, "a path is missing")
	}
	if isProjectFile(cfg, name) {
		root, rootErr := filepath.EvalSymlinks(cfg.Root)
		file, fileErr := filetx.Resolve(cfg.Root, name)
		if real, err := filepath.Rel(root, file); rootErr == nil && fileErr == nil && err == nil &&
			isProjectFile(cfg, filepath.ToSlash(real)) {
			return nil
		}
	}
	return refuse(http.StatusForbidden, "%s is not one of the project's model, source, schema, metric or contract files",
		name)
}

func isProjectFile(cfg *settings.Config, name string) bool {
	if name != path.Clean(name) || strings.ContainsAny(name, "\\\x00") || !filetx.IsSource(name) {
		return false
	}
	folders := append([]string{native.SchemasFolder}, cfg.ModelPaths...)
	if !strings.EqualFold(path.Ext(name), ".sql") {
		folders = slices.Concat(folders, []string{native.SourcesFolder, native.SeedsFolder}, refactor.ForeignFolders)
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		rest, inside := strings.CutPrefix(name, folder+"/")
		return inside && filepath.IsLocal(rest) && !strings.Contains("/"+rest, "/.")
	})
}
