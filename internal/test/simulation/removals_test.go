package simulation

import (
	"fmt"
	"slices"
)

// checkRemovals covers the rows that may not leave the table even for an archive.
func (c *change) checkRemovals() {
	m, o := c.m, c.last
	if o.allowLoss && o.tried[m.name] {
		c.restored = nil
	}
	if c.query == nil || c.nameless || o.fullRefresh || !c.always(model.keepsHistory) {
		return
	}
	if o.allowLoss && c.ever(func(old model) bool { return old.materialized != m.materialized }) {
		return
	}
	leaves := c.built && !c.ever(func(old model) bool { return old.materialized == m.materialized })
	replays := m.replay == "full" && c.always(func(old model) bool { return old.differsFrom(m) })
	for _, e := range c.old {
		stays := assertRows(m.name, holding(e.id, e.day), ">= 1")
		switch {
		case leaves:
			if !c.ever(func(old model) bool { return c.stillHas(e, old.rowKey()) }) {
				c.fail("a change of kind removed a row", stays, "%s is gone", e)
			}
		case m.materialized != incremental:
		case o.backfills() && c.replacedByOlder(e):
			c.fail("a backfill put an older row in place of a newer one", stays, "%s is gone", e)
		case c.stillHas(e, m.rowKey()):
		case o.backfills() && m.cursor != "" && e.get(m.cursor).null():
			c.fail("a backfill removed a row with a NULL cursor", stays, "%s is gone", e)
		case slices.ContainsFunc(c.given, func(given entry) bool {
			return given.place == e.place && given.version == e.version
		}):
			c.fail("a row that the query gives was removed", stays, "%s is gone", e)
		case slices.ContainsFunc(c.restored, func(r entry) bool { return r.place == e.place && r.version == e.version }):
			c.fail("a restored row was removed unasked", stays, "%s is gone", e)
		case (o.backfills() || replays) && !o.allowLoss && c.built && c.leavesNothingLike(e):
			c.fail("a backfill or replay removed a row unasked", stays, "%s is gone", e)
		}
	}
}

// stillHas reports whether the table has a row's key, or without one a row of its id and days.
func (c *change) stillHas(e entry, key []meaning) bool {
	if key != nil {
		return len(withKey(c.stored, key, e)) > 0
	}
	return slices.ContainsFunc(c.stored, func(stored entry) bool { return stored.place == e.place })
}

// leavesNothingLike reports whether no row is left of a removed row's key, or without one of its cursor's period.
func (c *change) leavesNothingLike(e entry) bool {
	m := c.m
	if m.uniqueKey != nil || m.replaceKey != "" {
		return m.uniqueKey != nil || !c.stillHas(e, []meaning{m.replaceKey})
	}
	return m.cursor != "" && !slices.ContainsFunc(c.stored, func(stored entry) bool {
		return m.periodOf(stored.get(m.cursor)) == m.periodOf(e.get(m.cursor))
	})
}

// replacedByOlder is about a row beyond the backfill's end, however far that was widened.
func (c *change) replacedByOlder(e entry) bool {
	m, end := c.m, c.last.end
	if m.uniqueKey == nil || end.null() {
		return false
	}
	beyond := end.n + m.span(m.batchSize)
	if m.grain == "week" {
		beyond += 7
	}
	return e.get(m.cursor).n >= beyond &&
		slices.ContainsFunc(withKey(c.stored, m.uniqueKey, e), func(stored entry) bool { return c.isOlder(stored, e) })
}

// checkRestore checks that the table has the archive's rows again: of displaced rows, the last build's.
func (c *change) checkRestore() {
	archive := c.was[c.last.restoredFrom]
	if archive == nil || !c.last.ok() || c.last.selector != c.m.name {
		return
	}
	// A column that the table has dropped since stays in the archive.
	shared := slices.DeleteFunc(slices.Concat(archive.holders(id), archive.holders(day), archive.holders(shipped)),
		func(column string) bool { return !c.after.has(column) })
	c.restored = nil
	for i, e := range archive.entries(c.m) {
		if archive.holdsDisplacedRows() && (archive.builds == nil || archive.builds[i] != c.displacedBy) {
			continue
		}
		if !slices.ContainsFunc(c.stored, func(stored entry) bool { return e.equalIn(stored.row, shared) }) {
			c.fail("a restore left a row out", assertRows(c.m.name, holding(e.id, e.day), ">= 1"), "%s of %s", e, archive.name)
		}
		if archive.holdsDisplacedRows() {
			c.restored = append(c.restored, e)
		}
	}
	if !archive.holdsDisplacedRows() && len(archive.rows) != len(c.stored) {
		c.fail("a restore left other rows in", assertRows(c.m.name, "TRUE", fmt.Sprint("= ", len(archive.rows))),
			"from %s", archive.name)
	}
}
