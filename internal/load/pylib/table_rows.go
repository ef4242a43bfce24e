package pylib

import (
	"errors"
	"slices"

	"github.com/moult/moult/internal/load/jinja"
)

// keysOf returns each row's key: a column, a tuple of columns, what a macro makes of the row, or for None all of it.
func (t *Table) keysOf(c *jinja.Call, key jinja.Value) ([]jinja.Value, error) {
	keys := make([]jinja.Value, len(t.cells))
	switch key.(type) {
	case nil:
		key = jinja.NewTuple(t.names...)
	case jinja.Callable, *jinja.Macro:
		var err error
		for i := 0; i < len(keys) && err == nil; i++ {
			keys[i], err = c.Invoke(key, []jinja.Value{t.At(i)})
		}
		return keys, err
	}
	positions, err := t.positions(key)
	if err != nil {
		return nil, err
	}
	_, isSeveral := key.(jinja.Sequence)
	for i, row := range t.cells {
		if isSeveral || len(positions) != 1 {
			keys[i] = jinja.NewTuple(pick(row, positions)...)
		} else {
			keys[i] = row[positions[0]]
		}
	}
	return keys, nil
}

// passing returns the rows that pass a call's test.
func (t *Table) passing(c *jinja.Call) ([]int, error) {
	var test jinja.Value
	if err := c.Bind("test", &test); err != nil {
		return nil, err
	}
	var positions []int
	for i := range t.cells {
		verdict, err := c.Invoke(test, []jinja.Value{t.At(i)})
		if err != nil {
			return nil, err
		}
		if jinja.Truth(verdict) {
			positions = append(positions, i)
		}
	}
	return positions, nil
}

func (t *Table) where(c *jinja.Call) (jinja.Value, error) {
	positions, err := t.passing(c)
	return t.withRows(positions), err
}

func (t *Table) find(c *jinja.Call) (jinja.Value, error) {
	positions, err := t.passing(c)
	if len(positions) == 0 {
		return nil, err
	}
	return t.At(positions[0]), nil
}

func (t *Table) limit(c *jinja.Call) (jinja.Value, error) {
	var first, last jinja.Value
	start, stop, step := 0, len(t.cells), 1
	if err := c.Bind("start_or_stop?", &first, "stop?", &last, "step?", &step); err != nil {
		return nil, err
	}
	pairs := []any{"start_or_stop?", &start, "stop?", &stop, "step?", &step}
	if last == nil && step == 1 {
		pairs[1] = &stop
	}
	if err := c.Bind(pairs...); err != nil {
		return nil, err
	}
	if step < 1 {
		return nil, errors.New("the step of limit() must be positive")
	}
	clamp := func(i int) int {
		if i < 0 {
			i += len(t.cells)
		}
		return min(max(i, 0), len(t.cells))
	}
	var positions []int
	for i := clamp(start); i < clamp(stop); i += min(step, len(t.cells)) {
		positions = append(positions, i)
	}
	return t.withRows(positions), nil
}

func (t *Table) orderBy(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	var reverse bool
	if err := c.Bind("key", &key, "reverse?", &reverse); err != nil {
		return nil, err
	}
	keys, err := t.keysOf(c, key)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = nullsLast(key)
	}
	// Turning the rows round both before and after keeps equal ones in their order.
	positions := upTo(len(keys))
	if reverse {
		slices.Reverse(positions)
	}
	err = Sort(positions, func(i int) jinja.Value { return keys[i] })
	if reverse {
		slices.Reverse(positions)
	}
	return t.withRows(positions), err
}

// groups returns the distinct keys in the order of their arrival, and the rows of each.
func (t *Table) groups(c *jinja.Call, key jinja.Value) (distinct []jinja.Value, rows [][]int, err error) {
	keys, err := t.keysOf(c, key)
	if err != nil {
		return nil, nil, err
	}
	numbers := map[string]int{}
	for i, key := range keys {
		identity := identityOf(key)
		n, ok := numbers[identity]
		if !ok {
			n, numbers[identity] = len(rows), len(rows)
			distinct, rows = append(distinct, key), append(rows, nil)
		}
		rows[n] = append(rows[n], i)
	}
	return distinct, rows, nil
}

// identityOf returns the same text for equal values of one column.
func identityOf(v jinja.Value) string {
	switch v := v.(type) {
	case jinja.Keyed:
		return v.Key()
	case *jinja.Tuple:
		identity := "("
		for i := range v.Len() {
			identity += identityOf(v.At(i)) + ","
		}
		return identity + ")"
	}
	return repr(v)
}

func (t *Table) distinct(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	if err := c.Bind("key?", &key); err != nil {
		return nil, err
	}
	_, groups, err := t.groups(c, key)
	firsts := make([]int, len(groups))
	for i, rows := range groups {
		firsts[i] = rows[0]
	}
	return t.withRows(firsts), err
}

func (t *Table) groupBy(c *jinja.Call) (jinja.Value, error) {
	var key, keyName jinja.Value
	if err := c.Bind("key", &key, "key_name?", &keyName); err != nil {
		return nil, err
	}
	keys, groups, err := t.groups(c, key)
	set := &tableSet{mappedSequence{class: "TableSet", keys: append([]jinja.Value{}, keys...)}, t, keyName}
	if _, isName := key.(jinja.Str); keyName == nil && isName {
		set.keyName = key
	} else if keyName == nil {
		set.keyName = "group"
	}
	for _, rows := range groups {
		set.values = append(set.values, t.withRows(rows))
	}
	return set, err
}

// tableSet holds a table for each key of group_by.
type tableSet struct {
	mappedSequence
	whole   *Table
	keyName jinja.Value
}

func (s *tableSet) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "key_name":
		return s.keyName, true
	case "column_names", "column_types":
		return s.whole.Attr(name)
	}
	return s.mappedSequence.Attr(name)
}

func (s *tableSet) String() string {
	lines := [][]string{{"table", "rows"}}
	for i, key := range s.keys {
		lines = append(lines, []string{text(key), text(s.values[i].(*Table).Len())})
	}
	return grid(lines, nil)
}
