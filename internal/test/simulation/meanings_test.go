package simulation

import (
	"fmt"
	"slices"
)

// checkMove is the second promise for tables: a model under a new name has its history, unless it is declared new.
func (c *change) checkMove() {
	left := c.now[c.storedAs]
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
			"it starts from scratch, and its rows are still in %s", left.name)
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
		// To point a column at another input is the user's right, unless that moves an expression between names unsaid.
		moves := c.inUse(given) || (c.inUse(stored) && c.m.index(stored) >= 0)
		if c.m.onSchemaChange != "" || (wasThere && (!moves || declared.migrateFrom == isNew)) ||
			slices.Contains(c.before.meanings(declared.migrateFrom), stored) ||
			!c.always(model.keepsHistory) {
			c.mixed = true
			return
		}
		digit := slices.Index(measures, stored) + 1
		c.fail("a column has two meanings",
			assertRows(c.m.name, fmt.Sprintf("%s::INT // 1000 %% 10 = %d", column, digit), "= 0"),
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
		reverted := slices.Contains(c.formerNames[given], column)
		chosen := declared.migrateFrom == isNew || (c.m.onSchemaChange != "" && !reverted) ||
			(c.m.role == child && c.tracks[parent].unsteady)
		lastName := c.always(func(m model) bool { return m.nameOf(given) == old })
		if lastName && !chosen && !c.before.has(column) {
			c.fail("a column was split", assertRows("(DESCRIBE "+c.m.name+")", "column_name = '"+old+"'", "= 0"),
				"%s was in %s, and goes on in %s", given, old, column)
		}
	}
}

// checkRevertGoesAhead objects to a stop for a likely rename where columns only get former names back.
func (c *change) checkRevertGoesAhead() {
	stopped := slices.ContainsFunc(c.last.errors, func(p problem) bool { return p.code == "M126" && p.model == c.m.name })
	if !stopped || len(c.writers) != 1 || c.mixed {
		return
	}
	returns := false
	for _, now := range c.m.columns {
		was := c.writers[0].nameOf(now.meaning)
		_, taken := c.m.named(was)
		switch {
		case now.blank || (now.migrateFrom != "" && now.name != was):
			return
		case now.name == was:
		case slices.Contains(c.formerNames[now.meaning], now.name) && !c.before.has(now.name) && !taken && was != "":
			returns = true
		default:
			return
		}
	}
	if returns {
		c.fail("a revert did not rename back", "exec moult plan", "its columns had these names before: %v", c.formerNames)
	}
}

func (c *change) rememberRenames() {
	if c.m.role == child || !c.last.tried[c.m.name] {
		return
	}
	inPlace := c.always(func(old model) bool { return old.materialized == c.m.materialized }) && c.m.keepsHistory() &&
		c.last.verb == "build" && !c.last.fullRefresh && !c.last.crashed &&
		c.m.replay != "full" && c.m.onSchemaChange != "sync_all_columns"
	former := map[meaning][]string{}
	for _, now := range c.m.columns {
		old := c.before.holders(now.meaning)
		if !inPlace || len(old) != 1 || !slices.Equal(c.after.holders(now.meaning), []string{now.name}) {
			continue
		}
		if former[now.meaning] = c.formerNames[now.meaning]; old[0] != now.name {
			former[now.meaning] = append(former[now.meaning], old[0])
		}
	}
	c.formerNames = former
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
