package protocol

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClipCutsBetweenCharacters(t *testing.T) {
	const text = "größe 日本語 ok"
	for limit := 3; limit < len(text); limit++ {
		got := Clip(text, limit)
		kept, marked := strings.CutSuffix(got, "…")
		if len(got) > limit || !utf8.ValidString(got) || !marked || !strings.HasPrefix(text, kept) {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
	if got := Clip(text, len(text)); got != text {
		t.Errorf("a text that fits became %q", got)
	}
}
