package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/settings"
)

const (
	// A source line is cut to excerptWidth characters, of which excerptLead precede the caret.
	excerptWidth = 120
	excerptLead  = 60
	// maxExcerptFile keeps a large seed from being read for the sake of one line.
	maxExcerptFile = 16 << 20
)

var severityColors = map[diag.Severity]string{diag.Error: "1;31", diag.Warning: "1;33", diag.Notice: "1;36"}

// Diagnostics prints each diagnostic with its place, its line from the file
// under root, and its hint.
func Diagnostics(w io.Writer, root string, list diag.List, style Style) {
	var out strings.Builder
	var file *textfile.File
	for _, d := range list {
		color := severityColors[d.Severity]
		if d.Path != "" {
			out.WriteString(style.paint("1", Harmless(d.String())) + ": ")
		}
		fmt.Fprintf(&out, "%s: %s\n", style.paint(color, fmt.Sprint(d.Severity, " ", d.Code)),
			indentLines(d.Message, "  "))
		if d.Rows != "" {
			fmt.Fprintf(&out, "  %s\n", indentLines(d.Rows, "  "))
		}
		if d.Line > 0 && (file == nil || file.Path != d.Path) {
			file = readForExcerpt(root, d.Path)
		}
		if d.Line > 0 && file != nil {
			writeExcerpt(&out, file, d.Pos, style, color)
		}
		if d.Hint != "" {
			fmt.Fprintf(&out, "  %s %s\n", style.paint("36", "hint:"), indentLines(d.Hint, "        "))
		}
	}
	_, _ = io.WriteString(w, out.String()) // there is nowhere left to report a failure
}

func indentLines(text, indent string) string {
	lines := strings.Split(textfile.UnixLines(strings.TrimRight(text, "\r\n")), "\n")
	for i, line := range lines {
		lines[i] = Harmless(line)
	}
	return strings.Join(lines, "\n"+indent)
}

func readForExcerpt(root, path string) *textfile.File {
	full := filepath.Join(root, filepath.FromSlash(path))
	if info, err := os.Stat(full); err != nil || !info.Mode().IsRegular() || info.Size() > maxExcerptFile {
		return nil
	}
	data, err := os.ReadFile(full)
	if err != nil {
		return nil
	}
	file, err := textfile.Decode(path, data)
	if err != nil {
		return nil
	}
	return file
}

func writeExcerpt(out *strings.Builder, file *textfile.File, pos diag.Pos, style Style, color string) {
	text, _ := file.Line(pos.Line)
	if strings.TrimSpace(text) == "" {
		return
	}
	start := max(pos.Col-1, 0)
	if settings.HoldsSecrets(pos.Path) {
		text = settings.MaskSecrets(text, start, start+pos.Width)
	}
	line := []rune(Harmless(text))
	start = min(start, len(line))
	if len(line) > excerptWidth && start > excerptLead {
		line, start = line[start-excerptLead:], excerptLead
		line[0] = '…'
	}
	if len(line) > excerptWidth {
		line = append(line[:excerptWidth], '…')
	}
	end := min(start+max(pos.Width, 0), len(line))
	number := strconv.Itoa(pos.Line)
	fmt.Fprintf(out, "  %s %s\n", style.paint("2", number+" |"), expandTabs(string(line)))
	indent := strings.Repeat(" ", terminalCells(string(line[:start])))
	carets := strings.Repeat("^", max(terminalCells(string(line[start:end])), 1))
	fmt.Fprintf(out, "  %s %s%s\n", style.paint("2", strings.Repeat(" ", len(number))+" |"), indent,
		style.paint(color, carets))
}
