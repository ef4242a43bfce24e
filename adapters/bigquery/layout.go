package bigquery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const maxClusterColumns = 4

// layout is a table's partitioning and clustering.
type layout struct {
	// column partitions the table, by a unit of time or by ranges of integers.
	column  string
	unit    bigquery.TimePartitioningType
	ranges  bigquery.RangePartitioningRange
	cluster []string
}

func layoutOf(table *bigquery.TableMetadata) (l layout) {
	if by := table.TimePartitioning; by != nil {
		l.column, l.unit = by.Field, cmp.Or(by.Type, bigquery.DayPartitioningType)
	}
	if by := table.RangePartitioning; by != nil && by.Range != nil {
		l.column, l.ranges = by.Field, *by.Range
	}
	if table.Clustering != nil {
		l.cluster = table.Clustering.Fields
	}
	return l
}

// layoutFor is a model's layout. A partition is a day, unless the old table is
// partitioned by the same column in another way.
func (d *dialect) layoutFor(
	table schema.Relation, storage schema.Storage, columns []schema.Column, old layout,
) (layout, error) {
	l := layout{cluster: storage.ClusterBy}
	if len(storage.PartitionBy) > 1 || len(l.cluster) > maxClusterColumns {
		return l, diag.LayoutUnsupported.Errorf("%s has too many columns in partition_by or cluster_by", table).
			WithHint("BigQuery partitions a table by one column, and clusters it by up to %d.", maxClusterColumns)
	}
	if len(storage.PartitionBy) == 0 {
		return l, nil
	}
	column, _ := d.Find(columns, storage.PartitionBy[0])
	typ := d.ParseType(column.Type)
	l.column = column.Name
	switch same := d.SameName(old.column, column.Name); {
	case standard.IsTime(typ) && same && old.unit != "":
		l.unit = old.unit
	case standard.IsTime(typ):
		l.unit = bigquery.DayPartitioningType
	case typ.Kind == schema.Integer && same && old.unit == "":
		l.ranges = old.ranges
	default:
		return l, diag.LayoutUnsupported.Errorf("%s cannot be partitioned by %s, which is no date or timestamp", table,
			storage.PartitionBy[0]).
			WithHint("Move the column to cluster_by.")
	}
	return l, nil
}

func (l layout) equal(other layout) bool {
	return strings.EqualFold(l.column, other.column) && l.unit == other.unit && l.ranges == other.ranges &&
		slices.EqualFunc(l.cluster, other.cluster, strings.EqualFold)
}

func (l layout) clusters(column string) bool {
	return schema.Naming{Syntax: syntax}.Has(l.cluster, column)
}

func (l layout) clauses(d *dialect, columns []schema.Column) (text string) {
	column, _ := d.Find(columns, l.column)
	switch name, typ := syntax.Quote(l.column), strings.ToUpper(column.Type); {
	case l.column == "":
	case l.unit == "":
		text = fmt.Sprintf(" PARTITION BY RANGE_BUCKET(%s, GENERATE_ARRAY(%d, %d, %d))", name, l.ranges.Start,
			l.ranges.End, l.ranges.Interval)
	case typ == "DATE" && l.unit == bigquery.DayPartitioningType:
		text = " PARTITION BY " + name
	default:
		text = fmt.Sprintf(" PARTITION BY %s_TRUNC(%s, %s)", typ, name, l.unit)
	}
	if len(l.cluster) > 0 {
		text += " CLUSTER BY " + d.List("", l.cluster)
	}
	return text
}

// unordered hides a query's ORDER BY, for which BigQuery would refuse a layout. WITH
// RECURSIVE cannot stand in a subquery.
func unordered(query string) string {
	tokens, _ := parse.Lex(query, syntax)
	has := func(word string) bool {
		return slices.ContainsFunc(tokens, func(t parse.Token) bool { return t.Key == word })
	}
	if !has("ORDER") || has("RECURSIVE") {
		return query
	}
	return "SELECT * FROM (\n" + query + "\n) AS _moult_unordered"
}

// options gives a new table an expiry and an old table's settings. The partition settings carry over only if the
// partitioning is the same.
func options(old *bigquery.TableMetadata, samePartitions bool, e expiry) string {
	items := e.options()
	if old.Description != "" {
		items = append(items, "description = "+syntax.QuoteString(old.Description))
	}
	if len(old.Labels) > 0 {
		items = append(items, "labels = ["+strings.Join(standard.Map(slices.Sorted(maps.Keys(old.Labels)),
			func(key string) string {
				return "(" + syntax.QuoteString(key) + ", " + syntax.QuoteString(old.Labels[key]) + ")"
			}), ", ")+"]")
	}
	if old.EncryptionConfig != nil && old.EncryptionConfig.KMSKeyName != "" {
		items = append(items, "kms_key_name = "+syntax.QuoteString(old.EncryptionConfig.KMSKeyName))
	}
	if samePartitions && old.RequirePartitionFilter {
		items = append(items, "require_partition_filter = TRUE")
	}
	return optionList(items)
}

func optionList(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " OPTIONS (" + strings.Join(items, ", ") + ")"
}
