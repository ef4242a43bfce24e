package csvseed

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

const maxFieldLength = 128 << 10

// form is a way in which all the cells of a column may be written. The first that fits gives the type.
type form struct {
	kind schema.Kind
	fits func(cell string) bool
}

var forms = [...]form{
	{schema.Integer, func(cell string) bool { n, ok := parseNumber(cell); return ok && !n.float }},
	{schema.Float, func(cell string) bool { _, ok := parseNumber(cell); return ok }},
	{schema.Date, func(cell string) bool { _, ok := parsePlain(plainDate, cell); return ok }},
	{schema.Timestamp, func(cell string) bool { _, ok := parsePlain(plainTimestamp, cell); return ok }},
	{schema.Timestamp, func(cell string) bool { _, ok := parseISO(cell); return ok }},
	{schema.Boolean, func(cell string) bool {
		word := booleanWord(cell)
		return word == "true" || word == "false" || isNull(word)
	}},
}

func booleanWord(cell string) string {
	return strings.ToLower(strings.TrimSpace(strings.ReplaceAll(cell, ",", "")))
}

func isNull(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || strings.EqualFold(cell, "null")
}

// evidence is what the cells of a column have shown so far.
type evidence struct {
	ruledOut [len(forms)]bool
	longest  int
}

func (e *evidence) add(cell string) {
	if isNull(cell) {
		return
	}
	e.longest = max(e.longest, len(cell))
	for i, form := range forms {
		e.ruledOut[i] = e.ruledOut[i] || !form.fits(cell)
	}
}

// spellings holds the types of dbt's adapters where they need not be the ones that moult would choose.
var spellings = map[string]map[schema.Kind]string{
	"snowflake":  {schema.Integer: "integer", schema.Float: "float8", schema.Timestamp: "timestamp_ntz"},
	"bigquery":   {schema.Timestamp: "datetime"},
	"databricks": {schema.Timestamp: "timestamp"},
	"sqlserver":  {schema.Timestamp: "datetime2(6)"},
}

func (e *evidence) column(adapter string) (c model.SeedColumn) {
	c.Type.Kind = schema.Text
	if i := slices.Index(e.ruledOut[:], false); i >= 0 {
		c.Type.Kind = forms[i].kind
	}
	c.Spelled = spellings[adapter][c.Type.Kind]
	switch kind := c.Type.Kind; {
	case kind == schema.Integer && slices.Contains([]string{"duckdb", "postgres", "sqlserver"}, adapter):
		c.Type.Bits = 32
	case kind == schema.Integer || kind == schema.Float:
		c.Type.Bits = 64
	case kind == schema.Timestamp:
		c.Type.Scale = 6
	case kind == schema.Text && adapter == "sqlserver" && e.longest > 8000:
		c.Spelled = "varchar(max)"
	case kind == schema.Text && adapter == "sqlserver":
		c.Spelled = fmt.Sprintf("varchar(%d)", max(e.longest, 16))
	}
	return c
}

// infer reads the whole file as dbt does, for its columns.
func infer(f *model.SeedFile, rows *records) ([]model.SeedColumn, error) {
	header, ok := rows.next()
	if !ok && rows.err == nil {
		return nil, diag.BadSeed.Errorf("the seed is empty").At(at(f, 1)).WithHint("Give it a line of column names.")
	}
	header = slices.Clone(header)
	var columns []evidence
	for row, ok := rows.next(); ok; row, ok = rows.next() {
		if len(header) == 0 {
			header = make([]string, len(row)) // after a blank first line, no column has a name
		}
		if len(row) > len(header) {
			return nil, wrongWidth(rows, len(row), len(header))
		}
		columns = append(columns, make([]evidence, len(header)-len(columns))...)
		for i, cell := range row {
			if len(cell) > maxFieldLength && utf8.RuneCountInString(cell) > maxFieldLength {
				return nil, diag.OverLimit.Errorf("a field has more than the %d characters that dbt takes", maxFieldLength).
					At(at(f, rows.start)).WithHint("Look for a quote that is not closed.")
			}
			columns[i].add(cell)
		}
	}
	if rows.err != nil {
		return nil, rows.err
	} else if len(header) == 0 {
		return nil, diag.BadSeed.Errorf("the seed has only blank lines").At(at(f, 1))
	}
	columns = append(columns, make([]evidence, len(header)-len(columns))...)
	typed := make([]model.SeedColumn, len(header))
	for i, name := range distinctNames(header) {
		typed[i] = columns[i].column(f.Adapter)
		if j := slices.IndexFunc(f.Declared, func(c model.SeedColumn) bool { return c.Name == name }); j >= 0 {
			typed[i] = f.Declared[j]
		}
		typed[i].Name, typed[i].Field = name, i
	}
	return typed, storeNames(f, typed)
}

func wrongWidth(rows *records, has, wanted int) error {
	return diag.BadSeed.Errorf("this row has %s, and the header has %d", diag.Count(has, "field"), wanted).
		At(at(rows.file, rows.start)).
		WithHint("Give each row a field for each column, with quotes around a value that holds %q.", rows.delimiter)
}
