package refactor

import (
	"fmt"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/report"
)

func (r Rewrite) total() string {
	return diag.Count(len(r.Edits), "edit") + " in " + diag.Count(len(r.Files), "file")
}

// table writes indented columns, and a blank line.
func table(out *strings.Builder, heading []string, rows [][]any) {
	lines := [][]string{heading}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(fmt.Sprint(cell), "\t", " ")
		}
		lines = append(lines, cells)
	}
	out.WriteString(" " + strings.Join(report.Columns(lines), "\n ") + "\n\n")
}

// Text is the table of sites, the blockers, and what the edits come to.
func (p *Plan) Text() string {
	var out strings.Builder
	out.WriteString(report.Harmless(p.Model+"."+p.Column) + "\n")
	var rows [][]any
	for _, site := range p.Sites {
		rows = append(rows, []any{site.Path, fmt.Sprintf("%4d", site.Line), site.Kind, site.Clause})
	}
	if len(rows) > 0 {
		table(&out, []string{"file", "line", "kind", "clause"}, rows)
	}
	if len(p.Blocked) > 0 {
		out.WriteString(diag.Count(len(p.Blocked), "blocker") + ":\n")
		for _, b := range p.Blocked {
			fmt.Fprintf(&out, " %s  %s\n   %s\n", b.Reason, report.Harmless(b.String()), report.Harmless(b.Message))
		}
		out.WriteString("\n")
	}
	if p.Forceable() {
		fmt.Fprintf(&out, "%s: %s\n", p.total(), report.Harmless(p.Column+" to "+p.NewName))
	}
	if len(p.Migrations) > 0 {
		out.WriteString("The next build keeps the history of " + report.Harmless(some(p.Migrations)) + ".\n")
	}
	return out.String()
}

// some lists the first names, and counts the others.
func some(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// Text lists the files that move and the edits.
func (m *Move) Text() string {
	var out strings.Builder
	for _, file := range m.Moved {
		out.WriteString(report.Harmless(file.From+" -> "+file.To) + "\n")
	}
	if len(m.Edits) == 0 {
		return out.String()
	}
	var rows [][]any
	for _, edit := range m.Edits {
		change := "+ " + strings.Trim(edit.NewText, ", \t\r\n")
		if edit.OldText != "" {
			change = edit.OldText + " -> " + edit.NewText
		}
		rows = append(rows, []any{edit.Path, fmt.Sprintf("%4d", edit.Line), strings.Join(strings.Fields(change), " ")})
	}
	out.WriteString("\n")
	table(&out, []string{"file", "line", "edit"}, rows)
	fmt.Fprintf(&out, "%s: %s\n", m.total(), report.Harmless(m.Model+" to "+m.NewName))
	return out.String()
}
