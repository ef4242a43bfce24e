package dbt

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// shownDifferences is how many rows a failed unit test shows.
const shownDifferences = 20

// differingRows compares two multisets of rows. The first column is 1 for an actual row and -1 for an expected one.
func differingRows(rows model.Rows, dialect adapters.Dialect) (lines []string) {
	kinds := make([]schema.Kind, len(rows.Columns))
	for i, column := range rows.Columns {
		kinds[i] = dialect.ParseType(column.Type).Kind
	}
	surplus := map[string]int64{}
	for _, row := range rows.Values {
		cells := make([]string, len(row)-1)
		for i := 1; i < len(row); i++ {
			cells[i-1] = rows.Columns[i].Name + "=" + canonical(row[i], kinds[i])
		}
		surplus[strings.Join(cells, ", ")] += adapters.Int(row[0])
	}
	var differing []string
	for row, count := range surplus {
		for range max(count, -count) {
			differing = append(differing, row)
		}
	}
	// Sorted, a row mostly stands beside the one that it should have been.
	slices.Sort(differing)
	for _, row := range differing[:min(len(differing), shownDifferences)] {
		if surplus[row] > 0 {
			lines = append(lines, "actual:   "+row)
		} else {
			lines = append(lines, "expected: "+row)
		}
	}
	if more := len(differing) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// canonical spells two values of a column alike only if they are equal.
func canonical(value any, kind schema.Kind) string {
	switch value := value.(type) {
	case string:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case float64:
		return fmt.Sprint(value + 0) // Adding zero takes the sign off a negative zero.
	case json.Number:
		if number, ok := new(big.Rat).SetString(value.String()); ok {
			digits, _ := number.FloatPrec()
			return number.FloatString(digits)
		}
	}
	return adapters.Show(value, kind == schema.Date)
}
