package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

func (e entry) isCurrent() bool { return e.row[validTo].null() }

// checkVersions is the third promise for a snapshot: each change is recorded once, and versions follow each other.
func (c *change) checkVersions() {
	m := c.m
	if m.materialized != snapshot || !c.built {
		return
	}
	continued := !c.last.fullRefresh && c.always(func(old model) bool { return old.materialized == snapshot })
	for _, e := range c.stored {
		c.checkValidity(e)
	}
	for _, e := range c.old {
		if continued && !slices.ContainsFunc(withKey(c.stored, m.uniqueKey, e), func(stored entry) bool {
			return stored.row[validFrom] == e.row[validFrom] && (e.isCurrent() || stored.row[validTo] == e.row[validTo])
		}) {
			c.fail("a version was rewritten", "", "%s", e)
		}
	}
	for _, e := range c.given {
		was := where(withKey(c.old, m.uniqueKey, e), entry.isCurrent)
		now := where(withKey(c.stored, m.uniqueKey, e), entry.isCurrent)
		compared := c.query.columns
		switch {
		case len(was) == 0 || c.last.fullRefresh:
		case m.byTimestamp && (!continued || !c.isNewer(e, was[0])):
			compared = nil
		case !m.byTimestamp && m.checked != "":
			compared = []string{m.nameOf(m.checked)}
		}
		if len(now) != 1 || !e.equalIn(now[0].row, compared) {
			c.fail("a change was not recorded", assertRows(m.name, holding(slices.Collect(maps.Values(e.row))...), ">= 1"),
				"the query gives %s", e)
		}
		grew := len(withKey(c.stored, m.uniqueKey, e)) > len(withKey(c.old, m.uniqueKey, e))
		if continued && len(was) == 1 && c.sameAs(e)(was[0]) && grew && !c.checksClock() {
			c.fail("a version was recorded twice", assertRows(m.name, "TRUE", fmt.Sprint("< ", len(c.stored))), "%s", e)
		}
	}
}

// checksClock reports whether a snapshot compares the parent's column of now(), which the test does not read.
func (c *change) checksClock() bool {
	m := c.m
	return m.materialized == snapshot && !m.byTimestamp && m.checked == "" && m.role == child && m.star &&
		c.tracks[parent].everHad(model.isStamped)
}

// isNewer reports whether the timestamp strategy has to record a row: its day has grown, or was in the future.
func (c *change) isNewer(given, current entry) bool {
	if current.day.n >= farFuture {
		return given.day != current.day
	}
	return !current.day.null() && given.day.n > current.day.n
}

func (c *change) checkValidity(e entry) {
	m, from, to := c.m, e.row[validFrom], e.row[validTo]
	if from.null() || int64(from.n) > time.Now().UnixMicro() || (!to.null() && to.n < from.n) {
		wrong := "valid_from IS NULL OR valid_from > now() OR valid_to < valid_from"
		c.fail("a version has wrong bounds", assertRows(m.name, wrong, "= 0"), "%s", e)
	}
	overlapping := where(withKey(c.stored, m.uniqueKey, e), func(other entry) bool {
		return other.row[validFrom].n <= from.n && (other.isCurrent() || other.row[validTo].n > from.n)
	})
	if empty := to == from; len(overlapping) > 1 && !empty {
		c.fail("versions overlap", "", "%s", overlapping)
	}
	if m.hardDeletes && e.isCurrent() && len(withKey(c.given, m.uniqueKey, e)) == 0 {
		current := holding(e.id) + " AND (valid_to IS NULL OR valid_to > now())"
		c.fail("a deleted key is still current", assertRows(m.name, current, "= 0"), "%s", e)
	}
}
