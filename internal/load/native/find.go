package native

import (
	"os"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/filetree"
	"github.com/moult/moult/internal/model"
)

const (
	moveToSeeds = "Move it to " + SeedsFolder + "/."
	saveAsCSV   = "Save it as CSV in " + SeedsFolder + "/."
)

// adviceByExtension holds the kinds of file that a user may expect to be built where they are not.
var adviceByExtension = map[string]string{
	".py":  "A model is a SQL query. Load what the script makes into a table, and declare that as a source.",
	".sql": "Move it to a folder of model_paths.",
	".csv": moveToSeeds, ".tsv": moveToSeeds,
	".xlsx": saveAsCSV, ".xls": saveAsCSV, ".ods": saveAsCSV,
}

// findFiles makes a draft or a document of each file, and reports whether their number is within the limit.
func (l *loader) findFiles() bool {
	taken := map[string]bool{}
	var others []string
	// Folders may overlap, and the first to take a file has it.
	find := func(folder string, take func(name string), extensions ...string) {
		for _, name := range l.tree.list(folder, &l.Diags) {
			switch ext := extension(name); {
			case taken[name]:
			case ext == ".yml" || ext == ".yaml":
				taken[name] = true
				l.addDocument(name)
			case slices.Contains(extensions, ext):
				taken[name] = true
				take(name)
			case adviceByExtension[ext] != "" && folder != SourcesFolder:
				others = append(others, name)
			}
		}
	}
	find(SourcesFolder, nil)
	find(SchemasFolder, l.addDocument, ".sql")
	find(SeedsFolder, func(name string) { l.addDraft(name, "", model.Seed) }, ".csv", ".tsv")
	for _, folder := range l.Config.ModelPaths {
		if _, err := os.Stat(l.tree.OnDisk(folder)); err != nil && folder != "models" {
			l.Diags.Add(filetree.Unreadable(folder, err).WithHint("Check model_paths in %s.", l.Config.File.Path))
		}
		find(folder, func(name string) { l.addDraft(name, l.schemaFolder(name[len(folder)+1:]), model.Table) }, ".sql")
	}
	if len(l.drafts) > maxModels {
		l.Diags.Add(diag.OverLimit.Errorf("the project has %d models and seeds, and the limit is 50,000", len(l.drafts)).
			WithHint("Check model_paths, or split the project."))
		return false
	}
	l.warnOfUnread(others)
	return true
}

func (l *loader) addDocument(name string) { l.documents = append(l.documents, &document{path: name}) }

// schemaFolder gives the schema that a path below a model folder names, or "".
func (l *loader) schemaFolder(below string) string {
	if first, _, nested := strings.Cut(below, "/"); nested && l.Config.SchemaFolders {
		return first
	}
	return ""
}

// warnOfUnread passes over a workbook or a script that has the name of the seed made from it.
func (l *loader) warnOfUnread(names []string) {
	if names == nil {
		return
	}
	built := map[string]bool{}
	for _, d := range l.drafts {
		built[fold(stem(d.Path))] = true
	}
	for _, name := range names {
		if !built[fold(stem(name))] {
			l.Diags.Add(diag.FileNotRead.Warnf("this file is neither a model nor a seed, and is not read").
				At(diag.Pos{Path: name}).
				WithHint("%s", adviceByExtension[extension(name)]))
		}
	}
}
