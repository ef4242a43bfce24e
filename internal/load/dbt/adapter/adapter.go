// Package adapter gives templates what a dbt adapter gives them: relations, columns, the `adapter` and `api`
// objects, and the built-in macros. It reaches a warehouse only through a model.Catalog.
package adapter

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// Adapter is one kind of warehouse as dbt shows it. It is safe for concurrent use.
type Adapter struct {
	*warehouse
	// database is the target's, which completes a relation that names none.
	database string
}

// Quoting says which parts of a relation's name are quoted.
type Quoting struct{ Database, Schema, Identifier bool }

// warehouse holds what differs between dbt's adapters.
type warehouse struct {
	name string
	// parent is the adapter whose macros dispatch tries next, if any.
	parent string
	syntax parse.Dialect
	// class starts the names of the adapter's Python classes, which templates can see.
	class   string
	quoting Quoting
	// quote opens and closes a quoted identifier.
	quote string
	// typeLabels holds the names that Column.translate_type replaces.
	typeLabels map[string]string
	// seedTypes holds the types of text, integer, number, boolean, date and datetime columns.
	seedTypes [6]string

	macrosOnce sync.Once
	macros     []*jinja.Macro
}

var (
	quoteAll    = Quoting{true, true, true}
	textLabel   = map[string]string{"STRING": "TEXT"}
	commonTypes = [6]string{"text", "integer", "float8", "boolean", "date", "timestamp without time zone"}
)

var warehouses = map[string]*warehouse{
	"duckdb": {
		name: "duckdb", syntax: parse.DuckDB, class: "DuckDB", quoting: quoteAll, quote: `"`,
		typeLabels: textLabel, seedTypes: commonTypes,
	},
	"postgres": {
		name: "postgres", syntax: parse.Postgres, class: "Postgres", quoting: quoteAll, quote: `"`,
		typeLabels: textLabel, seedTypes: commonTypes,
	},
	"snowflake": {
		name: "snowflake", syntax: parse.Snowflake, class: "Snowflake", quote: `"`,
		typeLabels: textLabel, seedTypes: commonTypes,
	},
	"bigquery": {
		name: "bigquery", syntax: parse.BigQuery, class: "BigQuery", quoting: quoteAll, quote: "`",
		typeLabels: map[string]string{"TEXT": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64"},
		seedTypes:  [6]string{"string", "int64", "float64", "bool", "date", "datetime"},
	},
	"databricks": {
		name: "databricks", parent: "spark", syntax: parse.Databricks, class: "Databricks", quoting: quoteAll,
		quote: "`", typeLabels: map[string]string{"LONG": "BIGINT"},
		seedTypes: [6]string{"string", "bigint", "double", "boolean", "date", "timestamp"},
	},
	"sqlserver": {
		name: "sqlserver", syntax: parse.TSQL, class: "SQLServer", quoting: quoteAll, quote: `"`,
		typeLabels: map[string]string{
			"STRING": "VARCHAR(8000)", "TIMESTAMP": "DATETIME2(6)", "INTEGER": "INT", "BOOLEAN": "BIT",
		},
		seedTypes: [6]string{"varchar(8000)", "int", "float", "bit", "date", "datetime2(6)"},
	},
}

// For returns the adapter of a profile's type, for a target whose database is as given.
func For(adapterType, database string) (*Adapter, error) {
	w, ok := warehouses[adapterType]
	if !ok {
		return nil, fmt.Errorf("there is no adapter of type %q; the types are %s",
			adapterType, strings.Join(slices.Sorted(maps.Keys(warehouses)), ", "))
	}
	return &Adapter{warehouse: w, database: database}, nil
}

// Type returns the name of dbt's adapter.
func (a *Adapter) Type() string { return a.name }

// Prefixes returns the prefixes that dispatch tries, in order. The last is "default".
func (a *Adapter) Prefixes() []string {
	if a.parent != "" {
		return []string{a.name, a.parent, "default"}
	}
	return []string{a.name, "default"}
}

// Syntax returns the warehouse's dialect.
func (a *Adapter) Syntax() parse.Dialect { return a.syntax }

// DefaultQuoting returns the quoting of a project that sets none.
func (a *Adapter) DefaultQuoting() Quoting { return a.quoting }

// Quote writes a name as adapter.quote does.
func (a *Adapter) Quote(name string) string {
	if a.syntax == parse.BigQuery {
		return a.syntax.Quote(name)
	}
	return a.quote + strings.ReplaceAll(name, a.quote, a.quote+a.quote) + a.quote
}
