package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/server/common/testing/freeport"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

// cluster is an outside Temporal server.
type cluster struct {
	site    *site
	program string
	port    int
	file    string
	server  *process
	// longRun is the number of events past which it tells a workflow to continue as new.
	longRun int
}

// The values of longRun. With the second, a renaming build continues as new after its renames.
const (
	defaultRun = 4096
	shortRun   = 20
)

func newCluster(t *testing.T, longRun int) *cluster {
	t.Helper()
	program := need(t, "temporal", "install Temporal's CLI, for example conda-forge's temporalio-cli")
	c := &cluster{site: newSite(t, ""), program: program, port: freeport.MustGetFreePort(),
		file: filepath.Join(t.TempDir(), "temporal.db")}
	c.longRun = longRun
	c.start()
	return c
}

func (c *cluster) address() string { return net.JoinHostPort("127.0.0.1", fmt.Sprint(c.port)) }

func (c *cluster) start() {
	c.site.t.Helper()
	c.server = c.site.spawn(c.program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port",
		fmt.Sprint(c.port),
		"--db-filename", c.file, "--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		"--dynamic-config-value", fmt.Sprint("limit.historyCount.suggestContinueAsNew=", c.longRun))
	c.server.says(`Server: +\S+`)
}

func (c *cluster) cli(args ...string) string {
	c.site.t.Helper()
	return c.site.spawn(c.program, append(args, "--address", c.address())...).exits(0).stdout.String()
}

// The two appends show any step that ran twice. The second also waits at a gate,
// inside its transaction, for as long as the test holds a lock.
const gatedProject = `
CREATE TABLE raw_orders (id INT, amount INT); INSERT INTO raw_orders VALUES (1, 10), (2, 20);
CREATE FUNCTION gate() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(7) IS NOT NULL';
-- models/ledger.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT id, amount FROM raw_orders
-- models/gated.sql --
MODEL (materialized incremental, incremental_strategy append);
SELECT count(*) AS entries FROM ledger WHERE gate()
-- models/last.sql --
SELECT max(entries) AS entries FROM gated
`

// closeGate returns what opens it again.
func (s *site) closeGate() (open func()) {
	s.t.Helper()
	conn, err := s.db.(postgresClient).connect()
	s.must(err)
	s.must(conn.Exec(context.Background(), "SELECT pg_advisory_lock(7)").Close())
	return func() { _ = conn.Close(context.Background()) } // the server may have restarted
}

const atGate = `SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func (s *site) awaitGate() {
	s.t.Helper()
	s.eventually("a statement waits at the gate", func() bool { return s.query(atGate) == "1" })
}

// team is two workers in folders of their own, and a starter with no credentials.
type team struct {
	*site
	starter *site
	workers []*process
}

func newTeam(t *testing.T, c *cluster, dsn, archive string) *team {
	t.Helper()
	s := newPostgresSite(t, dsn, archive).with("TEMPORAL_ADDRESS="+c.address(), "MOULT_NAME="+filepath.Base(t.Name()))
	m := &team{site: s, starter: s.with()}
	m.starter.env = slices.DeleteFunc(m.starter.env, func(v string) bool { return strings.HasPrefix(v, "WAREHOUSE_DSN=") })
	m.workers = []*process{s.start("worker", "--verbose"), s.copy().start("worker", "--verbose")}
	for _, w := range m.workers {
		w.says("worker started")
	}
	return m
}

// stall builds once, then starts a renaming build and returns the worker that is stuck in it.
func (m *team) stall() (build, stuck *process, openGate func()) {
	m.t.Helper()
	m.starter.run(0, "build")
	for _, w := range m.workers {
		w.site.write("models/ledger.sql", ledgerRenamed[strings.Index(ledgerRenamed, "MODEL"):])
	}
	m.sql("DELETE FROM raw_orders; INSERT INTO raw_orders VALUES (3, 30)")
	openGate = m.closeGate()
	build = m.starter.start("build")
	m.awaitGate()
	started := fmt.Sprintf(`"activity started","activity":"ApplyDelta","attempt":1,"build":%q,"model":"gated"`,
		build.buildID())
	m.eventually("a worker logs the model", func() bool {
		i := slices.IndexFunc(m.workers, func(w *process) bool { return strings.Contains(w.output(), started) })
		if i >= 0 {
			stuck = m.workers[i]
		}
		return i >= 0
	})
	return build, stuck, openGate
}

func (m *team) wantUndisturbedRows() {
	m.t.Helper()
	m.rows("SELECT id, revenue FROM ledger ORDER BY id", "1,10;2,20;3,30")
	m.rows("SELECT entries FROM gated ORDER BY 1", "2;3")
	m.rows("SELECT entries FROM last", "3")
	m.rows(renameRecords, "ledger,amount,revenue,rename")
	m.rows(leftOvers, "")
}

func TestCluster(t *testing.T) {
	t.Parallel()
	postgres := postgrestest.Shared(t)
	c := newCluster(t, shortRun)
	for name, test := range map[string]func(*team, *cluster){
		"killed_worker":  testKilledWorker,
		"frozen_worker":  testFrozenWorker,
		"drained_worker": testDrainedWorker,
		"shared_build":   testSharedBuild,
		"one_at_a_time":  testOneAtATime,
		"schedules":      testClusterSchedules,
		"failed_by_hand": testFailedByHand,
		"secrets":        testSecrets,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newTeam(t, c, postgres.Database(t), gatedProject), c)
		})
	}
	t.Run("tls_and_api_key", func(t *testing.T) {
		t.Parallel()
		testTLSAndAPIKey(t, c)
	})
	t.Run("dbt_project", func(t *testing.T) {
		t.Parallel()
		testDbtOnAWorker(t, c)
	})
	t.Run("worker_of_another_target", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, ledgerProject).with("TEMPORAL_ADDRESS="+c.address(), "MOULT_TEMPORAL_TASK_QUEUE=both")
		s.write("moult.yaml", "name: two\ntargets:\n  dev: {adapter: duckdb}\n  prod: {adapter: duckdb}\n")
		s.start("worker", "--target", "prod").says("worker started")
		s.run(1, "build", "--target", "dev").says("M317: .*serves the target prod, not dev")
		s.rows("SELECT count(*) FROM information_schema.tables WHERE table_name = 'ledger'", "0")
		s.run(1, "dev", "--target", "dev").says("M334: .*" + c.address())
	})
	t.Run("no_worker", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, ledgerProject).with("TEMPORAL_ADDRESS=" + c.address())
		s.run(1, "build").says("M318: no worker is polling the task queue moult-shop-dev")
		equal(t, s.run(0, "runs", "--json").json().Runs[0].Status, "terminated")
		s.with("TEMPORAL_NAMESPACE=nowhere").run(1, "build").says("M330: .*nowhere")
	})
}

// An operator's failure of an activity has none of moult's diagnostics in it.
func testFailedByHand(m *team, c *cluster) {
	const workflow = "moult:failed_by_hand:dev"
	build, _, openGate := m.stall()
	var described struct{ PendingActivities []struct{ ActivityID string } }
	m.must(json.Unmarshal([]byte(c.cli("workflow", "describe", "-o", "json", "-w", workflow)), &described))
	equal(m.t, len(described.PendingActivities), 1)
	c.cli("activity", "fail", "-w", workflow, "--activity-id", described.PendingActivities[0].ActivityID, "--reason",
		"stuck")
	build.says("error M321: .*gated.* failed: .*stuck")
	openGate()
	build.exits(1)
}

func testKilledWorker(m *team, c *cluster) {
	build, stuck, openGate := m.stall()
	stuck.kill()
	openGate()
	build.exits(0).says("retrying gated .*worker died")
	m.wantUndisturbedRows()

	// It was two workflow runs, and is shown as one build.
	equal(m.t, strings.Contains(c.cli("workflow", "show", "--detailed", "-w", "moult:killed_worker:dev"),
		"continuedExecutionRunId"), true)
	equal(m.t, len(m.starter.awaitRuns(2).Runs), 2)
	equal(m.t, m.starter.run(0, "runs", build.buildID(), "--json").json().statuses(),
		"gated:built last:built ledger:built")
}

// The frozen worker holds the model's lock and an open transaction, and wakes only
// when another has done its work.
func testFrozenWorker(m *team, _ *cluster) {
	build, stuck, openGate := m.stall()
	stuck.signal(syscall.SIGSTOP)
	openGate()
	build.exits(0).says("retrying gated")
	stuck.signal(syscall.SIGCONT)
	stuck.says(`"activity ended".*"build":"` + build.buildID() + `","model":"gated"`)
	m.wantUndisturbedRows()
}

func testDrainedWorker(m *team, _ *cluster) {
	build, stuck, openGate := m.stall()
	endpoints := stuck.says(`"endpoints":"([^"]+)"`)
	m.page(endpoints+"/readyz", "ok")
	m.page(endpoints+"/metrics", "moult_activities_running 1")
	stuck.signal(syscall.SIGTERM).says("draining")
	status, _ := m.get(endpoints + "/readyz")
	equal(m.t, status, 503)
	m.page(endpoints+"/healthz", "ok")
	openGate()
	stuck.exits(0)
	build.exits(0).neverSaid("retrying")
	m.wantUndisturbedRows()
}

func testSharedBuild(m *team, _ *cluster) {
	addModels := func(s *site) {
		for i := range 40 {
			s.write(fmt.Sprintf("models/m%d.sql", i), "SELECT * FROM ledger")
		}
	}
	mine := m.starter.copy()
	addModels(mine)
	mine.run(1, "build").says("M316: the worker's files differ")
	m.rows("SELECT table_name FROM information_schema.tables", "raw_orders")

	for _, w := range m.workers {
		addModels(w.site)
	}
	equal(m.t, len(mine.run(0, "build", "--json").json().Models), 43)
	for _, w := range m.workers {
		w.says(`"activity ended","activity":"BuildModel".*"outcome":"succeeded"`)
	}
}

func testOneAtATime(m *team, _ *cluster) {
	build, _, openGate := m.stall()
	defer openGate()
	m.starter.run(1, "build").says("build " + build.buildID() + " .* is already running")
	m.starter.run(0, "schedule", "create", "late", "--cron", "0 3 1 1 *", "last")
	m.starter.run(0, "schedule", "trigger", "late")
	equal(m.t, len(m.starter.run(0, "runs", "--json").json().Runs), 2)

	m.starter.run(0, "cancel", build.buildID())
	m.rows(atGate, "0")
	build.exits(1)
	equal(m.t, m.starter.awaitRuns(2).Runs[0].Schedule, "late")
	m.rows("SELECT entries FROM gated", "2")
}

func testClusterSchedules(m *team, _ *cluster) {
	m.workers[1].signal(syscall.SIGTERM).exits(0)
	m.starter.run(0, "schedule", "create", "yearly", "--cron", "0 3 1 1 *")
	exerciseSchedules(m.starter)
}

// Neither a password nor a model's SQL may reach a log or a history.
func testSecrets(m *team, c *cluster) {
	const wrong = "not-the-password"
	m.workers[1].signal(syscall.SIGTERM).exits(0)
	said := []*process{m.workers[0], m.starter.run(0, "build", "--verbose", "--json")}
	m.write("models/broken.sql", "SELECT 1 / (entries - 2) AS n FROM last")
	said = append(said, m.starter.run(1, "build", "broken"))
	m.workers[0].signal(syscall.SIGTERM).exits(0)

	dsn := m.db.(postgresClient).dsn
	for _, bad := range []string{
		strings.Replace(dsn, postgrestest.Password, wrong, 1),
		fmt.Sprintf("postgres://moult:%s@127.0.0.1:%d/none", wrong, freeport.MustGetFreePort()),
		fmt.Sprintf("postgres://moult:%s@127.0.0.1:port/none", wrong),
	} {
		w := m.with("WAREHOUSE_DSN="+bad).start("worker", "--verbose")
		w.says("worker started")
		build := m.starter.run(1, "build", "--json")
		build.neverSaid("retrying")
		said = append(said, build, w.signal(syscall.SIGTERM).exits(0))
	}

	var everything strings.Builder
	for _, p := range said {
		everything.WriteString(p.output())
	}
	id := "moult:secrets:dev"
	var runs []struct{ Execution struct{ RunID string } }
	m.eventually("all five builds are listed", func() bool {
		m.must(json.Unmarshal([]byte(c.cli("workflow", "list", "-o", "json", "-q", "WorkflowId='"+id+"'")), &runs))
		return len(runs) == 5
	})
	for _, run := range runs {
		everything.WriteString(c.cli("workflow", "show", "--detailed", "-w", id, "-r", run.Execution.RunID))
	}
	if !strings.Contains(everything.String(), "page.tasks[0].model: ledger") {
		m.t.Fatalf("the histories' payloads were not decoded:\n%s", everything.String()[everything.Len()-3000:])
	}
	for _, secret := range []string{postgrestest.Password, wrong, "FROM raw_orders"} {
		if i := strings.Index(everything.String(), secret); i >= 0 {
			m.t.Errorf("%q is shown: %s", secret, everything.String()[max(i-200, 0):i+len(secret)])
		}
	}
}

func TestTemporalRestartsDuringABuild(t *testing.T) {
	t.Parallel()
	postgres := postgrestest.Shared(t)
	c := newCluster(t, defaultRun)
	m := newTeam(t, c, postgres.Database(t), gatedProject)
	build, _, openGate := m.stall()
	c.server.kill()
	build.says("lost the connection to Temporal")
	// The model commits while no server is there to hear of it.
	openGate()
	m.eventually("the model is written", func() bool { return m.query("SELECT count(*) FROM gated") == "2" })
	c.start()
	build.exits(0)
	m.wantUndisturbedRows()
}

func TestPostgresRestartsDuringABuild(t *testing.T) {
	t.Parallel()
	postgres := postgrestest.New(t)
	m := newTeam(t, newCluster(t, defaultRun), postgres.Database(t), gatedProject)
	build, _, openGate := m.stall()
	m.must(postgres.Stop())
	openGate()
	build.says(`retrying gated \(attempt [3-9]`)
	m.must(postgres.Start())
	build.exits(0)
	m.wantUndisturbedRows()
}
