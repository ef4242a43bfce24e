package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/moult/moult/internal/protocol"
)

// Running is an activity that has not ended.
type Running struct {
	Summary string    `json:"summary"`
	Since   time.Time `json:"since"`
	Attempt int       `json:"attempt"`
	// Done and Total count a microbatch model's batches.
	Done  int `json:"batches_done,omitempty"`
	Total int `json:"batches,omitempty"`
}

// Line says what the activity does and how far it is.
func (r Running) Line(now time.Time) string {
	line := Harmless(r.Summary)
	if r.Total > 0 {
		line += fmt.Sprintf(", batch %d of %d", min(r.Done+1, r.Total), r.Total)
	}
	if r.Attempt > 1 {
		line += fmt.Sprintf(", attempt %d", r.Attempt)
	}
	if took := now.Sub(r.Since); took >= time.Second {
		line += ", " + took.Truncate(time.Second).String()
	}
	return line
}

// Progress is the block at the foot of a terminal that shows how far a build is.
// Clear it before anything else is printed.
type Progress struct {
	Terminal io.Writer
	// Size returns the terminal's columns and rows.
	Size  func() (int, int)
	Style Style
	lines int
}

const (
	barWidth        = 24
	maxRunningLines = 8
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Draw replaces the block. No line may wrap, or Clear would miss a part of it.
func (p *Progress) Draw(tally protocol.Tally, models int, running []Running, now time.Time) {
	columns, rows := p.Size()
	frame := string(spinner[now.UnixMilli()/100%int64(len(spinner))])
	var lines []string
	shown := min(len(running), maxRunningLines, max(rows-3, 0))
	for _, r := range running[:shown] {
		lines = append(lines, p.Style.paint("36", frame)+" "+fitCells(r.Line(now), columns-3))
	}
	if more := len(running) - shown; more > 0 {
		lines = append(lines, fitCells(fmt.Sprintf("  and %d more", more), columns-1))
	}
	if models > 0 {
		filled := barWidth * min(tally.Total(), models) / models
		bar := fmt.Sprintf("%s%s %d of %d", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled),
			tally.Total(), models)
		if tally.Failed > 0 {
			bar += fmt.Sprintf(", %d failed", tally.Failed)
		}
		lines = append(lines, fitCells(bar, columns-1))
	}
	p.replace(lines)
}

// Clear removes the block.
func (p *Progress) Clear() { p.replace(nil) }

func (p *Progress) replace(lines []string) {
	var out strings.Builder
	if p.lines > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", p.lines)
	}
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	p.lines = len(lines)
	if out.Len() > 0 {
		_, _ = io.WriteString(p.Terminal, out.String()) // the build goes on without its display
	}
}
