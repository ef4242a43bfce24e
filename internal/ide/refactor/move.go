package refactor

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
)

// Move is the rename of a model, with all its versions. Its edits and files have their old paths.
type Move struct {
	Model   string      `json:"model"`
	NewName string      `json:"new_name"`
	Moved   []MovedFile `json:"moved"`
	Rewrite
	// Notices tells of other tools' files that name the model.
	Notices diag.List `json:"-"`
}

// MovedFile is a file's old path and its new one.
type MovedFile struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// modelName is a name without a version, and the schema folder that is a part of it.
type modelName struct{ folder, stem string }

func (n modelName) String() string {
	if n.folder == "" {
		return n.stem
	}
	return n.folder + "." + n.stem
}

type mover struct {
	project  *native.Project
	graph    *lineage.Graph
	from, to modelName
	// models are those that are renamed, and paths gives the new path of each.
	models []*model.Model
	paths  map[*model.Model]string
	draft  draft
}

// MoveModel plans the rename of a model in a project that compiles. The target is a
// name, or the path of the model's file from the project's root. Its error holds diagnostics.
func MoveModel(p *native.Project, m, target string) (*Move, error) {
	v := &mover{project: p, graph: NewGraph(p, nil), paths: map[*model.Model]string{}, draft: draft{}}
	if err := v.pick(m); err != nil {
		return nil, err
	}
	if err := v.aim(target); err != nil {
		return nil, err
	}
	if v.from != v.to {
		v.renameReferences()
		if err := v.declare(); err != nil {
			return nil, err
		}
	}
	move, err := v.result()
	if err != nil {
		return nil, err
	}
	after, found := compileWith(p, move.Changes)
	if err := cmp.Or(v.checkInputs(after), brokenBy(found)); err != nil {
		return nil, err
	}
	move.Notices = v.foreignMentions()
	return move, nil
}

func (v *mover) pick(name string) error {
	m := v.project.Find(name)
	switch versions := v.project.Versions(name); {
	case m == nil:
		_, err := v.project.Lookup(name)
		return err
	case m.Seed != nil:
		return diag.BadRename.Errorf("%s is a seed, and mv renames models", m.Name).
			WithHint("Rename %s and its references by hand.", m.Path)
	case versions != nil:
		v.models, name = versions, m.Version.Family
	case m.Version != nil:
		return diag.BadRename.Errorf("%s is one version of %s", m.Name, m.Version.Family).
			WithHint("Rename all of them, with `moult mv %s NEW`.", m.Version.Family)
	default:
		v.models, name = []*model.Model{m}, m.Name
	}
	_, v.from.folder = v.locate(m.Path)
	v.from.stem = strings.TrimPrefix(name, modelName{folder: v.from.folder}.String())
	return nil
}

// locate gives the model path that holds a file, or "", and the file's schema folder.
func (v *mover) locate(file string) (modelPath, folder string) {
	for _, candidate := range v.project.Config.ModelPaths {
		if rest, inside := strings.CutPrefix(file, candidate+"/"); inside {
			if first, _, nested := strings.Cut(rest, "/"); nested && v.project.Config.SchemaFolders {
				folder = first
			}
			return candidate, folder
		}
	}
	return "", ""
}

// aim settles the new name and the new paths.
func (v *mover) aim(target string) error {
	modelPath, _ := v.locate(v.models[0].Path)
	directory := ""
	v.to = modelName{v.from.folder, target}
	if isSQL := strings.EqualFold(path.Ext(target), ".sql"); strings.Contains(target, "/") {
		directory, v.to.stem = path.Dir(path.Clean(target)), strings.TrimSuffix(path.Base(target), path.Ext(target))
		if modelPath, v.to.folder = v.locate(path.Clean(target)); modelPath == "" || !isSQL ||
			strings.Contains(directory, "/.") {
			return diag.BadRename.Errorf("%s is not the path of a model's file", target).
				WithHint("Give a name, or a path from the project's root such as %s/marts/%s.sql.",
					v.project.Config.ModelPaths[0], v.from.stem)
		}
	} else if isSQL {
		v.to.stem = strings.TrimSuffix(target, path.Ext(target))
	} else if folder, stem, dotted := strings.Cut(target, "."); dotted && v.project.Config.SchemaFolders &&
		folder != "" {
		if v.to = (modelName{folder, stem}); folder != v.from.folder {
			directory = modelPath + "/" + folder
		}
	}
	for _, m := range v.models {
		extension := path.Ext(m.Path)
		stem, _ := v.renamedStem(strings.TrimSuffix(path.Base(m.Path), extension))
		v.paths[m] = path.Join(cmp.Or(directory, path.Dir(m.Path)), stem+extension)
	}
	return v.checkName()
}

func (v *mover) checkName() error {
	if err := checkNewName(v.to.stem, v.project.Config.Adapter); err != nil {
		return err
	}
	if strings.ContainsAny(v.to.folder+v.to.stem, `./\:*?"<>|`) || strings.HasPrefix(v.to.stem, "~$") {
		return diag.BadRename.Errorf("%s cannot be the name of a model's file", v.to).
			WithHint(`Leave out . / \ : * ? " < > and |. ` +
				`A model's schema is set by its schema key, or with schema_folders by its folder.`)
	}
	switch other := v.project.Find(v.to.String()); {
	case v.from == v.to && slices.ContainsFunc(v.models, func(m *model.Model) bool { return v.paths[m] != m.Path }):
	case slices.Contains(v.models, other) && strings.EqualFold(v.from.String(), v.to.String()):
		return diag.BadRename.Errorf("%s and %s are the same name", v.from, v.to)
	case other != nil:
		return diag.NameCollides.Errorf("there is already a model %s", other.Name).At(other.Place("")).
			WithHint("Choose another name.")
	}
	return nil
}

var versionEnding = regexp.MustCompile(`^_[vV]\d+$`)

// renamedStem renames the last part of a name, which may end in a version. It reports whether that was the model's.
func (v *mover) renamedStem(stem string) (string, bool) {
	n := len(v.from.stem)
	if len(stem) >= n && strings.EqualFold(stem[:n], v.from.stem) &&
		(len(stem) == n || v.models[0].Version != nil && versionEnding.MatchString(stem[n:])) {
		return v.to.stem + stem[n:], true
	}
	return stem, false
}

// renamed gives the model's new name in parts, qualified no more than needed.
func (v *mover) renamed(parts []string) []string {
	last := len(parts) - 1
	stem, _ := v.renamedStem(parts[last])
	switch {
	case v.from.folder == v.to.folder:
		return append(slices.Clone(parts[:last]), stem)
	case v.to.folder == "":
		return []string{stem}
	}
	return []string{v.to.folder, stem}
}

func (v *mover) renamedText(name string) string {
	if _, whole := v.renamedStem(name); whole { // it may hold a dot
		return strings.Join(v.renamed([]string{name}), ".")
	}
	return strings.Join(v.renamed(strings.Split(name, ".")), ".")
}

func (v *mover) moves(name string) bool { return v.paths[v.project.Find(name)] != "" }

// result makes the changes so far.
func (v *mover) result() (*Move, error) {
	rewrite, err := v.draft.rewrite()
	move := &Move{Model: v.from.String(), NewName: v.to.String(), Moved: []MovedFile{}, Rewrite: rewrite}
	if err != nil {
		return nil, err
	}
	for _, m := range v.models {
		move.moveFile(native.OriginOf(m).File, v.paths[m])
	}
	return move, nil
}

// moveFile has a file removed, and written with its edits at another path.
func (m *Move) moveFile(file *textfile.File, to string) {
	if to == file.Path {
		return
	}
	created := filetx.Change{Path: to, Like: file.Path}
	if i := slices.IndexFunc(m.Changes, func(c filetx.Change) bool { return c.Path == file.Path }); i >= 0 {
		created.Content = m.Changes[i].Content
		m.Changes = slices.Delete(m.Changes, i, i+1)
	} else {
		created.Content = file.Encode(file.Text)
	}
	m.Changes = append(m.Changes, created, filetx.Change{Path: file.Path, Expected: file.Hash, Remove: true})
	m.Moved = append(m.Moved, MovedFile{file.Path, to})
}

// checkInputs makes sure that every model reads afterwards what it read before.
func (v *mover) checkInputs(after *native.Project) error {
	now := func(name string) string {
		if v.moves(name) {
			return v.renamedText(name)
		}
		return name
	}
	for _, m := range v.project.Models {
		edited := after.Model(now(m.Name))
		for i, input := range m.Query.Inputs {
			name := input.Name
			if input.Kind == model.ModelInput {
				name = now(name)
			}
			if edited != nil && (i >= len(edited.Query.Inputs) || edited.Query.Inputs[i].Kind != input.Kind ||
				edited.Query.Inputs[i].Name != name) {
				return diag.NameCollides.Errorf(
					"%s reads %s here, and would read something else once a model is named %s",
					m.Name, input.Name, v.to).
					At(input.Pos).WithHint("Choose another name.")
			}
		}
	}
	return nil
}
