package adaptertest

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

// WantDiagnostic checks that err is one diagnostic with a code, whose message or rows hold each of words.
func WantDiagnostic(t testing.TB, err error, code diag.Code, words ...string) {
	t.Helper()
	list, _ := diag.Of(err)
	if len(list) != 1 || list[0].Code != code {
		t.Errorf("got %v, want %s", err, code)
		return
	}
	for _, word := range words {
		if text := list[0].Message + "\n" + list[0].Rows; !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}
