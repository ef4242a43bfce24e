package schema

import (
	"slices"

	"github.com/moult/moult/internal/sql/parse"
)

// Naming compares stored names as one warehouse does.
type Naming struct{ Syntax parse.Dialect }

// Same reports whether two names are the same column or table.
func (n Naming) Same(a, b string) bool {
	return a == b || n.Syntax.Key(a) == n.Syntax.Key(b)
}

// Has reports whether names holds name.
func (n Naming) Has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return n.Same(other, name) })
}

// Find returns the column of a name.
func (n Naming) Find(columns []Column, name string) (Column, bool) {
	for _, column := range columns {
		if n.Same(column.Name, name) {
			return column, true
		}
	}
	return Column{}, false
}

// Key is equal for two relations exactly if they are the same one.
func (n Naming) Key(r Relation) Relation {
	return Relation{Database: n.Syntax.Key(r.Database), Schema: n.Syntax.Key(r.Schema), Name: n.Syntax.Key(r.Name)}
}

// Rename is a column's change of name.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// After is what a name becomes through renames that happen at once.
func (n Naming) After(renames []Rename, name string) string {
	for _, rename := range renames {
		if n.Same(rename.From, name) {
			return rename.To
		}
	}
	return name
}

// Compose gives the renames that do at once what first and then second did.
func (n Naming) Compose(first, second []Rename) []Rename {
	var both []Rename
	var targets []string
	for _, rename := range first {
		targets = append(targets, rename.To)
		if rename.To = n.After(second, rename.To); !n.Same(rename.From, rename.To) {
			both = append(both, rename)
		}
	}
	for _, rename := range second {
		if !n.Has(targets, rename.From) {
			both = append(both, rename)
		}
	}
	return both
}

// Sequence orders renames that happen at once so that each finds its new name
// free. Renames that form a cycle, as a swap does, are returned separately.
func (n Naming) Sequence(renames []Rename) (ordered, circular []Rename) {
	circular = slices.Clone(renames)
	for {
		next := slices.IndexFunc(circular, func(r Rename) bool {
			return !slices.ContainsFunc(circular, func(other Rename) bool { return n.Same(other.From, r.To) })
		})
		if next < 0 {
			return ordered, circular
		}
		ordered = append(ordered, circular[next])
		circular = slices.Delete(circular, next, next+1)
	}
}
