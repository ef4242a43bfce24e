package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// The project is ten layers of models. Each joins two of the layer before, or the two
// sources, and adds up their ten value columns.
const (
	layerCount = 10
	valueCount = 10
	sourceRows = 1000
	modulus    = 997
	firstDay   = "2024-01-01"
)

var layerSources = []string{"src_a", "src_b"}

// cell is model i of a layer. It reads models i and partner of the layer before.
type cell struct {
	kind    kind
	partner int
}

type layers [layerCount][]cell

// newLayers is the same for the same count: half views, 30% tables, 20% incremental.
func newLayers(models int) (all layers) {
	random, width := rand.New(rand.NewPCG(1, 1)), models/layerCount
	mix := []kind{view, view, view, view, view, table, table, table, incremental, incremental}
	for layer := range all {
		for i, shuffled := range random.Perm(width) {
			all[layer] = append(all[layer], cell{mix[shuffled*len(mix)/width], (i + 1 + random.IntN(width-1)) % width})
		}
	}
	return all
}

func modelName(layer, i int) string { return fmt.Sprintf("m%d_%03d", layer, i) }

func valueColumns() (names []string) {
	for k := range valueCount {
		names = append(names, fmt.Sprint("c", k+1))
	}
	return names
}

// model adds a constant to each sum, which is i unless the model has been edited.
func (all layers) model(t *tool, layer, i, constant int) model {
	inputs, spelling := layerSources, t.source
	if layer > 0 {
		inputs, spelling = []string{modelName(layer-1, i), modelName(layer-1, all[layer][i].partner)}, t.ref
	}
	sums := each(fmt.Sprintf(",\n    (a.%%[1]s + b.%%[1]s + %d) %%%% %d AS %%[1]s", constant, modulus), valueColumns())
	return model{
		name: modelName(layer, i), kind: all[layer][i].kind, inputs: inputs,
		query: fmt.Sprintf("WITH j AS (\n  SELECT a.id, a.ds%s\n  FROM %s AS a\n  JOIN %s AS b ON a.id = b.id\n)\n"+
			"SELECT id, ds%s\nFROM j\n",
			sums, fmt.Sprintf(spelling, inputs[0]), fmt.Sprintf(spelling, inputs[1]), each(", %s", valueColumns())),
	}
}

func (all layers) files(t *tool) map[string]string {
	files := t.settings(layerSources)
	for layer, cells := range all {
		for i := range cells {
			path, text := t.file(all.model(t, layer, i, i))
			files[path] += text
		}
	}
	return files
}

func loadLayerSources() (statements []string) {
	var values strings.Builder
	for k, name := range valueColumns() {
		fmt.Fprintf(&values, ", CAST(n * %d %% %d AS INTEGER) AS %s", k+3, modulus, name)
	}
	for _, source := range layerSources {
		statements = append(statements, fmt.Sprintf(
			"CREATE TABLE raw.%s AS SELECT CAST(n AS INTEGER) AS id, DATE '%s' + CAST(n %% 20 AS INTEGER) AS ds%s FROM "+
				"range(%d) AS r (n)",
			source, firstDay, &values, sourceRows))
	}
	return statements
}

// checks covers up to a hundred models of the last layer, and so all that they read.
// Each value counts with a weight for its row and column.
func (all layers) checks(t *tool) (checks []check) {
	const most = 100
	width := len(all[0])
	sums, before, now := make([]int, width), make([]int, width), make([]int, width)
	for id := range sourceRows {
		for k := range valueCount {
			for i := range before {
				before[i] = id * (k + 3) % modulus
			}
			for _, cells := range all {
				for i, c := range cells {
					now[i] = (before[i] + before[c.partner] + i) % modulus
				}
				before, now = now, before
			}
			for i, value := range before {
				sums[i] += (id + 1) * (k + 1) * value
			}
		}
	}
	weighted := "0"
	for k, name := range valueColumns() {
		weighted += fmt.Sprintf(" + %d * %s", k+1, name)
	}
	for i := 0; i < width; i += (width + most - 1) / most {
		checks = append(checks, check{
			fmt.Sprintf("SELECT count(*), sum((id + 1) * (%s)) FROM %s.%s", weighted, t.schema, modelName(layerCount-1, i)),
			fmt.Sprint(sourceRows, sums[i]),
		})
	}
	return checks
}
