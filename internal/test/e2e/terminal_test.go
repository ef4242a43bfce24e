package e2e

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/creack/pty"
)

// onTerminal starts moult on a pseudo-terminal, and returns its keyboard too.
func (s *site) onTerminal(args ...string) (p *process, keyboard *os.File) {
	s.t.Helper()
	p = s.launch(filepath.Join(binDir, s.program), args, func(p *process) (err error) {
		keyboard, err = pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: 100})
		return err
	})
	go func() { _, _ = io.Copy(&p.stdout, keyboard) }() // it ends with an error when moult does
	s.t.Cleanup(func() { _ = keyboard.Close() })
	return p, keyboard
}

// Of its ten batches the eighth takes as long as the table pause says.
const stallingBackfill = `
CREATE TABLE raw_events AS SELECT i AS day FROM range(10) t(i);
CREATE TABLE pause AS SELECT 600000 AS ms;
-- models/events.sql --
MODEL (materialized incremental, incremental_mode microbatch, cursor day, batch_size 1);
SELECT day, sleep_ms(CASE day WHEN 7 THEN (SELECT ms FROM pause) ELSE 0 END) IS NULL AS rested FROM raw_events
-- models/first.sql --
SELECT 1 AS n
`

func TestTerminalShowsProgressAndTakesCtrlC(t *testing.T) {
	t.Parallel()
	s := newSite(t, stallingBackfill)
	build, keyboard := s.onTerminal("build")
	build.says(`events: create \(incremental\), batch 8 of 10.*\n█+░+ 1 of 2`)
	equal(t, s.run(0, "runs", build.buildID(), "--json").json().Running[0].Done, 7)

	_, err := keyboard.WriteString("\x03")
	s.must(err)
	build.exits(130).says("Build cancelled")
	s.sql("UPDATE pause SET ms = 0")
	s.run(0, "build").neverSaid("\x1b")
	s.rows("SELECT count(*), count(DISTINCT day) FROM events", "10,10")
}

func TestAQuestionTakesNoCtrlCAndYes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "-- models/m.sql --\nSELECT 1 AS amount\n")
	// Each rename finds the column only if the one before wrote nothing.
	for _, c := range []struct {
		keys, want string
		status     int
	}{{"n\n", "M302: not confirmed", 1}, {"\x03", "M303: interrupted", 130}, {"y\n", "1 edit in 1 file", 0}} {
		rename, keyboard := s.onTerminal("rename", "m.amount", "revenue")
		rename.says(`\[y/N\]`)
		_, err := keyboard.WriteString(c.keys)
		s.must(err)
		rename.says(c.want)
		rename.exits(c.status)
	}
	s.run(0, "compile", "m").says("1 AS revenue")
}
