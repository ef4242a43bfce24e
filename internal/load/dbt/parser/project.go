package parser

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

const projectFile = "dbt_project.yml"

// project is a package with what its dbt_project.yml says.
type project struct {
	*manifest.Package
	file *textfile.File
	yaml *pyyaml.Node
	// configs holds the tree under each key such as models.
	configs map[string]*configTree
	// scope is the context of the Jinja in its properties files.
	scope render.Scope
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// neededBeforeTarget and renderedOnReading say which keys of dbt_project.yml to render.
func neededBeforeTarget(key string) bool {
	return strings.HasSuffix(key, "-path") ||
		slices.Contains([]string{"name", "profile", "clean-targets", "flags"}, key)
}

func renderedOnReading(key string) bool {
	return !slices.Contains([]string{"vars", "on-run-start", "on-run-end", "query-comment"}, key)
}

// readProject reads the dbt_project.yml in a folder. It gives nil if the package cannot be used.
func (p *parser) readProject(dir string, shouldRender func(key string) bool) *project {
	name := path.Join(dir, projectFile)
	file := p.readFile(name, maxYAMLSize)
	raw, ok := p.parseYAML(file)
	if !ok {
		return nil
	}
	if raw.Get("name") == nil {
		p.report(diag.BadValue.Errorf("the project has no name").At(diag.Pos{Path: name}).
			WithHint("Add a line such as `name: my_project`."))
		return nil
	}
	var scope render.Scope
	if dir != "." {
		scope.Extra = jinja.Vars{"var": jinja.Func(defaultOfVar)}
	}
	doc := new(*raw)
	doc.Items = slices.Clone(raw.Items)
	for i, key := range doc.Keys {
		if shouldRender(printed(key.Scalar)) {
			doc.Items[i] = p.rendered(raw.Items[i], scope, deferredInProject)
		}
	}
	proj := &project{file: file, yaml: doc, configs: map[string]*configTree{}, Package: &manifest.Package{
		Name: field(doc, "name"), Dir: dir, Project: updated(doc.Value()),
		Vars: updated(p.mapping(doc.Get("vars"), "vars").Value()),
	}}
	if !identifier.MatchString(proj.Name) {
		p.report(diag.BadValue.Errorf("%q cannot name a project", proj.Name).At(doc.Get("name").Pos).
			WithHint("Use letters, digits and underscores, and do not start with a digit."))
		return nil
	}
	for _, section := range configSections {
		key := section
		if section == "data_tests" {
			key = p.testsKey(doc)
		}
		proj.configs[section] = newConfigTree(p.mapping(doc.Get(key), key), raw.Get(key))
	}
	return proj
}

// defaultOfVar is var in an installed package's dbt_project.yml, where dbt shows no variable, not even of --vars.
func defaultOfVar(c *jinja.Call) (jinja.Value, error) {
	var name string
	var fallback jinja.Value
	err := c.Bind("var_name", &name, "default", &fallback)
	return fallback, err
}

func deferredInProject(key string) bool {
	key = configKey(key)
	return isHook(key) || key == "vars" || key == "loaded_at_query"
}

// testsKey gives the spelling that a mapping uses: data_tests, or the older tests.
func (p *parser) testsKey(n *pyyaml.Node) string {
	old, current := n.Get("tests"), n.Get("data_tests")
	if isNull(old) {
		return "data_tests"
	}
	if !isNull(current) && len(current.Items) > 0 {
		if len(old.Items) > 0 {
			p.report(diag.BadKeyCombination.Errorf("tests and data_tests are two names for one key").At(old.Pos).
				WithHint("Move these under data_tests."))
		}
		return "data_tests"
	}
	return "tests"
}

// folders gives the folders under the first of the keys that is set, from the package's own folder.
func (proj *project) folders(fallback string, keys ...string) []string {
	for _, key := range keys {
		if value := proj.yaml.Get(key); !isNull(value) {
			folders := textsOf(value.Value())
			for i, folder := range folders {
				folders[i] = path.Clean(strings.ReplaceAll(folder, `\`, "/"))
			}
			return appendNew(nil, folders...)
		}
	}
	if fallback == "" {
		return nil
	}
	return []string{fallback}
}

// fromRoot turns a path from the package's folder into one from the project's root.
func (proj *project) fromRoot(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(proj.Dir, name)
}

// flag gives one of the root project's behavior flags.
func (p *parser) flag(name string, fallback bool) bool {
	return jinja.Truth(orElse(p.root().yaml.Get("flags").Get(name).Value(), fallback))
}
