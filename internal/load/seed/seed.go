// Package seed reads CSV files as people save them, and never guesses.
package seed

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// MaxSize is the size of the largest seed, in bytes.
const MaxSize = 256 << 20

// Rules numbers the rules by which a file becomes a table. A table that was loaded
// under earlier rules may differ from what the same file gives now.
const Rules = 2

// File is a seed's file with the settings that say how to read it.
type File struct {
	// Path is relative to the project's root.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Hash is the SHA-256 of the file's bytes, in hex.
	Hash string `json:"hash"`

	// Dialect says how the header's names are stored.
	Dialect parse.Dialect `json:"dialect,omitempty"`
	// Encoding is that of a file without a byte order mark, or "" for UTF-8.
	Encoding textfile.Encoding `json:"encoding,omitempty"`
	// Delimiter, Decimal and DateFormat are empty where the file is to tell.
	Delimiter  string `json:"delimiter,omitempty"`
	Decimal    string `json:"decimal,omitempty"`
	DateFormat string `json:"date_format,omitempty"`
	// Skip is the number of lines above the header, or nil if the file is to tell.
	Skip *int `json:"skip,omitempty"`
	// Declared holds the columns whose type the seed's YAML entry gives.
	Declared []Column `json:"declared,omitempty"`
}

// Column is a column of a seed.
type Column struct {
	Name string      `json:"name"`
	Type schema.Type `json:"type"`
	// Field is its place in a row of the file, from 0.
	Field int `json:"field,omitempty"`
	// Verbatim marks a column declared as text. It keeps the blanks around a value, and "" is not NULL.
	Verbatim bool `json:"verbatim,omitempty"`
	// DecimalComma and MonthFirst say how its numbers or dates are written.
	DecimalComma bool `json:"decimal_comma,omitempty"`
	MonthFirst   bool `json:"month_first,omitempty"`
}

// Layout is what Inspect found out about a file, and all that Rows needs to read it.
type Layout struct {
	Columns  []Column          `json:"columns"`
	Rows     int64             `json:"rows"`
	Encoding textfile.Encoding `json:"encoding"`
	// Delimiter is empty for a file of one column.
	Delimiter string `json:"delimiter,omitempty"`
	// Skip is the number of lines above the header.
	Skip int `json:"skip,omitempty"`
	// Revised says that earlier Rules gave some cell another value, even in a column of the same type.
	Revised bool `json:"-"`
}

func (f *File) at(line int) diag.Pos { return diag.Pos{Path: f.Path, Line: line, Col: 1} }

// setting tells how to set a key of the seed's YAML entry.
func (f *File) setting(line string) string {
	name := strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
	return "\nIn a file such as seeds/seeds.yml:\n  seeds:\n    - name: " + yamlText(name) + "\n      " + line
}

func (f *File) asText(column string) string {
	return f.setting("columns: [{name: " + yamlText(column) + ", data_type: VARCHAR}]")
}

var plainWord = regexp.MustCompile(`^\pL[\pL\d_]*$`)

func yamlText(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
