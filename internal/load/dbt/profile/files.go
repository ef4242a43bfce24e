package profile

import (
	"cmp"
	"errors"
	"os"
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
	"github.com/moult/moult/internal/load/settings"
)

// project is what choosing a target takes from dbt_project.yml.
type project struct {
	file          *textfile.File
	name, profile string
	profilePos    diag.Pos
	quoting       jinja.Value
}

func (p project) quotes(part string, unset bool) bool {
	if quoting, ok := p.quoting.(*jinja.Dict); ok {
		if value, _ := quoting.Get(part); value != nil {
			return jinja.Truth(value)
		}
	}
	return unset
}

func readYAML(path, shown string) (*textfile.File, *pyyaml.Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, diag.UnreadableFile.Errorf("cannot read the file: %v", errors.Unwrap(err)).
			At(diag.Pos{Path: shown})
	}
	file, err := textfile.Decode(shown, data)
	if err != nil {
		return nil, nil, err
	}
	top, err := pyyaml.Parse(file)
	return file, top, err
}

func readProject(request Request) (p project, err error) {
	var top *pyyaml.Node
	p.file, top, err = readYAML(filepath.Join(request.Root, settings.DbtProjectFile), settings.DbtProjectFile)
	if err != nil {
		return p, err
	}
	p.profilePos = diag.Pos{Path: settings.DbtProjectFile}
	if p.name, err = renderedText(request, top.Get("name"), render.Scope{}); err != nil {
		return p, err
	} else if p.name == "" {
		return p, diag.BadValue.Errorf("the project has no name").At(p.profilePos).WithHint("Add `name: my_project`.")
	}
	if p.profile = cmp.Or(request.Profile, settings.DbtVariable("PROFILE")); p.profile == "" {
		if p.profile, err = renderedText(request, top.Get("profile"), render.Scope{}); err != nil {
			return p, err
		} else if p.profile == "" {
			return p, diag.NoProfile.Errorf("the project names no profile").At(p.profilePos).
				WithHint("Add `profile: NAME` with a name from %s, or pass --profile.", settings.DbtProfilesFile)
		}
		p.profilePos = top.Get("profile").Pos
	}
	if request.Project != nil && request.Project.Project != nil {
		p.quoting, _ = request.Project.Project.Get("quoting")
	} else {
		// A value that needs the target cannot be rendered yet, and leaves the adapter's default.
		p.quoting, _ = rendered(request, top.Get("quoting"), top, render.Scope{})
	}
	return p, nil
}

// findProfiles gives the path of profiles.yml.
func findProfiles(request Request) (string, error) {
	folders := []string{".", request.Root}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".dbt"))
	}
	if named := cmp.Or(request.ProfilesDir, settings.DbtVariable("PROFILES_DIR")); named != "" {
		folders = []string{named}
	}
	for i, folder := range folders {
		folders[i] = absolute(folder)
		path := filepath.Join(folders[i], settings.DbtProfilesFile)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", diag.NoProfile.Errorf("there is no %s in %s", settings.DbtProfilesFile,
		suggest.Choices(slices.Compact(folders))).
		WithHint("Name its folder with --profiles-dir or DBT_PROFILES_DIR.")
}

// absolute starts a relative path at the working folder, as dbt does.
func absolute(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// findOutput renders only the target in use, so the variables of the others need not be set.
func findOutput(request Request, p project) (*output, error) {
	path, err := findProfiles(request)
	if err != nil {
		return nil, err
	}
	shown := path
	if relative, err := filepath.Rel(request.Root, path); err == nil && filepath.IsLocal(relative) {
		shown = relative
	}
	_, top, err := readYAML(path, filepath.ToSlash(shown))
	if err != nil {
		return nil, err
	}
	profile, at := entry(top, p.profile)
	if profile == nil || p.profile == "config" {
		names := slices.DeleteFunc(keysOf(top), func(name string) bool { return name == "config" })
		return nil, diag.NoProfile.Errorf("%s has no profile %s", shown, p.profile).At(p.profilePos).
			WithHint("%s", suggest.Hint(p.profile, names, "Add it there, or choose another with --profile."))
	}
	names := keysOf(profile.Get("outputs"))
	if len(names) == 0 {
		return nil, diag.NoProfile.Errorf("the profile %s has no outputs", p.profile).At(at).
			WithHint("Put its targets under `outputs:`.")
	}
	scope := render.Scope{Secrets: true}
	name := cmp.Or(request.Target, settings.DbtVariable("TARGET"), os.Getenv("MOULT_TARGET"))
	if name == "" {
		if name, err = renderedText(request, profile.Get("target"), scope); err != nil {
			return nil, err
		}
	}
	name = cmp.Or(name, "default")
	node, targetAt := entry(profile.Get("outputs"), name)
	if node == nil {
		return nil, diag.UnknownTarget.Errorf("the profile %s has no target %s", p.profile, name).At(at).
			WithHint("%s", suggest.Hint(name, names, "Choose "+suggest.Choices(names)+" with --target."))
	} else if node.Kind != pyyaml.Mapping {
		return nil, diag.BadValue.Errorf("the target %s must be a mapping of keys, such as type", name).At(targetAt)
	}
	o := newOutput(request, p.profile, name, targetAt)
	for i, key := range node.Keys {
		value, err := rendered(request, node.Items[i], key, scope)
		o.diags.Add(diag.From(err, diag.TemplateFailed)...)
		o.keys[manifest.Text(key.Scalar)] = &field{value: value, pos: key.Pos}
	}
	return o, o.diags.Err()
}

// entry gives a key's value and the key's place.
func entry(mapping *pyyaml.Node, name string) (*pyyaml.Node, diag.Pos) {
	if i := slices.Index(keysOf(mapping), name); i >= 0 {
		return mapping.Items[i], mapping.Keys[i].Pos
	}
	return nil, diag.Pos{}
}

func keysOf(mapping *pyyaml.Node) (names []string) {
	if mapping != nil {
		for _, key := range mapping.Keys {
			names = append(names, manifest.Text(key.Scalar))
		}
	}
	return names
}

func renderedText(request Request, node *pyyaml.Node, scope render.Scope) (string, error) {
	value, err := rendered(request, node, node, scope)
	return manifest.Text(value), err
}

// rendered renders each string in a value. An error is placed at the key, since the value may be a credential.
func rendered(request Request, node, key *pyyaml.Node, scope render.Scope) (jinja.Value, error) {
	if node == nil {
		return nil, nil
	}
	switch node.Kind {
	case pyyaml.Mapping:
		dict := &jinja.Dict{}
		for i, key := range node.Keys {
			value, err := rendered(request, node.Items[i], key, scope)
			if err != nil {
				return nil, err
			}
			dict.Set(manifest.Text(key.Scalar), value)
		}
		return dict, nil
	case pyyaml.Sequence:
		list := jinja.NewList()
		for _, item := range node.Items {
			value, err := rendered(request, item, key, scope)
			if err != nil {
				return nil, err
			}
			list.Append(value)
		}
		return list, nil
	}
	text, isText := node.Scalar.(jinja.Str)
	if !isText {
		return node.Scalar, nil
	}
	if manifest.Text(key.Scalar) == "password" {
		// dbt takes a password as written if it only looks like a template.
		if _, err := jinja.Parse("", text.String()); err != nil {
			return text, nil
		}
	}
	value, err := render.Text(request.Invocation, scope, text.String(), key.Pos)
	if err != nil {
		return nil, diag.From(err, diag.TemplateFailed)[0].At(key.Pos)
	}
	return value, nil
}
