package csvseed

import (
	"database/sql"
	"regexp"
	"strings"
	"time"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// converter gives the text that the warehouse is to read for a cell, and reports whether dbt could load the cell.
type converter func(cell string) (sql.NullString, bool)

func some(text string) sql.NullString { return sql.NullString{String: text, Valid: true} }

// integerBits holds the declared types whose cells are checked here, where their line is known. The warehouse judges
// the cells of any other.
var integerBits = map[string]int{
	"smallint": 16, "int2": 16, "int": 32, "integer": 32, "int4": 32, "bigint": 64, "int8": 64,
}

func declaredType(c model.SeedColumn) string {
	if c.Type.Kind != schema.Other {
		return ""
	}
	return strings.ToLower(strings.Join(strings.Fields(c.Spelled), " "))
}

var (
	otherBase       = regexp.MustCompile(`^\s*[-+]?0[xXoObB]`)
	postgresInteger = regexp.MustCompile(`^\s*[-+]?\d[\d_]*\s*$`)
)

func fitsInteger(cell string, bits int) bool {
	n, ok := parseNumber(cell)
	_, fits := n.integer(bits)
	return ok && fits
}

// insertedValue converts as dbt does where it reads the values itself, and inserts them.
func insertedValue(f *model.SeedFile, c model.SeedColumn) converter {
	bits := integerBits[declaredType(c)]
	return func(cell string) (sql.NullString, bool) {
		if isNull(cell) {
			return sql.NullString{}, true
		}
		switch c.Type.Kind {
		case schema.Integer:
			n, _ := parseNumber(cell)
			text, fits := n.integer(c.Type.Bits)
			return some(text), fits
		case schema.Float:
			n, ok := parseNumber(cell)
			if strings.HasPrefix(n.text, "-") && n.value() == 0 {
				n.text = "0" // a literal has no negative zero
			}
			return some(n.text), ok
		case schema.Boolean:
			word := booleanWord(cell)
			return sql.NullString{String: word, Valid: !isNull(word)}, true
		case schema.Date:
			t, ok := parsePlain(plainDate, cell)
			return some(t.Format(time.DateOnly)), ok
		case schema.Timestamp:
			t, ok := parsePlain(plainTimestamp, cell)
			if !ok {
				if f.Adapter == "duckdb" {
					cell = zoneSuffix.ReplaceAllString(cell, "$1") // DuckDB drops an offset
				}
				t, ok = parseISO(cell)
				if f.Adapter == "postgres" && hasZone.MatchString(cell) {
					return some(t.Format(timestampLayout) + "+00"), ok // it is stored in the session's zone
				}
			}
			return some(t.Format(timestampLayout)), ok
		}
		if f.Adapter != "postgres" {
			return some(cell), true
		} else if bits > 0 && !otherBase.MatchString(cell) {
			return some(cell), postgresInteger.MatchString(cell) && fitsInteger(cell, bits)
		}
		return some(cell), !strings.ContainsRune(cell, 0)
	}
}

var (
	zoneSuffix = regexp.MustCompile(`(T[^-+]*)[-+].*`)
	hasZone    = regexp.MustCompile(`T.*[-+Z]`)

	duckDBNumber    = regexp.MustCompile(`^\s*[-+]?(\d+(_\d+)*)?(\.(\d+(_\d+)*)?)?([eE][-+]?\d+)?\s*$`)
	duckDBTimestamp = regexp.MustCompile(`^\s*\d{4}-\d\d?-\d\d?(T|\s+)\d\d?:\d\d?(:[^,]*|Z|[-+].*)?\s*$`)
)

func isDuckDBNull(cell string) bool {
	return cell == "" || cell == "null" || cell == "NULL" || cell == "Null"
}

func isDuckDBNumber(cell string) bool {
	return isDigits(cell) || duckDBNumber.MatchString(cell) && strings.ContainsAny(cell, "0123456789")
}

// copiedValue converts as DuckDB's COPY does, to which dbt-duckdb gives the file. That is a cast of the text as it
// stands, so DuckDB refuses some of what made dbt choose the type.
func copiedValue(_ *model.SeedFile, c model.SeedColumn) converter {
	bits := integerBits[declaredType(c)]
	return func(cell string) (sql.NullString, bool) {
		if isDuckDBNull(cell) {
			return sql.NullString{}, true
		}
		if c.Format != "" {
			if t, ok := dateFormat(c.Format).parse(cell); ok {
				return some(t.Format(dateFormat(c.Format).plainLayout())), true
			}
			return some(cell), dateFormat(c.Format).isISO()
		}
		ok := true
		switch kind := c.Type.Kind; {
		case kind == schema.Integer || bits > 0 && !otherBase.MatchString(cell):
			ok = isDuckDBNumber(cell) && fitsInteger(cell, max(c.Type.Bits, bits))
		case kind == schema.Float:
			ok = isDuckDBNumber(cell) || notFinite.MatchString(strings.TrimSpace(cell))
		case kind == schema.Boolean:
			ok = strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
		case kind == schema.Date:
			ok = !isNull(cell)
		case kind == schema.Timestamp:
			ok = duckDBTimestamp.MatchString(cell)
		}
		return some(cell), ok
	}
}
