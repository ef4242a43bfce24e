package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

// durableProject is the fault test's dbt project. Its hooks and templates each log a row for the newest lot.
func durableProject(t *testing.T) string {
	archive, err := os.ReadFile("../../engine/apply/testdata/durable.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return string(archive)
}

func (s *site) loadLot(lot int) {
	s.sql(fmt.Sprintf("DELETE FROM src.orders; INSERT INTO src.orders VALUES (1, %d, 10), (2, %[1]d, 20)", lot))
}

// wantLots checks that each lot up to the newest has been written once.
func (s *site) wantLots(lot int) {
	s.t.Helper()
	s.rows(fmt.Sprintf("SELECT what FROM src.log WHERE lot = %d ORDER BY 1", lot),
		"after;before;end ssssw;late post;post;pre;render;start")
	s.rows("SELECT (SELECT count(*) FROM ledger), (SELECT count(*) FROM talker), (SELECT count(*) FROM totals), "+
		"(SELECT count(*) FROM versions)", fmt.Sprintf("%d,%d,%[2]d,%[1]d", 2*lot, lot))
	s.rows("SELECT * FROM main_dbt_test__audit.strays", fmt.Sprint("2,", lot))
	s.rows("SELECT table_name FROM information_schema.tables WHERE starts_with(table_name, '_moult_plan_')", "")
}

func TestKilledDbtBuildResumes(t *testing.T) {
	onDbtSites(t, durableProject(t), func(t *testing.T, s *site) {
		s.loadLot(1)
		s.run(0, "build")
		s.loadLot(2)
		s.edit("models/totals.sql", "as total", "as revenue")
		logs := func(what string) string { return "^insert into src.log select '" + what }
		// One build is killed at each of these in turn: after a statement, or after the COMMIT that follows it.
		id := ""
		for _, at := range [][2]string{
			{logs("start"), "^COMMIT"}, {logs("before"), "^COMMIT"}, {"", logs("post")}, {logs("post"), "^COMMIT"},
			{"", "^vacuum"}, {"RENAME COLUMN", "^COMMIT"}, {logs("end"), "^COMMIT"},
		} {
			build := s.rigged("ONLY_SINCE="+at[0], "KILL_AFTER="+at[1]).run(killed, "build")
			if id == "" {
				id = build.buildID()
			}
		}
		s.run(0, "build").says("resuming build " + id)
		s.wantLots(2)
		s.rows("SELECT lot, revenue FROM totals ORDER BY 1", "1,30;2,30")

		s.loadLot(3)
		for _, since := range []string{logs("render"), "^(INSERT|MERGE) INTO .*versions\""} {
			s.rigged("ONLY_SINCE="+since, "KILL_AFTER=^COMMIT").run(killed, "build")
		}
		s.run(0, "build").says("resuming build")
		s.wantLots(3)
	})
}

func TestResumedDbtBuildAttachesAgain(t *testing.T) {
	t.Parallel()
	s := newDbtSite(t, "", `
CREATE TABLE raw_log (n INT);
-- models/first.sql --
select 1 as n
-- models/second.sql --
{{ config(materialized='table') }}
select n + rate as n from {{ ref('first') }}, other.rates
`)
	s.write("dbt_project.yml",
		dbtProject+"on-run-start: attach 'other.duckdb' (read_only); insert into raw_log values (1)\n")
	s.must(duckClient{filepath.Join(s.dir, "other.duckdb")}.exec("CREATE TABLE rates AS SELECT 4 AS rate"))
	s.rigged(`KILL_AFTER=^CREATE .*"first"`).run(killed, "build")
	s.run(0, "build").says("resuming")
	s.rows("SELECT second.n, raw_log.n FROM second, raw_log", "5,1")
}

// The starter and the worker each load the project from a folder of their own.
func testDbtOnAWorker(t *testing.T, c *cluster) {
	archive := durableProject(t) + `-- models/labelled.sql --
{{ config(materialized='table', post_hook="comment on table {{ this }} is '{{ var('label', 'none') }}'") }}
-- depends_on: {{ ref('ledger') }}
select '{{ var('label', 'none') }}' as label, md5('{{ env_var('SALT') }}') as hashed,
    {{ run_query('select max(lot) from ' ~ ref('ledger'))[0][0] if execute else 0 }} as lot
`
	s := newDbtSite(t, postgrestest.Shared(t).Database(t), archive).
		with("TEMPORAL_ADDRESS="+c.address(), "SALT=a long enough salt")
	s.edit("dbt_project.yml", "name: shop", "name: on_a_worker")
	elsewhere := s.with()
	elsewhere.dir = filepath.Join(t.TempDir(), "worker")
	s.must(os.CopyFS(elsewhere.dir, os.DirFS(s.dir)))
	worker := elsewhere.rigged("ONLY_SINCE=^insert into src.log select 'post'", "KILL_AFTER=^COMMIT").start("worker")
	worker.says("worker started")
	s.loadLot(1)

	s.edit("macros/note.sql", "max(lot)", "min(lot)")
	s.run(1, "build").says("M316: the worker's files differ")
	s.rows("SELECT count(*) FROM information_schema.tables WHERE table_schema = 'main'", "0")
	s.rows("SELECT count(*) FROM src.log", "0")
	s.edit("macros/note.sql", "min(lot)", "max(lot)")

	const withSalt = "{salt: 'a long enough salt'}"
	s.run(1, "build", "--vars", withSalt).says("salt in --vars looks like a secret")
	s.run(1, "schedule", "create", "salted", "--cron", "0 3 1 1 *", "--vars", withSalt).says("salt in --vars looks like")

	// The second worker has not planned the build, and learns its flags from the plan.
	build := s.start("build", "--select", "+labelled", "--vars", "{label: north}")
	worker.exits(killed)
	worker = elsewhere.start("worker")
	build.exits(0)
	s.rows("SELECT label, hashed = md5('a long enough salt'), lot, obj_description('labelled'::regclass) FROM labelled",
		"north,true,1,north")
	s.rows("SELECT what FROM src.log ORDER BY 1", "after;before;end ssw;post;pre;start")
	s.rows("SELECT count(*) FROM _moult_relations WHERE record LIKE '%enough salt%'", "0")
	results, err := os.ReadFile(filepath.Join(s.dir, "target/run_results.json"))
	s.must(err)
	equal(t, strings.Contains(string(results), "model.on_a_worker.labelled"), true)

	s.loadLot(2)
	s.run(0, "schedule", "create", "yearly", "--cron", "0 3 1 1 *", "--vars", "{label: south}", "+labelled")
	s.run(0, "schedule", "trigger", "yearly")
	s.eventually("the scheduled build has ended", func() bool {
		return s.query("SELECT count(*) FROM src.log WHERE lot = 2 AND what LIKE 'end%'") == "1"
	})
	s.rows("SELECT label, lot, (SELECT count(*) FROM ledger) FROM labelled", "south,2,4")
	s.rows("SELECT count(*) FROM information_schema.tables WHERE table_name = 'talker'", "0")
	worker.signal(syscall.SIGTERM).exits(0)
}
