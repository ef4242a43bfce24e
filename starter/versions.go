package starter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupInspect, versionsCommand) }

type listedVersion struct {
	Model   string `json:"model"`
	Version int    `json:"version"`
	Name    string `json:"name"`
	Path    string `json:"path"`
	// State is latest, active, deprecated or disabled.
	State           string   `json:"state"`
	Latest          bool     `json:"latest"`
	DeprecationDate string   `json:"deprecation_date,omitempty"`
	Readers         []string `json:"readers"`
}

func versionsCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:               "versions [MODEL]",
		Short:             "List each version of a model, its state and its readers",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeModels,
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := c.loadProject()
			if err != nil {
				return err
			}
			families, none := p.Families(), "No model has versions."
			if len(args) > 0 {
				model := p.Find(args[0])
				if model == nil {
					_, err := p.Lookup(args[0])
					return err
				}
				if families, none = nil, model.Name+" has no versions."; model.Version != nil {
					families = []string{model.Version.Family}
				}
			}
			listed := []listedVersion{}
			for _, family := range families {
				for _, model := range p.Versions(family) {
					listed = append(listed, describeVersion(p, model))
				}
			}
			c.result(map[string]any{"versions": listed})
			if len(listed) == 0 {
				c.printf("%s\n", report.Harmless(none))
				return nil
			}
			return c.printVersions(listed)
		},
	}
}

func describeVersion(p *project, m *model.Model) listedVersion {
	v := listedVersion{
		Model: m.Version.Family, Version: m.Version.Number, Name: m.Name, Path: m.Path, State: "active",
		Latest: m.Version.Latest, Readers: []string{},
	}
	date := m.Version.Deprecation
	if !date.IsZero() {
		v.DeprecationDate = date.Format(time.DateOnly)
	}
	switch {
	case m.Disabled:
		v.State = "disabled"
	case !date.IsZero() && date.Before(time.Now()):
		v.State = "deprecated"
	case v.Latest:
		v.State = "latest"
	}
	for _, reader := range p.Children(m.Name) {
		v.Readers = append(v.Readers, reader.Name)
	}
	slices.Sort(v.Readers)
	return v
}

func (c *cli) printVersions(listed []listedVersion) error {
	rows := [][]string{{"MODEL", "VERSION", "STORED AS", "STATE", "READ BY"}}
	for _, v := range listed {
		state := v.State
		if v.State == "deprecated" {
			state += " since " + v.DeprecationDate
		} else if v.DeprecationDate != "" && v.State != "disabled" {
			state += " until " + v.DeprecationDate
		}
		if v.Latest && v.State != "latest" {
			state = "latest, " + state
		}
		rows = append(rows,
			[]string{v.Model, strconv.Itoa(v.Version), v.Name, state, cmp.Or(strings.Join(v.Readers, ", "), "-")})
	}
	return c.printColumns(rows)
}
