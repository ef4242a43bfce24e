package ducklake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// limit is a type of which Parquet files hold only some values. DuckDB writes most of
// the others changed, without an error. Rows that are inlined in the catalog keep them
// only until they are flushed.
type limit struct {
	types []string
	// exceeded is a condition, and a format that takes the value.
	exceeded string
	// holds says which values fit, and remedy what to do about the others.
	holds, remedy string
}

var limits = []limit{
	{
		types: []string{"INTERVAL"},
		// The files count months, days and milliseconds, with no sign. DuckDB 2.0 writes 24 hours
		// as a day, which they are not where clocks change, and 1.5 lets their count overflow.
		exceeded: "(contains(CAST(%[1]s AS VARCHAR), '-') OR microsecond(%[1]s) %% 1000 <> 0 OR hour(%[1]s) >= 24)",
		holds:    "an INTERVAL only in whole milliseconds, with no negative part, and with less than 24 hours beside its days",
		remedy:   "Store it as a number, such as epoch_us(%[1]s), or as text.",
	},
	{
		types:    []string{"TIME WITH TIME ZONE", "TIMETZ"},
		exceeded: "(date_part('timezone', %[1]s) <> 0)",
		holds:    "a TIMETZ only in UTC",
		remedy:   "Store timezone('UTC', %[1]s), or store it as text.",
	},
	{
		// moult makes no such column, but may adopt one.
		types:    []string{"HUGEINT", "UHUGEINT"},
		exceeded: "(TRY_CAST(CAST(abs(%[1]s) AS DOUBLE) AS UHUGEINT) IS DISTINCT FROM CAST(abs(%[1]s) AS UHUGEINT))",
		holds:    "a HUGEINT only as a DOUBLE",
		remedy:   "Make the table again with %[1]s as DECIMAL(38,0).",
	},
}

// asWritten reads types without replacing any.
var asWritten = duckdb.Adapter.Dialect

// within is a condition: a value of type t is beyond the limit, or has such a part.
// It is empty if the type has no part that could be.
func (l limit) within(value string, t schema.Type, depth int) string {
	anyItem := func(list string, element schema.Type) string {
		item := fmt.Sprint("_moult_item_", depth)
		if condition := l.within(item, element, depth+1); condition != "" {
			return "list_contains([" + condition + " FOR " + item + " IN " + list + "], true)"
		}
		return ""
	}
	var parts []string
	switch name := strings.ToUpper(t.Text); {
	case t.Kind == schema.List:
		return anyItem(value, *t.Element)
	case t.Kind == schema.Struct:
		for _, field := range t.Fields {
			parts = append(parts, l.within("struct_extract("+value+", "+text(field.Name)+")", field.Type, depth))
		}
	case strings.HasPrefix(name, "MAP("):
		if _, types, _ := spelling.Items(t.Text); len(types) == 2 {
			parts = []string{anyItem("map_keys("+value+")", asWritten.ParseType(types[0])),
				anyItem("map_values("+value+")", asWritten.ParseType(types[1]))}
		}
	case slices.Contains(l.types, name):
		return fmt.Sprintf(l.exceeded, value)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " OR ")
}

func (l limit) on(column schema.Column) string {
	return l.within(quote(column.Name), asWritten.ParseType(column.Type), 0)
}

func isLimited(column schema.Column) bool {
	return slices.ContainsFunc(limits, func(l limit) bool { return l.on(column) != "" })
}

// misfit is a value that is beyond a limit.
type misfit struct {
	limit
	column, value string
}

// findMisfit looks in something that can stand in a FROM clause. It asks nothing
// unless a column has a limited type.
func findMisfit(ctx context.Context, c adapters.Conn, from string, columns []schema.Column) (*misfit, error) {
	for _, column := range columns {
		for _, l := range limits {
			condition := l.on(column)
			if condition == "" {
				continue
			}
			rows, err := c.Query(ctx, "SELECT left(CAST("+quote(column.Name)+" AS VARCHAR), 200) FROM "+from+" WHERE "+
				condition+" LIMIT 1")
			if err != nil {
				return nil, err
			}
			if len(rows.Values) > 0 {
				return &misfit{l, column.Name, adapters.Text(rows.First())}, nil
			}
		}
	}
	return nil, nil
}

// checkValues fails if the lake would change a value of rows that are about to enter it.
func checkValues(ctx context.Context, c adapters.Conn, from string, columns []schema.Column) error {
	m, err := findMisfit(ctx, c, from, columns)
	if m == nil {
		return err
	}
	return diag.LossyCast.Errorf("the column %s has the value %s, and DuckLake's files hold %s", m.column, m.value, m.holds).
		WithHint("Nothing was written. "+m.remedy, quote(m.column))
}

func (m *misfit) inStoredRows(table schema.Relation) error {
	return diag.LossyCast.Errorf("rewriting the rows of %s would change the value %s of its column %s: "+
		"DuckLake's files hold %s", table, m.value, m.column, m.holds).
		WithHint("Nothing was changed. Copy such values into a column of text, and update or delete them in this one.")
}
