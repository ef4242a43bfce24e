package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// order fills in Models, parents first and otherwise by name, and each one's Parents.
func (l *loader) order() {
	var enabled []*draft
	for _, d := range l.drafts {
		switch {
		case l.Named(d.Name) != d.Model: // a duplicate
		case d.Disabled:
			l.Disabled = append(l.Disabled, d.Model)
		default:
			enabled = append(enabled, d)
		}
	}
	slices.SortFunc(enabled, func(a, b *draft) int { return cmp.Compare(a.Name, b.Name) })
	index := make(map[string]int, len(enabled))
	for i, d := range enabled {
		index[d.Name] = i
	}
	needed, wished := make(dag.Graph, len(enabled)), make(dag.Graph, len(enabled))
	for i, d := range enabled {
		needed[i], wished[i] = dag.Places(index, append(d.Reads(), d.HistoryFrom)), dag.Places(index, d.auditTargets)
	}
	order, loops := needed.Order()
	for _, loop := range loops {
		l.reportLoop(enabled, loop)
	}
	if loops == nil {
		needed.Prefer(wished)
		order, _ = needed.Order()
	}
	models := make([]*model.Model, len(order))
	for place, i := range order {
		d := enabled[i]
		for _, parent := range needed[i] {
			d.Parents = append(d.Parents, enabled[parent].Name)
		}
		models[place] = d.Model
	}
	l.Finish(models)
}

func (l *loader) reportLoop(drafts []*draft, loop []int) {
	names := make([]string, 0, len(loop)+1)
	for _, i := range append(loop, loop[0]) {
		names = append(names, drafts[i].Name)
	}
	first := drafts[loop[0]]
	pos := first.Place("history_from")
	for _, input := range first.Query.Inputs {
		if input.Kind == model.ModelInput && input.Name == names[1] {
			pos = input.Pos
		}
	}
	hint := "Each of these reads the next. Remove one of the references."
	if len(loop) == 1 {
		hint = "To read a warehouse table of the same name, declare it as a source in another schema. To load only new rows, set `cursor`."
	}
	first.Diags.Add(diag.Cycle.Errorf("dependency cycle: %s", strings.Join(names, " -> ")).At(pos).WithHint("%s", hint))
}
