package simulation

import (
	"fmt"
	"path"
	"strings"
)

// script is a history as the end-to-end tests would tell it.
type script struct {
	lines, files []string
	commands     int
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func comment(text string) string {
	return "# " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n# ")
}

func (s *script) sql(statements ...string) {
	s.lines = append(s.lines, "sql "+quoted(strings.Join(statements, "; ")))
}

func (s *script) write(name, text string) {
	if s.commands > 0 {
		edited := fmt.Sprintf("edits/%d_%s", s.commands, path.Base(name))
		s.lines = append(s.lines, "cp "+edited+" "+name)
		name = edited
	}
	s.files = append(s.files, "-- "+name+" --\n"+text)
}

func (s *script) remove(name string) { s.lines = append(s.lines, "rm "+name) }

func (s *script) command(o outcome) {
	s.commands++
	for i, verb := range o.byDbt {
		if s.lines = append(s.lines, "exec dbt "+verb); i == 0 && o.errors != nil {
			s.lines[len(s.lines)-1] = "! exec dbt " + verb + "\n" + comment(o.errors[0].text)
		}
	}
	if o.byDbt != nil {
		return
	}
	if o.disturbed {
		note := fmt.Sprintf("The next command lost its connection, which a script cannot do: %+v", o.fault)
		s.lines = append(s.lines, comment(note))
	}
	line := strings.TrimSpace("exec moult " + strings.Replace(o.verb, "refill", "build", 1) + " " + o.selector)
	flag := func(set bool, words string) {
		if set {
			line += " " + words
		}
	}
	flag(o.verb == "janitor", "--yes")
	flag(!o.start.null(), "--start "+o.start.String())
	flag(!o.end.null(), "--end "+o.end.String())
	flag(o.refill != "", "--refill "+o.selector+"."+o.refill)
	flag(o.fullRefresh, "--full-refresh")
	flag(o.snapshotRefresh, "--allow-snapshot-full-refresh")
	flag(o.allowLoss, "--allow-history-loss")
	if o.oldest {
		oldest := "moult restore " + o.selector + ` --list | grep ^_moult | tail -1 | cut -d" " -f1`
		line = "exec sh -c " + quoted("moult restore "+o.selector+" --from $("+oldest+")")
	}
	if o.errors != nil {
		line = "! " + line
	}
	s.lines = append(s.lines, line)
	for _, p := range o.errors {
		s.lines = append(s.lines, comment(p.text))
	}
}

// text ends the script with the check that fails, if there is one.
func (s *script) text(v *violation) string {
	lines := s.lines
	if v != nil {
		lines = append([]string{comment(v.rule + ": " + v.detail)}, lines...)
		lines = append(lines, comment(v.tables), v.assertion)
	}
	return strings.Join(lines, "\n") + "\n\n" + strings.Join(s.files, "")
}

// assertRows is a script's check of how many rows meet a condition, as in ">= 1".
func assertRows(from, condition, howMany string) string {
	return "rows " + quoted(fmt.Sprintf("SELECT count(*) %s FROM %s AS t WHERE %s", howMany, from, condition)) + " 'true'"
}

// holding is the condition for the rows that have some values, in whichever columns.
func holding(values ...value) string {
	conditions := []string{"TRUE"}
	for _, v := range values {
		if !v.null() && v.meaning != instant {
			conditions = append(conditions, `regexp_matches(CAST(t AS TEXT), '[ '']`+v.String()+`(\.0)?[,}'']')`)
		}
	}
	return strings.Join(conditions[min(1, len(conditions)-1):], " AND ")
}

// assertKept is a script's check that a model's tables and archives have a value so many times.
func assertKept(r role, v value, times int) string {
	pattern := "^(" + archivePrefix + ")?(" + strings.Join(modelNames[r], "|") + ")(__|$)"
	tables := "SELECT list(table_name) FROM duckdb_tables() WHERE regexp_matches(table_name, '" + pattern + "')"
	rows := fmt.Sprintf("SELECT count(*) >= %d FROM query_table(getvariable('kept'), true) AS t WHERE %s", times,
		holding(v))
	return "rows " + quoted("SET VARIABLE kept = ("+tables+"); "+rows) + " 'true'"
}
