package report

import (
	"fmt"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

// ModelResult is how one model of a build ended.
type ModelResult struct {
	Name         string          `json:"name"`
	Status       protocol.Status `json:"status"`
	Materialized string          `json:"materialized"`
	Action       string          `json:"action"`
	Rows         int64           `json:"rows"`
	DurationMS   int64           `json:"duration_ms"`
	// Verdict is set for a test or a hook that has run to its end. A test's Rows are its failures.
	Verdict bool `json:"-"`
	// Displaced counts the stored rows that the write removed, and DisplacedTo is the table that keeps them, if any.
	Displaced   int64  `json:"displaced,omitempty"`
	DisplacedTo string `json:"displaced_to,omitempty"`
}

var statusColors = map[protocol.Status]string{
	protocol.Built: "32", protocol.Unchanged: "2", protocol.Failed: "1;31", protocol.Skipped: "33",
	protocol.Passed: "32", protocol.Warned: "33", protocol.Ran: "32",
}

// ModelLine is a model's one line, with its name padded to nameWidth.
func ModelLine(m ModelResult, nameWidth int, style Style) string {
	line := style.paint(statusColors[m.Status], fmt.Sprintf("%-9s", m.Status)) + "  "
	took := Duration(time.Duration(m.DurationMS) * time.Millisecond)
	detail := m.Materialized
	switch {
	case m.Verdict && m.Rows > 0:
		detail += ", " + diag.Count(m.Rows, "failure") + ", " + took
	case m.Status == protocol.Failed || m.Verdict:
		detail += ", " + took
	case m.Status == protocol.Built && m.Materialized == "view":
		detail += fmt.Sprintf(", %s, %s", m.Action, took)
	case m.Status == protocol.Built:
		detail += fmt.Sprintf(", %s, %s, %s", m.Action, diag.Count(m.Rows, "row"), took)
	}
	switch {
	case m.Displaced > 0 && m.DisplacedTo == "":
		detail += fmt.Sprintf("; %d displaced, not kept", m.Displaced)
	case m.Displaced > 0:
		detail += fmt.Sprintf("; %d displaced, kept in %s", m.Displaced, Harmless(m.DisplacedTo))
	}
	return line + fmt.Sprintf("%-*s  %s", nameWidth, Harmless(m.Name), style.paint("2", detail))
}

// BuildEnd is a build's last line. Status is its first word.
func BuildEnd(status string, ok bool, tally protocol.Tally, took time.Duration, style Style) string {
	color := "1;31"
	if ok {
		color = "1;32"
	}
	return fmt.Sprintf("%s in %s: %s", style.paint(color, "Build "+status), Duration(took), tally)
}

// Duration rounds to what a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}
