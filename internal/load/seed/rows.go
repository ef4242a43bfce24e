package seed

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Rows gives each row's values in SQL's plain forms, with times in UTC. It ends
// with an error, a diag.Diagnostic, if the file is no longer the one that was hashed.
func Rows(f *File, layout model.SeedLayout, open func() (io.ReadCloser, error)) iter.Seq2[[]sql.NullString, error] {
	return func(yield func([]sql.NullString, error) bool) {
		changed := diag.UnreadableFile.Errorf("the seed changed after the build was planned").At(diag.Pos{Path: f.Path}).
			WithHint("Build again.")
		err := f.read(open, func(raw io.Reader) error {
			hash, format := sha256.New(), newDateFormat(f.DateFormat)
			rows := newRecords(f, layout.Encoding.Reader(io.TeeReader(raw, hash)), layout.Delimiter, layout.Skip)
			for isHeader := true; ; isHeader = false {
				row, err := rows.next()
				switch {
				case errors.Is(err, io.EOF) && hex.EncodeToString(hash.Sum(nil)) != f.Hash:
					return changed
				case errors.Is(err, io.EOF):
					return nil
				case err != nil:
					return err
				case isHeader:
					rows.keep = func(fields []field) bool { return hasEmptyText(layout.Columns, fields) }
					continue
				}
				if values, ok := plainValues(layout, row, format); !ok {
					return changed
				} else if !yield(values, nil) {
					return nil
				}
			}
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func plainValues(l model.SeedLayout, row record, format dateFormat) (cells []sql.NullString, ok bool) {
	cells = make([]sql.NullString, len(l.Columns))
	for i := range l.Columns {
		column := &l.Columns[i]
		if column.Field >= len(row.fields) {
			return nil, false
		}
		f := row.fields[column.Field]
		text := f.trimmed()
		switch {
		case column.Verbatim || column.Type.Kind == schema.Text && f.quoted:
			text = f.text
		case column.Type.Kind == schema.Text || text == "":
		case isNullIn(column.Type, text):
			text = ""
		default:
			if text, ok = plainForm(column, text, format); !ok {
				return nil, false
			}
		}
		cells[i] = sql.NullString{String: text, Valid: text != "" || column.Verbatim && f.quoted}
	}
	return cells, true
}

func plainForm(c *model.SeedColumn, text string, format dateFormat) (string, bool) {
	switch kind := c.Type.Kind; {
	case kind == schema.Boolean:
		value, ok := parseBool(text, true)
		return strconv.FormatBool(value), ok
	case isNumeric(kind):
		n, ok := parseNumber(text, c.DecimalComma)
		return n.String(), ok
	case isTime(kind):
		d, ok := format.parse(text)
		t, exists := d.utc(c.MonthFirst)
		if kind == schema.Date {
			return t.Format(time.DateOnly), ok && exists
		}
		return t.Format("2006-01-02 15:04:05.999999"), ok && exists
	}
	return text, true
}
