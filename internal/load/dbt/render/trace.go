package render

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

const mostResultValues = 10_000

// tracer gathers the Trace of a node and its ephemeral parents.
type tracer struct {
	Trace
	seenValues map[string]bool
}

func (t *tracer) usedMacro(macro *manifest.Macro) {
	if !slices.Contains(t.Macros, macro) {
		t.Macros = append(t.Macros, macro)
	}
}

func (t *tracer) readVar(name string, v jinja.Value) {
	if _, ok := t.Vars[name]; ok {
		return
	}
	if t.Vars == nil {
		t.Vars = map[string]string{}
	}
	t.Vars[name], _ = jinja.Repr(v)
}

// fetched notes the cells of a query's rows, each a jinja.Sequence.
func (t *tracer) fetched(rows []jinja.Value) {
	if t.seenValues == nil {
		t.seenValues = map[string]bool{}
	}
	for _, row := range rows {
		cells, _ := jinja.Items(row)
		for _, cell := range cells {
			if len(t.ResultValues) == mostResultValues {
				return
			}
			if text := printed(cell); !t.seenValues[text] {
				t.seenValues[text] = true
				t.ResultValues = append(t.ResultValues, text)
			}
		}
	}
}
