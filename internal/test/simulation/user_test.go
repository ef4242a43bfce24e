package simulation

import (
	"maps"
	"slices"
	"strings"
)

var build = &action{"build", 9, func(w *world, _ step) bool { return w.run(command{verb: "build"}) }}

// buildAgain repeats a build on the same files and source.
var buildAgain = &action{"repeated build", 1, func(w *world, _ step) bool {
	return w.last.ok() && w.run(command{verb: "build"})
}}

var selection = &action{"selection", 6, func(w *world, st step) bool {
	m := w.project[pick(st, "model", parent, middle, child)]
	return w.project[child].exists() && w.run(command{verb: "build", selector: m.name + pick(st, "descendants", "", "+")})
}}

// regret restores a model at once when a build has named an archive of it, and may revert the edit as well.
var regret = &action{"restore after a build", 1, func(w *world, st step) bool {
	r := w.someModel(st)
	if w.last.verb != "build" || !strings.Contains(w.last.said, archivePrefix+w.project[r].name+"__") {
		return false
	}
	w.run(command{verb: "restore", selector: w.project[r].name})
	if st.chance("revert", 50) {
		w.checkOut(len(w.commits) - 2)
	}
	return true
}}

var commands = []*action{
	build,
	{"backfill", 6, func(w *world, st step) bool {
		m := w.project.resolved(w.someModel(st))
		c := command{verb: "build", selector: m.name, allowLoss: st.chance("allowed", 15)}
		start := max(0, st.today-pick(st, "start", 3, 5, 8, 30))
		c.start = value{m.cursor, m.span(start)}
		if !st.chance("open end", 25) {
			c.end = value{m.cursor, m.span(start + pick(st, "days", 1, 2, 4, 30))}
		}
		return m.cursor != "" && !m.dbt && w.run(c)
	}},
	{"--full-refresh", 2, func(w *world, st step) bool {
		c := command{verb: "build", fullRefresh: true, snapshotRefresh: st.chance("snapshots", 50)}
		if st.chance("one model", 50) {
			c.selector = w.project[w.someModel(st)].name
		}
		return w.run(c)
	}},
	{"--allow-history-loss", 1, func(w *world, _ step) bool { return w.run(command{verb: "build", allowLoss: true}) }},
	{"restore", 4, func(w *world, st step) bool {
		r := w.someModel(st)
		archives := len(w.stored.archives(r))
		oldest := archives > 1 && st.chance("oldest", 30)
		return archives > 0 && w.run(command{verb: "restore", selector: w.project[r].name, oldest: oldest})
	}},
	{"janitor", 3, func(w *world, st step) bool {
		return w.run(command{verb: "janitor", allowLoss: st.chance("allowed", 15)})
	}},
}

// loseConnection breaks the next command at one of its writes.
var loseConnection = &action{"lost connection", 1, func(w *world, st step) bool {
	writes := uint64(14)
	if w.project[child].exists() {
		writes *= 2
	}
	w.fault = fault{at: 1 + int(st.roll("write", "")%writes), loseReply: st.chance("ran", 50),
		crashes: st.chance("crash", 60)}
	return true
}}

func (w *world) someModel(st step) role {
	if r := pick(st, "model", child, sibling); w.project[r].exists() && st.chance("not the parent", 60) {
		return r
	}
	return parent
}

// goOn is what the user does about a build that did not go through: take a way on that it names, or revert.
var goOn = &action{"way on", 1, func(w *world, st step) bool {
	if w.last.verb != "build" || w.last.ok() || w.last.byDbt != nil {
		return false
	}
	ways := w.waysOn()
	if len(ways) == 0 || st.chance("revert", 25) {
		if w.checkOut(len(w.commits) - 1) {
			return w.run(command{verb: "build"})
		}
	}
	way := pick(st, "way", slices.Sorted(maps.Keys(ways))...)
	if way == "" {
		return false
	}
	w.tally.done["way on: "+way]++
	next := w.last.command
	ways[way](&next)
	return w.run(next)
}}

// waysOn reads the first error of the last build. Each way edits the project, the source or the next command.
func (w *world) waysOn() map[string]func(next *command) {
	if w.last.crashed {
		return map[string]func(*command){"build again": func(*command) {}}
	}
	problem := w.last.errors[0]
	m := &w.project[max(slices.IndexFunc(w.project[:], func(m model) bool { return m.name == problem.model }), 0)]
	ways := map[string]func(*command){}
	offer := func(name string, offered bool, take func(*command)) {
		if offered {
			ways[name] = take
		}
	}
	hinted := func(words string, take func(*command)) { offer(words, strings.Contains(problem.text, words), take) }
	is := func(codes ...string) bool { return slices.Contains(codes, problem.code) }

	hinted("--allow-history-loss", func(next *command) { next.allowLoss = true })
	hinted("--full-refresh", func(next *command) {
		*next = command{
			verb: "build", selector: next.selector, fullRefresh: true, snapshotRefresh: true, allowLoss: next.allowLoss,
		}
	})
	hinted("sync_all_columns", func(*command) { m.onSchemaChange = "sync_all_columns" })
	hinted("valid_to_current", func(*command) { m.farEnd = !m.farEnd })
	if conflict := is("M014", "M015", "M110", "M111"); conflict {
		offer("remove declarations", true, func(*command) { m.undeclare() })
	} else if w.misplaced(*m) != nil {
		offer("free names", true, func(*command) { w.goThroughFreeNames(m) })
	} else {
		hinted("migrate_from", func(*command) { w.declareRenames(m, false); w.declareMove(m, false) })
		offer("migrate_from []", strings.Contains(strings.ReplaceAll(problem.text, ": [", " ["), "migrate_from []"),
			func(*command) { w.declareRenames(m, true); w.declareMove(m, true) })
	}
	offer("mend the query", is("M100", "M101", "M104", "M105", "M202", "M028", "M214"), func(next *command) {
		m.rejected, m.forbidden, *next = false, value{}, command{verb: "build"}
		if is("M104", "M028") {
			m.cursor = day
		}
	})
	offer("mend the source", is("M201", "M208"), func(*command) {
		w.source.keepLast(func(r sourceRow) any { return r.id })
		if is("M208") {
			w.source.forget(func(r sourceRow) bool { return r.day.null() })
		} else if m.role == child {
			m.uniqueKey = nil
		} else if !slices.Contains(m.uniqueKey, id) {
			w.source.keepLast(func(r sourceRow) any { return r.day })
		}
	})
	return ways
}

// declareRenames gives a migrate_from to each column whose meaning the table also has under a name that is not in use.
func (w *world) declareRenames(m *model, asNew bool) {
	t, now := w.stored[w.tracks[m.role].storedAs], w.project.resolved(m.role)
	for _, c := range now.columns {
		for _, name := range t.holders(c.meaning) {
			if _, used := now.named(name); used {
				continue
			}
			if m.columns[m.index(c.meaning)].migrateFrom = name; asNew && c.meaning.isMeasure() {
				m.columns[m.index(c.meaning)].migrateFrom = isNew
			}
		}
	}
}

func (w *world) declareMove(m *model, asNew bool) {
	if old := w.tracks[m.role].storedAs; old != "" && old != m.name {
		if m.migrateFrom = old; asNew {
			m.migrateFrom = isNew
		}
	}
}

// misplaced lists the measures that are stored under a name which the query gives to another.
func (w *world) misplaced(m model) (found []meaning) {
	t, now := w.stored[w.tracks[m.role].storedAs], w.project.resolved(m.role)
	for _, of := range now.measures() {
		if holders := t.holders(of); len(holders) == 1 && holders[0] != now.nameOf(of) && !m.star {
			if _, used := now.named(holders[0]); used {
				found = append(found, of)
			}
		}
	}
	return found
}

// goThroughFreeNames builds once with the misplaced columns out of the way, and then declares the names that
// they are to get.
func (w *world) goThroughFreeNames(m *model) {
	t, wanted := w.stored[w.tracks[m.role].storedAs], w.project.resolved(m.role)
	var moved []*column
	for _, of := range wanted.measures() {
		if holders := t.holders(of); len(holders) == 1 && holders[0] != wanted.nameOf(of) {
			c := &m.columns[m.index(of)]
			c.name, c.migrateFrom = "spare_"+string(of), holders[0]
			moved = append(moved, c)
		}
	}
	w.run(command{verb: "build"})
	for _, c := range moved {
		c.name, c.migrateFrom = wanted.nameOf(c.meaning), c.name
	}
}
