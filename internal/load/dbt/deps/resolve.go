package deps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// maxRounds ends a search in which each choice of a version undoes another.
const maxRounds = 100

// pin is one version of a package.
type pin struct {
	spec
	name string
	// version is the hub's, or a commit.
	version string
	// folder holds the files. It is empty while a hub's package is not downloaded from url.
	folder, url string
	needs       []spec
	// notes are reported if the package is installed.
	notes []string
}

// resolve chooses a version of each package that the project needs, directly or not. What a package needs depends on
// its version, so it chooses until nothing changes.
func (in *installer) resolve(ctx context.Context, wanted []spec) ([]*pin, error) {
	var pins []*pin
	for range maxRounds {
		specs, used := slices.Clone(wanted), map[*pin]bool{}
		for i := 0; i < len(specs); i++ {
			for _, p := range pins {
				if !used[p] && p.identity() == specs[i].identity() {
					specs, used[p] = append(specs, p.needs...), true
				}
			}
		}
		next, err := in.pinAll(ctx, specs)
		if err != nil || slices.Equal(next, pins) {
			return next, err
		}
		pins = next
	}
	return nil, diag.PackageConflict.Errorf("the packages' demands on each other's versions do not settle").
		At(wanted[0].pos).WithHint("Give exact versions.")
}

// pinAll chooses for each package a version that all of its entries accept.
func (in *installer) pinAll(ctx context.Context, specs []spec) (pins []*pin, err error) {
	groups := map[string][]spec{}
	for _, s := range specs {
		groups[s.identity()] = append(groups[s.identity()], s)
	}
	for _, s := range specs {
		group := groups[s.identity()]
		if group == nil {
			continue
		}
		delete(groups, s.identity())
		choose := in.pinFiles
		if s.kind == hub {
			choose = in.pinHub
		}
		p, err := choose(ctx, group)
		if err != nil {
			return nil, err
		}
		pins = append(pins, p)
	}
	return pins, nil
}

func conflict(group []spec, what string) error {
	var demands []string
	for _, s := range group {
		demands = append(demands, fmt.Sprintf("%s asks for %s.", s.asker(), cmp.Or(s.text(what), "any")))
	}
	return diag.PackageConflict.Errorf("no %s of %s suits all that need it", what, group[0].source).At(group[0].pos).
		WithHint("%s", strings.Join(demands, "\n"))
}

// pinFiles pins a package that tells its name and its needs only in its own files.
func (in *installer) pinFiles(ctx context.Context, group []spec) (p *pin, err error) {
	s := group[0]
	for _, other := range group {
		if s.text("revision") == "" && other.text("revision") != "" {
			s = other
		} else if revision := other.text("revision"); revision != "" && revision != s.text("revision") {
			return nil, conflict(group, "revision")
		}
	}
	key := s.identity() + " " + s.text("revision")
	if in.pins[key] != nil {
		return in.pins[key], nil
	}
	p = &pin{spec: s}
	switch s.kind {
	case git:
		err = in.checkOut(ctx, p)
	case tarball:
		p.folder, err = in.download(ctx, s, s.source)
	default:
		// As in dbt, the path starts at the project, also where a package lists it.
		if p.folder = s.source; !filepath.IsAbs(p.folder) {
			p.folder = filepath.Join(in.Root, p.folder)
		}
	}
	if err = cmp.Or(err, p.checkIsProject()); err != nil {
		return nil, err
	}
	if p.name = s.text("name"); s.kind != tarball {
		values, err := in.projectValues(p.folder, filepath.Base(s.source), "name")
		if err != nil {
			return nil, err
		}
		p.name = values[0]
	}
	if p.needs, err = in.readSpecs(p.folder, p.name); err != nil {
		return nil, err
	}
	for i := range p.needs {
		p.needs[i].pos = s.pos
	}
	in.pins[key] = p
	return p, nil
}

func (p *pin) checkIsProject() error {
	if _, err := os.Stat(filepath.Join(p.folder, projectFile)); err != nil {
		return p.unavailable("the package %s has no %s", p.source, projectFile).
			WithHint("Check its path. For a project below the top of a repository, set subdirectory.")
	}
	return nil
}

var folderName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// checkNames makes sure that each package gets a folder of its own, inside the packages' folder.
func checkNames(project string, pins []*pin) error {
	owners := map[string]string{project: "the project"}
	for _, p := range pins {
		if !folderName.MatchString(p.name) {
			return p.unavailable("the package %s has the name %q, which cannot be its folder's", p.source, p.name)
		}
		if other, taken := owners[p.name]; taken {
			return diag.PackageConflict.Errorf("%s and %s are both named %s", other, p.source, p.name).At(p.pos).
				WithHint("%s lists the second. Take a package from one source only.", p.asker())
		}
		owners[p.name] = p.source
	}
	return nil
}
