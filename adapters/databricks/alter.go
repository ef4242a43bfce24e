package databricks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// table is a cloud.Table.
type table struct {
	detail
	d    *dialect
	c    adapters.Conn
	name schema.Relation
	// copyable spares asking again for each column that one copy changes.
	copyable bool
}

func (d *dialect) table(ctx context.Context, c adapters.Conn, name schema.Relation) (*table, error) {
	found, err := d.detail(ctx, c, name)
	return &table{detail: found, d: d, c: c, name: name}, err
}

func (d *dialect) reader() cloud.Reader {
	return func(ctx context.Context, c adapters.Conn, name schema.Relation) (cloud.Table, error) {
		return d.table(ctx, c, name)
	}
}

// Refusal implements adapters.Operations.
func (d *dialect) Refusal(
	ctx context.Context, c adapters.Conn, name schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	return d.reader().Refusal(ctx, c, name, change)
}

// Alter implements adapters.Operations.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	return d.reader().Alter(ctx, c, d.Dialect, a)
}

func (t *table) alter() string { return "ALTER TABLE " + t.d.Name(t.name) }

// mappedOnly are the characters that a column's name may hold only with column mapping.
const mappedOnly = " ,;{}()\n\t="

// Refusal implements cloud.Table.
func (t *table) Refusal(ctx context.Context, change adapters.Change) (*adapters.Refusal, error) {
	name, kind := change.Column.Name, change.Kind
	removesName := kind == adapters.Rename || kind == adapters.Drop
	switch {
	case t.format != "delta":
		return &adapters.Refusal{
			Reason: "it is a " + t.format + " table, not a Delta table",
			Remedy: "Convert it first: CONVERT TO DELTA " + t.d.Name(t.name) + ";",
		}, nil
	case !t.mapsColumns() && (removesName || kind == adapters.Add && strings.ContainsAny(name, mappedOnly)):
		return t.needs("column mapping",
			"'"+mappingMode+"' = 'name', 'delta.minReaderVersion' = '2', 'delta.minWriterVersion' = '5'"), nil
	case kind == adapters.Drop && t.laysOut(name):
		return &adapters.Refusal{
			Reason: "the table is partitioned or clustered by it",
			Remedy: "Keep the column in the model, or lay the table out by other columns first.",
		}, nil
	case removesName && t.constrained(name) != nil:
		return t.constrained(name), nil
	case kind == adapters.Drop:
		return t.policyRefusal(ctx, name)
	case kind == adapters.Rename:
		return nil, nil
	}
	typ := change.Column.Type
	if kind == adapters.Retype {
		typ = change.To
	}
	if strings.Contains(strings.ToUpper(typ), "TIMESTAMP_NTZ") && !slices.Contains(t.features, "timestampNtz") {
		return t.needs("the feature for TIMESTAMP_NTZ", "'delta.feature.timestampNtz' = 'supported'"), nil
	}
	if kind == adapters.Add || t.InPlace(change) {
		return nil, nil
	}
	return t.rewriteRefusal(ctx, change)
}

func (t *table) rewriteRefusal(ctx context.Context, change adapters.Change) (*adapters.Refusal, error) {
	var otherWay string
	if t.widens(change) {
		otherWay = "\nOr let Delta widen it in place: " + t.alter() +
			" SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true');"
	}
	if t.mapsColumns() && t.properties[changeFeed] == "true" {
		return &adapters.Refusal{
			Reason: "this change of type takes a copy of the table, which Delta does not allow with a change data feed",
			Remedy: t.d.pauseFeed(t.name) + otherWay,
		}, nil
	}
	if refusal, err := t.policyRefusal(ctx, change.Column.Name); refusal != nil || err != nil || t.copyable {
		return refusal, err
	}
	if lost, err := t.beyondCopy(ctx); len(lost) > 0 || err != nil {
		return cloud.CopyWouldLose(lost, otherWay), err
	}
	refusal, err := t.d.CopyRefusal(ctx, t.c, t.name)
	if refusal != nil {
		refusal.Reason = "this change of type takes a copy of the table, and " + refusal.Reason
		refusal.Remedy += otherWay
	}
	t.copyable = refusal == nil && err == nil
	return refusal, err
}

// policyRefusal refuses to remake a column that the table's filter or a mask needs. One that
// is dropped and added again has no mask, and another type may not suit the function.
func (t *table) policyRefusal(ctx context.Context, column string) (*adapters.Refusal, error) {
	described, err := t.d.describe(ctx, t.c, t.name)
	for _, s := range accessPolicies(described) {
		if s.needs(t.d, column) {
			return &adapters.Refusal{Reason: s.String() + " needs it", Remedy: s.remedy(t.d, t.name)}, nil
		}
	}
	return nil, err
}

func (t *table) needs(feature, properties string) *adapters.Refusal {
	return &adapters.Refusal{
		Reason: "the Delta table does not have " + feature,
		Remedy: "Run this, then build again. It raises the table's protocol, which can stop older and streaming readers:\n" +
			t.alter() + " SET TBLPROPERTIES (" + properties + ");",
	}
}

func (d *dialect) pauseFeed(table schema.Relation) string {
	return "Turn the feed off, build, and turn it on again. Its readers then have to start afresh:\n" +
		"ALTER TABLE " + d.Name(table) + " SET TBLPROPERTIES ('" + changeFeed + "' = 'false');"
}

func (t *table) laysOut(column string) bool {
	return slices.ContainsFunc(t.partitionBy, func(name string) bool { return t.d.SameName(name, column) }) ||
		slices.ContainsFunc(t.clusterBy, func(path string) bool { return t.d.Mentions(path, column) })
}

func (t *table) constrained(column string) *adapters.Refusal {
	for _, key := range slices.Sorted(maps.Keys(t.properties)) {
		if name, isCheck := strings.CutPrefix(key, constraintPrefix); isCheck && t.d.Mentions(t.properties[key], column) {
			return &adapters.Refusal{
				Reason: fmt.Sprintf("the constraint %s checks it (%s)", name, t.properties[key]),
				Remedy: "Drop the constraint, build, and add it again:\n" + t.alter() + " DROP CONSTRAINT " +
					syntax.Quote(name) + ";",
			}
		}
	}
	return nil
}

// notCopied is what CREATE OR REPLACE ... AS SELECT leaves behind.
var notCopied = map[string]string{
	"NOT NULL": "NOT NULL constraints", "PRIMARY KEY": "keys", "FOREIGN KEY": "keys", "GENERATED ALWAYS": "generated columns",
	"GENERATED BY": "generated columns",
}

func (t *table) beyondCopy(ctx context.Context) ([]string, error) {
	definition, err := t.c.Query(ctx, "SHOW CREATE TABLE "+t.d.Name(t.name))
	if classOf(err) == "DELTA_OPERATION_NOT_ALLOWED" {
		// Delta outside Databricks shows no definition, and has no keys.
		err = nil
	}
	if err != nil {
		return nil, err
	}
	lost := cloud.Clauses(adapters.Text(definition.First()), syntax, notCopied)
	if slices.Contains(t.features, "allowColumnDefaults") {
		lost = append(lost, "column defaults")
	}
	return lost, nil
}

// widens reports whether Delta's type widening covers a change.
func (t *table) widens(change adapters.Change) bool {
	from, to := t.d.ParseType(change.Column.Type), t.d.ParseType(change.To)
	if t.readAsIceberg() && (from.Kind != to.Kind || from.Scale != to.Scale) {
		return false
	}
	if from.Kind == schema.Integer && to.Kind == schema.Decimal {
		// Delta stores each smaller integer as an INT, and counts 20 digits for a BIGINT.
		return to.Precision-to.Scale >= 20 || from.Bits <= 32 && to.Precision-to.Scale >= 10
	}
	return slices.Contains([]schema.Kind{schema.Integer, schema.Float, schema.Decimal, schema.Date}, from.Kind) &&
		schema.Holds(to, from) &&
		(from.Kind != schema.Decimal || to.Kind == schema.Decimal)
}

// InPlace implements cloud.Table.
func (t *table) InPlace(change adapters.Change) bool {
	from, to := t.d.ParseType(change.Column.Type), t.d.ParseType(change.To)
	if from.Kind == schema.Text {
		return schema.Holds(to, from)
	}
	return t.properties["delta.enableTypeWidening"] == "true" && t.widens(change) &&
		!t.laysOut(change.Column.Name) && t.constrained(change.Column.Name) == nil
}

// Statements implements cloud.Table.
func (t *table) Statements(changes []adapters.Change) []string {
	columns := standard.Map(changes, func(c adapters.Change) schema.Column { return c.Column })
	switch changes[0].Kind {
	case adapters.Add:
		return []string{t.alter() + " ADD COLUMNS (" + t.d.Definitions(columns) + ")"}
	case adapters.Drop:
		return []string{t.alter() + " DROP COLUMNS (" + t.d.List("", schema.Names(columns)) + ")"}
	case adapters.Retype:
		return standard.Map(changes, func(c adapters.Change) string {
			return t.alter() + " ALTER COLUMN " + syntax.Quote(c.Column.Name) + " TYPE " + c.To
		})
	}
	return standard.Map(changes, func(c adapters.Change) string { return t.d.AlterStatement(t.name, c) })
}

// Rewrite implements cloud.Table. The table keeps its identity, grants and history.
func (t *table) Rewrite(_ []schema.Column, query string) string {
	return t.d.createAs("CREATE OR REPLACE TABLE", t.name, t.layout, query)
}
