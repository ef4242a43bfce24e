package dbt

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

// warningPolicy is --warn-error and --warn-error-options. Its lists hold dbt's names for warnings.
type warningPolicy struct{ errors, warns, silenced []string }

func (f Flags) warningPolicy() (policy warningPolicy, err error) {
	const flag = "--warn-error-options"
	options, err := ParseMapping(flag, f.WarnErrorOptions)
	if err != nil {
		return policy, err
	}
	lists := map[string]*[]string{
		"error": &policy.errors, "include": &policy.errors, "warn": &policy.warns, "exclude": &policy.warns,
		"silence": &policy.silenced,
	}
	for key, value := range options.All() {
		list := lists[manifest.Text(key)]
		if list == nil {
			return policy, diag.BadValue.Errorf("%s has no key %s", flag, manifest.Text(key)).
				WithHint("The keys are error, warn and silence.")
		}
		*list = append(*list, textsOf(value)...)
	}
	if f.WarnError || slices.Contains(policy.errors, "*") {
		policy.errors = append(policy.errors, "all")
	}
	return policy, nil
}

func (w warningPolicy) silences(name string) bool { return slices.Contains(w.silenced, name) }

func (w warningPolicy) fails(name string) bool {
	return !w.silences(name) && !slices.Contains(w.warns, name) &&
		(slices.Contains(w.errors, name) || slices.Contains(w.errors, "all"))
}

// apply makes errors of some of dbt's warnings, and drops others. A warning that only moult gives stays one, so
// that a project which passes in dbt passes here.
func (w warningPolicy) apply(found diag.List) (kept diag.List) {
	for _, d := range found {
		switch name := warningName(d); {
		case name == "":
		case w.silences(name):
			continue
		case w.fails(name):
			d.Severity = diag.Error
			d.Hint = strings.TrimSpace(d.Hint + "\nThis is the warning " + name + ", which the flags make an error.")
		}
		kept.Add(d)
	}
	return kept
}

var finalDate = regexp.MustCompile(`\d{4}-\d\d-\d\d$`)

// warningName is dbt's name for a warning, or "" if dbt does not give it.
func warningName(d diag.Diagnostic) string {
	says := func(words string) bool { return strings.Contains(d.Message, words) }
	switch {
	case d.Severity != diag.Warning:
		return ""
	case d.Code == diag.MacroMessage:
		return "JinjaLogWarning"
	case d.Code == diag.NothingSelected:
		return "NothingToDo"
	case d.Code == diag.BadSelector && says("matches no enabled node"):
		return "NoNodesForSelectionCriteria"
	case d.Code == diag.BadValue && says("the contract of"):
		return "UnversionedBreakingChange"
	case d.Code == diag.Deprecated && finalDate.FindString(d.Message) > time.Now().UTC().Format(time.DateOnly):
		return "UpcomingReferenceDeprecation"
	case d.Code == diag.Deprecated:
		return "DeprecatedReference"
	case d.Code == diag.UnusedProperties && says("apply to nothing"):
		return "UnusedResourceConfigPath"
	case d.Code == diag.UnusedProperties && says("does not run"):
		return "NodeNotFoundOrDisabled"
	case d.Code == diag.UnusedProperties:
		return "NoNodeForYamlKey"
	}
	return ""
}

// Selected is SelectNodes under the flags for warnings.
func (p *Project) Selected(modified func(*model.Model) (bool, error)) ([]*manifest.Node, diag.List) {
	nodes, found := p.SelectNodes(modified)
	return nodes, p.judgeSelection(found, len(nodes))
}

// judgeSelection applies the flags for warnings to a selection of so many nodes.
func (p *Project) judgeSelection(found diag.List, nodes int) diag.List {
	if nodes == 0 && !found.HasErrors() && p.Flags.Which != "list" && p.warnings.fails("NothingToDo") {
		found.Add(diag.NothingSelected.Warnf("the command selects nothing"))
	}
	return p.warnings.apply(found)
}
