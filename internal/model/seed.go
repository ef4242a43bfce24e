package model

import (
	"database/sql"
	"io"
	"iter"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// SeedRules numbers the rules by which a file becomes a table. A table that was loaded
// under earlier rules may differ from what the same file gives now.
const SeedRules = 2

// SeedFile is a seed's file with the settings that say how to read it.
type SeedFile struct {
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
	Declared []SeedColumn `json:"declared,omitempty"`

	// Adapter is the dbt adapter whose types and values the seed gets. It is empty in a native project.
	Adapter string `json:"adapter,omitempty"`
	// FoldNames stores the header's names as if they stood in SQL without quotes: dbt's quote_columns is off.
	FoldNames bool `json:"fold_names,omitempty"`
	// RowByRow is dbt-duckdb's `fast: false`: dbt reads the values, where DuckDB otherwise would.
	RowByRow bool `json:"row_by_row,omitempty"`
}

// SeedColumn is a column of a seed.
type SeedColumn struct {
	Name string      `json:"name"`
	Type schema.Type `json:"type"`
	// Spelled, if set, is the column's type in the warehouse's own words, and is used in place of Type.
	Spelled string `json:"spelled,omitempty"`
	// Format is the layout of its dates or times, where the file has its own.
	Format string `json:"format,omitempty"`
	// Field is its place in a row of the file, from 0.
	Field int `json:"field,omitempty"`
	// Verbatim marks a column declared as text. It keeps the blanks around a value, and "" is not NULL.
	Verbatim bool `json:"verbatim,omitempty"`
	// DecimalComma and MonthFirst say how its numbers or dates are written.
	DecimalComma bool `json:"decimal_comma,omitempty"`
	MonthFirst   bool `json:"month_first,omitempty"`
}

// SeedLayout is what a SeedReader found out about a file, and all that it needs to read it.
type SeedLayout struct {
	Columns  []SeedColumn      `json:"columns"`
	Rows     int64             `json:"rows"`
	Encoding textfile.Encoding `json:"encoding"`
	// Delimiter is empty for a file of one column.
	Delimiter string `json:"delimiter,omitempty"`
	// Skip is the number of lines above the header.
	Skip int `json:"skip,omitempty"`
	// Quote and Escape are the characters that enclose a field and escape a quote, where the file tells them.
	Quote  string `json:"quote,omitempty"`
	Escape string `json:"escape,omitempty"`
	// Revised says that earlier SeedRules gave some cell another value, even in a column of the same type.
	Revised bool `json:"-"`
}

// SeedReader turns a seed's file into rows. A loader gives it to the engine.
type SeedReader interface {
	// Inspect reads the whole file for its layout and its columns' types.
	Inspect(f *SeedFile, open func() (io.ReadCloser, error)) (SeedLayout, diag.List)
	// Rows gives each row's values in SQL's plain forms. It ends with an error if the file has changed.
	Rows(f *SeedFile, layout SeedLayout, open func() (io.ReadCloser, error)) iter.Seq2[[]sql.NullString, error]
}
