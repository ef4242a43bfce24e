package deps

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

const projectFile = "dbt_project.yml"

// The kinds of package. Each is also the key that names a package's source.
const (
	local   = "local"
	git     = "git"
	tarball = "tarball"
	hub     = "package"
)

// otherKeys holds the keys that each kind has beside its own and name.
var otherKeys = map[string][]string{
	local: nil, tarball: nil, git: {"revision", "subdirectory", "warn-unpinned"},
	hub: {"version", "install_prerelease"},
}

// spec is one entry of a list of packages.
type spec struct {
	kind, source string
	// values holds the entry's keys after rendering, and written before.
	values, written *jinja.Dict
	// askedBy is the package that lists it, or "" for the project. pos is the project's entry that leads to it.
	askedBy string
	pos     diag.Pos
}

// identity is equal for the entries that mean one package.
func (s spec) identity() string {
	switch s.kind {
	case git:
		return "git " + strings.TrimSuffix(s.source, ".git") + " " + path.Clean(s.text("subdirectory"))
	case local:
		return "local " + filepath.Clean(s.source)
	}
	return s.kind + " " + s.source
}

func (s spec) text(key string) string { return textIn(s.values, key) }

func (s spec) asker() string { return cmp.Or(s.askedBy, "the project") }

func (s spec) unavailable(format string, args ...any) diag.Diagnostic {
	d := diag.PackageUnavailable.Errorf(format, args...).At(s.pos)
	if s.askedBy != "" {
		d.Message += " (" + s.askedBy + " needs it)"
	}
	return d
}

// readYAML gives nil for a file that is missing or empty. owner is the package that holds it, or "" for the project.
func readYAML(folder, owner, name string) (*pyyaml.Node, error) {
	shown := path.Join(owner, name)
	data, err := os.ReadFile(filepath.Join(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, diag.UnreadableFile.Errorf("cannot read the file: %v", errors.Unwrap(err)).At(diag.Pos{Path: shown})
	}
	file, err := textfile.Decode(shown, data)
	if err != nil {
		return nil, err
	}
	return pyyaml.Parse(file)
}

// projectValues renders some keys of a folder's dbt_project.yml.
func (in *installer) projectValues(folder, owner string, keys ...string) ([]string, error) {
	top, err := readYAML(folder, owner, projectFile)
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i, key := range keys {
		if node := top.Get(key); node != nil {
			value, err := in.rendered(node.Value(), render.Scope{}, node.Pos)
			if err != nil {
				return nil, err
			}
			values[i] = manifest.Text(value)
		}
	}
	return values, nil
}

// readSpecs reads the packages that a project or a package lists.
func (in *installer) readSpecs(folder, owner string) ([]spec, error) {
	var list *pyyaml.Node
	for _, name := range []string{"packages.yml", "dependencies.yml"} {
		top, err := readYAML(folder, owner, name)
		switch found := top.Get("packages"); {
		case err != nil:
			return nil, err
		case top != nil && top.Kind != pyyaml.Mapping && top.Value() != nil:
			return nil, diag.BadValue.Errorf("the list of packages must stand under `packages:`").At(top.Pos)
		case found != nil && list != nil:
			return nil, diag.DuplicateName.Errorf("both packages.yml and dependencies.yml list packages").At(found.Pos).
				WithHint("Keep one of the two lists.")
		case found != nil:
			list = found
		}
	}
	return in.specsOf(list, owner)
}

func (in *installer) specsOf(list *pyyaml.Node, owner string) (specs []spec, err error) {
	if list.Value() == nil {
		return nil, nil
	} else if list.Kind != pyyaml.Sequence {
		return nil, diag.BadValue.Errorf("packages must be a list").At(list.Pos).WithHint("Start each entry with `- `.")
	}
	for _, item := range list.Items {
		s := spec{values: &jinja.Dict{}, askedBy: owner, pos: item.Pos}
		s.pos.Width = 0 // an excerpt shows what is underlined, and a URL may hold a token
		if s.written, _ = item.Value().(*jinja.Dict); s.written == nil {
			s.written = &jinja.Dict{}
		}
		for key, value := range s.written.All() {
			if value, err = in.rendered(value, render.Scope{Secrets: true}, s.pos); err != nil {
				return nil, err
			}
			s.values.Set(manifest.Text(key), value)
		}
		if err := s.check(); err != nil {
			return nil, err
		}
		specs = append(specs, s)
	}
	return specs, nil
}

func (in *installer) rendered(value jinja.Value, scope render.Scope, at diag.Pos) (jinja.Value, error) {
	switch value := value.(type) {
	case jinja.Str:
		return render.Text(in.Invocation, scope, value.String(), at)
	case *jinja.List:
		list := jinja.NewList()
		for i := range value.Len() {
			item, err := in.rendered(value.At(i), scope, at)
			if err != nil {
				return nil, err
			}
			list.Append(item)
		}
		return list, nil
	}
	return value, nil
}

// check finds the entry's kind, and what is wrong with its keys.
func (s *spec) check() error {
	wrong := func(format string, args ...any) diag.Diagnostic {
		return diag.BadValue.Errorf(format, args...).At(s.pos)
	}
	for _, kind := range []string{local, git, tarball, hub} {
		if s.source == "" {
			s.kind, s.source = kind, s.text(kind)
		}
	}
	switch {
	case s.text("private") != "":
		return diag.Unsupported.Errorf("a private package needs dbt's hosted platform").At(s.pos).
			WithHint("Give the repository's URL under git.")
	case s.source == "":
		return wrong("a package needs one of the keys package, git, local and tarball")
	case s.kind == hub && !hubName.MatchString(s.source):
		return wrong("%s is not the name of a package on the hub", s.source).WithHint("Write it as owner/name.")
	case s.kind == hub && s.text("version") == "":
		return wrong("the package %s needs a version", s.source).WithHint(`Write version: [">=1.0.0", "<2.0.0"].`)
	case s.kind == tarball && s.text("name") == "":
		return wrong("a tarball needs a name, which its folder gets")
	case s.text("subdirectory") != "" && !filepath.IsLocal(s.text("subdirectory")):
		return wrong("subdirectory must be a folder inside the repository")
	}
	known := append([]string{s.kind, "name", "unrendered"}, otherKeys[s.kind]...)
	for key, value := range s.values.All() {
		if !slices.Contains(known, manifest.Text(key)) {
			return wrong("an entry with %s does not take %s", s.kind, manifest.Text(key)).
				WithHint("%s", suggest.Hint(manifest.Text(key), known, ""))
		}
		if _, ok := value.(bool); !ok && value != nil &&
			(manifest.Text(key) == "install_prerelease" || manifest.Text(key) == "warn-unpinned") {
			return wrong("%s must be true or false", manifest.Text(key))
		}
	}
	return nil
}

func textIn(dict *jinja.Dict, key string) string { return manifest.Text(manifest.Lookup(dict, key)) }
