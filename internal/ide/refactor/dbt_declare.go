package refactor

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
)

// migrateFrom is the declaration in an entry, which may be nil. dbt refuses meta both in an entry and in its config.
func migrateFrom(owner *pyyaml.Node, former string) yamlEntry {
	keys := []string{"config", "meta", "moult", "migrate_from"}
	if owner.Get("meta") != nil && owner.Get("config").Get("meta") == nil {
		keys = keys[1:]
	}
	return nested(yamlScalar(former), keys...)
}

// declare puts a former name at the head of an entry's migrate_from, and takes the present one out.
func (d *document) declare(owner *pyyaml.Node, former string, isPresent func(string) bool) []splice {
	added, old := d.add(owner, migrateFrom(owner, former))
	switch text := yamlScalar(former); {
	case old == nil:
		return []splice{added}
	case old.Kind == pyyaml.Scalar && isPresent(textOf(old)):
		return []splice{d.setScalar(old, former)}
	case old.Kind == pyyaml.Scalar:
		return []splice{{scalarSpan(old), "[" + text + ", " + yamlScalar(textOf(old)) + "]"}}
	}
	present := slices.IndexFunc(old.Items, func(item *pyyaml.Node) bool { return isPresent(textOf(item)) })
	if present < 0 {
		return []splice{d.addFirst(old, yamlScalar(former), func(string) string { return yamlScalar(former) })}
	}
	var splices []splice
	for _, item := range old.Items[:present+1] {
		splices, former = append(splices, d.setScalar(item, former)), textOf(item)
	}
	return splices
}

// newProperties makes a properties file with one entry, beside the node's file at its path from now on.
func (w *Dbt) newProperties(into draft, n *manifest.Node, name, filePath string, below yamlEntry) {
	file := &textfile.File{Path: path.Join(path.Dir(filePath), name+".yml")}
	for i := 2; ; i++ {
		if _, err := os.Lstat(filepath.Join(w.Settings.Root, filepath.FromSlash(file.Path))); err != nil {
			break
		}
		file.Path = path.Join(path.Dir(filePath), fmt.Sprintf("%s_%d.yml", name, i))
	}
	nl := cmp.Or(w.files[n.Pos.Path], w.files[projectFile]).Newline()
	section := yamlEntry{key: string(n.Type) + "s", listed: true,
		below: []yamlEntry{nested(yamlScalar(name), "name"), below}}
	into.add(file, insertion(0, "version: 2"+nl+nl+inBlock(nl, section)+nl))
}

// declareColumn tells the next build that a stored column has a new name. Any of the YAML may be missing.
func (r *dbtRenaming) declareColumn(n *manifest.Node, d *document, entry, column *pyyaml.Node) {
	former := r.from.typed()
	columns := yamlEntry{key: "columns", listed: true, below: []yamlEntry{
		nested(yamlScalar(r.to.String()), "name"), migrateFrom(nil, former),
	}}
	switch version := versionOf(entry, n); {
	case d == nil && r.w.Installed(n.Pos.Path):
		r.block(InPackage, n, n.Pos, "%s keeps history and would have the new name, and moult does not edit a "+
			"package. "+
			"Pass --keep-downstream-names", n.Name)
		return
	case d == nil:
		r.w.newProperties(r.draft, n, n.Name, n.Pos.Path, columns)
	case column != nil:
		r.draft.add(d.File, d.declare(column, former, func(name string) bool {
			return typedName(name, r.dialect).key == r.to.key
		})...)
	case version != nil:
		entry = version
		fallthrough
	default:
		added, _ := d.add(entry, columns)
		r.draft.add(d.File, added)
	}
	r.migrations = append(r.migrations, r.modelFor(n).Name)
}

// checkDeclarations makes sure that the edited project declares the rename where it must, and nowhere else.
// A YAML anchor can carry an added key to other entries.
func (r *dbtRenaming) checkDeclarations(after *dbt.Outline) error {
	declarations := func(m *model.Model) (all []string) {
		for _, c := range m.Columns {
			if len(c.MigrateFrom) > 0 && r.from.is(c.MigrateFrom[0]) {
				all = append(all, r.dialect.Key(c.Name))
			}
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	for _, m := range r.w.Models {
		want, edited := declarations(m), after.Model(m.Name)
		if slices.Contains(r.migrations, m.Name) {
			want = slices.Compact(slices.Sorted(slices.Values(append(want, r.to.key))))
		}
		if edited != nil && !slices.Equal(want, declarations(edited)) {
			_, file, _ := strings.Cut(r.w.Node(m).PatchPath, "://")
			return diag.BadRename.Errorf("the entry of %s shares its keys with another, so migrate_from cannot be "+
				"declared for one alone", m.Name).At(diag.Pos{Path: file}).WithHint("Write it out, without the YAML " +
				"alias.")
		}
	}
	return nil
}
