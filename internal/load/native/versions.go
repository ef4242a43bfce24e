package native

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

var versionSuffix = regexp.MustCompile(`^(.+)_[vV](\d{1,9})$`)

// splitVersion cuts _v2 off a name; the number is 0 if it has no such end.
func splitVersion(name string) (family string, number int) {
	match := versionSuffix.FindStringSubmatch(name)
	if match == nil {
		return name, 0
	}
	number, _ = strconv.Atoi(match[2]) // nine digits fit
	return match[1], number
}

func versionName(family string, number int) string { return family + "_v" + strconv.Itoa(number) }

// settleVersions gives each version its name and relation, and picks each family's latest.
func (l *loader) settleVersions() {
	families := map[string][]*draft{}
	for _, d := range l.drafts {
		if d.readVersion(); d.Version != nil {
			families[fold(d.Version.Family)] = append(families[fold(d.Version.Family)], d)
		}
	}
	for _, d := range l.drafts {
		family, number := splitVersion(d.Name)
		switch key := fold(d.Name); {
		case d.Version != nil || d.Materialized == model.Seed:
		case families[key] != nil:
			d.Version = &model.Version{Family: d.Name, Number: 1}
			families[key] = append(families[key], d)
		case families[fold(family)] != nil && number == 1:
			d.Version = &model.Version{Family: family, Number: 1}
			families[fold(family)] = append(families[fold(family)], d)
		case families[fold(family)] != nil && !d.broken:
			// Only a key may move readers to a new version.
			d.Diags.Add(diag.BadVersion.Warnf("%s is named like a version of %s, but is a model of its own", d.Name, family).
				At(d.Place("")).WithHint("Add `version %d` to its header, or rename the file.", number))
		case d.sets("latest_version") && d.Number(d.keys["latest_version"], 1) > 1:
			d.Diags.Add(diag.BadVersion.Errorf("latest_version names a version of %s, which has no versions", d.Name).
				At(d.keys["latest_version"].ValuePos()).
				WithHint("Add that version's file with its `version` key, or remove latest_version."))
		}
	}
	for _, versions := range families {
		slices.SortStableFunc(versions, func(a, b *draft) int { return a.Version.Number - b.Version.Number })
		family := versions[0].Version.Family
		latest := pickLatest(versions)
		alias := cmp.Or(latest, versions[0]).Relation.Sibling(l.syntax.Stored(family[len(versions[0].qualified("")):],
			false))
		for i, d := range versions {
			d.Name = versionName(family, d.Version.Number)
			d.Relation.Name = l.syntax.Stored(versionName(alias.Name, d.Version.Number), false)
			d.Version = &model.Version{Family: family, Alias: alias, Number: d.Version.Number, Latest: d == latest,
				Deprecation: d.Origin.Deprecation}
			if i > 0 && versions[i-1].Version.Number == d.Version.Number {
				d.Diags.Add(diag.BadVersion.Errorf("%s and %s are both version %d of %s", versions[i-1].Path, d.Path,
					d.Version.Number, family).
					At(d.Place("version")).WithHint("Give each file its own `version`. " +
					"A file with the plain name and no version is version 1."))
			}
			l.AddVersion(d.Model)
		}
	}
}

func (d *draft) readVersion() {
	if !d.has("version") && !d.has("defined_in") {
		return
	}
	family, number := splitVersion(stem(d.Path))
	if named := d.Word(d.keys["defined_in"]); named != "" {
		family = strings.TrimPrefix(named, d.qualified(""))
	}
	if d.has("version") {
		number = cmp.Or(d.Number(d.keys["version"], 1), number)
	} else if number == 0 && !strings.EqualFold(family, stem(d.Path)) {
		d.Diags.Add(diag.BadVersion.Errorf("defined_in needs a version").At(d.Place("defined_in")).
			WithHint("Add `version` with this file's number."))
	}
	if number > 0 {
		d.Version = &model.Version{Family: d.qualified(family), Number: number}
	}
}

// pickLatest gives nil if every version is disabled.
func pickLatest(versions []*draft) *draft {
	var latest, chooser *draft
	chosen := 0
	for _, d := range versions {
		if !d.Disabled {
			latest = d
		}
		switch number := d.Number(d.keys["latest_version"], 1); {
		case number == 0:
		case chooser == nil:
			chooser, chosen = d, number
		case number != chosen:
			d.Diags.Add(diag.BadVersion.Errorf("latest_version is %d here, and %d at %s", number, chosen,
				chooser.Place("latest_version")).
				At(d.keys["latest_version"].ValuePos()).WithHint("Set it in one version only."))
		}
	}
	if chooser == nil || latest == nil {
		return latest
	}
	problem := "does not exist"
	for _, d := range versions {
		if d.Version.Number == chosen && !d.Disabled {
			return d
		} else if d.Version.Number == chosen {
			problem = "is disabled"
		}
	}
	chooser.Diags.Add(diag.BadVersion.Errorf("latest_version is %d, but version %d of %s %s", chosen, chosen,
		latest.Version.Family, problem).
		At(chooser.keys["latest_version"].ValuePos()).
		WithHint("Name an enabled version, or remove the key for the highest, which is %d.", latest.Version.Number))
	return latest
}

// claimNames makes sure that no two things share a name or a place in the warehouse.
func (l *loader) claimNames() {
	for _, d := range l.drafts {
		if d.has("defined_in") && d.Version != nil && d.keys["defined_in"].Value != nil {
			key := d.keys["defined_in"]
			d.mention(Mention{Entry: key.With(key.Value), Kind: ModelMention, Under: "defined_in", Model: d.Name})
		}
		first := l.Named(d.Name)
		if versions := l.Versions(d.Name); first == nil && versions != nil {
			first = versions[0]
		}
		switch {
		case first == nil:
			d.Diags.Add(l.Declare(d.Model)...)
		case first.Version != nil && d.Version != nil: // reported with the versions
		case first.Version != nil || d.Version != nil:
			d.Diags.Add(diag.DuplicateName.Errorf("%s is the name of both this file and %s, as one of them is a version",
				d.Name, first.Path).
				At(d.Place("version")).WithHint("Give each file its own `version`, or rename one."))
		default:
			d.Diags.Add(diag.DuplicateName.Errorf("%s is also the name of %s", d.Name, first.Path).At(d.Place("")).
				WithHint("Rename one of the files. With `schema_folders: true` in %s, models in different folders may "+
					"share a name.",
					l.Config.File.Path))
		}
	}
}
