package compare

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
)

// signature describes an output in three ways, from the closest to the loosest.
// Two outputs are similar if they agree in one that is not empty.
type signature [3]string

// similar pairs each added column with the removed ones that are closest to it.
func (m *match) similar(renames []Rename) (pairs []Rename) {
	d := m.dialect
	leaves, arrives, stored := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, rename := range renames {
		leaves[d.Key(rename.From)], arrives[d.Key(rename.To)] = true, true
	}
	var removed [len(signature{})]map[string][]string
	for level := range removed {
		removed[level] = map[string][]string{}
	}
	for _, old := range m.oldOutputs {
		key := d.Key(old.stored)
		if stored[key] = true; m.named(old.stored) == nil && !leaves[key] && !m.declared[old] && old.column != nil {
			for level, description := range m.before.signature(old.column) {
				removed[level][description] = append(removed[level][description], old.stored)
			}
		}
	}
	for _, now := range m.newOutputs {
		if key := d.Key(now.name); stored[key] || arrives[key] || m.declared[now] || now.column == nil {
			continue
		}
		for level, description := range m.after.signature(now.column) {
			if closest := removed[level][description]; description != "" && len(closest) > 0 {
				for _, name := range closest {
					pairs = append(pairs, Rename{From: name, To: now.name})
				}
				break
			}
		}
	}
	return pairs
}

// signature gives the text of the expression behind a column, the definitions of the columns that the expression
// reads, and the names of those columns.
func (v *version) signature(column *bind.Column) signature {
	written := column
	for written.Expr == nil && len(written.From) > 0 {
		written = written.From[0]
	}
	reads := []*bind.Column{written}
	if defined := definition(column); defined.Expr != nil {
		reads = defined.Reads
	}
	var definitions, names []string
	for _, read := range reads {
		definitions = append(definitions, v.definitionText(read))
	}
	if written.Expr == nil {
		names = []string{v.dialect.Key(written.Name)}
	} else {
		for _, a := range v.atoms(written.Expr.Range()) {
			if a.ref != nil {
				names = append(names, a.text)
			}
		}
	}
	return signature{v.definitionText(column), asSet(definitions), asSet(names)}
}

// definition follows a column that is only passed on to where it is stored or computed.
func definition(column *bind.Column) *bind.Column {
	for len(column.From) > 0 {
		column = column.From[0]
	}
	return column
}

func (v *version) definitionText(column *bind.Column) string {
	switch column = definition(column); {
	case column.Stored:
		return v.storedKey(column)
	case column.Expr == nil || column.Assumed:
		return v.dialect.Key(column.Name)
	}
	var text strings.Builder
	for _, a := range v.atoms(column.Expr.Range()) {
		text.WriteString(a.text + " ")
	}
	return text.String()
}

func asSet(members []string) string {
	slices.Sort(members)
	return strings.Join(slices.Compact(members), "\x01")
}
