package report

import (
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Style says how text output may look.
type Style struct {
	Color bool
	// InMeta spells a declaration as a dbt project has it.
	InMeta bool
}

// paint wraps text in an ANSI graphic rendition such as "1;31".
func (s Style) paint(rendition, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + rendition + "m" + text + "\x1b[0m"
}

// Harmless makes one line of text safe for a terminal: a control character or a
// change of writing direction becomes a visible mark.
func Harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// terminalCells is the width of a line on a terminal, with a tab shown as four spaces.
func terminalCells(line string) int {
	return text.StringWidthWithoutEscSequences(expandTabs(line))
}

// fitCells cuts a line that is wider than a number of cells, and marks the cut.
func fitCells(line string, cells int) string {
	return text.Snip(expandTabs(line), max(cells, 1), "…")
}

func expandTabs(line string) string { return strings.ReplaceAll(line, "\t", "    ") }
