package apply_test

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/engine/decide"
)

// scenario is a command that the fault test disturbs, and what leads up to it.
type scenario struct {
	before func(*world)
	// command is a build with options, unless it is set.
	command func(runner) outcome
	options decide.Options
	needs   func(adapters.Capabilities) bool

	// want is the rows of reader afterwards, and between those that it may show on the way.
	reader, want string
	between      []string
	// vacates means that without transactional DDL the reader's table is missing for a moment.
	vacates bool
	// renames is the migration records, and archives the number of archives.
	renames  string
	archives int
}

func (s scenario) run(r runner) outcome {
	if s.command != nil {
		return s.command(r)
	}
	return r.build(s.options)
}

// fault is one way to disturb a command.
type fault struct {
	at                 int
	loseReply, crashes bool
}

func (f fault) String() string {
	return fmt.Sprintf("%d_%s_%s", f.at, map[bool]string{false: "fails", true: "reply_lost"}[f.loseReply],
		map[bool]string{false: "retry", true: "new_plan"}[f.crashes])
}

// TestFaults fails, or loses the reply of, each statement of a command in turn. The
// short form runs each scenario on one engine, with a sample of the statements that
// commit. MOULT_TEST_LONG=commits takes all of those, on every engine.
func TestFaults(t *testing.T) {
	onEngines(t, allEngines, func(t *testing.T, db database) {
		for i, name := range slices.Sorted(maps.Keys(scenarios)) {
			s := scenarios[name]
			inTurn := long || s.needs != nil || (uint64(i)+firstSeed+db.offset())%4 == 0
			if !inTurn || (s.needs != nil && !s.needs(db.can())) {
				continue
			}
			t.Run(name, func(t *testing.T) {
				calm := s.rehearse(db.world(t))
				for _, f := range calm.faults(t.Name()) {
					t.Run(f.String(), func(t *testing.T) { s.disturb(db.world(t), calm, f) })
				}
			})
		}
	})
}

// rehearsal is what a scenario does undisturbed.
type rehearsal struct {
	statements []string
	// commits holds the numbers of the statements that made a change last.
	commits []int
	// once is the result, and twice that of running the command again.
	once, twice []string
}

func (s scenario) rehearse(w *world) (calm rehearsal) {
	s.before(w)
	faults := &adaptertest.Faults{}
	reading := w.watch(s, faults, func(n int, statement string, commits bool) {
		if calm.statements = append(calm.statements, statement); commits {
			calm.commits = append(calm.commits, n)
		}
	})
	w.succeeded(s.run(runner{world: w, through: faults.Wrap(w.warehouse)}))
	reading()
	w.want(s.reader, s.want)
	w.want("SELECT old_column, new_column FROM _moult_column_migrations", s.renames)
	calm.once = w.result()
	w.equal("archives", fmt.Sprint(len(withPart(calm.once, archivePrefix))), fmt.Sprint(s.archives))
	w.equal("stages", fmt.Sprint(len(withPart(calm.once, "._moult_"))-s.archives), "0")
	w.succeeded(s.run(w.undisturbed()))
	calm.twice = w.result()
	return calm
}

func withPart(all []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return !strings.Contains(line, part) })
}

const faultsInShortForm = 2

// faults lists the ways to disturb a command. A new plan finds only what has been
// committed, so it is tried after each commit; a read is the same whether or not it ran.
func (calm rehearsal) faults(name string) (all []fault) {
	everyStatement := long && os.Getenv("MOULT_TEST_LONG") != "commits"
	for i, statement := range calm.statements {
		at := i + 1
		if everyStatement {
			all = append(all, fault{at: at})
		}
		// Storing and deleting the plan is alike in every scenario.
		ownCommit := slices.Contains(calm.commits[1:], at) && !strings.Contains(statement, "_moult_plans")
		if ownCommit || (everyStatement && slices.Contains(calm.commits, at)) {
			all = append(all, fault{at: at, loseReply: true}, fault{at: at, loseReply: true, crashes: true})
		} else if everyStatement && !strings.HasPrefix(statement, "SELECT") {
			all = append(all, fault{at: at, loseReply: true})
		}
	}
	if long {
		return all
	}
	hash := fnv.New64()
	hash.Write([]byte(name))
	rand.New(rand.NewPCG(firstSeed, hash.Sum64())).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), faultsInShortForm)]
}

func (s scenario) disturb(w *world, calm rehearsal, f fault) {
	s.before(w)
	faults := &adaptertest.Faults{At: f.at, LoseReply: f.loseReply}
	reading := w.watch(s, faults, func(n int, statement string, _ bool) {
		if n == f.at {
			w.tell("  %v: %.300s", f, strings.ReplaceAll(statement, "\n", " "))
		}
	})
	r := runner{world: w, through: faults.Wrap(w.warehouse), crashes: f.crashes}
	crashed := w.succeeded(s.run(r)).crashed
	if !faults.Fired() {
		w.t.Fatalf("the command ended after %d statements", faults.Count())
	}
	reading()
	if crashed {
		w.succeeded(s.run(w.undisturbed()))
	}
	got := w.result()
	// A command that is run again may find that the first had done its work. Without
	// transactional DDL it also makes an archive of its own, beside the first one's.
	if crashed || s.command != nil {
		if slices.Equal(got, calm.twice) ||
			(!w.can().TransactionalDDL && (covers(got, calm.once) || covers(got, calm.twice))) {
			return
		}
	}
	w.equal("the result", "\n"+strings.Join(got, "\n"), "\n"+strings.Join(calm.once, "\n"))
}

// covers reports whether two results differ only in archives, and got has all rows of those in want.
func covers(got, want []string) bool {
	split := func(result []string) (others []string, archived map[string]bool) {
		archived = map[string]bool{}
		for _, line := range result {
			shape, rows, _ := strings.Cut(line, rowsLabel)
			if !strings.Contains(shape, archivePrefix) {
				others = append(others, line)
				continue
			}
			for row := range strings.SplitSeq(rows, ";") {
				archived[shape+row] = true
			}
		}
		return others, archived
	}
	gotOthers, kept := split(got)
	wantOthers, missing := split(want)
	maps.DeleteFunc(missing, func(row string, _ bool) bool { return kept[row] })
	return len(missing) == 0 && slices.Equal(gotOthers, wantOthers)
}

// result is all that a user can see: the relations, the records of renames, and the next plan.
func (w *world) result() []string {
	w.t.Helper()
	all := append(w.contents(), w.rows("SELECT model, old_column, new_column, discovery FROM _moult_column_migrations"))
	for _, m := range w.plan().plan.Models {
		all = append(all, fmt.Sprintf("next: %s, %s %v %v %v",
			m.Summary(), m.Reason, m.Changes, m.ColumnMigrations, m.ModelMigrations))
	}
	return all
}

// watch has a reader look after each statement that commits. The function that it
// returns ends that, and checks that the reader saw only old or new rows.
func (w *world) watch(s scenario, faults *adaptertest.Faults, each func(n int, statement string, commits bool)) func() {
	const missing = "no such table"
	read := func() string {
		rows, err := w.conn.Query(w.ctx, s.reader)
		if err != nil {
			return missing
		}
		return lines(rows)
	}
	allowed := append([]string{read(), s.want}, s.between...)
	if s.vacates && !w.can().TransactionalDDL {
		allowed = append(allowed, missing)
	}
	var wrong []string
	inTransaction := false
	faults.After = func(n int, statement string) {
		verb := strings.Fields(statement)[0]
		inTransaction = (inTransaction || verb == "BEGIN") && verb != "COMMIT" && statement != "ROLLBACK" && n != faults.At
		commits := !inTransaction && slices.Contains([]string{
			"COMMIT", "CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "MERGE", "load",
		}, verb)
		if each(n, statement, commits); commits {
			if seen := read(); !slices.Contains(allowed, seen) {
				wrong = append(wrong, fmt.Sprintf("%q after %s", seen, statement))
			}
		}
	}
	return func() {
		w.t.Helper()
		if len(wrong) > 0 {
			w.t.Fatalf("a reader may see %q, and saw %s", allowed, wrong[0])
		}
	}
}
