package simulation

import (
	"fmt"
	"maps"
	"slices"
)

// debts is what a model's next ordinary build owes beyond its own window.
type debts struct {
	// loadedTo is the watermark that the last ordinary build left, in the cursor that it had.
	loadedTo value
	// corrected holds the days on which the parent's rows have changed. unseen holds those that the middle table lacks.
	corrected, unseen []value
	// spoiled holds the cursor values of batches that a failed build wrote, and sound the query from before that.
	spoiled []value
	sound   []column
	// starColumns is what the * of the last ordinary build stood for.
	starColumns []string
}

// watermark is the greatest cursor value, which under any strategy but append is not in the future.
func (m model) watermark(entries []entry) (greatest value) {
	for _, e := range entries {
		if v := e.get(m.cursor); !v.null() && (greatest.null() || v.n > greatest.n) && (v.n < farFuture || m.appends()) {
			greatest = v
		}
	}
	return greatest
}

func (m model) periodOf(v value) value {
	if m.grain == "week" {
		v.n -= v.n % 7
	}
	return v
}

// inBackfill reports whether a cursor value lies between --start and --end.
func (c command) inBackfill(v value) bool {
	return !v.null() && v.n >= c.start.n && (c.end.null() || v.n < c.end.n)
}

// whyDue says why a build has to load a row of the query, or is empty if it need not.
func (c *change) whyDue(e entry) string {
	m, o := c.m, c.last
	at, watermark := e.get(m.cursor), m.watermark(c.old)
	start := m.periodOf(watermark).n - m.span(m.lookback)
	if m.appends() {
		start = watermark.n
	}
	replays := c.always(func(old model) bool { return old.materialized == incremental && old.differsFrom(m) })
	switch {
	case o.backfills() && m.cursor != "":
		if o.inBackfill(at) {
			return "in a backfill"
		}
	case m.cursor == "" || watermark.null() || o.fullRefresh:
		return "in a full load"
	case at.null():
		return "with a NULL cursor"
	case at.n >= start:
		return "in the window"
	case replays && (m.replay == "full" || (m.replay == "bounded" && at.n >= watermark.n-m.span(replayDays))):
		return "in a replay"
	case c.loadedTo.meaning != m.cursor && !c.loadedTo.null() && e.get(c.loadedTo.meaning).n > c.loadedTo.n:
		return "that the old cursor had not loaded"
	case m.cursor == day && !m.appends() && slices.ContainsFunc(c.corrected, func(v value) bool {
		return m.totalOf(v) == at
	}):
		return "that the parent corrected"
	case slices.Contains(c.spoiled, at) && slices.Equal(c.sound, m.columns):
		return "in a batch of a reverted query"
	}
	return ""
}

// totalOf is the day of the row that a day of the input counts towards.
func (m model) totalOf(v value) value {
	if m.period == "week" {
		return m.periodOf(v)
	}
	return v
}

// differsFrom reports whether two queries certainly differ by more than names.
func (m model) differsFrom(other model) bool {
	return m.filtered != other.filtered || slices.ContainsFunc(m.columns, func(c column) bool {
		i := other.index(c.meaning)
		return i >= 0 && other.columns[i].offset != c.offset
	})
}

// checkLoading is the third promise: each row that the window reaches is stored, and none more often than it is given.
func (c *change) checkLoading() {
	if c.m.materialized != incremental || c.query == nil || (c.nameless && c.m.appends()) {
		return
	}
	c.checkRepeats()
	if !c.built {
		return
	}
	c.checkRefills()
	due := where(c.given, func(e entry) bool { return c.whyDue(e) != "" })
	for _, e := range due {
		if c.m.uniqueKey != nil {
			c.checkKeyLoaded(e, withKey(due, c.m.uniqueKey, e))
		} else {
			c.checkRowLoaded(e, c.whyDue(e))
		}
	}
	for _, e := range c.given {
		if group := []meaning{c.m.replaceKey}; c.m.replaceKey != "" && len(withKey(due, group, e)) > 0 {
			c.checkRowLoaded(e, "of a replaced group")
		}
	}
}

// checkRefills checks that a column which an unchanged query gains, or gets back, is set in all rows by their key.
func (c *change) checkRefills() {
	key := c.m.uniqueKey
	unchanged := c.always(func(old model) bool { return old.filtered == c.m.filtered && slices.Equal(old.uniqueKey, key) })
	left := slices.ContainsFunc(c.starColumns, func(name string) bool { return !c.query.has(name) })
	if key == nil || c.starColumns == nil || !unchanged || left || !c.last.ordinary() {
		return
	}
	gained := slices.DeleteFunc(slices.Clone(c.query.columns), func(name string) bool {
		return slices.Contains(c.starColumns, name)
	})
	for _, e := range c.given {
		stored := withKey(c.stored, key, e)
		if c.m.dbt && (len(matching(c.stored, key, e)) == 0 || len(withKey(c.old, key, e)) > 1) {
			continue
		}
		for _, column := range gained {
			if v := e.row[column]; !v.null() && len(withKey(c.given, key, e)) == 1 && len(stored) == 1 &&
				stored[0].row[column] != v {
				c.fail("a gained column was not refilled", assertRows(c.m.name, holding(v), ">= 1"), "%s lacks %s", stored[0], v)
			}
		}
	}
}

func (c *change) sameAs(e entry) func(entry) bool {
	return func(other entry) bool { return e.equalIn(other.row, c.query.columns) }
}

func (c *change) checkRowLoaded(e entry, why string) {
	same, values := c.sameAs(e), slices.Collect(maps.Values(e.row))
	// append leaves alone a row that it has, though the query may since have other columns for it.
	hasIt := slices.ContainsFunc(c.old, func(old entry) bool { return old.place == e.place })
	edited := slices.ContainsFunc(slices.Concat(c.everWriters, c.tracks[parent].everWriters), func(m model) bool {
		return !slices.Equal(m.columns, c.project.resolved(m.role).columns)
	})
	if c.m.appends() && hasIt && edited {
		same, values = func(other entry) bool { return other.place == e.place }, []value{e.id, e.day, e.shipped}
	}
	if want := len(where(c.given, same)); len(where(c.stored, same)) < want {
		c.fail("a row "+why+" was not loaded", assertRows(c.m.name, holding(values...), fmt.Sprint(">= ", want)),
			"the query gives %s %d times", e, want)
	}
}

// checkKeyLoaded takes any of a key's rows, as the query may give it in several batches.
func (c *change) checkKeyLoaded(e entry, alternatives []entry) {
	key := c.m.uniqueKey
	if stored := withKey(c.stored, key, e); len(stored) == 1 {
		for _, given := range withKey(c.given, key, e) {
			// A window may be wider than it has to be.
			if c.sameAs(given)(stored[0]) && (slices.ContainsFunc(alternatives, c.sameAs(given)) || !c.isOlder(given, e)) {
				return
			}
		}
		if c.last.backfills() && c.isOlder(e, stored[0]) {
			return
		}
	}
	c.fail("a row "+c.whyDue(e)+" was not loaded",
		assertRows(c.m.name, holding(slices.Collect(maps.Values(e.row))...), "= 1"),
		"the query gives %s", e)
}

func (c *change) isOlder(a, b entry) bool {
	first, second := a.get(c.m.cursor), b.get(c.m.cursor)
	return !first.null() && !second.null() && first.n < second.n
}

func (c *change) checkRepeats() {
	for _, e := range c.stored {
		same := func(other entry) bool { return other.place == e.place && other.version == e.version }
		switch key := c.m.rowKey(); {
		case c.m.addsAllRows():
			return
		case key != nil && (c.built || c.m.period != ""):
			if len(withKey(c.stored, key, e)) > 1 {
				values := e.key(key)
				c.fail("a key is stored twice", assertRows(c.m.name, holding(values[:]...), "= 1"), "%s", e)
			}
			continue
		case c.m.role == child && c.m.appends():
			// To a child, a row that the parent has recomputed is another row.
			same = e.hasValuesOf
		case e.version == 0:
			continue
		}
		if most := max(len(where(c.old, same)), len(where(c.given, same)), 1); len(where(c.stored, same)) > most {
			c.fail("a row was loaded twice", assertRows(c.m.name, holding(e.id, e.day, e.shipped),
				fmt.Sprint("< ", len(where(c.stored, func(other entry) bool { return other.place == e.place })))), "%s", e)
		}
	}
}

// hasValuesOf compares two rows whatever their columns are called.
func (e entry) hasValuesOf(other entry) bool {
	return maps.Equal(countValues(&table{rows: []row{e.row}}), countValues(&table{rows: []row{other.row}}))
}

func (c *change) rememberDebts() {
	o, heir := c.last, &c.tracks[child].debts
	switch {
	case c.m.role == parent:
		heir.unseen = append(heir.unseen, c.correctedDays()...)
		renamedInPlace := c.m.materialized == incremental && !o.fullRefresh && c.m.replay != "full" &&
			c.m.onSchemaChange == ""
		startedAnew := c.before == nil && c.writers != nil
		c.unsteady = c.unsteady || (o.tried[c.m.name] && (!renamedInPlace || c.isSplit() || startedAnew))
	case c.m.role == middle && (c.built || c.always(func(m model) bool { return m.materialized == view })):
		heir.corrected, heir.unseen = append(heir.corrected, heir.unseen...), nil
	}
	if c.m.role == child && (c.m.materialized != incremental || c.m.cursor != day || c.m.appends() ||
		c.project.resolved(parent).cursor != day || c.after == nil) {
		c.corrected, c.unseen = nil, nil
	}

	switch {
	case c.built && !o.backfills():
		c.loadedTo, c.corrected, c.spoiled, c.sound = c.m.watermark(c.stored), nil, nil, c.m.columns
		if c.m.cursor == "" {
			c.loadedTo = value{}
		}
		if c.starColumns = nil; c.m.role == child && c.m.star && c.m.materialized == incremental {
			c.starColumns = c.query.columns
		}
	case c.built:
		c.sound, c.starColumns = nil, nil
	case o.verb == "build" && c.m.batchSize > 0 && c.wrote() && !slices.Equal(c.sound, c.m.columns):
		for _, e := range c.stored {
			if !slices.ContainsFunc(c.old, e.hasValuesOf) {
				c.spoiled = append(c.spoiled, e.get(c.m.cursor))
			}
		}
	}
}

func (c *change) isSplit() bool {
	return slices.ContainsFunc(c.m.columns, func(each column) bool {
		return slices.ContainsFunc(c.after.holders(each.meaning), func(name string) bool { return name != each.name })
	})
}

// correctedDays lists the days, old and new, of the rows that an incremental model has gained, lost or changed.
func (c *change) correctedDays() (days []value) {
	byDay := func(m model) bool { return m.materialized == incremental && m.cursor == day }
	if !byDay(c.m) || !c.always(byDay) || c.before == nil || c.after == nil {
		return nil
	}
	// A column that comes or goes is no correction, and a replay follows the child's own replay_on_change.
	edited := c.ever(func(old model) bool { return !slices.Equal(old.columns, c.m.columns) || old.differsFrom(c.m) })
	if c.m.replay != "" && edited {
		return nil
	}
	shared := slices.DeleteFunc(slices.Clone(c.before.columns), func(name string) bool {
		now, ok := c.m.named(name)
		return !ok || !c.after.has(name) || !c.always(func(m model) bool { return m.nameOf(now.meaning) == name })
	})
	old := c.old
	if c.last.fullRefresh {
		// A refresh does not take from the child what the source has forgotten.
		old = where(old, func(e entry) bool { return c.m.uniqueKey != nil && c.stillHas(e, c.m.uniqueKey) })
	}
	for _, e := range slices.Concat(old, c.stored) {
		same := func(other entry) bool { return other.place == e.place && e.equalIn(other.row, shared) }
		if len(where(c.old, same)) != len(where(c.stored, same)) {
			days = append(days, e.day)
		}
	}
	return days
}
