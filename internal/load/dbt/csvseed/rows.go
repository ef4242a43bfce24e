package csvseed

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"io"
	"iter"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

type opener = func() (io.ReadCloser, error)

func reading(f *model.SeedFile, open opener, read func(io.Reader) error) error {
	raw, err := open()
	if err != nil {
		return unreadable(f, err)
	}
	defer func() { _ = raw.Close() }()
	return read(raw)
}

// isCopied reports whether dbt would give the file to DuckDB, after choosing the types by its own reading.
func isCopied(f *model.SeedFile) bool { return f.Adapter == "duckdb" && !f.RowByRow }

// Inspect implements model.SeedReader.
func (Reader) Inspect(f *model.SeedFile, open opener) (model.SeedLayout, diag.List) {
	layout := model.SeedLayout{Encoding: textfile.UTF8, Delimiter: cmp.Or(f.Delimiter, ",")}
	err := reading(f, open, func(raw io.Reader) (err error) {
		layout.Columns, err = infer(f, newRecords(f, raw, dbtQuoting))
		return err
	})
	if err == nil && isCopied(f) {
		err = sniff(f, &layout, open)
	}
	if err == nil {
		err = reading(f, open, func(raw io.Reader) error {
			return convert(f, layout, raw, func([]sql.NullString) bool { layout.Rows++; return true })
		})
	}
	return layout, diag.From(err, diag.BadSeed)
}

// Rows implements model.SeedReader.
func (Reader) Rows(f *model.SeedFile, layout model.SeedLayout, open opener) iter.Seq2[[]sql.NullString, error] {
	return func(yield func([]sql.NullString, error) bool) {
		wanted := true
		err := reading(f, open, func(raw io.Reader) error {
			hash := sha256.New()
			raw = io.TeeReader(raw, hash)
			err := convert(f, layout, raw, func(row []sql.NullString) bool { wanted = yield(row, nil); return wanted })
			if !wanted {
				return nil
			}
			if _, err := io.Copy(io.Discard, raw); err != nil {
				return unreadable(f, err)
			}
			if hex.EncodeToString(hash.Sum(nil)) != f.Hash {
				return diag.UnreadableFile.Errorf("the seed changed after the build was planned").
					At(diag.Pos{Path: f.Path}).WithHint("Build again.")
			}
			return err
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// convert gives each row's values to yield, until that returns false.
func convert(f *model.SeedFile, layout model.SeedLayout, raw io.Reader, yield func([]sql.NullString) bool) error {
	q, split, converterOf := dbtQuoting, insertedRows, insertedValue
	if isCopied(f) {
		q, split, converterOf = quoting{noQuote, noQuote, true}, copiedRows, copiedValue
		if layout.Quote != "" {
			q.quote, q.escape = rune(layout.Quote[0]), rune(layout.Escape[0])
		}
	}
	converters := make([]converter, len(layout.Columns))
	for i, column := range layout.Columns {
		converters[i] = converterOf(f, column)
	}
	rows := newRecords(f, raw, q)
	for row := range split(rows, len(converters)) {
		values := make([]sql.NullString, len(converters))
		for i, cell := range row {
			var ok bool
			if values[i], ok = converters[i](cell); !ok {
				return badValue(layout.Columns[i], cell).At(at(f, rows.start))
			}
		}
		if !yield(values) {
			break
		}
	}
	return rows.err
}

// insertedRows gives the rows as dbt reads them: a short row, and so a blank line, is filled with NULLs.
func insertedRows(rows *records, width int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		rows.next()
		for row, ok := rows.next(); ok; row, ok = rows.next() {
			if len(row) > width {
				rows.err = wrongWidth(rows, len(row), width)
			} else if !yield(row) {
				return
			}
		}
	}
}

// copiedRows gives the rows as DuckDB reads them: a blank line is no row, unless there is only one column.
func copiedRows(rows *records, width int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		isHeader := true
		for row, ok := rows.next(); ok; row, ok = rows.next() {
			switch {
			case len(row) == 0 && (width > 1 || isHeader):
			case len(row) > 0 && len(row) != width:
				rows.err = wrongWidth(rows, len(row), width)
			case isHeader:
				isHeader = false
			case !yield(row):
				return
			}
		}
	}
}

var typeNames = map[schema.Kind]string{
	schema.Integer: "integer", schema.Float: "float", schema.Boolean: "boolean", schema.Date: "date",
	schema.Timestamp: "timestamp", schema.Text: "text",
}

func badValue(c model.SeedColumn, cell string) diag.Diagnostic {
	d := diag.BadSeed.Errorf("the column %s has the type %s, which does not take %.40q", c.Name,
		cmp.Or(c.Spelled, typeNames[c.Type.Kind]), cell)
	if c.Type.Kind == schema.Other {
		return d.WithHint("Change the value, or the type in the seed's column_types.")
	}
	better := "text"
	if fitsInteger(cell, 64) && !fitsInteger(cell, 32) {
		better = "bigint"
	}
	return d.WithHint("dbt chooses this type, and fails here too. Change the value, or give the seed "+
		"`column_types: {%s: %s}`.", c.Name, better)
}
