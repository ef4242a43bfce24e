package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

const (
	defaultHub     = "https://hub.getdbt.com"
	maxHubResponse = 64 << 20
)

var hubName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)

// hubPackage is the hub's description of a package.
type hubPackage struct {
	Name, Namespace                 string
	RedirectName, RedirectNamespace string
	Versions                        map[string]*release
	// releases holds the Versions that can be read, the newest first.
	releases []*release
}

type release struct {
	Name      string
	Packages  json.RawMessage
	NeedsDbt  any `json:"require_dbt_version"`
	Downloads struct{ Tarball string }

	written string
	version *semver.Version
}

func (in *installer) describe(ctx context.Context, s spec) (*hubPackage, error) {
	if known := in.hub[s.source]; known != nil {
		return known, nil
	}
	address, _ := in.Invocation.LookupEnv("DBT_PACKAGE_HUB_URL")
	found := &hubPackage{}
	err := fetch(ctx, strings.TrimSuffix(cmp.Or(address, defaultHub), "/")+"/api/v1/"+s.source+".json",
		func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, maxHubResponse)).Decode(found) })
	if errors.Is(err, errNotFound) {
		return nil, s.unavailable("the hub has no package %s", s.source).WithHint("Check its spelling and its case.")
	} else if err != nil {
		return nil, s.unavailable("cannot ask the hub for %s: %v", s.source, err).
			WithHint("Check the network, and DBT_PACKAGE_HUB_URL if it is set.")
	}
	for text, r := range found.Versions {
		if b, err := parseBound(text); err == nil && r != nil {
			r.written, r.version = text, b.version
			found.releases = append(found.releases, r)
		}
	}
	slices.SortFunc(found.releases, func(a, b *release) int {
		return cmp.Or(b.version.Compare(a.version), cmp.Compare(a.written, b.written))
	})
	if found.RedirectName+found.RedirectNamespace != "" {
		in.report("Warning: %s has moved to %s/%s. List it under that name.", s.source,
			cmp.Or(found.RedirectNamespace, found.Namespace), cmp.Or(found.RedirectName, found.Name))
	}
	in.hub[s.source] = found
	return found, nil
}

// suitsDbt reports whether a release is meant for the version of dbt that moult follows.
func (in *installer) suitsDbt(r *release) bool {
	if flags := in.Invocation.Flags; flags != nil {
		if check, set := flags.Get("VERSION_CHECK"); set && !jinja.Truth(check) {
			return true
		}
	}
	bounds, _ := parseBounds(jinja.ValueOf(r.NeedsDbt)) // none if it names none
	return within(semver.MustParse(render.DbtVersion), bounds)
}

// pinHub chooses the newest release that every entry accepts.
func (in *installer) pinHub(ctx context.Context, group []spec) (*pin, error) {
	described, err := in.describe(ctx, group[0])
	if err != nil {
		return nil, err
	}
	fitting, prereleases := slices.Clone(described.releases), false
	for _, s := range group {
		value, _ := s.values.Get("version")
		bounds, err := parseBounds(value)
		if err != nil {
			return nil, diag.BadValue.Errorf("the version of %s: %v", s.source, err).At(s.pos)
		}
		if !slices.ContainsFunc(described.releases, func(r *release) bool { return within(r.version, bounds) }) {
			return nil, s.unavailable("the hub has no version %s of %s", s.text("version"), s.source).
				WithHint("Its newest versions are: %s.", newest(described.releases))
		}
		fitting = slices.DeleteFunc(fitting, func(r *release) bool { return !within(r.version, bounds) })
		prereleases = prereleases || s.text("install_prerelease") == "True" ||
			slices.ContainsFunc(bounds, func(b bound) bool { return b.version.Prerelease() != "" })
	}
	if len(fitting) == 0 {
		return nil, conflict(group, "version")
	}
	usable := func(r *release) bool { return (prereleases || r.version.Prerelease() == "") && in.suitsDbt(r) }
	i := slices.IndexFunc(fitting, usable)
	if i < 0 {
		return nil, group[0].unavailable("each fitting version of %s is a prerelease, or is not for dbt %s",
			group[0].source, render.DbtVersion).
			WithHint("They are: %s. Widen the range, set install_prerelease, or pass --no-version-check.",
				newest(fitting))
	}
	p, err := in.pinRelease(group[0], fitting[i])
	if latest := described.releases[slices.IndexFunc(described.releases, usable)]; err == nil && latest != fitting[i] {
		p.notes = []string{fmt.Sprintf("%s has a newer version, %s", p.source, latest.written)}
	}
	return p, err
}

func (in *installer) pinRelease(s spec, r *release) (*pin, error) {
	key := s.identity() + " " + r.written
	if in.pins[key] != nil {
		return in.pins[key], nil
	}
	p := &pin{spec: s, name: r.Name, version: r.written, url: r.Downloads.Tarball}
	// What the hub says is not rendered, so it cannot read the environment.
	listed, err := pyyaml.Load(string(r.Packages))
	entries, _ := listed.(*jinja.List)
	for i := 0; err == nil && entries != nil && i < entries.Len(); i++ {
		need := spec{askedBy: s.source + " " + r.written, pos: s.pos}
		if need.values, _ = entries.At(i).(*jinja.Dict); need.values == nil {
			need.values = &jinja.Dict{}
		}
		need.written = need.values
		err = need.check()
		p.needs = append(p.needs, need)
	}
	if err != nil {
		return nil, s.unavailable("the hub's list of what %s %s needs cannot be read: %s", s.source, r.written,
			diag.From(err, diag.BadValue)[0].Message)
	}
	in.pins[key] = p
	return p, nil
}

func newest(releases []*release) string {
	var versions []string
	for _, r := range releases[:min(len(releases), 8)] {
		versions = append(versions, r.written)
	}
	return cmp.Or(strings.Join(versions, ", "), "none")
}
