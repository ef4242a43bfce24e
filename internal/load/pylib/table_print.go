package pylib

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/load/jinja"
)

// grid lays out lines under a header, which is the first. The columns in flushRight are aligned to the right.
func grid(lines [][]string, flushRight map[int]bool) string {
	rule := make([]string, len(lines[0]))
	for j := range rule {
		width := 0
		for _, line := range lines {
			width = max(width, utf8.RuneCountInString(line[j]))
		}
		rule[j] = strings.Repeat("-", width)
	}
	var out strings.Builder
	for _, line := range slices.Insert(lines, 1, rule) {
		for j, cell := range line {
			width := -len(rule[j])
			if flushRight[j] {
				width = -width
			}
			fmt.Fprintf(&out, "| %*s ", width, cell)
		}
		out.WriteString("|\n")
	}
	return out.String()
}

// String lists the columns with their types, as agate does.
func (t *Table) String() string {
	lines := [][]string{{"column", "data_type"}}
	for j, name := range t.names {
		lines = append(lines, []string{text(name), jinja.TypeName(t.types[j])})
	}
	return grid(lines, nil)
}

func (t *Table) print(text string, err error) (jinja.Value, error) {
	if t.Print != nil && err == nil {
		t.Print(text)
	}
	return nil, err
}

func (t *Table) printStructure(c *jinja.Call) (jinja.Value, error) {
	return t.print(t.String(), c.Bind())
}

// bound reads a limit of print_table, where None is no limit.
func bound(v jinja.Value) int {
	if n, ok := v.(int); ok {
		return max(n, 0)
	}
	return math.MaxInt
}

func (t *Table) printTable(c *jinja.Call) (jinja.Value, error) {
	var maxRows, maxColumns, maxWidth, maxPlaces, ignored jinja.Value = 20, 6, 20, 3, nil
	if err := c.Bind("max_rows?", &maxRows, "max_columns?", &maxColumns, "output?", &ignored,
		"max_column_width?", &maxWidth, "locale?", &ignored, "max_precision?", &maxPlaces); err != nil {
		return nil, err
	}
	rows := t.cells[:min(len(t.cells), bound(maxRows))]
	lines, flushRight := make([][]string, 1+len(rows)), map[int]bool{}
	for j, name := range t.names[:min(len(t.names), bound(maxColumns))] {
		flushRight[j] = t.types[j] != columnType("Text")
		for i, cell := range append([]string{text(name)}, printedColumn(rows, j, bound(maxPlaces))...) {
			if letters, width := []rune(strings.ReplaceAll(cell, "\n", "↵")), bound(maxWidth); len(letters) > width {
				cell = string(letters[:max(width-3, 0)]) + "..."
			} else {
				cell = string(letters)
			}
			lines[i] = append(lines[i], cell)
		}
	}
	if len(lines[0]) < len(t.names) {
		for i := range lines {
			lines[i] = append(lines[i], "...")
		}
	}
	out := grid(lines, flushRight)
	if len(rows) < len(t.cells) {
		out += strings.Repeat("| ... ", len(lines[0])) + "|\n"
	}
	return t.print(out, nil)
}

// printedColumn gives a column's decimals the same number of places, and marks them if that cuts any short.
func printedColumn(rows [][]jinja.Value, j, maxPlaces int) []string {
	places, mark := 0, ""
	for _, row := range rows {
		if d, ok := row[j].(decimal); ok && d.coefficient != nil {
			places = max(places, -d.normalized().exponent)
		}
	}
	if places > maxPlaces {
		places, mark = maxPlaces, "…"
	}
	cells := make([]string, len(rows))
	for i, row := range rows {
		if d, ok := row[j].(decimal); ok && d.coefficient != nil {
			cells[i] = d.sign("") + grouped(d.rescaled(-places).fixed()) + mark
		} else if row[j] != nil {
			cells[i] = text(row[j])
		}
	}
	return cells
}

func (t *Table) printCSV(c *jinja.Call) (jinja.Value, error) {
	delimiter := ","
	if err := c.Bind("delimiter?", &delimiter); err != nil {
		return nil, err
	}
	var records [][]string
	for _, row := range append([][]jinja.Value{t.names}, t.cells...) {
		record := make([]string, len(row))
		for j, v := range row {
			if _, isTime := v.(dateTime); isTime {
				record[j] = strings.Replace(text(v), " ", "T", 1)
			} else if v != nil {
				record[j] = text(v)
			}
		}
		records = append(records, record)
	}
	var out strings.Builder
	writer := csv.NewWriter(&out)
	writer.Comma, _ = utf8.DecodeRuneInString(delimiter)
	err := writer.WriteAll(records)
	return t.print(out.String(), err)
}

// printJSON writes one line, whatever the indent.
func (t *Table) printJSON(c *jinja.Call) (jinja.Value, error) {
	if err := c.Bind("indent?", new(jinja.Value)); err != nil {
		return nil, err
	}
	objects := jinja.NewList()
	for _, row := range t.rows.values {
		objects.Append(row.(*mappedSequence).dict())
	}
	out, err := ToJSON(objects)
	return t.print(string(out), err)
}
