package simulation

import (
	"fmt"
	"maps"
	"slices"
)

// checkDbtLoading is the third promise in a dbt project: the table has what the strategy makes of the filter's rows.
func (c *change) checkDbtLoading() {
	if c.m.materialized != incremental || !c.built {
		return
	}
	// Whether the query has changed enough for a replay is moult's to judge.
	replays := c.m.replay == "full" || (c.m.role == child && c.tracks[parent].everHad(model.replaysAll))
	fresh := c.before == nil || c.last.fullRefresh
	mayBeFresh := replays || c.before.has(validFrom)
	isWhole := len(c.stored) == len(c.given) && !slices.ContainsFunc(c.given, func(e entry) bool {
		return !c.hasAll(e, c.given)
	})
	switch {
	case isWhole && (fresh || mayBeFresh):
	case fresh:
		c.fail("a full load differs from the query", assertRows(c.m.name, "TRUE", fmt.Sprint("= ", len(c.given))),
			"the query gives %s", c.given)
	case !c.nameless:
		c.checkDelta()
		if c.m.onSchemaChange == "" && c.last.byDbt == nil {
			c.checkRefills()
		}
	}
}

func (m model) replaysAll() bool { return m.replay == "full" }

// hasAll reports whether the table has a row as often as some rows of the query do.
func (c *change) hasAll(e entry, among []entry) bool {
	return len(where(c.stored, c.sameAs(e))) >= len(where(among, c.sameAs(e)))
}

// delta gives the rows that pass the model's filter. There may be more, if the cursor's values lie in two columns.
func (c *change) delta() (rows []entry, exact bool) {
	m := c.m
	if m.cursor == "" {
		return c.given, true
	}
	start, dated := 0, where(c.old, func(e entry) bool { return !e.get(m.cursor).null() })
	for _, e := range dated {
		start = max(start, e.get(m.cursor).n)
	}
	if start -= m.lookback; m.appends() && len(dated) > 0 {
		start++
	}
	rows = where(c.given, func(e entry) bool { return !e.get(m.cursor).null() && e.get(m.cursor).n >= start })
	elsewhere := func(name string) bool { return name != m.nameOf(m.cursor) }
	return rows, !slices.ContainsFunc(c.after.holders(m.cursor), elsewhere)
}

// matching gives the rows whose key equals that of another. A NULL equals nothing.
func matching(entries []entry, key []meaning, of entry) []entry {
	if key == nil || slices.ContainsFunc(key, func(part meaning) bool { return of.get(part).null() }) {
		return nil
	}
	return withKey(entries, key, of)
}

func (c *change) checkDelta() {
	key := c.m.uniqueKey
	delta, exact := c.delta()
	for _, part := range key {
		exact = exact && len(c.after.holders(part)) <= 1
	}
	for _, e := range delta {
		stored, fresh := matching(c.old, key, e), matching(delta, key, e)
		if c.m.strategy == "merge" && len(stored) > 0 && len(stored)+len(fresh) > 2 {
			if c.last.byDbt == nil && exact {
				c.fail("a merge chose among rows", "", "%s matches %s", fresh, stored)
			}
			return
		}
	}
	for _, e := range delta {
		if !c.hasAll(e, delta) {
			c.fail("a row that passes the filter was not loaded",
				assertRows(c.m.name, holding(slices.Collect(maps.Values(e.row))...), ">= 1"), "the query gives %s", e)
		}
	}
	untouched := where(c.old, func(e entry) bool { return len(matching(delta, key, e)) == 0 })
	if want := len(untouched) + len(delta); exact && len(c.stored) != want {
		c.fail("a delta left another number of rows", assertRows(c.m.name, "TRUE", fmt.Sprint("= ", want)),
			"%d stored rows are not matched by the delta %s", len(untouched), delta)
	}
}

// checkDbtVersions is the third promise for dbt's snapshots, on the keys that name one row.
func (c *change) checkDbtVersions() {
	m, key := c.m, c.m.uniqueKey
	if m.materialized != snapshot || !c.built {
		return
	}
	old := c.old
	if !c.before.has(validFrom) {
		old = nil
	}
	for _, e := range old {
		if !slices.ContainsFunc(withKey(c.stored, key, e), func(stored entry) bool {
			return stored.row[validFrom] == e.row[validFrom] && (e.isCurrent() || stored.row[validTo] == e.row[validTo])
		}) {
			c.fail("a version was rewritten", "", "%s", e)
		}
	}
	for _, e := range where(c.stored, entry.isCurrent) {
		if m.hardDeletes && len(matching(c.stored, key, e)) > 0 && len(matching(c.given, key, e)) == 0 {
			c.fail("a deleted key is still current", "", "%s", e)
		}
	}
	for _, e := range c.given {
		if was := where(matching(old, key, e), entry.isCurrent); len(matching(c.given, key, e)) == 1 && len(was) <= 1 {
			c.checkDbtVersion(e, was, len(matching(c.stored, key, e))-len(matching(old, key, e)))
		}
	}
}

// checkDbtVersion is given a row of the query, its current version before the build if any, and how many it gained.
func (c *change) checkDbtVersion(e entry, was []entry, gained int) {
	m, compared := c.m, c.query.columns
	newer := len(was) == 0
	switch {
	case newer:
	case m.byTimestamp:
		from := was[0].row[validFrom]
		at := firstMonday[day].AddDate(0, 0, e.day.n).UnixMicro()
		if newer = !from.null() && !e.day.null() && int64(from.n) < at; !newer {
			compared = nil
		}
	case m.checked != "":
		compared = []string{m.nameOf(m.checked)}
	}
	if now := where(matching(c.stored, m.uniqueKey, e), entry.isCurrent); len(now) != 1 ||
		!e.equalIn(now[0].row, compared) {
		c.fail("a change was not recorded", assertRows(m.name, holding(slices.Collect(maps.Values(e.row))...), ">= 1"),
			"the query gives %s", e)
	}
	// dbt opens a version of each row when a checked column arrives.
	unchanged := !newer && c.sameAs(e)(was[0]) && slices.Equal(c.before.columns, c.after.columns) && !c.checksClock()
	if gained > 1 || (gained > 0 && unchanged) {
		c.fail("a version was recorded twice", assertRows(m.name, "TRUE", fmt.Sprint("< ", len(c.stored))), "%s", e)
	}
}

// checkFailedWrite holds a model that failed to the values that it had.
func (c *change) checkFailedWrite() {
	o := c.last
	if o.tried[c.m.name] && !c.built && !o.disturbed && c.m.keepsHistory() && c.before != nil &&
		!maps.Equal(countValues(c.before), countValues(c.after)) {
		c.fail("a failed write changed the table", "", "%v", o.errors)
	}
}

// checkRefill checks that --refill sets one column by key, archives what that held, and touches nothing else.
func (c *change) checkRefill() {
	o, key := c.last, c.m.uniqueKey
	if o.refill == "" || o.selector != c.m.name || !o.ok() || c.nameless {
		return
	}
	want := &table{name: c.before.name, columns: c.before.columns}
	for _, e := range c.old {
		row := maps.Clone(e.row)
		if given := matching(c.given, key, e); len(given) > 0 {
			if row[o.refill] = given[0].row[o.refill]; len(given) > 1 || len(matching(c.old, key, e)) > 1 {
				c.fail("a refill chose among rows", "", "%s matches %s", given, e)
			}
		}
		want.rows = append(want.rows, row)
	}
	if want.String() != c.after.String() {
		c.fail("a refill left other rows", "", "it should have left %s", want)
	}
	had, has := countValues(c.before), countValues(append(c.now.archives(c.m.role), c.after)...)
	for _, v := range sortedValues(had) {
		if has[v] < had[v] {
			c.fail("a refill overwrote a value with no archive", assertKept(c.m.role, v, had[v]), "%s", v)
		}
	}
}
