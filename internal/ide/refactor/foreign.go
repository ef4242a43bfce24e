package refactor

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/native"
)

// ForeignFolders hold the YAML files of other tools, which are searched and never edited.
var ForeignFolders = []string{"metrics", "contracts"}

// ForeignPaths lists the YAML files in ForeignFolders.
func ForeignPaths(root string) (paths []string) {
	for _, folder := range ForeignFolders {
		// A folder that is missing has no files.
		_ = fs.WalkDir(os.DirFS(root), folder, func(name string, entry fs.DirEntry, err error) error {
			if ext := strings.ToLower(path.Ext(name)); err == nil && !entry.IsDir() &&
				(ext == ".yml" || ext == ".yaml") && entry.Name()[0] != '.' {
				paths = append(paths, name)
			}
			return nil
		})
	}
	return paths
}

// foreignFiles reads the foreign files, and lists the paths of the unreadable ones separately.
func foreignFiles(p *native.Project) (files []*textfile.File, unreadable []string) {
	for _, name := range ForeignPaths(p.Config.Root) {
		var file *textfile.File
		data, err := fs.ReadFile(os.DirFS(p.Config.Root), name)
		if err == nil {
			file, err = textfile.Decode(name, data)
		}
		if err == nil {
			files = append(files, file)
		} else {
			unreadable = append(unreadable, name)
		}
	}
	return files, unreadable
}

func (r *renaming) findInYAML() {
	files, unreadable := foreignFiles(r.project)
	for _, name := range unreadable {
		r.blockAt(YAMLMention, r.subject, diag.Pos{Path: name, Line: 1, Col: 1},
			"the file cannot be read as text, and may name %s", r.from)
	}
	for _, file := range files {
		spans := r.findOld(file.Text)
		if len(spans) == 0 || r.isAboutOthers(file) {
			continue
		}
		for _, span := range spans {
			r.addSite(r.subject, file, span, Site{Clause: "yaml", Kind: YAML})
			r.blockAt(YAMLMention, r.subject, file.Pos(span.Start, span.End),
				"another tool's file names %s in plain text. Edit it if it means this column", r.from)
		}
	}
}

var modelLine = regexp.MustCompile(`(?m)^[ \t-]*model:[ \t]*["']?([^"'\s#]+)`)

// isAboutOthers reports whether a file says which models it describes, and names none that is renamed.
func (r *renaming) isAboutOthers(file *textfile.File) bool {
	subjects := modelLine.FindAllStringSubmatch(file.Text, -1)
	if len(subjects) == 0 || slices.ContainsFunc(subjects, func(match []string) bool {
		m := r.project.Find(match[1])
		return m == nil || r.renamed[m.Name]
	}) {
		return false
	}
	text := strings.ToLower(file.Text)
	return !slices.ContainsFunc(slices.Collect(maps.Keys(r.renamed)), func(model string) bool {
		return strings.Contains(text, strings.ToLower(model)) && wordFinder(model)(text) != nil
	})
}

func (v *mover) foreignMentions() (notices diag.List) {
	files, _ := foreignFiles(v.project)
	find := wordFinder(v.from.String())
	for _, file := range files {
		if spans := find(file.Text); spans != nil && v.from != v.to {
			notices.Add(diag.ForeignMention.Noticef("another tool's file names %s, and is left as it is", v.from).
				At(file.Pos(spans[0].Start, spans[0].End)).
				WithHint("Change it to %s before the view at the old name expires.", v.to))
		}
	}
	return notices
}
