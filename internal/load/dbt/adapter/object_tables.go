package adapter

import (
	"fmt"
	"math"

	"github.com/moult/moult/internal/load/jinja"
)

// The indexes of warehouse.seedTypes.
const (
	textType = iota
	integerType
	numberType
	booleanType
	dateType
	datetimeType
)

// cells returns one column, by name or index, of a table that run_query gave.
func cells(table, key jinja.Value) ([]jinja.Value, error) {
	var columns jinja.Value
	if o, ok := table.(jinja.Object); ok {
		columns, _ = o.Attr("columns")
	}
	indexer, ok := columns.(jinja.Indexer)
	if !ok {
		return nil, wrongType("the table", "the result of a query", table)
	}
	if found, ok := indexer.Index(jinja.ValueOf(key)); ok {
		return jinja.Items(found)
	}
	if list, ok := columns.(jinja.Sequence); ok {
		if i, ok := key.(int); ok && 0 <= i && i < list.Len() {
			return jinja.Items(list.At(i))
		}
	}
	return nil, fmt.Errorf("the table has no column %v", key)
}

// convertType gives the type in which a seed would store a column of a table.
func (o *object) convertType(c *jinja.Call) (jinja.Value, error) {
	var table jinja.Value
	var index int
	if err := c.Bind("agate_table", &table, "col_idx", &index); err != nil {
		return nil, err
	}
	values, err := cells(table, index)
	for _, v := range values {
		if number, ok := v.(jinja.Numeric); ok {
			v = number.Number()
		}
		switch jinja.TypeName(v) {
		case "NoneType", "int":
		case "float":
			if f, _ := v.(float64); f != math.Trunc(f) {
				return o.seedTypes[numberType], nil
			}
		case "bool":
			return o.seedTypes[booleanType], nil
		case "date", "datetime.date":
			return o.seedTypes[dateType], nil
		case "datetime", "datetime.datetime":
			return o.seedTypes[datetimeType], nil
		default:
			return o.seedTypes[textType], nil
		}
	}
	return o.seedTypes[integerType], err
}

// standardizeGrants turns a table of grants into a list of grantees for each privilege.
func (o *object) standardizeGrants(c *jinja.Call) (jinja.Value, error) {
	var table jinja.Value
	if err := c.Bind("grants_table", &table); err != nil {
		return nil, err
	}
	privileges, err := cells(table, "privilege_type")
	if err != nil {
		return nil, err
	}
	grantees, err := cells(table, "grantee")
	if err != nil {
		return nil, err
	}
	grants, lists := &jinja.Dict{}, map[string]*jinja.List{}
	for i, privilege := range privileges {
		name := fmt.Sprint(privilege)
		if lists[name] == nil {
			lists[name] = jinja.NewList()
			grants.Set(name, lists[name])
		}
		lists[name].Append(grantees[i])
	}
	return grants, nil
}
