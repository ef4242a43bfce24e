package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
)

// Finish sorts the declared models into Disabled and Models, parents first and otherwise by
// name, and sets each model's Parents. It reports dependency cycles.
func (p *Project) Finish() (found diag.List) {
	var enabled []*Model
	for _, m := range p.declared {
		if m.Disabled {
			p.Disabled = append(p.Disabled, m)
		} else {
			enabled = append(enabled, m)
		}
	}
	slices.SortFunc(enabled, func(a, b *Model) int { return cmp.Compare(a.Name, b.Name) })
	index := indexByName(enabled)
	required, preferred := make(dag.Graph, len(enabled)), make(dag.Graph, len(enabled))
	for i, m := range enabled {
		required[i], preferred[i] = dag.Places(index, m.requires()), dag.Places(index, m.auditReads())
	}
	order, cycles := required.Order()
	for _, cycle := range cycles {
		found.Add(cycleError(enabled, cycle))
	}
	if cycles == nil {
		required.Prefer(preferred)
		order, _ = required.Order()
	}
	p.Models = make([]*Model, len(order))
	for place, i := range order {
		for _, parent := range required[i] {
			enabled[i].Parents = append(enabled[i].Parents, enabled[parent].Name)
		}
		p.Models[place] = enabled[i]
	}
	p.indexGraph()
	p.compared.Store(0) // what the user types next gets its suggestions
	return found
}

func (p *Project) indexGraph() {
	p.index, p.parents = indexByName(p.Models), make(dag.Graph, len(p.Models))
	reads := make(dag.Graph, len(p.Models))
	for i, m := range p.Models {
		p.parents[i], reads[i] = dag.Places(p.index, m.Parents), dag.Places(p.index, m.Reads())
	}
	p.readers = reads.Reversed()
}

func indexByName(models []*Model) map[string]int {
	index := make(map[string]int, len(models))
	for i, m := range models {
		index[m.Name] = i
	}
	return index
}

// requires names the models that must be built before this one.
func (m *Model) requires() []string {
	names := append(m.Reads(), m.HistoryFrom)
	for _, name := range m.DependsOn {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// auditReads names the other models that the model's audits read.
func (m *Model) auditReads() (names []string) {
	for _, audit := range m.Audits {
		names = append(names, audit.Query.reads()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == m.Name })
}

func cycleError(models []*Model, cycle []int) diag.Diagnostic {
	names := make([]string, 0, len(cycle)+1)
	for _, i := range append(cycle, cycle[0]) {
		names = append(names, models[i].Name)
	}
	first := models[cycle[0]]
	pos := first.Place("history_from")
	for _, input := range first.Query.Inputs {
		if input.Kind == ModelInput && input.Name == names[1] {
			pos = input.Pos
		}
	}
	hint := "Each of these reads the next. Remove one of the references."
	if len(cycle) == 1 {
		hint = "To read a warehouse table of the same name, declare it as a source in another schema. " +
			"To load only new rows, set `cursor`."
	}
	return diag.Cycle.Errorf("dependency cycle: %s", strings.Join(names, " -> ")).At(pos).For(first.Name).
		WithHint("%s", hint)
}
