package bind

import "github.com/moult/moult/internal/sql/parse"

// Relation is a list of columns, which may be incomplete.
type Relation struct {
	// Columns holds those that are known, in order.
	Columns []*Column
	// Scopes holds, for a query's output, the SELECT of each branch.
	Scopes []*Scope

	// makeAssumed gives the column that an open relation would have under a name, or nil if it can have none.
	makeAssumed func(name string) *Column
	assumed     map[string]*Column
	// certainPrefix counts the leading columns of an open relation whose positions are certain.
	certainPrefix int
	index         map[string][]*Column
	// indexed counts the columns in index.
	indexed int
}

// Open reports whether the relation may have columns beyond Columns.
func (r *Relation) Open() bool { return r.makeAssumed != nil }

// Column finds a column by its stored name. An open relation assumes that an unknown column exists.
func (r *Relation) Column(name string, d parse.Dialect) *Column {
	if found := r.named(d.Key(name)); len(found) > 0 {
		return found[0]
	}
	return r.assume(name, d)
}

// named gives the known columns with a key.
func (r *Relation) named(key string) (found []*Column) {
	const worthIndexing = 48
	if len(r.Columns) < worthIndexing {
		for i, column := range r.Columns {
			if column.key != key {
				continue
			}
			if found == nil {
				found = r.Columns[i : i+1 : i+1]
			} else {
				found = append(found, column)
			}
		}
		return found
	}
	if r.index == nil {
		r.index, r.indexed = make(map[string][]*Column, len(r.Columns)), 0
	}
	for ; r.indexed < len(r.Columns); r.indexed++ {
		column := r.Columns[r.indexed]
		r.index[column.key] = append(r.index[column.key], column)
	}
	found = r.index[key]
	return found[:len(found):len(found)]
}

// assume gives the column that an open relation is assumed to have under a name: the same column at each call, or
// nil if there can be none.
func (r *Relation) assume(name string, d parse.Dialect) *Column {
	if r.makeAssumed == nil {
		return nil
	}
	key := d.Key(name)
	column, asked := r.assumed[key]
	if !asked {
		if column = r.makeAssumed(name); column != nil {
			column.Name, column.key, column.Assumed = name, key, true
		}
		if r.assumed == nil {
			r.assumed = map[string]*Column{}
		}
		r.assumed[key] = column
	}
	return column
}

// openWith opens the relation after its last known column. If it is open already, an assumed column may come from
// either origin.
func (r *Relation) openWith(makeAssumed func(name string) *Column) {
	earlier := r.makeAssumed
	if earlier == nil {
		r.makeAssumed, r.certainPrefix = makeAssumed, len(r.Columns)
		return
	}
	r.makeAssumed = func(name string) *Column { return passThrough(nonNil(earlier(name), makeAssumed(name))) }
}

// at gives the column at a position, if that is certain.
func (r *Relation) at(i int) *Column {
	if i >= len(r.Columns) || r.Open() && i >= r.certainPrefix {
		return nil
	}
	return r.Columns[i]
}

// passThrough makes a column that has the values of all of from and the name of the first. It gives nil for none.
func passThrough(from []*Column) *Column {
	if len(from) == 0 {
		return nil
	}
	return &Column{Name: from[0].Name, key: from[0].key, NameFrom: from[0], From: from}
}

func nonNil(columns ...*Column) (found []*Column) {
	for _, column := range columns {
		if column != nil {
			found = append(found, column)
		}
	}
	return found
}
