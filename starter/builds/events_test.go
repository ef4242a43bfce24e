package builds

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/moult/moult/internal/base/diag"
)

type codeRecorder struct {
	NopObserver
	codes []diag.Code
}

func (r *codeRecorder) Report(found ...diag.Diagnostic) {
	for _, d := range found {
		r.codes = append(r.codes, d.Code)
	}
}

// describeRecorded reads the runs of one recorded build, as `moult runs ID` does.
func describeRecorded(t *testing.T, runs []string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var reported codeRecorder
	status := NewBuildStatus(&reported)
	for _, run := range runs {
		file, err := os.Open(filepath.Join("..", "..", "workflows", "testdata", run+".json.gz"))
		must(err)
		unzipped, err := gzip.NewReader(file)
		must(err)
		history, err := client.HistoryFromJSON(unzipped, client.HistoryJSONOptions{})
		must(err)
		must(file.Close())
		must(status.addAll(eventBatch{before: status.eventsRead, events: history.GetEvents()}))
	}
	var models []string
	for _, m := range status.Results[:min(len(status.Results), 3)] {
		models = append(models, fmt.Sprint(m.Name, " ", m.Status, " ", m.Rows))
	}
	return fmt.Sprintf("%s: %s; %v; %d renamed; %s",
		status.State, status.Tally, reported.codes, len(status.Outline.ColumnMigrations), strings.Join(models, ", "))
}

func TestRecordedHistoriesAreShown(t *testing.T) {
	for runs, want := range map[string]string{
		"v1/renamed": "succeeded: 3 built; []; 1 renamed; ledger built 1, slow built 1, moved built 1",
		"v1/failed": "failed: 3 built, 1 failed, 1 skipped; [M108 M108 M200]; 1 renamed; " +
			"a_broken failed 0, blocked skipped 0, ledger built 1",
		"v1/failed_fast": "failed: 1 failed, 4 skipped; [M108 M108 M200]; 1 renamed; " +
			"a_broken failed 0, blocked skipped 0, ledger skipped 0",
		"v1/refused":   "failed: no models; [M031]; 0 renamed; ",
		"v1/cancelled": "cancelled: 1 built, 1 skipped; [M108]; 1 renamed; ledger built 1, slow skipped 0",
		"v1/continued_first v1/continued_second": "failed: 1011 built, 1 failed, 1 skipped; [M108 M200]; 1 renamed; " +
			"a_broken failed 0, blocked skipped 0, ledger built 1",
	} {
		if got := describeRecorded(t, strings.Fields(runs)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", runs, got, want)
		}
	}
}
