package plan

import (
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// warnOfFilteredReaders names the incremental descendants that a refill cannot reach, as each has a filter of its
// own in place of a window.
func (n *node) warnOfFilteredReaders() {
	var names []string
	for _, def := range n.project.Models {
		filtered := def.Materialized == model.Incremental && def.Cursor == "" && (def.Delta != nil || def.Unrendered)
		if filtered && n.nodes[def.Name].stored.table != nil && n.options.RefillsOf(def.Name) == nil &&
			n.hasAncestor(def.Name, func(ancestor *node) bool { return ancestor == n }) {
			names = append(names, def.Name)
		}
	}
	if len(names) > 0 {
		n.report(diag.StaleDescendants.Warnf("the refill changes older rows of %s, and no ordinary build carries that to %s",
			n.def.Name, strings.Join(names, ", ")).
			WithHint("For each column there that reads %s, add --refill %s.COLUMN.",
				strings.Join(n.step.Refills, " or "), names[0]))
	}
}
