package simulation

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// command is one run of moult.
type command struct {
	verb, selector                          string
	start, end                              value
	fullRefresh, snapshotRefresh, allowLoss bool
	// oldest restores the oldest archive, and not the newest.
	oldest bool
	fault  fault
	// refill is a column of the selected model. vars and state are dbt's flags.
	refill, vars, state string
	// byDbt holds the commands that real dbt runs in moult's place.
	byDbt []string
}

// fault is a connection that is lost at a write. The step is tried again, unless the process crashes.
type fault struct {
	at                 int
	loseReply, crashes bool
}

func (c command) backfills() bool { return !c.start.null() }

// outcome is what moult made of a command.
type outcome struct {
	command
	// stopped means that no step of a build began. disturbed means that the fault struck.
	stopped, disturbed, crashed bool
	// tried holds the models on which a step began, and built those that succeeded.
	tried, built map[string]bool
	errors       []problem
	// said is all that the command told its user.
	said         string
	restoredFrom string
}

type problem struct{ code, model, text string }

func (o outcome) ok() bool { return o.verb != "" && !o.crashed && o.errors == nil }

// commit is a state of the project that has been built, and the step at which it was.
type commit struct {
	project project
	serial  int
}

// world is one history as far as it has come.
type world struct {
	t     *testing.T
	db    *database
	tally *tally

	project project
	commits []commit
	source  source
	fault   fault
	serial  int

	// files is what the project's folder holds, and stored what the warehouse does.
	files  map[string]string
	stored warehouse
	last   outcome
	tracks [roles]track
	// deployed means that the last command built every model from these files, and settled that it left nothing to load.
	deployed, settled bool
	// adopted means that moult has once built every model, and startedByDbt that dbt built them before.
	adopted, startedByDbt bool

	script script
	broken *violation
}

// play runs a history from an empty warehouse, up to the first broken promise. It gives the steps that did anything.
func play(t *testing.T, db *database, steps []step, counts *tally) (w *world, ran []step) {
	w = &world{t: t, db: db, tally: counts, source: source{ids: map[int]int{}}}
	w.project[parent] = newModel(parent, incremental, "a", "b")
	w.project[parent].dbt = db.dbtForm
	w.must(os.RemoveAll(db.root))
	if db.dbtForm {
		profile, err := db.profile()
		w.must(errors.Join(err, os.MkdirAll(db.root, 0o777),
			os.WriteFile(filepath.Join(db.root, "profiles.yml"), []byte(profile), 0o666)))
	}
	w.exec("DROP SCHEMA IF EXISTS "+homeSchema+" CASCADE", "CREATE SCHEMA "+homeSchema,
		"SET search_path = '"+homeSchema+"'")
	w.exec(createSource)
	w.script.sql(createSource)
	for _, st := range steps {
		if w.serial = st.serial; st.do(w, st) {
			counts.done[st.name]++
			ran = append(ran, st)
		}
		if w.broken != nil {
			break
		}
	}
	return w, ran
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v, after:\n%s", err, w.script.text(nil))
	}
}

func (w *world) exec(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		_, err := w.db.conn.Exec(w.t.Context(), statement)
		w.must(err)
	}
}

// checkOut goes back to a commit, and reports whether that changes a file.
func (w *world) checkOut(i int) bool {
	if i < 0 || maps.Equal(w.commits[i].project.files(), w.project.files()) {
		return false
	}
	w.project = w.commits[i].project.clone()
	return true
}

// run brings the files and the source up to date, runs a command and checks what it did.
func (w *world) run(c command) bool {
	if w.broken != nil || w.readsUnmovedParent(c) {
		return false
	}
	if statements := w.source.flush(); statements != nil {
		w.exec(statements...)
		w.script.sql(statements...)
		w.settled = false
	}
	if files := w.project.files(); !maps.Equal(files, w.files) {
		w.save(files)
		w.deployed, w.settled = false, false
	}
	c.fault, w.fault = w.fault, fault{}
	before := w.stored
	check := w.check
	if c.byDbt == nil {
		w.last = drive(w.t.Context(), w.db, c)
		w.tally.count(w.last)
	} else {
		var err error
		w.last, err = w.db.dbt.turn(w.db, c)
		w.must(err)
		w.exec("SET search_path = '" + homeSchema + "'")
		w.startedByDbt, check = w.startedByDbt || !w.adopted, w.checkDbtsTurn
	}
	w.script.command(w.last)
	w.stored = w.readWarehouse()
	check(before)
	committed := w.commits != nil && maps.Equal(w.commits[len(w.commits)-1].project.files(), w.files)
	if c.verb == "build" && w.last.ok() && !committed {
		w.commits = append(w.commits, commit{w.project.clone(), w.serial})
	}
	return true
}

// readsUnmovedParent reports whether a command builds the child alone, straight from a parent that has yet to take
// its new name. The test could not tell which table the child's query then reads.
func (w *world) readsUnmovedParent(c command) bool {
	p := w.project
	alone := c.selector != "" && strings.TrimSuffix(c.selector, "+") != p[parent].name
	return c.verb == "build" && alone && p[middle].materialized == ephemeral &&
		!w.tracks[parent].always(func(m model) bool { return m.name == p[parent].name })
}

func (w *world) save(files map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		if files[name] == "" {
			w.must(os.Remove(filepath.Join(w.db.root, name)))
			w.script.remove(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, path := files[name], filepath.Join(w.db.root, name)
		if text == w.files[name] {
			continue
		}
		w.script.write(name, text)
		if name == "moult.yaml" && !w.db.dbtForm {
			text += fmt.Sprintf("targets:\n  dev: {adapter: %s, schema: %s, concurrency: 1}\n", w.db.adapter.Name, homeSchema)
		}
		w.must(os.MkdirAll(filepath.Dir(path), 0o777))
		w.must(os.WriteFile(path, []byte(text), 0o666))
	}
	w.files = files
}

func (w *world) readWarehouse() warehouse {
	names, err := w.db.conn.Query(w.t.Context(), w.db.listTables)
	w.must(err)
	stored := warehouse{}
	for _, cells := range names.Values {
		name := fmt.Sprint(cells[0])
		if name != "raw" && (!strings.HasPrefix(name, "_moult_") || strings.HasPrefix(name, archivePrefix)) {
			stored[name], err = w.read(name, `SELECT * FROM "`+name+`"`)
			w.must(err)
		}
	}
	return stored
}

func (w *world) read(name, query string) (*table, error) {
	result, err := w.db.conn.Query(w.t.Context(), query)
	if err != nil {
		return nil, err
	}
	return readTable(name, result)
}
