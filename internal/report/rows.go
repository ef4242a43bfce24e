package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Rows is a query's result, with what is needed to show its values.
type Rows struct {
	adapters.Rows
	// ISOTimes has JSON spell times as ISO 8601 does.
	ISOTimes bool
	kinds    []schema.Kind
}

// NewRows reads a result's types as its warehouse spells them.
func NewRows(d adapters.Expressions, rows adapters.Rows) Rows {
	r := Rows{Rows: rows}
	for _, column := range rows.Columns {
		r.kinds = append(r.kinds, d.ParseType(column.Type).Kind)
	}
	return r
}

func (r Rows) text(column int, value any) string {
	text := adapters.Show(value, r.kinds[column] == schema.Date)
	if _, timed := value.(time.Time); timed && r.kinds[column] == schema.TimestampTZ {
		text += "+00"
		if r.ISOTimes {
			text += ":00"
		}
	}
	if r.ISOTimes {
		return strings.Replace(text, " ", "T", 1)
	}
	return text
}

var cellEscaper = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// Table writes aligned columns, and the number of rows.
func (r Rows) Table(w io.Writer, style Style) error {
	var names []string
	var numeric []int
	for i, column := range r.Columns {
		names = append(names, cellEscaper.Replace(column.Name))
		if isNumeric(r.kinds[i]) {
			numeric = append(numeric, i)
		}
	}
	rows := [][]string{names}
	for _, row := range r.Values {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = cellEscaper.Replace(r.text(i, value))
		}
		rows = append(rows, cells)
	}
	lines := Columns(rows, numeric...)
	lines[0] = style.paint("1", lines[0])
	lines = append(lines, style.paint("2", "("+diag.Count(len(r.Values), "row")+")"))
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// MarshalJSON gives an array of objects, whose keys keep the columns' order. A
// repeated name gets a number, so that no value is hidden.
func (r Rows) MarshalJSON() ([]byte, error) {
	names, taken := schema.Names(r.Columns), map[string]bool{}
	for i, name := range names {
		for n := 1; taken[names[i]]; n++ {
			names[i] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[names[i]] = true
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	objects := make([]string, len(r.Values))
	for n, row := range r.Values {
		out.Reset()
		for i, value := range row {
			if _, timed := value.(time.Time); timed {
				value = r.text(i, value)
			}
			out.WriteByte(',')
			if err := encoder.Encode(names[i]); err != nil {
				return nil, err
			}
			out.WriteByte(':')
			if err := encoder.Encode(encodable(value)); err != nil {
				return nil, err
			}
		}
		objects[n] = "{" + strings.TrimPrefix(out.String(), ",") + "}"
	}
	return []byte("[" + strings.Join(objects, ",") + "]"), nil
}

// encodable turns what JSON has no form for into text.
func encodable(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case []byte:
		return adapters.Show(v, false)
	case []any:
		for i := range v {
			v[i] = encodable(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = encodable(v[key])
		}
	}
	return value
}
