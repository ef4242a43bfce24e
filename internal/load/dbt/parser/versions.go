package parser

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// matchVersions turns the models that an entry's versions name into versions of one model.
func (p *parser) matchVersions(e *entry, byName draftsByName) {
	versions := e.yaml.Get("versions").Items
	latest, ok := p.latestVersion(e, versions)
	if !ok {
		return
	}
	rawVersions := p.list(e.raw, "versions")
	for i, version := range versions {
		v := version.Get("v").Value()
		file := cmp.Or(field(version, "defined_in"), e.name+"_v"+printed(v))
		found := byName.find(file, manifest.Model, e.project)
		if len(found) == 0 && printed(v) == printed(latest) {
			found = byName.find(e.name, manifest.Model, e.project)
		}
		if len(found) == 0 {
			p.report(diag.UnusedProperties.Warnf("version %s of %s has no file %s.sql", printed(v), e.name, file).
				At(version.Pos).WithHint("Add the file, or name another under defined_in."))
		}
		described := &patch{entry: e, yaml: versionYAML(e.yaml, version), columns: p.versionColumns(e.yaml, version)}
		var raw *pyyaml.Node
		if i < len(rawVersions) {
			raw = rawVersions[i]
		}
		settings := versionSettings(p.entrySettings(e.yaml, e.raw), p.entrySettings(version, raw))
		for _, d := range found {
			if p.attach(d, described, settings) {
				d.Name, d.Version, d.LatestVersion = e.name, v, latest
				d.UniqueID = "model." + d.Package + "." + e.name + ".v" + printed(v)
				d.FQN = fqnOf(d.project, d.Path, e.name, "v"+printed(v))
			}
		}
		tested := version
		if isNull(version.Get("tests")) && isNull(version.Get("data_tests")) {
			tested = e.yaml
		}
		p.requestTests(testTarget{entry: e, name: e.name, version: v}, tested, described.columns)
	}
}

// latestVersion gives latest_version or else the highest, and reports whether the versions fit together.
func (p *parser) latestVersion(e *entry, versions []*pyyaml.Node) (jinja.Value, bool) {
	var names []string
	var highest jinja.Value
	for _, version := range versions {
		v := version.Get("v").Value()
		if v == nil || slices.Contains(names, printed(v)) {
			p.report(diag.BadVersion.Errorf("each version of %s needs a v of its own", e.name).At(version.Pos).
				WithHint("Write `- v: 1`, `- v: 2` and so on."))
			return nil, false
		}
		names = append(names, printed(v))
		if highest == nil || compareVersions(printed(v), printed(highest)) > 0 {
			highest = v
		}
	}
	latest := orElse(e.yaml.Get("latest_version").Value(), highest)
	if !slices.Contains(names, printed(latest)) {
		p.report(diag.BadVersion.Errorf("%s has no version %s", e.name, printed(latest)).
			At(e.yaml.Get("latest_version").Pos).WithHint("Its versions are %s.", abridged(names)))
		return nil, false
	}
	return latest, true
}

// compareVersions compares numbers as numbers, and anything else as text.
func compareVersions(a, b string) int {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(x, y)
}

// versionYAML gives a version the model's keys that it does not set, all but deprecation_date.
func versionYAML(model, version *pyyaml.Node) *pyyaml.Node {
	return overlaid(overlaid(model, nodeOf(newDict("deprecation_date", nil), model.Pos)), version)
}

// versionSettings merges a version's config into the model's at every depth. A version's list goes before the model's.
func versionSettings(model, version []setting) []setting {
	settings := slices.Clone(model)
	for _, s := range version {
		i := slices.IndexFunc(settings, func(other setting) bool { return other.key == s.key })
		if i < 0 {
			settings = append(settings, s)
			continue
		}
		s.value, s.raw = deepMerged(settings[i].value, s.value), deepMerged(settings[i].raw, s.raw)
		settings = append(slices.Delete(settings, i, i+1), s)
	}
	return settings
}

func deepMerged(base, top jinja.Value) jinja.Value {
	switch top := top.(type) {
	case *jinja.Dict:
		result := updated(base)
		for key, value := range top.All() {
			put(result, key, deepMerged(lookup(base, printed(key)), value))
		}
		return result
	case *jinja.List:
		if _, both := base.(*jinja.List); both {
			return jinja.NewList(append(listOf(top), listOf(base)...)...)
		}
	}
	return top
}

// versionColumns gives the model's columns that a version includes, and then its own.
func (p *parser) versionColumns(model, version *pyyaml.Node) []*pyyaml.Node {
	var own []*pyyaml.Node
	var filter *pyyaml.Node
	for _, item := range p.list(version, "columns") {
		switch {
		case item.Get("name") != nil:
			own = append(own, item)
		case filter == nil && (item.Get("include") != nil || item.Get("exclude") != nil):
			filter = item
		default:
			p.report(diag.BadVersion.Errorf("this column of a version has no name").At(item.Pos).
				WithHint("Only one item may hold include and exclude in place of a name."))
		}
	}
	inherited := slices.DeleteFunc(p.namedItems(model, "columns"), func(column *pyyaml.Node) bool {
		return !included(filter, field(column, "name"))
	})
	return append(inherited, own...)
}

// included applies a mapping with include and exclude, which may be nil, to a name.
func included(filter *pyyaml.Node, name string) bool {
	include := filter.Get("include").Value()
	all := include == nil || isText(include) && (textOf(include) == "all" || textOf(include) == "*")
	return (all || slices.Contains(textsOf(include), name)) &&
		!slices.Contains(textsOf(filter.Get("exclude").Value()), name)
}
