package simulation

import (
	"fmt"
	"slices"
)

// checkMove is the second promise for tables: a model under a new name has its history, unless it is declared new.
func (c *change) checkMove() {
	left := c.now[c.track.table]
	asked := c.m.migrateFrom == isNew || c.last.fullRefresh
	if c.after == nil || c.before != nil || len(left.all()) == 0 || left == c.after || asked {
		return
	}
	similar := func(old model) bool {
		shared := 0
		for _, column := range c.m.columns {
			if _, ok := old.named(column.name); ok && left.has(column.name) {
				shared++
			}
		}
		return old.keepsHistory() && 2*shared > max(len(left.columns), len(c.after.columns))+1
	}
	if c.always(similar) {
		c.fail("a model left its history behind", assertRows("duckdb_tables()", "table_name = '"+left.name+"'", "= 0"),
			"it starts anew, and its rows are still in %s", left.name)
	}
}

// checkMeanings is the second promise for columns: no column gets a second meaning, and no meaning a second column.
func (c *change) checkMeanings() {
	if c.query == nil || c.after == nil || c.mixed || (c.m.role == child && c.tracks[parent].mixed) {
		return
	}
	for _, column := range c.query.columns {
		if given := c.query.meanings(column); len(given) == 1 && c.after.has(column) {
			c.checkMix(column, given[0])
			c.checkSplit(column, given[0])
		}
	}
	c.checkRowsHoldTogether()
}

// inUse reports whether the query that last wrote the table had a meaning.
func (c *change) inUse(of meaning) bool {
	return c.always(func(m model) bool { return m.index(of) >= 0 && !m.columns[m.index(of)].blank })
}

func (c *change) checkMix(column string, given meaning) {
	holds := c.after.meanings(column)
	if !c.built && len(holds) < 2 {
		return
	}
	declared, _ := c.m.named(column)
	for _, stored := range holds {
		if stored == given {
			continue
		}
		wasThere := slices.Contains(c.before.meanings(column), stored)
		// To point a column at another input is the user's right, unless that moves an expression between names.
		moves := c.inUse(given) || (c.inUse(stored) && c.m.index(stored) >= 0)
		if c.m.onSchemaChange != "" || (wasThere && !moves) || slices.Contains(c.before.meanings(declared.migrateFrom), stored) ||
			!c.always(model.keepsHistory) {
			c.mixed = true
			return
		}
		digit := slices.Index(measures, stored) + 1
		c.fail("a column has two meanings", assertRows(c.m.name, fmt.Sprintf("%s::INT // 1000 %% 10 = %d", column, digit), "= 0"),
			"the query gives %s as %s, which holds values of %s", given, column, stored)
	}
}

func (c *change) checkSplit(column string, given meaning) {
	declared, _ := c.m.named(column)
	for _, old := range c.before.holders(given) {
		if c.query.has(old) || !slices.Contains(c.after.meanings(old), given) {
			continue
		}
		if declared.migrateFrom == old && c.built && c.hasValuesOfItsOwn(old, column) {
			c.fail("a declared rename was not made", assertRows("(DESCRIBE "+c.m.name+")", "column_name = '"+old+"'", "= 0"),
				"%s has values that %s lacks", old, column)
		}
		chosen := declared.migrateFrom == isNew || c.m.onSchemaChange != "" || (c.m.role == child && c.tracks[parent].unsteady)
		lastName := c.always(func(m model) bool { return m.nameOf(given) == old })
		if lastName && !chosen && !c.before.has(column) {
			c.fail("a column was split", assertRows("(DESCRIBE "+c.m.name+")", "column_name = '"+old+"'", "= 0"),
				"%s was in %s, and goes on in %s", given, old, column)
		}
	}
}

func (c *change) hasValuesOfItsOwn(old, column string) bool {
	return slices.ContainsFunc(c.stored, func(e entry) bool { return !e.row[old].null() && e.row[column].null() })
}

// checkRowsHoldTogether checks that each measure is in a row of its own id.
func (c *change) checkRowsHoldTogether() {
	byDay := func(m model) bool { return m.rowKey() != nil && !slices.Contains(m.rowKey(), id) }
	if slices.ContainsFunc(slices.Concat(c.everWriters, c.tracks[parent].everWriters, []model{c.m}), byDay) {
		return
	}
	for _, e := range c.stored {
		for _, v := range e.row {
			if v.version() > 0 && !e.id.null() && c.source.ids[v.version()] != e.id.n {
				c.fail("a value is in another row", assertRows(c.m.name, holding(e.id, v), "= 0"), "%s is in the row %s", v, e)
			}
		}
	}
}
