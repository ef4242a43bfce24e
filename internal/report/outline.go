package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
)

// branch is a line of a tree. Its notes are printed under the line, with no connector of their own.
type branch struct {
	text     string
	notes    []string
	children []branch
}

func writeBranches(out *strings.Builder, branches []branch, indent string) {
	for i, b := range branches {
		fork, stem := "├── ", "│   "
		if i == len(branches)-1 {
			fork, stem = "└── ", "    "
		}
		out.WriteString(indent + fork + b.text + "\n")
		for _, note := range b.notes {
			out.WriteString(strings.TrimRight(indent+stem+note, " ") + "\n")
		}
		writeBranches(out, b.children, indent+stem)
	}
}

// Outline prints a plan: its migrations first, as they run first, then its models.
func Outline(w io.Writer, o plan.Outline, style Style) {
	var out strings.Builder
	section := func(title string, count int, branches []branch) {
		if len(branches) > 0 {
			out.WriteString(style.paint("1", fmt.Sprintf("%s (%d)", title, count)) + "\n")
			writeBranches(&out, branches, "")
			out.WriteString("\n")
		}
	}
	moves := make([]decide.ColumnMigration, len(o.ModelMigrations))
	for i, move := range o.ModelMigrations {
		moves[i] = decide.ColumnMigration(move)
	}
	section("Model migrations", len(moves), migrationBranches(moves, "migrate model", style))
	section("Column migrations", len(o.ColumnMigrations),
		migrationBranches(o.ColumnMigrations, "migrate columns", style))

	title, width := "Models", 0
	if len(o.Models) < o.Selected() {
		title = "Models whose schema or history changes"
	}
	for _, m := range o.Models {
		width = min(max(width, len(m.Name)), 40)
	}
	models := make([]branch, len(o.Models))
	for i, m := range o.Models {
		models[i] = modelBranch(m, width, style)
	}
	section(title, len(models), models)
	if o.Omitted > 0 {
		fmt.Fprintf(&out, "%d more are left out here; `moult plan` lists all.\n\n", o.Omitted)
	}
	_, _ = io.WriteString(w, out.String())
}

// PlanEnd sums a plan up in one line.
func PlanEnd(o plan.Outline, style Style) string {
	if o.Diagnostics.HasErrors() {
		return style.paint("1;31", "A build would stop before it changed anything.")
	}
	var counts []string
	for _, action := range []decide.Action{
		decide.Create, decide.Rebuild, decide.Delta, decide.Replay, decide.Refill, decide.Late, decide.Skip,
		decide.Fail,
	} {
		if n := o.Actions[action]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
	}
	if o.Tests > 0 {
		counts = append(counts, diag.Count(o.Tests, "test"))
	}
	if len(counts) == 0 {
		return "No model is selected."
	}
	line := fmt.Sprintf("Plan for target %s: %s.", Harmless(o.Target), strings.Join(counts, ", "))
	if n := len(slices.DeleteFunc(slices.Clone(o.Models),
		func(m plan.ModelOutline) bool { return !m.Destructive })); n > 0 {
		line += " " + style.paint("1;31", diag.Count(n, "destructive step")+".")
	}
	return line
}

func migrationBranches(all []decide.ColumnMigration, verb string, style Style) (branches []branch) {
	for i, m := range all {
		if i == 0 || all[i-1].Model != m.Model {
			branches = append(branches, branch{text: style.paint("1", Harmless(m.Model)) + "  " + verb})
		}
		color := "32"
		switch m.Decision {
		case evolve.Conflict, evolve.StillProduced, evolve.Unsupported:
			color = "31"
		case evolve.SourceMissing:
			color = "33"
		case evolve.Done:
			color = "2"
		}
		text := Harmless(m.From+" -> "+m.To) + "  " + style.paint(color, string(m.Decision))
		if m.Discovery == state.Automatic {
			text += " (automatic)"
		}
		model := &branches[len(branches)-1]
		model.children = append(model.children, branch{text: text})
	}
	return branches
}

func modelBranch(m plan.ModelOutline, width int, style Style) branch {
	b := branch{text: fmt.Sprintf("%s  %-7s  %s", style.paint("1", fmt.Sprintf("%-*s", width, Harmless(m.Name))),
		m.Action,
		style.paint("2", Harmless(string(m.Materialized)+": "+m.Reason)))}
	if diff := schemaDiff(m, style); len(diff) > 0 {
		b.children = append(b.children, branch{text: "schema diff:", notes: diff})
	}
	if loss := m.Loss; loss != nil {
		text := style.paint("1;31", "destructive:") + " " + Harmless(loss.Cause)
		if !slices.ContainsFunc(m.SchemaChanges, func(c evolve.Change) bool { return c.Destructive }) {
			text += ", " + diag.Count(loss.Rows, "row") + " at stake"
		}
		kept := "nothing is kept, as archive is false for this model"
		if !loss.Archive.IsZero() {
			kept = fmt.Sprintf("the table is archived first, and `moult restore %s` brings it back", Harmless(m.Name))
		}
		b.children = append(b.children, branch{text: text, notes: []string{kept}})
	}
	if len(m.Statements) > 0 {
		statements := branch{text: "statements:"}
		for _, statement := range m.Statements {
			for line := range strings.Lines(terminated(statement)) {
				statements.notes = append(statements.notes, Harmless(strings.TrimRight(line, "\r\n")))
			}
		}
		b.children = append(b.children, statements)
	}
	return b
}

// terminated ends a statement, outside any comment that it closes with. A lone comment needs no end.
func terminated(statement string) string {
	lastLine := statement[strings.LastIndex(statement, "\n")+1:]
	switch {
	case lastLine == statement && strings.HasPrefix(statement, "--"):
		return statement
	case strings.Contains(lastLine, "--"):
		return statement + "\n;"
	}
	return strings.TrimSuffix(statement, ";") + ";"
}

func schemaDiff(m plan.ModelOutline, style Style) (lines []string) {
	for _, rename := range m.Renamed {
		lines = append(lines, style.paint("33", Harmless("~ "+rename.From+" -> "+rename.To))+"   (renamed)")
	}
	for _, c := range m.SchemaChanges {
		sign, color, what := "~", "33", "("+changeVerb(c)+")  "+c.From+" -> "+c.To
		switch {
		case c.From == "":
			sign, color, what = "+", "32", "(added)"
		case c.To == "":
			sign, color, what = "-", "31", "(removed)"
		}
		lines = append(lines, style.paint(color, sign+" "+Harmless(c.Column))+"   "+Harmless(what)+clauseOn(c, style))
		if c.Similar != "" {
			declare := fmt.Sprintf("add %s (migrate_from %s)", c.Column, c.Similar)
			if style.InMeta {
				declare = fmt.Sprintf("give %s `meta: {moult: {migrate_from: %s}}`", c.Column, c.Similar)
			}
			lines = append(lines, Harmless("  similar to "+c.Similar+"; if this is a rename, "+declare))
		}
	}
	if m.Suggestion != "" {
		lines = append(lines, Harmless(m.Suggestion))
	}
	return lines
}

func changeVerb(c evolve.Change) string {
	verbs := map[evolve.ChangeKind]string{evolve.Widen: "widened", evolve.Convert: "converted",
		evolve.Replace: "replaced", evolve.Keep: "narrower"}
	if c.Stops && c.Kind == evolve.Convert {
		return "another type"
	}
	return verbs[c.Kind]
}

// clauseOn says what a change means for the stored column, where the change's line does not.
func clauseOn(c evolve.Change, style Style) string {
	switch {
	case c.Stops:
		return "  " + style.paint("31", "stops the build")
	case c.Kind == evolve.Join:
		return "  its values fill the gaps in " + Harmless(c.Into)
	case c.Empty:
		return "  it holds only NULLs"
	case c.Destructive:
		return "  " + style.paint("1;31", "destructive") + ", " + diag.Count(c.Values, "value") + " at stake"
	case c.Kind == evolve.Convert:
		return "  every stored value survives"
	case c.Kind != evolve.Keep:
		return ""
	case c.From == "":
		return "  not written"
	case c.To == "":
		return "  kept, with its values"
	}
	return "  the stored type stays"
}
