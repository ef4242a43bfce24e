package plan

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/model"
)

// selectNodes gives the selected models, and the order of all that the build runs.
func selectNodes(proj *model.Project, options decide.Options, modified func(*model.Model) (bool, error),
) (selected []*model.Model, order []model.Selected, found diag.List) {
	if proj.Templates == nil {
		var err error
		selected, err = proj.Select(options.Select, options.Exclude, modified)
		order, found = inOrder(proj, selected), diag.From(err, diag.CommandFailed)
	} else {
		order, found = proj.Templates.Select(modified)
		for _, entry := range order {
			if entry.Materialized.IsStored() {
				selected = append(selected, entry.Model)
			}
		}
	}
	for _, subject := range options.Refill {
		asked := decide.Options{Refill: []string{subject}}
		if !slices.ContainsFunc(selected, func(m *model.Model) bool { return asked.RefillsOf(m.Name) != nil }) {
			found.Add(diag.BadRefill.Errorf("--refill %s names no column of a selected model", subject).
				WithHint("Write MODEL.COLUMN. `moult ls` lists the models."))
		}
	}
	return selected, order, found
}

func inOrder(proj *model.Project, selected []*model.Model) []model.Selected {
	order, places := make([]model.Selected, len(selected)), map[string][]int{}
	for i, def := range selected {
		order[i] = model.Selected{Model: def, After: waitsFor(proj, def, places)}
		places[def.Name] = []int{i}
	}
	return order
}

// waitsFor gives the places of a model's selected parents. A view that is not
// selected shows its parents' rows as they change, so it stands for them.
func waitsFor(proj *model.Project, def *model.Model, places map[string][]int) []int {
	var after []int
	for _, name := range def.Parents {
		if _, known := places[name]; !known {
			places[name] = nil
			if parent := proj.Model(name); parent.Materialized == model.View {
				places[name] = waitsFor(proj, parent, places)
			}
		}
		after = append(after, places[name]...)
	}
	slices.Sort(after)
	return slices.Compact(after)
}
