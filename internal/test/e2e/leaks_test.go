package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

// Every planted value has one of these marks.
var (
	secretMark = []string{"envmark", postgrestest.Password}
	anyMark    = append([]string{"rowmark", "7770001.1"}, secretMark...)
)

// Each model but `salted` and `rekeyed` fails, or warns, in a way of its own.
const markedProject = `
CREATE TABLE people (id INT, name TEXT, age INT, price DECIMAL(12,3));
INSERT INTO people VALUES (1, 'rowmark-a', NULL, 7770001.125), (2, 'rowmark-a', 3, 1);
CREATE TABLE visitors (name TEXT); INSERT INTO visitors VALUES ('rowmark-unique');
-- models/salted.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT md5(name || __var("salt")) AS name FROM visitors
-- models/audit_error.sql --
MODEL (columns (age (audits [not_null]), name (audits [unique])));
SELECT name, age, __var("salt") AS salt FROM people
-- models/audit_warning.sql --
MODEL (materialized view, columns (age (audits [not_null (severity warn)])));
SELECT name || '-warned' AS name, age FROM people
-- models/audit_crash.sql --
MODEL (audits [expression (sql "CAST(name AS INT) > 0")]);
SELECT name || '-crash' AS name FROM people
-- models/repeated_key.sql --
MODEL (materialized incremental, unique_key name);
SELECT name || '-key' AS name FROM people
-- models/lossy_cast.sql --
MODEL (columns (price (type DECIMAL(12,2))));
SELECT price FROM people
-- models/failed_cast.sql --
MODEL (columns (name (type INT)));
SELECT name || '-declared' AS name FROM people
-- models/conversion.sql --
SELECT CAST(name || '-conversion' AS INT) AS n FROM people
-- models/bad_variable.sql --
SELECT CAST(name || __var("salt") AS DATE) AS day FROM people
-- models/rekeyed.sql --
MODEL (materialized incremental, unique_key id);
SELECT id, name || '-stored' AS name FROM people
-- models/constraint.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT name FROM visitors
`

var shownRows = []string{
	"name='rowmark-a', age=NULL, salt='${SALT}'", "name='rowmark-a', rows=2", "rowmark-a-warned", "rowmark-a-crash",
	"rowmark-a-key",
	"7770001.125", "rowmark-a-declared", "rowmark-a-conversion", "rowmark-a${SALT}", "rowmark-unique",
}

func markedSite(s *site) *site {
	settings, err := os.ReadFile(filepath.Join(s.dir, "moult.yaml"))
	s.must(err)
	s.write("moult.yaml", string(settings)+"vars: {salt: '${SALT}'}\n")
	s = s.with("SALT=envmark's salt")
	s.run(0, "build", "constraint")
	s.sql(`CREATE UNIQUE INDEX one_name ON "constraint" (name)`)
	return s
}

func TestNoRowOrSecretLeavesTheWarehouse(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *site{
		"duckdb":   func(t *testing.T) *site { return newSite(t, markedProject) },
		"postgres": func(t *testing.T) *site { return newPostgresSite(t, postgrestest.Shared(t).Database(t), markedProject) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := markedSite(open(t))
			s.failInEachWay()

			dev := s.start("dev", "--verbose")
			dev.says("Serving")
			s.failInEachWay()
			id := s.run(0, "build", "--detach").buildID()
			s.awaitRuns(1)
			past := s.run(0, "runs", id)
			for _, said := range []string{
				"`moult build conversion` shows", "`moult audit audit_warning` shows", "found 1 failing row",
			} {
				past.says(said)
			}
			s.unmarked("moult runs", anyMark, past.output())
			s.unmarked("the log", anyMark, dev.signal(syscall.SIGTERM).exits(0).output())
			s.checkStoredMarks("found 1 failing row")

			// A killed build leaves its plan.
			s.rigged("KILL_AFTER=md5", "ONLY_SINCE=INSERT INTO .*_moult_runs").run(killed, "build", "salted")
			plan := s.storedPlan()
			equal(t, strings.Contains(plan, "md5(name"), true)
			s.unmarked("the stored plan", anyMark, plan)
			s.checkStoredMarks("found 1 failing row")
		})
	}
}

// failInEachWay wants every value shown by the command that follows the build.
func (s *site) failInEachWay() {
	s.t.Helper()
	build := s.run(1, "build", "--json")
	for _, row := range shownRows {
		build.says(regexp.QuoteMeta(row))
	}
	build.neverSaid("left out")
	s.unmarked("moult build", secretMark, build.output())

	// These stop the plan.
	s.write("seeds/rates.csv", "rate\n1\nrowmark-seed\n")
	s.write("seeds/rates.yml", "seeds:\n  - name: rates\n    columns: [{name: rate, data_type: INTEGER}]\n")
	s.write("models/unbound.sql", `SELECT * FROM people WHERE nowhere(__var("salt")) OR id = CAST(__var("salt") AS INT)`)
	const rekeyed = "MODEL (materialized incremental, unique_key %s);\nSELECT id, name || '-stored' AS name FROM people"
	s.write("models/rekeyed.sql", fmt.Sprintf(rekeyed, "name"))
	refused := s.run(1, "build")
	refused.says("rowmark-a-stored")
	s.write("models/rekeyed.sql", fmt.Sprintf(rekeyed, "id"))
	refused.says(`"rowmark-seed" in the column rate`)
	refused.says("M100: unbound")
	s.unmarked("a refused build", secretMark, refused.output())
	s.must(os.RemoveAll(filepath.Join(s.dir, "seeds")))
	s.must(os.Remove(filepath.Join(s.dir, "models/unbound.sql")))
}

func (s *site) unmarked(place string, marks []string, text string) {
	s.t.Helper()
	if strings.TrimSpace(text) == "" {
		s.t.Errorf("%s is empty", place)
	}
	for _, mark := range marks {
		if at := strings.Index(text, mark); at >= 0 {
			s.t.Errorf("%s holds %q", place, text[max(at-100, 0):at+len(mark)])
		}
	}
}

// checkStoredMarks searches the state tables and .moult, which holds the histories. Those must have
// a text that shows that they can be searched.
func (s *site) checkStoredMarks(inHistory string) {
	s.t.Helper()
	var local, state strings.Builder
	s.must(filepath.WalkDir(filepath.Join(s.dir, ".moult"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		local.Write(content)
		return err
	}))
	equal(s.t, strings.Contains(local.String(), inHistory), true)
	s.unmarked(".moult", anyMark, local.String())

	tables := s.query("SELECT table_name FROM information_schema.tables WHERE starts_with(table_name, '_moult_')")
	equal(s.t, strings.Contains(tables, "withheld"), false)
	for table := range strings.SplitSeq(tables, ";") {
		state.WriteString(s.query("SELECT * FROM " + table))
	}
	equal(s.t, strings.Contains(state.String(), "md5(name"), true)
	s.unmarked("the state tables", anyMark, state.String())
}

func (s *site) storedPlan() string {
	s.t.Helper()
	packed, err := base64.StdEncoding.DecodeString(s.query("SELECT content FROM _moult_plans WHERE part = 1"))
	s.must(err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	s.must(err)
	plan, err := io.ReadAll(unpacked)
	s.must(err)
	return string(plan)
}

func TestAStoredPlanTakesItsValuesFromTheWorker(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
-- moult.yaml --
vars: {salt: "${SALT}"}
-- models/m.sql --
SELECT md5(__var("salt")) AS h
`).with("SALT=the first salt")
	s.rigged("KILL_AFTER=md5", "ONLY_SINCE=INSERT INTO .*_moult_runs").run(killed, "build")
	s.run(0, "build").says("resuming build")
	s.rows("SELECT h = md5('the first salt') FROM m", "true")

	id := s.rigged("KILL_AFTER=md5", "ONLY_SINCE=INSERT INTO .*_moult_runs").run(killed, "build").buildID()
	dev := s.with("SALT=the second salt").start("dev")
	dev.says("build ended.*planned with another value of SALT")
	s.run(0, "runs", id).says("error M323")
	dev.signal(syscall.SIGTERM).exits(0)
	s.rows("SELECT h = md5('the first salt'), (SELECT count(*) FROM _moult_plans) FROM m", "true,0")
}

func TestRowsOfAKilledCommandArePrivateAndClearedAway(t *testing.T) {
	t.Parallel()
	s := newPostgresSite(t, postgrestest.Shared(t).Database(t), gatedProject)
	s.write("models/audited.sql",
		"MODEL (columns (n (audits [not_null]))); SELECT id, CAST(NULL AS INT) AS n FROM raw_orders")
	s.sql("ALTER DEFAULT PRIVILEGES IN SCHEMA main GRANT SELECT ON TABLES TO PUBLIC")
	s.start("dev").says("Serving")
	open := s.closeGate()
	build := s.start("build")
	build.says("^failed +audited")
	s.awaitGate()
	build.kill()
	const tables = "SELECT count(*) FROM pg_tables WHERE tablename = '_moult_withheld'"
	s.rows(tables, "1")
	s.rows("SELECT has_table_privilege('public', 'ledger', 'SELECT'), has_table_privilege('public', "+
		"'_moult_withheld', 'SELECT')", "true,false")
	open()
	s.run(0, "build", "--wait", "last")
	s.rows(tables, "0")
}
