package protocol

import "strings"

// MaxSummaryBytes is the longest one-line summary that Temporal's web UI takes.
const MaxSummaryBytes = 200

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
