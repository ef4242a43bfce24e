package adapter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// column is dbt's Column. It never changes.
type column struct {
	adapter     *Adapter
	name, dtype string
	// These are None or an integer.
	charSize, precision, scale jinja.Value
}

func (c *column) is(family []string) bool { return slices.Contains(family, strings.ToLower(c.dtype)) }
func (c *column) types() *columnTypes     { return &typesOf[c.adapter.syntax] }
func (c *column) isString() bool          { return c.is(c.types().texts) }

func (c *column) stringSize() int {
	if size, ok := c.charSize.(int); ok && c.dtype != "text" {
		return size
	}
	return c.types().defaultSize
}

func (c *column) dataType() string {
	syntax := c.adapter.syntax
	switch lower := strings.ToLower(c.dtype); {
	case syntax == parse.BigQuery || syntax == parse.Databricks:
		return c.dtype
	case syntax == parse.Postgres && (lower == "text" || lower == "character varying" && c.charSize == nil):
		return c.dtype
	case syntax == parse.TSQL && c.isString():
		return c.dtype + "(" + tsqlSize(c.stringSize()) + ")"
	case c.isString():
		return c.adapter.stringType(c.stringSize())
	case c.is(c.types().decimals):
		return numericType(c.dtype, c.precision, c.scale)
	}
	return c.dtype
}

func (c *column) canExpandTo(other *column) bool {
	return c.isString() && other.isString() && other.stringSize() > c.stringSize()
}

func (c *column) isStruct() bool { return strings.HasPrefix(strings.ToLower(c.dtype), "struct") }

// fields returns the fields of a struct, and nothing for any other type.
func (c *column) fields() []*column {
	var fields []*column
	for _, field := range structFields(c.dtype) {
		fields = append(fields, &column{adapter: c.adapter, name: field.Name, dtype: field.Type})
	}
	return fields
}

// flatten returns the leaves of a struct under dotted names, or else the column itself.
func (c *column) flatten() []*column {
	fields := c.fields()
	if len(fields) == 0 {
		return []*column{c}
	}
	var leaves []*column
	for _, field := range fields {
		field.name = c.name + "." + field.name
		leaves = append(leaves, field.flatten()...)
	}
	return leaves
}

func (c *column) TypeName() string { return c.adapter.class + "Column" }
func (c *column) Key() string      { return c.String() }
func (c *column) Repr() string     { return c.String() }

func (c *column) String() string {
	names := []string{"column", "dtype", "char_size", "numeric_precision", "numeric_scale"}
	values := []jinja.Value{c.name, c.dtype, c.charSize, c.precision, c.scale}
	if c.adapter.syntax == parse.DuckDB {
		names, values = append(names, "fields"), append(values, c.fields())
	}
	return dataclassRepr(c.TypeName(), names, values)
}

func (c *column) Attr(name string) (jinja.Value, bool) {
	types := c.types()
	hasStructs := c.adapter.syntax == parse.DuckDB || c.adapter.syntax == parse.BigQuery
	switch name {
	case "name", "column":
		return c.name, true
	case "dtype":
		return c.dtype, true
	case "data_type":
		return c.dataType(), true
	case "quoted":
		return c.adapter.Quote(c.name), true
	case "char_size":
		return c.charSize, true
	case "numeric_precision":
		return c.precision, true
	case "numeric_scale":
		return c.scale, true
	case "is_string":
		return constant(c.isString()), true
	case "is_integer":
		return constant(c.is(types.integers)), true
	case "is_float":
		return constant(c.is(types.floats)), true
	case "is_numeric":
		return constant(c.is(types.decimals)), true
	case "is_number":
		return constant(c.is(types.integers) || c.is(types.floats) || c.is(types.decimals)), true
	case "is_struct":
		return constant(c.isStruct()), hasStructs
	case "fields":
		return c.fields(), hasStructs
	case "flatten":
		return constant(c.flatten()), hasStructs
	case "mode":
		if strings.HasPrefix(c.dtype, "ARRAY<") {
			return "REPEATED", c.adapter.syntax == parse.BigQuery
		}
		return "NULLABLE", c.adapter.syntax == parse.BigQuery
	case "string_size":
		return jinja.Func(c.stringSizeMethod), true
	case "literal":
		return jinja.Func(c.literal), true
	case "can_expand_to":
		return jinja.Func(c.canExpandToMethod), true
	}
	return columnClass{c.adapter}.Attr(name)
}

func (c *column) stringSizeMethod(call *jinja.Call) (jinja.Value, error) {
	if !c.isString() {
		return nil, fmt.Errorf("column %s of type %s has no string_size(); ask is_string() first", c.name, c.dtype)
	}
	return c.stringSize(), call.Bind()
}

func (c *column) literal(call *jinja.Call) (jinja.Value, error) {
	text, err := printedArgument(call, "value")
	if c.adapter.syntax == parse.DuckDB || c.adapter.syntax == parse.Postgres || c.adapter.syntax == parse.Snowflake {
		return text + "::" + c.dataType(), err
	}
	return "cast(" + text + " as " + c.dataType() + ")", err
}

func (c *column) canExpandToMethod(call *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	if err := call.Bind("other_column", &v); err != nil {
		return nil, err
	}
	other, ok := v.(*column)
	if !ok {
		return nil, wrongType("other_column", "a column", v)
	}
	return c.canExpandTo(other), nil
}

// printedArgument returns a call's only argument as a template would print it.
func printedArgument(call *jinja.Call, name string) (string, error) {
	var v jinja.Value
	if err := call.Bind(name, &v); err != nil {
		return "", err
	}
	text, err := jinja.ToStr(v)
	return text.String(), err
}
