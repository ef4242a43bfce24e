package cloud

import (
	"database/sql"
	"encoding/json"
	"iter"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters/internal/standard"
)

// Exact is a decimal's text as a value of adapters.Rows.
func Exact(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return json.Number(text)
}

// FromJSON reads a nested value with all its digits. What is not JSON stays text.
func FromJSON(text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	return value
}

// Cells gives a row to load as strings and nils.
func Cells(row []sql.NullString) []any {
	return standard.Map(row, func(cell sql.NullString) any {
		if !cell.Valid {
			return nil
		}
		return cell.String
	})
}

// Batches hands send the rows to load, about limit bytes at a time, and counts them.
func Batches(rows iter.Seq2[[]sql.NullString, error], limit int, send func(batch [][]any) error) (loaded int64, err error) {
	const cellOverhead = 4
	var batch [][]any
	size := 0
	for row, err := range rows {
		if err != nil {
			return 0, err
		}
		batch, loaded = append(batch, Cells(row)), loaded+1
		for _, cell := range row {
			size += len(cell.String) + cellOverhead
		}
		if size >= limit {
			if err := send(batch); err != nil {
				return 0, err
			}
			batch, size = nil, 0
		}
	}
	if len(batch) > 0 {
		err = send(batch)
	}
	return loaded, err
}
