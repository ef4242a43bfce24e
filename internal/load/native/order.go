package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
)

// order fills in Models, parents first and otherwise by name, and each one's Parents.
func (l *loader) order() {
	var enabled []*draft
	for _, d := range l.drafts {
		switch {
		case l.named[fold(d.Name)] != d.Model: // a duplicate
		case d.Origin.Disabled:
			l.Disabled = append(l.Disabled, d.Model)
		default:
			enabled = append(enabled, d)
		}
	}
	slices.SortFunc(enabled, func(a, b *draft) int { return cmp.Compare(a.Name, b.Name) })
	l.index = make(map[string]int, len(enabled))
	for i, d := range enabled {
		l.index[d.Name] = i
	}
	needed, wished := make(dag.Graph, len(enabled)), make(dag.Graph, len(enabled))
	for i, d := range enabled {
		needed[i], wished[i] = l.places(append(d.reads(), d.HistoryFrom)), l.places(d.auditTargets)
	}
	order, loops := needed.Order()
	for _, loop := range loops {
		l.reportLoop(enabled, loop)
	}
	if loops == nil {
		needed.Prefer(wished)
		order, _ = needed.Order()
	}
	for place, i := range order {
		d := enabled[i]
		for _, parent := range needed[i] {
			d.Parents = append(d.Parents, enabled[parent].Name)
		}
		l.Models, l.index[d.Name] = append(l.Models, d.Model), place
	}
	l.parents = make(dag.Graph, len(l.Models))
	reads := make(dag.Graph, len(l.Models))
	for i, model := range l.Models {
		l.parents[i], reads[i] = l.places(model.Parents), l.places(model.reads())
	}
	l.readers = reads.Reversed()
}

func (m *Model) reads() []string {
	var names []string
	for _, input := range m.Query.Inputs {
		if input.Kind == ModelInput {
			names = append(names, input.Name)
		}
	}
	return names
}

// places gives the index of each enabled model among names, once.
func (l *loader) places(names []string) []int {
	var found []int
	for _, name := range names {
		if i, ok := l.index[name]; ok {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (l *loader) reportLoop(drafts []*draft, loop []int) {
	names := make([]string, 0, len(loop)+1)
	for _, i := range append(loop, loop[0]) {
		names = append(names, drafts[i].Name)
	}
	first := drafts[loop[0]]
	pos := first.Place("history_from")
	for _, input := range first.Query.Inputs {
		if input.Kind == ModelInput && input.Name == names[1] {
			pos = input.Pos
		}
	}
	hint := "Each of these reads the next. Remove one of the references."
	if len(loop) == 1 {
		hint = "To read a warehouse table of the same name, declare it as a source in another schema. To load only new rows, set `cursor`."
	}
	first.Diags.Add(diag.Cycle.Errorf("dependency cycle: %s", strings.Join(names, " -> ")).At(pos).WithHint("%s", hint))
}
