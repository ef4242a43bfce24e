package parser

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/filetree"
)

// readProjects reads the dbt_project.yml of the project and of each installed package.
func (p *parser) readProjects() {
	root := p.readProject(".", renderedOnReading)
	if root == nil {
		return
	}
	p.projects = []*project{root}
	folder := "dbt_packages"
	if named := root.folders("", "packages-install-path"); len(named) > 0 {
		folder = named[0]
	}
	installed := p.installedPackages(folder)
	p.checkInstalled(folder, len(installed))
	for _, dir := range installed {
		if !p.tree.Exists(path.Join(dir, projectFile)) {
			p.report(diag.PackagesMissing.Errorf("this package has no %s", projectFile).At(diag.Pos{Path: dir}).
				WithHint("Remove the folder, and run `moult deps`."))
			continue
		}
		proj := p.readProject(dir, renderedOnReading)
		if proj == nil {
			continue
		}
		if i := slices.IndexFunc(p.projects, func(other *project) bool { return other.Name == proj.Name }); i >= 0 {
			p.report(diag.DuplicateName.Errorf("%s also names a package %s", p.projects[i].file.Path, proj.Name).
				At(proj.yaml.Get("name").Pos).WithHint("Remove one of the two from packages.yml and from %s.", folder))
			continue
		}
		p.projects = append(p.projects, proj)
	}
	for _, proj := range p.projects {
		p.manifest.Packages = append(p.manifest.Packages, proj.Package)
		proj.scope = render.Scope{Root: root.Package, Package: proj.Package}
	}
}

// installedPackages lists the folders, and the links to folders, in the packages' folder.
func (p *parser) installedPackages(folder string) []string {
	entries, err := os.ReadDir(p.tree.OnDisk(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.report(filetree.Unreadable(folder, err))
	}
	var dirs []string
	for _, entry := range entries {
		dir := path.Join(folder, entry.Name())
		info, err := os.Stat(p.tree.OnDisk(dir))
		hidden := strings.HasPrefix(entry.Name(), "__") || strings.HasPrefix(entry.Name(), ".")
		if err == nil && info.IsDir() && !hidden {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// checkInstalled only counts, as dbt does: an entry does not say what its package is called.
func (p *parser) checkInstalled(folder string, installed int) {
	for _, name := range []string{"packages.yml", "dependencies.yml"} {
		if !p.tree.Exists(name) {
			continue
		}
		doc, _ := p.parseYAML(p.readFile(name, maxYAMLSize))
		if listed := p.list(doc, "packages"); len(listed) > installed {
			p.report(diag.PackagesMissing.Errorf("this file lists %s, and %s holds %d",
				diag.Count(len(listed), "package"), folder, installed).
				At(listed[0].Pos).WithHint("Run `moult deps` to install them."))
		}
	}
}
