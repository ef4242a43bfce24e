package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// The ledger appends every source row once per build, so a step that ran twice
// shows. The slow model takes as long as the table pause says.
const ledgerProject = `
CREATE TABLE raw_orders (id INT, amount INT); INSERT INTO raw_orders VALUES (1, 10), (2, 20);
CREATE TABLE pause (ms INT); INSERT INTO pause VALUES (0);
-- models/ledger.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT id, amount FROM raw_orders
-- models/slow.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT (SELECT count(*) FROM ledger) AS entries FROM pause WHERE sleep_ms(ms) IS NULL
-- models/last.sql --
SELECT max(entries) AS entries FROM slow
`

// The source forgets the old rows, and the ledger's column gets a new name.
const ledgerRenamed = `
DELETE FROM raw_orders; INSERT INTO raw_orders VALUES (3, 30);
-- models/ledger.sql --
MODEL (materialized incremental, incremental_strategy append, columns (revenue (migrate_from amount)));
SELECT id, amount AS revenue FROM raw_orders
`

const (
	renameRecords = "SELECT model, old_column, new_column, decision FROM _moult_column_migrations"
	leftOvers     = "SELECT table_name FROM information_schema.tables WHERE table_name LIKE '%stage%'"
)

// stalled starts a renaming build, and returns when it is stuck in the slow model.
func stalled(t testing.TB) (*site, *process) {
	t.Helper()
	s := newSite(t, ledgerProject)
	s.run(0, "build")
	s.load(ledgerRenamed)
	s.sql("UPDATE pause SET ms = 600000")
	build := s.start("build")
	build.says(`^built +ledger`)
	return s, build
}

// killedBuild leaves a build that renamed and appended, and was killed in its next model.
func killedBuild(t testing.TB) (s *site, id string) {
	t.Helper()
	s, build := stalled(t)
	build.kill()
	s.sql("UPDATE pause SET ms = 0")
	return s, build.buildID()
}

func TestKilledBuildResumes(t *testing.T) {
	t.Parallel()
	s, id := killedBuild(t)
	killedAt := time.Now()
	equal(t, s.run(0, "runs", "--json").json().Runs[0].Status, "interrupted")

	resumed := s.run(0, "build", "--json")
	resumed.says("resuming build " + id)
	// Only a slow machine lets the dead attempt time out before it is reclaimed.
	if time.Since(killedAt) < 5*time.Second {
		resumed.neverSaid("retrying")
	}
	resumed.says(`"decision": "rename in place"`)
	equal(t, resumed.json().RunID, id)
	equal(t, resumed.json().statuses(), "last:built ledger:built slow:built")
	s.rows("SELECT id, revenue FROM ledger ORDER BY id", "1,10;2,20;3,30")
	s.rows("SELECT entries FROM slow ORDER BY 1", "2;3")
	s.rows(renameRecords, "ledger,amount,revenue,rename")
	s.rows(leftOvers, "")
	equal(t, len(s.run(0, "runs", "--json").json().Runs), 2)
}

func TestKilledBuildIsEndedWhenItCannotGoOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*site)
		args   []string
		why    string
	}{
		"other files":    {change: func(s *site) { s.write("models/added.sql", "SELECT 1 AS n") }, why: "files or flags"},
		"other flags":    {change: func(*site) {}, args: []string{"--fail-fast"}, why: "files or flags"},
		"built by other": {change: func(s *site) { s.copy().run(0, "build") }, why: "moved on"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, id := killedBuild(t)
			s.sql("DELETE FROM raw_orders")
			c.change(s)
			next := s.run(0, append([]string{"build"}, c.args...)...)
			next.says("M312: ended the unfinished build " + id + ".*" + c.why)
			next.neverSaid("resuming")
			s.rows("SELECT id, revenue FROM ledger ORDER BY id", "1,10;2,20;3,30")
			s.rows(renameRecords, "ledger,amount,revenue,rename")
			equal(t, s.run(0, "runs", id, "--json").json().Status, "terminated")
		})
	}
}

func TestBuildKilledAtItsVeryEndIsNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	id := s.rigged(`ONLY_SINCE=^CREATE .*"last"`, `KILL_AFTER=^DELETE FROM .*_moult_plans`).run(killed, "build").buildID()
	s.run(0, "build").says("M311: resuming build " + id)
	s.rows("SELECT count(*) FROM ledger", "2")
}

func TestRenameCarriesTheWarehousesCaution(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject).rigged("RENAME_CAUTION=procedures may break")
	s.run(0, "build").neverSaid("procedures")
	s.load(ledgerRenamed)
	s.run(0, "plan").says("warning M407: a column of ledger is renamed: procedures may break")
}

func TestBuildOutlivesItsReader(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	s.spawn("sh", "-c", "moult build | true").exits(0)
	s.rows("SELECT entries FROM last", "2")
}

func TestCancelEndsAKilledBuild(t *testing.T) {
	t.Parallel()
	s, id := killedBuild(t)
	s.run(0, "cancel").says("Build " + id + " cancelled: 1 built, 2 skipped")
	s.run(1, "cancel").says("no build .* is running")
	s.rows("SELECT entries FROM slow", "2")
}

func TestInterruptRollsBack(t *testing.T) {
	t.Parallel()
	s, build := stalled(t)
	build.signal(syscall.SIGINT).exits(130).says("Build cancelled.*1 built, 2 skipped")
	s.rows("SELECT entries FROM slow", "2")
	s.rows(leftOvers, "")
	s.sql("UPDATE pause SET ms = 0; DELETE FROM raw_orders")
	s.run(0, "build").neverSaid("resuming")
	s.rows("SELECT entries FROM last", "3")
}

func TestSecondBuildRefusesOrWaits(t *testing.T) {
	t.Parallel()
	s, first := stalled(t)
	id := first.buildID()
	s.run(1, "build").says("M310: build " + id + " .* is already running")
	s.copy().run(1, "build").says(`moult build \(process \d+\)`)
	shown := s.run(0, "runs", id, "--json").json()
	equal(t, shown.Status+" "+shown.statuses(), "running ledger:built")

	waiting := s.start("build", "--wait", "last")
	waiting.says("waiting for build " + id)
	s.run(0, "cancel")
	first.exits(1).says("M315: build " + id + " was cancelled")
	waiting.exits(0).says(`^built +last`)
	s.rows("SELECT entries FROM slow", "2")
}

// Without transactional DDL a crash can fall between a rename and its record.
func TestRenameWithoutItsRecordRecovers(t *testing.T) {
	t.Parallel()
	kill := func(s *site) {
		s.with("KILL_AFTER=RENAME COLUMN").run(killed, "build")
		s.rows("SELECT id, revenue FROM orders ORDER BY id", "1,10;2,20")
		s.rows(renameRecords, "")
		s.run(0, "plan").says("amount -> revenue +already renamed, record")
	}
	for name, recovering := range map[string]func(*site) *process{
		"retried": func(s *site) *process {
			build := s.with("FAIL_AFTER=RENAME COLUMN").start("build")
			build.says(`M313: retrying orders \(attempt 2\)`)
			return build
		},
		"resumed": func(s *site) *process {
			kill(s)
			build := s.start("build")
			build.says("resuming")
			return build
		},
		"history lost": func(s *site) *process {
			kill(s)
			s.must(os.RemoveAll(filepath.Join(s.dir, ".moult")))
			return s.start("build")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, `
CREATE TABLE raw_orders (id INT, amount INT); INSERT INTO raw_orders VALUES (1, 10), (2, 20);
-- models/orders.sql --
MODEL (materialized incremental, unique_key id);
SELECT id, amount FROM raw_orders
`).rigged("NO_TRANSACTIONS=1")
			s.run(0, "build")
			s.load(`
DELETE FROM raw_orders; INSERT INTO raw_orders VALUES (3, 30);
-- models/orders.sql --
MODEL (materialized incremental, unique_key id, columns (revenue (migrate_from amount)));
SELECT id, amount AS revenue FROM raw_orders
`)
			recovering(s).exits(0).says("amount -> revenue +already renamed, record")
			s.rows("SELECT id, revenue FROM orders ORDER BY id", "1,10;2,20;3,30")
			s.rows(renameRecords, "orders,amount,revenue,record")
		})
	}
}

func TestUnreadableTemporalFileIsSetAside(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	s.run(0, "build")
	files, err := filepath.Glob(filepath.Join(s.dir, ".moult/temporal/*/*.db"))
	s.must(err)
	equal(t, len(files), 1)
	for name, damage := range map[string]func(whole []byte) []byte{
		"not a database": func([]byte) []byte { return []byte("not a database, but long enough to be read as one") },
		"cut short":      func(whole []byte) []byte { return whole[:len(whole)/2] },
		"a hole":         func(whole []byte) []byte { clear(whole[len(whole)/4 : len(whole)/2]); return whole },
	} {
		whole, err := os.ReadFile(files[0])
		s.must(err)
		s.must(os.WriteFile(files[0], damage(whole), 0o666))
		t.Log(name)
		s.run(0, "build", "last").says("notice M332: .*cannot be read")
	}
	s.must(os.Rename(files[0], filepath.Join(filepath.Dir(files[0]), "temporal-0.1-0.1.db")))
	s.run(0, "build", "last").says("notice M332: .*another version")
	s.run(0, "build", "last").neverSaid("M332")
	s.rows("SELECT count(*) FROM ledger", "2")
}
