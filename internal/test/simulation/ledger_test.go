package simulation

import (
	"maps"
	"slices"
	"strings"
)

// checkLedger is the first promise: a value is in its table, was updated by its key, or is in a named archive.
func (c *change) checkLedger() {
	r, updated := c.m.role, c.updatedValues()
	live := c.now.tables(r)
	if c.after != nil && c.after == c.query {
		live = append(live, c.after)
	}
	kept := countValues(slices.Concat(live, c.now.archives(r))...)
	expired := countValues(c.expiredArchives()...)
	for _, v := range sortedValues(c.ledger) {
		if c.ledger[v] -= updated[v]; expired[v] > 0 {
			c.ledger[v] = max(c.ledger[v]-expired[v], min(c.ledger[v], kept[v]))
		}
		if kept[v] < c.ledger[v] {
			c.fail("a value was lost by "+c.last.verb, assertKept(r, v, c.ledger[v]),
				"%s is kept %d times, and was stored %d times", v, kept[v], c.ledger[v])
		}
	}

	if c.last.crashed || !c.always(model.keepsHistory) {
		return
	}
	unnamed := func(t *table) bool { return !strings.Contains(c.last.said, t.name) }
	named := countValues(slices.DeleteFunc(c.now.archives(r), unnamed)...)
	had, has := countValues(c.before), countValues(c.after)
	for _, v := range sortedValues(had) {
		if had[v] > has[v]+updated[v]+named[v] {
			c.fail("an archive was not named by "+c.last.verb, "", "%s left the table, and the command said:\n%s", v,
				c.last.said)
		}
	}
}

// updatedValues counts the values in whose place the query has put another, in the one stored row of the same key.
func (c *change) updatedValues() map[value]int {
	keys := [][]meaning{c.m.rowKey()}
	if c.m.materialized != incremental {
		keys = nil
		for _, m := range c.writers {
			if m.materialized != c.m.materialized {
				keys = append(keys, m.rowKey())
			}
		}
	}
	updated := map[value]int{}
	for _, old := range c.old {
		for column, v := range old.row {
			if slices.ContainsFunc(keys, func(key []meaning) bool { return c.isUpdated(old, column, key) }) {
				updated[v]++
			}
		}
	}
	return updated
}

func (c *change) isUpdated(old entry, column string, key []meaning) bool {
	if key == nil || c.query == nil || len(withKey(c.old, key, old)) != 1 {
		return false
	}
	v := old.row[column]
	// The column may have been renamed.
	renamed := c.m.nameOf(v.meaning)
	if renamed != "" && (!c.after.has(column) || !c.before.has(renamed)) && !c.stays(column, v.meaning) {
		column = renamed
	}
	for _, stored := range withKey(c.stored, key, old) {
		for _, given := range withKey(c.given, key, old) {
			if c.query.has(column) && stored.row[column] == given.row[column] && stored.row[column] != v {
				return true
			}
		}
	}
	return false
}

// stays reports whether a column is still there for its meaning, and has not been renamed.
func (c *change) stays(column string, of meaning) bool {
	if now, used := c.m.named(column); used && now.meaning != of {
		return slices.Contains(c.after.meanings(column), of) || c.m.onSchemaChange != ""
	}
	return c.after.has(column)
}

// expiredArchives lists the archives that the janitor has dropped, and was right to.
func (c *change) expiredArchives() []*table {
	return slices.DeleteFunc(c.was.archives(c.m.role), func(archive *table) bool {
		if c.last.verb != "janitor" || c.now[archive.name] != nil {
			return true
		}
		return !c.last.allowLoss && !slices.ContainsFunc(c.everWriters, func(m model) bool {
			return slices.ContainsFunc(c.now.tables(c.m.role), func(t *table) bool {
				// Where a key may repeat, an archive is compared row by row.
				keyless := m
				keyless.uniqueKey, keyless.period = nil, ""
				return covers(t, archive, m) || (m.dbt && covers(t, archive, keyless))
			})
		})
	})
}

// covers reports whether a table has each key of an archive, and a column for each of its columns with values.
// Without a key it must have each whole row, as often as the archive does.
func covers(t, archive *table, m model) bool {
	key := m.rowKey()
	stored, archived := t.entries(m), archive.entries(m)
	if key == nil {
		return !slices.ContainsFunc(archived, func(e entry) bool {
			return len(where(stored, e.isPartOf)) < len(where(archived, e.hasValuesOf))
		})
	}
	for _, e := range archived {
		sameVersion := func(other entry) bool { return other.row[validFrom] == e.row[validFrom] }
		repeated := len(where(withKey(archived, key, e), sameVersion)) > 1 && !archive.holdsDisplacedRows()
		matches := withKey(stored, key, e)
		if len(withKey(archived, key, e)) > 1 && archive.has(validFrom) {
			matches = where(matches, sameVersion)
		}
		if repeated || len(matches) == 0 {
			return false
		}
		for column, v := range e.row {
			renamed := t.holders(v.meaning) != nil || slices.ContainsFunc(columnNames[v.meaning], t.has)
			if v.meaning != instant && !t.has(column) && !renamed {
				return false
			}
		}
	}
	return true
}

// isPartOf reports whether another row has all of a row's values.
func (e entry) isPartOf(other entry) bool {
	values := slices.Collect(maps.Values(other.row))
	return !slices.ContainsFunc(slices.Collect(maps.Values(e.row)), func(v value) bool {
		return !slices.Contains(values, v)
	})
}

// rememberValues enters what a model with history stores. What a table or view holds may go at its next build.
func (c *change) rememberValues() {
	if c.ledger == nil {
		c.ledger = map[value]int{}
	}
	if c.always(model.keepsHistory) {
		for v, n := range countValues(c.after) {
			c.ledger[v] = max(c.ledger[v], n)
		}
		return
	}
	others := slices.DeleteFunc(c.now.tables(c.m.role), func(t *table) bool { return t == c.after })
	kept := countValues(append(others, c.now.archives(c.m.role)...)...)
	for v, n := range c.ledger {
		c.ledger[v] = min(n, kept[v])
	}
}
