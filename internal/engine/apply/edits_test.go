package apply_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/sql/schema"
)

const sourceColumns = 6

// cell says where a value came from. The value is its digits, so no two are alike.
type cell struct{ day, id, source int }

func (c cell) value() int { return c.day*10000 + c.id*10 + c.source }

// cellOf reads a value in any of the types that a column may have.
func cellOf(value any) (cell, bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(fmt.Sprint(value), "#"), ".")
	n, err := strconv.Atoi(digits)
	return cell{n / 10000, n / 10 % 1000, n % 10}, err == nil
}

// casts go from narrow to wide, and then to text that does and does not convert back.
var casts = []string{"%s", "CAST(%s AS BIGINT)", "CAST(%s AS DECIMAL(24,2))", "CAST(%s AS TEXT)", "'#' || %s"}

const widestCast = 2

// output is a column of the edited model. Its name starts with that of its source.
type output struct {
	source, cast int
	name, former string
	declared     bool
}

// editor edits the model base at random. The view passed and the table copy follow it by stars.
type editor struct {
	*world
	random  *rand.Rand
	header  string
	updates bool

	outputs  []output
	earlier  [][]output
	names    int
	day, ids int
	// seen holds every value that a table has had.
	seen map[string]map[cell]bool
}

func (e *editor) newName(source int) string {
	e.names++
	return fmt.Sprintf("c%d_%d", source, e.names)
}

// change makes an edit, and reports whether it is a rename to a new name.
func (e *editor) change() (renamed bool) {
	e.earlier = append(e.earlier, e.outputs)
	e.outputs = slices.Clone(e.outputs)
	at := e.random.IntN(len(e.outputs))
	o := &e.outputs[at]
	switch kind := pick(e.random, "add", "drop", "rename", "rename", "rename back", "widen", "retype", "reorder",
		"revert"); {
	case kind == "add":
		source := e.random.IntN(sourceColumns)
		if !slices.ContainsFunc(e.outputs, func(o output) bool { return o.source == source }) {
			e.outputs = slices.Insert(e.outputs, at, output{source: source, name: e.newName(source)})
		}
	case kind == "drop" && len(e.outputs) > 1:
		e.outputs = slices.Delete(e.outputs, at, at+1)
	case kind == "rename back" && o.former != "":
		o.name, o.former, o.declared = o.former, o.name, e.random.IntN(2) == 0
	case kind == "rename", kind == "rename back":
		o.name, o.former, o.declared = e.newName(o.source), o.name, e.random.IntN(2) == 0
		return true
	case kind == "widen" && o.cast < widestCast:
		o.cast++
	case kind == "retype":
		o.cast = e.random.IntN(len(casts))
	case kind == "reorder":
		e.outputs[0], *o = *o, e.outputs[0]
	case kind == "revert":
		e.outputs = e.earlier[max(0, len(e.earlier)-2-e.random.IntN(2))]
	}
	return false
}

func (e *editor) save() {
	var list, declarations string
	for _, o := range e.outputs {
		list += ", " + fmt.Sprintf(casts[o.cast], fmt.Sprint("c", o.source)) + " AS " + o.name
		if o.declared {
			declarations += fmt.Sprintf(", %s (migrate_from %s)", o.name, o.former)
		}
	}
	e.model("base", e.header+", columns (id (audits [not_null])"+declarations+")",
		"SELECT id, day"+list+" FROM src.events")
}

// nextDay has the source forget most rows, and gain some. One without an id fails the audit.
func (e *editor) nextDay(bad bool) {
	e.day++
	e.ids++
	ids := []int{e.ids}
	if e.updates && e.ids > 1 && e.random.IntN(2) == 0 {
		ids = append(ids, 1+e.random.IntN(e.ids-1))
	}
	e.sql(fmt.Sprintf("DELETE FROM src.events WHERE id IS NULL OR id = %d OR day < %d", ids[len(ids)-1],
		e.day-e.random.IntN(3)))
	for _, id := range ids {
		values := fmt.Sprint(id, ", ", e.day)
		for source := range sourceColumns {
			values += fmt.Sprint(", ", cell{e.day, id, source}.value())
		}
		e.sql("INSERT INTO src.events VALUES (" + values + ")")
	}
	if bad {
		e.sql(fmt.Sprintf("INSERT INTO src.events (day) VALUES (%d)", e.day))
	}
}

// cells reads a table, each of whose values must be in its own row and column.
func (e *editor) cells(table string) map[cell]bool {
	e.t.Helper()
	rows, found := e.query("SELECT * FROM "+table), map[cell]bool{}
	id := slices.Index(schema.Names(rows.Columns), "id")
	for _, row := range rows.Values {
		for i, column := range rows.Columns {
			if row[i] == nil || !strings.HasPrefix(column.Name, "c") {
				continue
			}
			c, ok := cellOf(row[i])
			if found[c] = true; !ok || row[id] != int64(c.id) || !strings.HasPrefix(column.Name, fmt.Sprint("c", c.source)) {
				e.t.Fatalf("%s.%s holds %v for the id %v", table, column.Name, row[i], row[id])
			}
		}
	}
	return found
}

// checkNothingLost looks for each value that a table has had, or for a newer one that took its place.
func (e *editor) checkNothingLost(table string) {
	e.t.Helper()
	kept := e.cells(table)
	maps.Copy(e.seen[table], kept)
	// A value that base has set aside is one that the next delta of copy may update.
	for _, archive := range slices.Concat(e.archives(table), e.archives("base")) {
		maps.Copy(kept, e.cells(archive))
	}
	for c := range e.seen[table] {
		later := c
		for e.updates && !kept[later] && later.day < e.day {
			later.day++
		}
		if !kept[later] {
			e.t.Fatalf("%s has lost the value %d", table, c.value())
		}
	}
}

// shape is a table's columns with their types, and the number of its whole archives.
type shape struct {
	types    map[string]string
	archives int
}

func (e *editor) shape(table string) shape {
	whole := slices.DeleteFunc(e.archives(table), func(name string) bool { return strings.Contains(name, "__removed") })
	s := shape{map[string]string{}, len(whole)}
	for _, column := range e.query("SELECT * FROM " + table).Columns {
		s.types[column.Name] = column.Type
	}
	return s
}

// foretold is the shape that a reader of the plan expects.
func (s shape) foretold(m *decide.Step) shape {
	s.types = maps.Clone(s.types)
	for _, rename := range m.ColumnMigrations {
		if rename.Decision == evolve.RenameInPlace {
			s.types[rename.To] = s.types[rename.From]
			delete(s.types, rename.From)
		}
	}
	for _, change := range m.Changes {
		if change.Kind == evolve.Drop || change.Kind == evolve.Join {
			delete(s.types, change.Column)
		} else if change.Kind != evolve.Keep {
			s.types[change.Column] = change.To
		}
	}
	if m.Loss != nil {
		s.archives++
	}
	return s
}

var keptTables = []string{"base", "copy"}

// finish builds undisturbed, and reports whether the plan let it.
func (e *editor) finish(pureRename bool) bool {
	e.t.Helper()
	before := map[string]shape{"base": e.shape("base"), "copy": e.shape("copy")}
	o := e.undisturbed().build(decide.Options{})
	stopped := !pureRename && (o.has(diag.SchemaChangeStopped) || o.has(diag.MigrationConflict) ||
		o.has(diag.LikelyRename)) && o.found.HasErrors()
	for _, table := range keptTables {
		want, m := before[table], o.model(table)
		if !stopped {
			e.succeeded(o)
			want = want.foretold(m)
		}
		e.equal("the shape of "+table, fmt.Sprint(e.shape(table)), fmt.Sprint(want))
		if pureRename && (m.Renaming == nil || alters(m)) {
			e.t.Fatalf("a rename alone comes to %v and %v in %s", m.ColumnMigrations, m.Changes, table)
		}
	}
	if stopped {
		return false
	}
	for _, m := range e.succeeded(e.plan()).plan.Models {
		if m.Renaming != nil || alters(m) || (m.Action != decide.Delta && m.Action != decide.Skip) {
			e.t.Fatalf("a second plan has %s, %v and %v: %s", m.Summary(), m.ColumnMigrations, m.Changes, m.Reason)
		}
	}
	for _, table := range keptTables {
		stored := e.cells(table)
		for _, o := range e.outputs {
			if c := (cell{e.day, e.ids, o.source}); !stored[c] {
				e.t.Fatalf("%s.%s lacks the new value %d", table, o.name, c.value())
			}
		}
		e.want("SELECT id, day FROM "+table+" GROUP BY id, day HAVING count(*) > 1", "")
	}
	return true
}

func alters(m *decide.Step) bool {
	return m.Loss != nil || slices.ContainsFunc(m.Changes, func(c evolve.Change) bool { return c.Kind != evolve.Keep })
}

// stumble builds with a failing audit, with a crash, or only a part of the project.
func (e *editor) stumble() {
	e.t.Helper()
	kind := pick(e.random, "audit", "crash", "crash", "part")
	e.nextDay(kind == "audit")
	r, options := e.undisturbed(), decide.Options{}
	switch kind {
	case "part":
		options = only("base", "passed")
	case "crash":
		// Only the statements that write are counted down, since reads leave nothing behind.
		faults, writes := &adaptertest.Faults{LoseReply: true}, 4+e.random.IntN(16)
		faults.After = func(n int, statement string) {
			if !strings.HasPrefix(statement, "SELECT") && !strings.HasPrefix(statement, "WITH") {
				if writes--; writes == 0 {
					e.tell("  crash after %.200s", strings.ReplaceAll(statement, "\n", " "))
					faults.At = n + 1
				}
			}
		}
		r.through, r.crashes = faults.Wrap(e.warehouse), true
	}
	o := r.build(options)
	for _, d := range o.found {
		if d.Severity == diag.Error && !slices.Contains([]diag.Code{
			diag.AuditFailed, diag.SchemaChangeStopped, diag.MigrationConflict, diag.LikelyRename,
		}, d.Code) {
			e.t.Fatal(d)
		}
	}
	e.want("SELECT * FROM base WHERE id IS NULL", "")
}

func TestRandomEditsLoseNothing(t *testing.T) {
	kinds := []string{
		"materialized incremental, unique_key id, cursor day",
		"materialized snapshot, unique_key id, snapshot_strategy check, check_columns [day]",
		"materialized incremental, incremental_strategy append, cursor day",
		"materialized incremental, incremental_mode microbatch, cursor day, batch_size 1",
	}
	onEngines(t, allEngines, func(t *testing.T, db database) {
		onSeeds(t, db, 2, func(w *world, seed uint64) {
			kind := kinds[(seed+w.offset())%4]
			e := &editor{
				world: w, random: w.random(seed), updates: strings.Contains(kind, "unique_key"),
				seen: map[string]map[cell]bool{"base": {}, "copy": {}},
			}
			e.header = kind + pick(e.random, synced, synced, "")
			e.outputs = []output{{source: 0, name: "c0"}, {source: 1, name: "c1"}, {source: 2, name: "c2"}}
			w.sql("CREATE TABLE src.events (id INTEGER, day INTEGER, c0 INTEGER, c1 INTEGER, c2 INTEGER, c3 INTEGER, " +
				"c4 INTEGER, c5 INTEGER)")
			w.model("passed", "materialized view", "SELECT * FROM base")
			w.model("copy", "materialized incremental, unique_key [id, day], cursor day"+pick(e.random, synced, synced, ""),
				"SELECT * FROM passed")
			e.save()
			e.nextDay(false)
			w.build()
			e.run()
		})
	})
}

func (e *editor) run() {
	check := func() {
		e.t.Helper()
		for _, table := range keptTables {
			e.checkNothingLost(table)
		}
	}
	check()
	settled := true
	for range 8 {
		pureRename := e.change() && settled
		e.save()
		if settled = false; e.random.IntN(5) < 2 {
			e.stumble()
		} else {
			e.nextDay(false)
			if settled = e.finish(pureRename); !settled {
				e.outputs = e.earlier[len(e.earlier)-1]
			}
		}
		check()
	}
}
