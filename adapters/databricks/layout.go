package databricks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	mappingMode      = "delta.columnMapping.mode"
	constraintPrefix = "delta.constraints."
	changeFeed       = "delta.enableChangeDataFeed"
	statsColumns     = "delta.dataSkippingStatsColumns"
	ownPrefix        = "moult."
)

const maxClusterColumns = 4

// layout is what a CREATE TABLE says after the columns.
type layout struct {
	partitionBy, clusterBy []string
	// autoClusters leaves the choice of clustering columns to Databricks.
	autoClusters bool
	comment      string
	properties   map[string]string
}

// newLayout is that of a table which moult creates.
func newLayout() layout { return layout{properties: map[string]string{mappingMode: "name"}} }

func (l layout) clauses(d *dialect) string {
	text := " USING DELTA"
	if len(l.partitionBy) > 0 {
		text += " PARTITIONED BY (" + d.List("", l.partitionBy) + ")"
	}
	if l.autoClusters {
		text += " CLUSTER BY AUTO"
	} else if len(l.clusterBy) > 0 {
		// A clustering column may be a struct's field, and is then a path.
		text += " CLUSTER BY (" + strings.Join(l.clusterBy, ", ") + ")"
	}
	if l.comment != "" {
		text += " COMMENT " + literal(l.comment)
	}
	if len(l.properties) > 0 {
		text += " TBLPROPERTIES (" + strings.Join(standard.Map(slices.Sorted(maps.Keys(l.properties)),
			func(key string) string {
				return literal(key) + " = " + literal(l.properties[key])
			}), ", ") + ")"
	}
	return text
}

// detail is a table as DESCRIBE DETAIL gives it.
type detail struct {
	layout
	id, format string
	features   []string
	// own holds the properties that moult set, which no copy inherits.
	own map[string]string
}

// bookkeeping starts the properties that Delta sets itself and takes from nobody else.
var bookkeeping = []string{
	"delta.columnMapping.maxColumnId", "delta.rowTracking.materialized", "delta.inCommitTimestampEnablement",
	"delta.lastCommitTimestamp", "delta.lastUpdateVersion", "clusteringColumns", "clusterByAuto", "io.unitycatalog.",
	"ucTableId",
}

func (d *dialect) detail(ctx context.Context, c adapters.Conn, table schema.Relation) (detail, error) {
	rows, err := c.Query(ctx, "DESCRIBE DETAIL "+d.Name(table))
	if err != nil {
		return detail{}, err
	}
	fields := map[string]any{}
	for _, row := range rows.Values {
		for i, column := range rows.Columns {
			fields[column.Name] = row[i]
		}
	}
	texts := func(name string) []string {
		list, _ := fields[name].([]any)
		return standard.Map(list, adapters.Text)
	}
	properties, isMap := fields["properties"].(map[string]any)
	if !isMap && fields["properties"] != nil {
		return detail{}, &adapters.Error{Message: fmt.Sprintf("the properties of %s cannot be read", table), Offset: -1}
	}
	found := detail{id: adapters.Text(fields["id"]), format: adapters.Text(fields["format"]),
		features: texts("tableFeatures"), own: map[string]string{}}
	found.layout = layout{
		partitionBy: texts("partitionColumns"), clusterBy: standard.Map(texts("clusteringColumns"), quotedPath),
		autoClusters: fields["clusterByAuto"] == true,
		comment:      adapters.Text(fields["description"]), properties: map[string]string{},
	}
	for key, value := range properties {
		if strings.HasPrefix(key, ownPrefix) {
			found.own[key] = adapters.Text(value)
		} else if !slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			found.properties[key] = adapters.Text(value)
		}
	}
	return found, nil
}

// quotedPath quotes a clustering column as Delta prints it: with dots between the
// parts of a path, and backticks only around a part that has a dot.
func quotedPath(printed string) string {
	if strings.HasPrefix(printed, "`") {
		return printed
	}
	return strings.Join(standard.Map(strings.Split(printed, "."), syntax.Quote), ".")
}

// readAsIceberg reports whether the table is held to the changes that Iceberg has.
func (t detail) readAsIceberg() bool {
	return slices.ContainsFunc(t.features, func(feature string) bool { return strings.HasPrefix(feature, "icebergCompat") })
}

func (t detail) mapsColumns() bool {
	return t.properties[mappingMode] == "name" || t.properties[mappingMode] == "id"
}
