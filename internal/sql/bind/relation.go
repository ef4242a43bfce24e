package bind

import "github.com/moult/moult/internal/sql/parse"

// Relation is a list of columns, which may be incomplete.
type Relation struct {
	// Columns holds those that are known, in order.
	Columns []*Column
	// Scopes holds, for a query's output, the SELECT of each branch.
	Scopes []*Scope

	// invent gives the column that an open relation would have under a name, or nil if it can have none.
	invent  func(name string) *Column
	assumed map[string]*Column
	// placed counts the leading columns whose positions are certain, once it is open.
	placed int
	index  map[string][]*Column
	// indexed counts the columns in index.
	indexed int
}

// Open reports whether it may have columns beyond Columns.
func (r *Relation) Open() bool { return r.invent != nil }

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

func (r *Relation) assume(name string, d parse.Dialect) *Column {
	if r.invent == nil {
		return nil
	}
	key := d.Key(name)
	column, asked := r.assumed[key]
	if !asked {
		if column = r.invent(name); column != nil {
			column.Name, column.key, column.Assumed = name, key, true
		}
		if r.assumed == nil {
			r.assumed = map[string]*Column{}
		}
		r.assumed[key] = column
	}
	return column
}

// openWith adds one more way in which the relation may have unknown columns, at its present end.
func (r *Relation) openWith(invent func(name string) *Column) {
	earlier := r.invent
	if earlier == nil {
		r.invent, r.placed = invent, len(r.Columns)
		return
	}
	r.invent = func(name string) *Column { return passOn(present(earlier(name), invent(name))) }
}

// at gives the column at a position, if that is certain.
func (r *Relation) at(i int) *Column {
	if i >= len(r.Columns) || r.Open() && i >= r.placed {
		return nil
	}
	return r.Columns[i]
}

// passOn makes a column that has the values of all of from and the name of the first. It gives nil for none.
func passOn(from []*Column) *Column {
	if len(from) == 0 {
		return nil
	}
	return &Column{Name: from[0].Name, key: from[0].key, NameFrom: from[0], From: from}
}

func present(columns ...*Column) (found []*Column) {
	for _, column := range columns {
		if column != nil {
			found = append(found, column)
		}
	}
	return found
}
