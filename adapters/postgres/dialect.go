package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const grammar = parse.Postgres

var (
	quote = grammar.Quote
	text  = grammar.QuoteString
)

type dialect struct{ standard.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	names := map[string]schema.Type{"FLOAT": {Kind: schema.Float, Bits: 64}}
	d.Dialect = standard.Dialect{
		Self:    d,
		Grammar: grammar,
		Can: adapters.Capabilities{
			TransactionalDDL: true, Transactions: true, ViewsKeepColumns: true, LookupsNeedIndexes: true,
			MaterializedViews: true, MaxNameBytes: 63, MaxDecimalDigits: 1000,
		},
		// The loser of a race meets the catalog's unique index, or the winner's object.
		Raced: func(err error) bool {
			return slices.Contains([]string{"23505", "42P06", "42P07", "42710"}, sqlState(err))
		},
		Types: standard.Types{
			Names:        names,
			Integers:     standard.Parsed(names, "smallint", "integer", "bigint"),
			Floats:       standard.Parsed(names, "real", "double precision"),
			Timestamps:   standard.Parsed(names, "timestamp without time zone"),
			TimestampTZs: standard.Parsed(names, "timestamp with time zone"),
			Boolean:      "boolean", Date: "date",
			Decimal: "numeric(%d,%d)", AnyDecimal: "numeric",
			Text: "text", SizedText: "character varying(%d)",
			List: "%s[]",
		},
	}
	return d
}

// These types have no =, or one that compares areas or lengths.
var withoutEquality = []string{"json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"}

// Equatable implements adapters.Expressions.
func (d *dialect) Equatable(typ string) bool {
	return !slices.Contains(withoutEquality, strings.ToLower(strings.TrimRight(typ, "[]")))
}

func (d *dialect) comparable(expr, typ string) string {
	if d.Equatable(typ) {
		return "(" + expr + ")"
	}
	return standard.Cast(expr, "text")
}

// Exact implements adapters.Expressions. Every type has a text, and "C" compares its bytes.
func (d *dialect) Exact(expr, typ string) string {
	if standard.ExactAlready(d.ParseType(typ)) {
		return "(" + expr + ")"
	}
	return "(" + standard.Cast(expr, "text") + ` COLLATE "C")`
}

// Convert implements adapters.Expressions. There is no cast from one enum to another, but their labels are text.
func (d *dialect) Convert(expr, from, to string) string {
	if from != to && d.mayBeEnum(from) && d.mayBeEnum(to) {
		expr = standard.Cast(expr, "text")
	}
	return d.Dialect.Convert(expr, from, to)
}

// mayBeEnum is also true of types such as uuid, which lose nothing on the way through text.
func (d *dialect) mayBeEnum(typ string) bool {
	typ = strings.TrimRight(typ, "[]")
	return d.ParseType(typ).Kind == schema.Other && d.Equatable(typ) && !strings.EqualFold(typ, "jsonb")
}

// SameKey implements adapters.Expressions. IS NOT DISTINCT FROM would compare every
// row with every other. Here the planner can hash the first half, as NULLs in
// arrays are equal, or look the second half up in an index.
func (d *dialect) SameKey(a, b, typ string) string {
	a, b = d.comparable(a, typ), d.comparable(b, typ)
	// Arrays compare only if they are of one type.
	hashed := d.hashedAs(typ)
	return fmt.Sprintf("(ARRAY[%s] = ARRAY[%s] AND (%[3]s = %[4]s OR %[3]s IS NULL AND %[4]s IS NULL))",
		standard.Cast(a, hashed), standard.Cast(b, hashed), a, b)
}

// hashedAs is a type of typ's family that neither side of a join overflows.
func (d *dialect) hashedAs(typ string) string {
	switch kind := d.ParseType(typ).Kind; {
	case kind == schema.Text || !d.Equatable(typ):
		return "text"
	case kind == schema.Integer:
		return "bigint"
	case kind == schema.Decimal:
		return "numeric"
	}
	return typ
}
