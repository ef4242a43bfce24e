package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func newBrowser() *http.Client {
	jar, _ := cookiejar.New(nil) // it never fails
	return &http.Client{Jar: jar}
}

func (s *site) get(url string) (status int, body string) {
	s.t.Helper()
	response, err := newBrowser().Get(url)
	s.must(err)
	text, err := io.ReadAll(response.Body)
	s.must(err)
	s.must(response.Body.Close())
	return response.StatusCode, string(text)
}

func (s *site) page(url, want string) {
	s.t.Helper()
	if status, body := s.get(url); status != http.StatusOK || !strings.Contains(body, want) {
		s.t.Fatalf("%s: status %d, and no %q in:\n%.2000s", url, status, want, body)
	}
}

// awaitRuns waits until this many builds have succeeded, and none is running.
func (s *site) awaitRuns(succeeded int) (d document) {
	s.t.Helper()
	s.eventually("the builds have ended", func() bool {
		d = s.run(0, "runs", "--json").json()
		count := map[string]int{}
		for _, run := range d.Runs {
			count[run.Status]++
		}
		return count["succeeded"] >= succeeded && count["running"] == 0
	})
	return d
}

func TestDevServesOtherCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	s.run(1, "build", "--detach").says("M333")
	dev := s.start("dev")
	ui := dev.says(`Web UI: +(\S+)\n`)
	s.run(1, "dev").says("already runs(?s:.*)" + regexp.QuoteMeta(ui))

	build := s.run(0, "build")
	dev.says("activity=ApplyDelta .*build=" + build.buildID() + " model=ledger")
	s.page(build.says(`Web UI: (\S+)`), "<html")
	s.page(strings.Replace(ui, "/?", "/api/v1/namespaces/default/workflows?", 1), "moult:shop:dev")

	// The file is free between builds, and each build reads the files again.
	s.load(ledgerRenamed)
	s.sql("UPDATE pause SET ms = 600000")
	id := s.run(0, "build", "--detach").buildID()
	dev.says("build=" + id + " model=ledger rows=1")
	s.run(1, "query", "SELECT 1").says(`moult dev \(process \d+\)`)

	// A build that dev dies with goes on when it is back.
	dev.kill()
	s.sql("UPDATE pause SET ms = 0")
	dev = s.start("dev")
	dev.says("resuming build " + id)
	equal(t, s.awaitRuns(2).Runs[0].RunID, id)
	s.rows("SELECT id, revenue FROM ledger ORDER BY id", "1,10;2,20;3,30")

	// Whoever follows a build is told at once when dev stops.
	s.sql("UPDATE pause SET ms = 600000")
	build = s.start("build")
	build.says(`^built +ledger`)
	dev.signal(syscall.SIGTERM).exits(0)
	build.exits(1).says("M331: the process that ran build .* has stopped")
}

func TestAPortThatIsTaken(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer func() { s.must(taken.Close()) }()
	_, port, err := net.SplitHostPort(taken.Addr().String())
	s.must(err)
	for _, flag := range []string{"--port", "--ui-port"} {
		s.run(1, "dev", flag, port).says("M304: .*" + port)
	}
}

func TestSchedulesUnderDev(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	s.run(0, "schedule", "create", "yearly", "--cron", "0 3 1 1 *", "--timezone",
		"Asia/Tokyo").says("fires only while `moult dev`")
	s.start("dev").says("Serving")
	exerciseSchedules(s)
}

// exerciseSchedules needs a worker, and a schedule "yearly" that is not due.
func exerciseSchedules(s *site) {
	s.t.Helper()
	s.write("models/fresh.sql", "SELECT 42 AS n")
	s.run(0, "schedule", "trigger", "yearly")
	equal(s.t, s.awaitRuns(1).Runs[0].Schedule, "yearly")
	s.rows("SELECT n FROM fresh", "42")

	s.write("models/fresh.sql", "SELECT 43 AS n")
	s.run(0, "schedule", "create", "often", "--every", "3s", "fresh")
	s.eventually("the schedule fires", func() bool {
		return s.run(0, "runs", "--json").json().Runs[0].Schedule == "often"
	})
	s.run(0, "schedule", "pause", "often")
	s.run(0, "schedule", "list").says(`^often +every 3s +paused .* build fresh\nyearly .* active`)
	s.awaitRuns(2)
	s.run(0, "schedule", "delete", "often")
	s.run(0, "build", "--wait", "last")
	equal(s.t, len(s.run(0, "schedule", "list", "--json").json().Schedules), 1)
	s.rows("SELECT n FROM fresh", "43")
	s.rows("SELECT count(*) FROM ledger", "2")
}
