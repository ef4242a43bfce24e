// Package parse reads the SELECT statements of six warehouses and keeps the
// byte span of every name. It also holds each warehouse's rules for quoting
// and for the case of names.
package parse

import (
	"strings"
	"unsafe"
)

// Dialect is one warehouse's SQL.
type Dialect uint8

// The dialects. The zero value is DuckDB.
const (
	DuckDB Dialect = iota
	Postgres
	Snowflake
	BigQuery
	Databricks
	TSQL
)

// Dialects lists every dialect.
var Dialects = []Dialect{DuckDB, Postgres, Snowflake, BigQuery, Databricks, TSQL}

func (d Dialect) String() string {
	return [...]string{"duckdb", "postgres", "snowflake", "bigquery", "databricks", "tsql"}[d]
}

var (
	bigQueryNameEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\n", `\n`, "\r", `\r`)
	backslashEscaper    = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\u0000`)
	// T-SQL drops a backslash that ends a line, with the line break, so both are written twice.
	tsqlEscaper = strings.NewReplacer(`'`, `''`, "\\\n", "\\\\\n\n", "\\\r\n", "\\\\\r\n\r\n")
)

// Quote writes a name as a quoted identifier.
func (d Dialect) Quote(name string) string {
	switch d {
	case BigQuery:
		return "`" + bigQueryNameEscaper.Replace(name) + "`"
	case Databricks:
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	case TSQL:
		return "[" + strings.ReplaceAll(name, "]", "]]") + "]"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteIfNeeded leaves a name bare unless it is a reserved word, is not a plain
// identifier, or would be stored in another case.
func (d Dialect) QuoteIfNeeded(name string) string {
	if isPlainName(name) && !d.IsReserved(name) && d.Stored(name, false) == name {
		return name
	}
	return d.Quote(name)
}

// QuoteString writes text as a string literal.
func (d Dialect) QuoteString(s string) string {
	switch d {
	case Snowflake, BigQuery, Databricks:
		return "'" + backslashEscaper.Replace(s) + "'"
	case TSQL:
		return "N'" + tsqlEscaper.Replace(s) + "'"
	}
	s = strings.ReplaceAll(s, "'", "''")
	switch {
	case d == Postgres && strings.Contains(s, `\`):
		// An E string means the same whatever standard_conforming_strings is.
		return "E'" + strings.ReplaceAll(s, `\`, `\\`) + "'"
	case d == DuckDB && strings.Contains(s, "\x00"):
		return "('" + strings.ReplaceAll(s, "\x00", "' || chr(0) || '") + "')"
	}
	return "'" + s + "'"
}

// Stored gives the spelling that the warehouse stores for a name as written.
func (d Dialect) Stored(name string, quoted bool) string {
	switch {
	case quoted:
		return name
	case d == Postgres:
		return lowerASCII(name)
	case d == Snowflake:
		return upperASCII(name)
	}
	return name
}

// Key is equal for two stored names exactly when the warehouse takes them for the same name.
func (d Dialect) Key(stored string) string {
	switch d {
	case Postgres, Snowflake:
		return stored
	case DuckDB:
		// DuckDB folds ASCII only: é and É are two columns.
		return lowerASCII(stored)
	}
	return strings.ToLower(stored)
}

// NameKey is the Key of an identifier as written in a query.
func (d Dialect) NameKey(id Ident) string {
	return d.Key(d.Stored(id.Name, id.Quoted))
}

// SameName reports whether two identifiers name the same thing.
func (d Dialect) SameName(a, b Ident) bool {
	if a.Name == b.Name && a.Quoted == b.Quoted {
		return true
	}
	return strings.EqualFold(a.Name, b.Name) && d.NameKey(a) == d.NameKey(b)
}

func isPlainName(name string) bool {
	for i := 0; i < len(name); i++ {
		if c := name[i]; !isLetter(c) && (i == 0 || !isDigit(c)) {
			return false
		}
	}
	return name != ""
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

func lowerASCII(s string) string { return flipCase(s, 'A', 'Z') }
func upperASCII(s string) string { return flipCase(s, 'a', 'z') }

// flipCase keeps every byte offset, which strings.ToUpper does not.
func flipCase(s string, first, last byte) string {
	for i := 0; i < len(s); i++ {
		if s[i] < first || s[i] > last {
			continue
		}
		b := []byte(s)
		for j, c := range b[i:] {
			var flip byte
			if c-first <= last-first {
				flip = 0x20
			}
			b[i+j] = c ^ flip
		}
		return unsafe.String(&b[0], len(b)) // b is never written again
	}
	return s
}
