package report

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

var plainColumns = table.Style{Box: table.BoxStyle{PaddingRight: "  "}}

// Columns aligns rows of cells, with two spaces between columns, and gives a line for each row.
// The columns whose indexes are listed are aligned on the right. Every cell is made Harmless.
func Columns(rows [][]string, rightAligned ...int) []string {
	if len(rows) == 0 {
		return nil
	}
	writer := table.NewWriter()
	writer.SetStyle(plainColumns)
	var configs []table.ColumnConfig
	for _, index := range rightAligned {
		configs = append(configs, table.ColumnConfig{Number: index + 1, Align: text.AlignRight})
	}
	writer.SetColumnConfigs(configs)
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = Harmless(cell)
		}
		writer.AppendRow(cells)
	}
	lines := strings.Split(writer.Render(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}
