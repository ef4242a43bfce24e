package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/protocol"
)

func TestModelLines(t *testing.T) {
	const built, incremental = protocol.Built, "incremental"
	for want, m := range map[string]ModelResult{
		"built      orders    incremental, delta, 1 row, 1.5s": {"orders", built, incremental, "delta", 1, 1500, false,
			0, ""},
		"built      stg       view, create, 12ms": {"stg", built, "view", "create", 0, 12, false, 0, ""},
		"failed     orders    table, 2m3s": {
			"orders", protocol.Failed, "table", "rebuild", 0, 123_000, false, 0, "",
		},
		"unchanged  stg       view":                  {"stg", protocol.Unchanged, "view", "skip", 0, 0, false, 0, ""},
		"warned     unique    test, 2 failures, 5ms": {"unique", protocol.Warned, "test", "", 2, 5, true, 0, ""},

		"built      m         incremental, delta, 3 rows, 5ms; 2 displaced, kept in m_old": {
			"m", built, incremental, "delta", 3, 5, false, 2, "m_old",
		},
		"built      m         incremental, delta, 3 rows, 5ms; 2 displaced, not kept": {
			"m", built, incremental, "delta", 3, 5, false, 2, "",
		},
	} {
		if got := ModelLine(m, 8, Style{}); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestProgressNeverWrapsAndClearsWhatItDrew(t *testing.T) {
	now := time.Unix(100, 0)
	running := []Running{{Summary: "events: delta", Since: now.Add(-3 * time.Second), Attempt: 2, Done: 4, Total: 10}}
	for range 20 {
		running = append(running, Running{Summary: strings.Repeat("注文\x1b[2J", 30), Since: now})
	}
	for _, size := range [][2]int{{80, 24}, {20, 5}, {4, 2}} {
		var screen strings.Builder
		p := Progress{Terminal: &screen, Size: func() (int, int) { return size[0], size[1] }}
		p.Draw(protocol.Tally{Built: 5, Failed: 1}, 12, running, now)
		drawn := screen.String()
		lines := strings.Split(strings.TrimSuffix(drawn, "\n"), "\n")
		for _, line := range lines {
			if terminalCells(line) >= size[0] || strings.Contains(line, "\x1b") {
				t.Errorf("%v: %q", size, line)
			}
		}
		for _, want := range []string{"events: delta, batch 5 of 10, attempt 2, 3s", "and 13 more",
			"6 of 12, 1 failed"} {
			if size[0] == 80 && !strings.Contains(drawn, want) {
				t.Errorf("no %q in:\n%s", want, drawn)
			}
		}
		screen.Reset()
		p.Clear()
		if want := fmt.Sprintf("\r\x1b[%dA\x1b[J", len(lines)); screen.String() != want || len(lines) > size[1] {
			t.Errorf("%v: %d lines are cleared by %q", size, len(lines), screen.String())
		}
	}
}
