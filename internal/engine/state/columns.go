package state

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/moult/moult/internal/sql/schema"
)

// Column is a column with an identity that outlives its name. Comparing ids is
// how a descendant learns of a rename, however many builds later.
type Column struct {
	schema.Column
	// Identity is empty while it equals the name.
	Identity string `json:"id,omitempty"`
	// Formerly lists the names that a recorded rename, or a declaration that the
	// table was created with, says this column had.
	Formerly []string `json:"formerly,omitempty"`
}

// ID is the column's identity.
func (c Column) ID() string {
	if c.Identity == "" {
		return c.Name
	}
	return c.Identity
}

// Added reports whether the column came to a relation that had others already.
func (c Column) Added() bool { return addedID.MatchString(c.Identity) }

var addedID = regexp.MustCompile(`@\d+$`)

// Columns is a relation's columns, in order.
type Columns []Column

// Plain drops the identities.
func (cs Columns) Plain() []schema.Column {
	plain := make([]schema.Column, len(cs))
	for i, column := range cs {
		plain[i] = column.Column
	}
	return plain
}

// Names returns the names, or nil if the columns are unknown.
func (cs Columns) Names() []string {
	if len(cs) == 0 {
		return nil
	}
	return schema.Names(cs.Plain())
}

// Named returns the column of a name.
func (cs Columns) Named(naming schema.Naming, name string) (Column, bool) {
	return cs.first(func(c Column) bool { return naming.Same(c.Name, name) })
}

// ByID returns the column of an identity.
func (cs Columns) ByID(id string) (Column, bool) {
	return cs.first(func(c Column) bool { return c.ID() == id })
}

func (cs Columns) first(matches func(Column) bool) (Column, bool) {
	if i := slices.IndexFunc(cs, matches); i >= 0 {
		return cs[i], true
	}
	return Column{}, false
}

// IDs returns the identities of those names that are columns.
func (cs Columns) IDs(naming schema.Naming, names ...string) []string {
	var ids []string
	for _, name := range names {
		if column, ok := cs.Named(naming, name); ok {
			ids = append(ids, column.ID())
		}
	}
	return ids
}

// NamesOf returns the present names of those identities that are columns.
func (cs Columns) NamesOf(ids ...string) []string {
	var names []string
	for _, id := range ids {
		if column, ok := cs.ByID(id); ok {
			names = append(names, column.Name)
		}
	}
	return names
}

// Renamed returns the columns after renames that happen at once.
func (cs Columns) Renamed(naming schema.Naming, renames []schema.Rename) Columns {
	renamed := slices.Clone(cs)
	for i, column := range cs {
		if name := naming.After(renames, column.Name); name != column.Name {
			renamed[i].Identity, renamed[i].Name = column.ID(), name
			renamed[i].Formerly = slices.DeleteFunc(append([]string{column.Name}, column.Formerly...),
				func(former string) bool { return naming.Same(former, name) })
		}
	}
	return renamed
}

// Identify gives each of a relation's columns the identity of its namesake in cs.
// Any other is new in the record numbered seq, and so can pass for no earlier one.
func (cs Columns) Identify(naming schema.Naming, columns []schema.Column, seq int64) Columns {
	identified := make(Columns, len(columns))
	for i, column := range columns {
		identified[i].Column = column
		if known, ok := cs.Named(naming, column.Name); ok {
			identified[i].Formerly = known.Formerly
			if known.ID() != column.Name {
				identified[i].Identity = known.ID()
			}
		} else if len(cs) > 0 {
			identified[i].Identity = fmt.Sprintf("%s@%d", column.Name, seq)
		}
	}
	return identified
}

// RenamesSince lists the columns that had another name in earlier.
func (cs Columns) RenamesSince(naming schema.Naming, earlier Columns) []schema.Rename {
	var renames []schema.Rename
	for _, old := range earlier {
		if now, ok := cs.ByID(old.ID()); ok && !naming.Same(old.Name, now.Name) {
			renames = append(renames, schema.Rename{From: old.Name, To: now.Name})
		}
	}
	return renames
}

// Equal reports whether two lists have the same names, types and identities in order.
func (cs Columns) Equal(other Columns) bool {
	return slices.EqualFunc(cs, other, func(a, b Column) bool { return a.Column == b.Column && a.ID() == b.ID() })
}

// WithFormerNames returns the columns with more former names for one of them.
func (cs Columns) WithFormerNames(naming schema.Naming, name string, formerly ...string) Columns {
	at := slices.IndexFunc(cs, func(c Column) bool { return naming.Same(c.Name, name) })
	for _, former := range formerly {
		if at >= 0 && !naming.Has(cs[at].Formerly, former) {
			cs = slices.Clone(cs)
			cs[at].Formerly = append(slices.Clip(cs[at].Formerly), former)
		}
	}
	return cs
}
