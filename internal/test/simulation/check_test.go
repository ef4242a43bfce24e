package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// violation is a broken promise.
type violation struct {
	// rule is the same for all failures of one kind.
	rule, detail string
	// tables shows the model before and after, and assertion is a line of script that fails, where one can.
	tables, assertion string
}

// track is what the test remembers of one model, under all its names.
type track struct {
	// storedAs is the name under which the model was last stored.
	storedAs string
	// writers holds the definitions that may have written the table last: one, unless a build failed halfway or a
	// restore went back. everWriters holds all that have written it.
	writers, everWriters []model
	// ledger counts the values that the model has stored, less those that it was right to let go.
	ledger map[value]int
	// mixed is set once the user has chosen to give a column a second meaning, and unsteady once a child cannot tell
	// what became of the columns.
	mixed, unsteady bool
	// formerNames holds the names from which a column was renamed in place.
	formerNames map[meaning][]string
	// nameless is set once sync_all_columns may have dropped or replaced a column by which the test tells rows apart.
	nameless bool
	debts
	// displacedBy is the last build that displaced rows, and restored holds those that a restore has put back.
	displacedBy string
	restored    []entry
}

func (tr *track) always(holds func(model) bool) bool {
	return len(tr.writers) > 0 && !tr.ever(func(m model) bool { return !holds(m) })
}

func (tr *track) ever(holds func(model) bool) bool { return slices.ContainsFunc(tr.writers, holds) }

func (tr *track) everHad(holds func(model) bool) bool {
	return slices.ContainsFunc(tr.everWriters, holds)
}

// change is what one command did to one model.
type change struct {
	*world
	*track
	m           model
	was, now    warehouse
	before      *table
	after       *table
	old, stored []entry
	// query is what the whole query gives, or nil if the model was not written. given is its rows.
	query *table
	given []entry
	built bool
}

func (c *change) fail(rule, assertion, format string, args ...any) {
	if c.broken == nil {
		tables := "Before:\n" + c.was.describe(c.m.role) + "\nAfter:\n" + c.now.describe(c.m.role)
		c.broken = &violation{rule, c.m.name + ": " + fmt.Sprintf(format, args...), tables, assertion}
	}
}

// check holds the last command to the promises.
func (w *world) check(was warehouse) {
	o, settles := w.last, true
	for r := range roles {
		if !w.project[r].exists() {
			continue
		}
		c := w.changeOf(r, was)
		c.checkErrors()
		c.checkUntouched()
		c.checkLedger()
		if o.verb == "build" && c.m.keepsHistory() {
			c.checkMove()
			c.checkMeanings()
			c.checkRevertGoesAhead()
		}
		if o.verb == "build" {
			c.checkRemovals()
		}
		if o.verb == "build" && c.m.dbt {
			c.checkDbtLoading()
			c.checkDbtVersions()
			c.checkFailedWrite()
		} else if o.verb == "build" {
			c.checkLoading()
			c.checkVersions()
		}
		c.checkRefill()
		c.checkRestore()
		settles = settles && c.settles()
		c.remember()
	}
	whole := o.verb == "build" && o.ok() && o.selector == "" && !o.backfills()
	w.deployed, w.settled = whole || (w.deployed && o.verb == "janitor"), whole && settles
	w.adopted = w.adopted || whole
}

func (w *world) changeOf(r role, was warehouse) *change {
	c := &change{world: w, track: &w.tracks[r], m: w.project.resolved(r), was: was, now: w.stored}
	c.before, c.after, c.built = was[c.m.name], c.now[c.m.name], w.last.built[c.m.name]
	for _, t := range was.tables(r) {
		if c.before == nil && c.now[t.name] == nil && (c.after != nil || t.name == c.storedAs) {
			c.before = t // it has moved
		}
	}
	if c.before == nil && c.after == nil && !c.built {
		name := c.storedAs
		// The model's next build would move a table here, and a restore goes to that one.
		if of := archiveOf(w.last.restoredFrom); was[of] != nil && slices.Contains(modelNames[r], of) {
			name = of
		}
		c.before, c.after = was[name], c.now[name]
	}
	if c.before != nil && c.before.name != c.storedAs {
		c.loseTrack() // the model is back at a table that it had left
	}
	if (w.last.verb == "build" || w.last.refill != "") && w.last.tried[c.m.name] && r != middle {
		var err error
		if c.query, err = w.read("the query", c.m.query(w.project.input(r), w.project)); c.built && err != nil {
			c.fail("a rejected query was built", "", "%v", err)
		}
	}
	if c.built && c.m.materialized == view {
		c.after = c.query
	}
	c.old, c.stored, c.given = c.before.entries(c.m), c.after.entries(c.m), c.query.entries(c.m)
	if c.m.onSchemaChange == "sync_all_columns" {
		for _, name := range slices.Concat(c.before.holders(id), c.before.holders(day), c.before.holders(shipped)) {
			c.nameless = c.nameless || !c.after.has(name)
		}
		c.nameless = c.nameless || (c.m.period == "" && slices.ContainsFunc(c.stored, func(e entry) bool {
			return e.id.null()
		}))
	}
	return c
}

func (tr *track) loseTrack() {
	tr.writers, tr.debts, tr.restored, tr.unsteady = slices.Clone(tr.everWriters), debts{}, nil, true
	tr.formerNames = nil
}

func (c *change) wrote() bool { return c.before.String() != c.after.String() }

// checkErrors objects to errors that are no decision of moult's, and to a stop of a routine build.
func (c *change) checkErrors() {
	for _, p := range c.last.errors {
		// A child may be built over a view that its parent's columns have left behind.
		if stale := p.code == "M200" && c.last.selector != "" && c.project[child].exists(); stale {
			continue
		}
		if slices.Contains([]string{"M123", "M200", "M207", "M300"}, p.code) {
			c.fail("unexpected "+p.code, "", "%s", p.text)
		}
	}
	if c.deployed && c.last.stopped && c.last.errors != nil && c.last.ordinary() {
		c.fail("a routine build stopped", "", "no file has changed since the last build")
	}
}

func (c command) ordinary() bool { return c.verb == "build" && !c.backfills() && !c.fullRefresh }

// checkUntouched covers the commands that must write nothing: a stop, and a build with nothing new to load.
func (c *change) checkUntouched() {
	r, o := c.m.role, c.last
	if o.verb == "janitor" || c.was.describe(r) == c.now.describe(r) {
		return
	}
	switch rows := assertRows(c.m.name, "TRUE", fmt.Sprint("= ", len(c.old))); {
	case o.stopped:
		c.fail("a stop wrote", rows, "the build stopped, and the tables have changed")
	case !o.tried[c.m.name] && c.m.keepsHistory():
		c.fail("a model that was not run has changed", rows, "the command had no step for it")
	case !c.wrote() && maps.Equal(countValues(c.was.archives(r)...), countValues(c.now.archives(r)...)):
	case c.checksClock() || (c.m.dbt && c.wrote()):
	case c.settled && o.ordinary() && !c.m.addsAllRows() && !c.project.resolved(parent).addsAllRows():
		c.fail("a repeated build wrote", rows, "neither the files nor the source have changed")
	}
}

// addsAllRows is true of append without a cursor, which the manual says adds the whole query at each build.
func (m model) addsAllRows() bool { return m.appends() && m.cursor == "" }

// settles reports whether the next window will hold nothing that this one did not.
func (c *change) settles() bool {
	return c.m.cursor == "" || c.before == nil || c.m.watermark(c.stored).n >= c.m.watermark(c.old).n
}

func (c *change) remember() {
	o := c.last
	c.rememberDebts()
	c.rememberRenames()
	if c.after != nil && c.after != c.query {
		c.storedAs = c.after.name
	}
	switch {
	case o.verb == "restore" && o.tried[c.m.name] && (o.ok() || o.crashed || c.wrote()):
		restored := c.restored
		c.loseTrack()
		c.restored = restored
	case c.built:
		c.writers, c.everWriters = []model{c.m}, append(c.everWriters, c.m)
	case o.tried[c.m.name] && (o.crashed || c.wrote() || c.m.batchSize > 0):
		c.writers, c.everWriters = append(c.writers, c.m), append(c.everWriters, c.m)
	}
	c.rememberValues()
	if t := c.now[archivePrefix+c.storedAs+displacedSuffix]; t != nil {
		for _, build := range t.builds {
			known := func(t *table) bool { return slices.Contains(t.builds, build) }
			if !slices.ContainsFunc(c.was.archives(c.m.role), known) {
				c.displacedBy = build
			}
		}
	}
}

func (t *table) holdsDisplacedRows() bool { return strings.HasSuffix(t.name, displacedSuffix) }
