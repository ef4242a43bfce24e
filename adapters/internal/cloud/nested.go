package cloud

import (
	"strconv"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Nested converts lists and structs part by part, for a warehouse whose CAST
// would pair struct fields by position.
type Nested struct {
	Syntax parse.Dialect
	// Cast converts anything else, and NULL.
	Cast func(expr string, to schema.Type) string
	// Struct makes a struct from the values of its fields.
	Struct func(fields []schema.Field, values []string) string
	// List makes a list from another, given the new value of the element called variable.
	List func(list, variable, value string) string
}

// Convert does the job of adapters.Expressions' Convert.
func (n Nested) Convert(expr string, from, to schema.Type) string {
	return n.convert(expr, from, to, 0)
}

func (n Nested) convert(expr string, from, to schema.Type, depth int) string {
	var made string
	switch {
	case from.Text == to.Text:
		return expr
	case from.Kind == schema.List && to.Kind == schema.List:
		variable := "_moult_e" + strconv.Itoa(depth)
		made = n.List(expr, variable, n.convert(variable, *from.Element, *to.Element, depth+1))
	case from.Kind == schema.Struct && to.Kind == schema.Struct:
		made = n.Struct(to.Fields, standard.Map(to.Fields, func(field schema.Field) string {
			old, found := from.Field(field.Name)
			if !found {
				return n.Cast("NULL", field.Type)
			}
			return n.convert("("+expr+")."+n.Syntax.Quote(field.Name), old, field.Type, depth)
		}))
	default:
		return n.Cast(expr, to)
	}
	return "CASE WHEN (" + expr + ") IS NOT NULL THEN " + made + " END"
}
