package builds

import (
	"strings"
	"testing"
	"time"
)

func TestWhichOrphanedBuildsResume(t *testing.T) {
	for name, c := range map[string]struct {
		orphan
		why string
	}{
		"killed before it stored a plan": {orphan{}, ""},
		"killed in a model": {orphan{planned: true, stored: true, newest: true, idle: 59 * time.Minute},
			""},
		"killed after it dropped its plan": {orphan{planned: true, finishing: true, newest: true}, ""},
		"killed long ago": {orphan{planned: true, stored: true, newest: true, idle: 61 * time.Minute},
			"an hour"},
		"killed while it was cancelled": {orphan{planned: true, stored: true, newest: true, cancelling: true},
			"cancelled"},
		"overtaken":                     {orphan{planned: true, stored: true}, "moved on"},
		"overtaken while planning":      {orphan{stored: true}, "moved on"},
		"its warehouse was deleted":     {orphan{planned: true, finishing: true}, "moved on"},
		"Temporal lost its last writes": {orphan{planned: true, newest: true}, "moved on"},
	} {
		if got := c.whyNot(); !strings.Contains(got, c.why) || (got == "") != (c.why == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.why)
		}
	}
}
