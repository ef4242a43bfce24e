package pylib

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/moult/moult/internal/load/jinja"
)

// Table is an agate table, a sequence of rows. Templates cannot change it.
type Table struct {
	// Print is given the text of print_table, print_csv and print_json. If it is nil they print nothing.
	// The tables that are made from this one inherit it.
	Print func(text string)

	names, types []jinja.Value
	cells        [][]jinja.Value
	rows         *mappedSequence
	columns      func() *mappedSequence
}

func newTable(names, types []jinja.Value, cells [][]jinja.Value, printer func(string)) *Table {
	t := &Table{Print: printer, names: names, types: types, cells: cells}
	t.rows = &mappedSequence{class: "MappedSequence", values: make([]jinja.Value, len(cells))}
	for i, row := range cells {
		t.rows.values[i] = &mappedSequence{"Row", row, names}
	}
	t.columns = sync.OnceValue(func() *mappedSequence {
		columns := make([]jinja.Value, len(names))
		for j, name := range names {
			values := make([]jinja.Value, len(cells))
			for i, row := range cells {
				values[i] = row[j]
			}
			columns[j] = &column{mappedSequence{class: "Column", values: values}, j, name, types[j]}
		}
		return &mappedSequence{"MappedSequence", columns, names}
	})
	return t
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.cells) }

// At returns a row.
func (t *Table) At(i int) jinja.Value { return t.rows.At(i) }

// TypeName returns Python's name for the type.
func (t *Table) TypeName() string { return "Table" }

var tableMethods = map[string]func(*Table, *jinja.Call) (jinja.Value, error){
	"select": (*Table).selectColumns, "exclude": (*Table).exclude, "rename": (*Table).rename,
	"where": (*Table).where, "find": (*Table).find, "limit": (*Table).limit, "order_by": (*Table).orderBy,
	"distinct": (*Table).distinct, "group_by": (*Table).groupBy,
	"print_table": (*Table).printTable, "print_csv": (*Table).printCSV, "print_json": (*Table).printJSON,
	"print_structure": (*Table).printStructure,
}

// Attr implements jinja.Object.
func (t *Table) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "rows":
		return t.rows, true
	case "columns":
		return t.columns(), true
	case "column_names":
		return jinja.NewTuple(t.names...), true
	case "column_types":
		return jinja.NewTuple(t.types...), true
	case "row_names":
		return nil, true
	case "to_csv", "to_json", "from_csv", "from_json":
		return fmt.Errorf("a result's %s() is not supported, since templates reach no files", name), true
	case "aggregate", "compute", "join", "merge", "pivot", "normalize", "denormalize", "homogenize", "bins":
		return fmt.Errorf("a result's %s() is not supported; do that in the query", name), true
	}
	method, ok := tableMethods[name]
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return method(t, c) }), ok
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}

func upTo(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func (t *Table) withRows(positions []int) *Table {
	return newTable(t.names, t.types, pick(t.cells, positions), t.Print)
}

func (t *Table) withColumns(positions []int) *Table {
	cells := make([][]jinja.Value, len(t.cells))
	for i, row := range t.cells {
		cells[i] = pick(row, positions)
	}
	return newTable(pick(t.names, positions), pick(t.types, positions), cells, t.Print)
}

// several returns the items of a sequence, or else the one value.
func several(v jinja.Value) ([]jinja.Value, error) {
	if _, isStr := v.(jinja.Str); isStr || integer(v) != nil {
		return []jinja.Value{v}, nil
	}
	return jinja.Items(v)
}

// positions finds one column or several, by name or number.
func (t *Table) positions(key jinja.Value) ([]int, error) {
	names, err := several(key)
	positions := make([]int, len(names))
	for i, name := range names {
		n, isNumber := name.(int)
		if !isNumber {
			n = indexOf(t.names, name)
		}
		if positions[i] = n; n < 0 || n >= len(t.names) {
			return nil, fmt.Errorf("the result has no column %s; it has %s", repr(name), repr(t.names))
		}
	}
	return positions, err
}

func (t *Table) selectColumns(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	if err := c.Bind("key", &key); err != nil {
		return nil, err
	}
	positions, err := t.positions(key)
	return t.withColumns(positions), err
}

func (t *Table) exclude(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	if err := c.Bind("key", &key); err != nil {
		return nil, err
	}
	names, err := several(key)
	kept := slices.DeleteFunc(upTo(len(t.names)), func(j int) bool { return indexOf(names, t.names[j]) >= 0 })
	return t.withColumns(kept), err
}

func (t *Table) rename(c *jinja.Call) (jinja.Value, error) {
	var given jinja.Value
	if err := c.Bind("column_names?", &given); err != nil || given == nil {
		return t, err
	}
	if changes, ok := given.(*jinja.Dict); ok {
		names := slices.Clone(t.names)
		for j, name := range names {
			if changed, ok := changes.Get(text(name)); ok {
				names[j] = changed
			}
		}
		given = jinja.NewList(names...)
	}
	names, err := jinja.Items(given)
	if err != nil {
		return nil, err
	}
	notText := func(v jinja.Value) bool { return jinja.TypeName(v) != "str" }
	if len(names) != len(t.names) || slices.ContainsFunc(names, notText) {
		return nil, errors.New("rename() needs a name for each column, or a dict of old and new names")
	}
	return newTable(names, t.types, t.cells, t.Print), nil
}
