package refactor

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/sql/parse"
)

// dbtMover renames a model or a snapshot of a dbt project.
type dbtMover struct {
	w        *Dbt
	from, to string
	// nodes holds the model's versions, and paths the new path of each one's file.
	nodes []*manifest.Node
	paths map[*manifest.Node]string
	draft draft
	// guessed holds the readers in which a string outside ref was taken for the model's name.
	guessed map[*manifest.Node]bool
	notices diag.List
}

// Move plans the rename of a model with all its versions, or of a snapshot. The target is a name, or the path of
// the file from the project's root. Its error holds diagnostics.
func (w *Dbt) Move(name, target string) (*Move, error) {
	v := &dbtMover{w: w, paths: map[*manifest.Node]string{}, draft: draft{}, guessed: map[*manifest.Node]bool{}}
	if err := v.pick(name); err != nil {
		return nil, err
	}
	if err := v.aim(target); err != nil {
		return nil, err
	}
	if v.from != v.to {
		v.renameReferences()
		v.renameEntries()
	}
	if err := v.moveConfigs(); err != nil {
		return nil, err
	}
	_, after, err := v.load()
	if err != nil && v.from != v.to {
		v.guessReferences()
		_, after, err = v.load()
	}
	if err != nil {
		return nil, err
	}
	for _, n := range v.nodes {
		if v.twin(after, n) == nil {
			return nil, diag.BadRename.Errorf("%s would not be an enabled %s at %s", v.to, n.Type, v.paths[n]).
				WithHint("Give a path from the project's root, in a folder that dbt_project.yml lists and enables.")
		}
		v.renameQualifiers(n, v.twin(after, n))
		v.declare(n, after)
	}
	move, after, err := v.load()
	if err == nil {
		err = v.prove(after)
	}
	if err != nil {
		return nil, err
	}
	v.noteSelectors()
	move.Notices = v.notices
	return move, nil
}

func (v *dbtMover) pick(name string) error {
	m, err := v.w.lookupOwn(name)
	if err != nil {
		return err
	}
	picked := v.w.Node(m)
	switch v.from = picked.Name; {
	case picked.Type == manifest.Seed:
		return diag.BadRename.Errorf("%s is a seed, and mv renames models", m.Name).
			WithHint("Rename %s and its references by hand.", m.Path)
	case picked.Version != nil && !strings.EqualFold(name, picked.Name):
		return diag.BadRename.Errorf("%s is one version of %s", m.Name, picked.Name).
			WithHint("Rename all of them, with `moult mv %s NEW`.", picked.Name)
	}
	for _, n := range v.w.Loaded.Manifest.Nodes {
		if n.Type == picked.Type && n.Package == picked.Package && n.Name == picked.Name {
			v.nodes = append(v.nodes, n)
		}
	}
	return nil
}

var nodeName = regexp.MustCompile(`^\w+$`)

// aim settles the new name and the new paths.
func (v *dbtMover) aim(target string) error {
	folder, moves := "", false
	if v.to = strings.TrimSuffix(path.Base(target), path.Ext(v.nodes[0].Pos.Path)); strings.Contains(target, "/") {
		folder = path.Dir(path.Clean(target))
	}
	if !nodeName.MatchString(v.to) || folder != "" && (v.to == path.Base(target) || !filepath.IsLocal(folder)) {
		return diag.BadRename.Errorf("%s is neither a model's name nor the path of its file", target).
			WithHint("Give a name of letters, digits and underscores, or a path such as models/marts/%s.sql.", v.from)
	}
	for _, n := range v.nodes {
		file, old := path.Base(n.Pos.Path), n.Pos.Path
		if rest, named := strings.CutPrefix(file, v.from); named && (rest == path.Ext(file) ||
			n.Version != nil && rest == "_v"+manifest.VersionText(n.Version)+path.Ext(file)) {
			file = v.to + rest
		}
		v.paths[n] = path.Join(cmp.Or(folder, path.Dir(old)), file)
		moves = moves || v.paths[n] != old
	}
	for _, other := range slices.Concat(v.w.Loaded.Manifest.Nodes, v.w.Loaded.Manifest.Disabled) {
		referable := other.Type == manifest.Model || other.Type == manifest.Seed || other.Type == manifest.Snapshot
		switch own := slices.Contains(v.nodes, other); {
		case !referable || !strings.EqualFold(other.Name, v.to) || v.from == v.to && moves:
		case own:
			return diag.BadRename.Errorf("%s and %s are the same name", v.from, v.to)
		default:
			return diag.NameCollides.Errorf("there is already a %s %s", other.Type, other.Name).At(other.Pos).
				WithHint("Choose another name.")
		}
	}
	return checkNewName(v.to, v.w.Loaded.Config.Adapter)
}

// twin gives a node as the edited project has it, or nil.
func (v *dbtMover) twin(after *dbt.Outline, n *manifest.Node) *manifest.Node {
	id := n.UniqueID
	if slices.Contains(v.nodes, n) {
		prefix := string(n.Type) + "." + n.Package + "."
		id = prefix + v.to + strings.TrimPrefix(id, prefix+v.from)
	}
	return after.Loaded.Manifest.ByID[id]
}

// load makes the changes so far, and loads what they give.
func (v *dbtMover) load() (*Move, *dbt.Outline, error) {
	rewrite, err := v.draft.rewrite()
	if err != nil {
		return nil, nil, err
	}
	move := &Move{Model: v.from, NewName: v.to, Moved: []MovedFile{}, Rewrite: rewrite}
	for _, n := range v.nodes {
		move.moveFile(v.w.files[n.Pos.Path], v.paths[n])
	}
	after, err := v.w.reload(move.Changes)
	return move, after, err
}

// renameEntries edits the model's YAML entry, its unit tests and a snapshot's block.
func (v *dbtMover) renameEntries() {
	set := func(d *document, n *pyyaml.Node) {
		if textOf(n) == v.from {
			v.draft.add(d.File, d.setScalar(n, v.to))
		}
	}
	for _, n := range v.nodes {
		d, entry := v.w.entryOf(n)
		set(d, entry.Get("name"))
		if defined := versionOf(entry, n).Get("defined_in"); textOf(defined) != "" {
			file := path.Base(v.paths[n])
			v.draft.add(d.File, d.setScalar(defined, strings.TrimSuffix(file, path.Ext(file))))
		}
		if t := v.w.templateOf(n); t != nil && n.Type == manifest.Snapshot {
			if block := snapshotBlock(n.Name).FindStringSubmatchIndex(t.Text); block != nil {
				v.draft.add(t.File, splice{parse.Span{Start: block[2], End: block[3]}, v.to})
			}
		}
	}
	for _, d := range v.w.documents {
		for _, test := range itemsOf(d.root, "unit_tests") {
			set(d, test.Get("model"))
		}
	}
}

// declare tells the next build where a node's table is now, unless it stays there.
func (v *dbtMover) declare(n *manifest.Node, after *dbt.Outline) {
	twin := v.twin(after, n)
	if n.IsEphemeral() || twin.IsEphemeral() || n.Alias == twin.Alias && n.Schema == twin.Schema {
		return
	}
	former := n.Alias
	if n.Schema != twin.Schema {
		former = n.Schema + "." + n.Alias
	}
	d, entry := v.w.entryOf(n)
	if d == nil {
		v.w.newProperties(v.draft, n, v.to, v.paths[n], migrateFrom(nil, former))
		return
	}
	v.draft.add(d.File, d.declare(cmp.Or(versionOf(entry, n), entry), former, func(name string) bool {
		return name == twin.Alias || name == twin.Schema+"."+twin.Alias
	})...)
}
