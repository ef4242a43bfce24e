package apply_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

// wantOnlyInRows checks that a diagnostic shows a value in Rows, the one field that stays out of workflow histories.
func (w *world) wantOnlyInRows(o outcome, code diag.Code, value string) {
	w.t.Helper()
	at := slices.IndexFunc(o.found, func(d diag.Diagnostic) bool { return d.Code == code })
	if at < 0 {
		w.t.Fatalf("the build does not say %s: %v", code, o.found)
	}
	if d := o.found[at]; !strings.Contains(d.Rows, value) || strings.Contains(d.Message+d.Hint, value) {
		w.t.Fatalf("%s is not only in the rows of %#v", value, d)
	}
}

func TestDiagnosticsKeepCursorValuesInTheirRows(t *testing.T) {
	cases{
		"an end before the window": func(w *world) {
			w.history(keyed)
			w.wantOnlyInRows(w.build(window("", "2024-03-01")), diag.BadWindow, "2024-03-02")
		},
		"a failed batch": func(w *world) {
			w.history(batched + `, audits [expression (sql "id <> 4")]`)
			w.wantOnlyInRows(w.fails(diag.AuditFailed), diag.BatchesStayed, "2024-03-04")
		},
	}.run(t, []engine{duck})
}
