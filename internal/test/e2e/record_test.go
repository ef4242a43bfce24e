package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// A history names the machines that took part.
var machineNames = regexp.MustCompile(`("(?:identity|workerInstanceKey)": ")[^"]*|("name": ")[^"]*:[0-9a-f-]{36}`)

// TestRecordHistories makes the files of workflows/testdata, a folder for each release
// that changes a workflow.
func TestRecordHistories(t *testing.T) {
	dir := os.Getenv("MOULT_TEST_RECORD")
	if dir == "" {
		t.Skip("MOULT_TEST_RECORD names no folder")
	}
	c := newCluster(t, 100)
	s := newSite(t, ledgerProject).with("TEMPORAL_ADDRESS=" + c.address())
	s.start("worker").says("worker started")
	save := func(name string, args ...string) (history string) {
		history = machineNames.ReplaceAllString(c.cli(append([]string{"workflow", "show", "-o", "json"}, args...)...),
			"${1}${2}moult")
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write([]byte(history))
		s.must(err)
		s.must(w.Close())
		writeFile(t, filepath.Join(dir, name+".json.gz"), zipped.String())
		return history
	}
	latest := []string{"-w", "moult:shop:dev"}

	s.run(0, "build")
	s.load(ledgerRenamed)
	s.must(os.Remove(filepath.Join(s.dir, "models/last.sql")))
	s.write("models/moved.sql", "MODEL (migrate_from last);\nSELECT max(entries) AS entries FROM slow")
	s.run(0, "build")
	save("renamed", latest...)

	s.write("models/a_broken.sql", "SELECT CAST(chr(120 + i::INT) AS INT) AS n FROM range(1) t(i)")
	s.write("models/blocked.sql", "SELECT n FROM a_broken")
	s.run(1, "build")
	save("failed", latest...)
	s.run(1, "build", "--fail-fast", "--concurrency", "1")
	save("failed_fast", latest...)
	s.run(1, "build", "no_such_model")
	save("refused", latest...)

	s.sql("UPDATE pause SET ms = 600000")
	build := s.start("build", "+slow")
	build.says(`^built +ledger`)
	s.run(0, "schedule", "create", "yearly", "--cron", "0 3 1 1 *", "ledger")
	s.run(0, "schedule", "trigger", "yearly")
	scheduled := func(status string) (id string) {
		s.eventually("a scheduled build is "+status, func() bool {
			var runs []struct{ Execution struct{ WorkflowID string } }
			query := fmt.Sprintf("WorkflowType = 'ScheduledBuild' AND ExecutionStatus = '%s'", status)
			s.must(json.Unmarshal([]byte(c.cli("workflow", "list", "-o", "json", "-q", query)), &runs))
			if len(runs) > 0 {
				id = runs[0].Execution.WorkflowID
			}
			return id != ""
		})
		return id
	}
	runID := func(history, key string) []string {
		return slices.Concat(latest, []string{"-r",
			regexp.MustCompile(`"` + key + `": "([^"]+)"`).FindStringSubmatch(history)[1]})
	}
	scheduled("Running")
	cancelled := runID(save("cancelled", latest...), "firstExecutionRunId")
	s.run(0, "cancel")
	save("cancelled", cancelled...)
	save("scheduled_behind_another", "-w", scheduled("Completed"))

	for i := range 1010 {
		s.write(fmt.Sprintf("models/m%d.sql", i), "MODEL (materialized view);\nSELECT 1 AS n")
	}
	s.run(1, "build", "--exclude", "slow+")
	save("continued_first", runID(save("continued_second", latest...), "firstExecutionRunId")...)
}
