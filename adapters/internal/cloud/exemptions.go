package cloud

import (
	"slices"
	"strings"
)

// A copy of a table holds what filters and masks let moult read. No statement says
// that they let everything through, so the target has to.
const (
	// ExemptKey is the target's key that lists the access policies which hide nothing from moult's user.
	ExemptKey = "exempt_from"
	// ExemptFromAll stands there for every name.
	ExemptFromAll = "all"
)

// Exemptions is the value of ExemptKey: names with commas between them.
type Exemptions string

// Cover reports whether a name is among them.
func (e Exemptions) Cover(name string) bool {
	return slices.ContainsFunc(strings.Split(string(e), ","), func(listed string) bool {
		listed = strings.TrimSpace(listed)
		return strings.EqualFold(listed, name) || strings.EqualFold(listed, ExemptFromAll)
	})
}
