package adapter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

var adapterTypes = []string{"duckdb", "postgres", "snowflake", "bigquery", "databricks", "sqlserver"}

func TestEachVariantTakesItsDispatchersParameters(t *testing.T) {
	for _, adapterType := range adapterTypes {
		macros := map[string]*jinja.Macro{}
		for _, macro := range newProject(t, adapterType).adapter.Macros() {
			if macros[macro.Name()] != nil {
				t.Errorf("%s: %s is defined twice", adapterType, macro.Name())
			}
			macros[macro.Name()] = macro
		}
		for name, macro := range macros {
			_, base, isVariant := strings.Cut(name, "__")
			if isVariant && (macros[base] == nil || !slices.Equal(macros[base].Params(), macro.Params())) {
				t.Errorf("%s does not match a macro %s", name, base)
			}
		}
	}
}

func TestCrossDatabaseMacrosParseInEachDialect(t *testing.T) {
	queries := []string{
		"dbt.generate_series(5)", "dbt.date_spine('day', 'a', 'b')", "test_unique(r, 'a')", "test_not_null(r, 'a')",
		"test_accepted_values(r, 'a', [1, 2])", "test_relationships(r, 'a', r, 'b')",
		"get_test_sql('select 1 as a', 'count(*)', '!= 0', '> 1', 5)", "get_empty_subquery_sql('select 1 as a')",
		"'select 1' ~ dbt.except() ~ 'select 1' ~ dbt.intersect() ~ 'select 1'",
		"'select * from ' ~ r.incorporate(limit=0)",
	}
	for _, call := range []string{
		"any_value('a')", "bool_or('a')", "array_construct([1])", "array_construct()", "array_append('a', 1)",
		"array_concat('a', 'b')", "cast('a', type_numeric())", "safe_cast('a', type_string())", "concat(['a', 'b'])",
		"cast_bool_to_text('a')", "current_timestamp()", "current_timestamp_in_utc_backcompat()", "date(2020, 1, 2)",
		"dateadd('day', 1, 'a')", "datediff('a', 'b', 'week')", "last_day('a', 'quarter')", "hash('a')", "length('a')",
		"listagg('a', 'b', 'order by c')", "position('a', 'b')", "right('a', 1)", "replace('a', 'b', 'c')",
		"split_part('a', 'b', 1)", "split_part('a', 'b', -1)", "snapshot_hash_arguments(['a', 'b'])",
		"snapshot_get_time()", "snapshot_string_as_time('2020-01-01')",
	} {
		queries = append(queries, "'select ' ~ dbt."+call+" ~ ' as x from t'")
	}
	for _, adapterType := range adapterTypes {
		p := newProject(t, adapterType)
		for _, query := range queries {
			sql, err := p.render(t, "{{ "+query+" }}")
			if err == nil {
				_, err = parse.Parse(sql, p.adapter.Syntax())
			}
			if err != nil {
				t.Errorf("%s: %s gave %s: %v", adapterType, query, sql, err)
			}
		}
	}
}

func TestOtherWarehouses(t *testing.T) {
	const expression = "[r|string, type_string(), type_int(), type_float(), type_numeric()]|join(' ')"
	for _, c := range []struct{ adapterType, want, stored, column string }{
		{"snowflake", "db.main.things TEXT integer float numeric(28,6)", "VARCHAR(9)", "character varying(9)"},
		{"bigquery", "`db`.`main`.`things` string INT64 FLOAT64 numeric", "STRING", "STRING"},
		{"databricks", "`db`.`main`.`things` string integer float decimal(28, 6)", "STRING", "string"},
		{"sqlserver", `"db"."main"."things" VARCHAR(8000) INT float numeric(28,6)`, "NVARCHAR(MAX)", "nvarchar(max)"},
	} {
		p := newProject(t, c.adapterType)
		p.check(t, expression, c.want)
		p.catalog.add(schema.Relation{Name: p.adapter.Syntax().Stored("things", false)}, "a:"+c.stored)
		p.check(t, "get_columns_in_relation(r)[0].data_type", c.column)
		p.check(t, "[get_columns_in_relation(r)[0].is_string(), load_relation(r).is_table]", "[True, True]")
	}
}

func TestMacrosThatReadSettings(t *testing.T) {
	p := newProject(t, "postgres")
	p.check(t, "[should_full_refresh(), get_where_subquery(r) == r]", "[False, True]")
	p.config.Set("where", "a > 1")
	p.config.Set("store_failures", true)
	p.config.Set("full_refresh", false)
	p.config.Set("sql_header", "select 9;")
	p.config.Set("unlogged", true)
	p.vars["flags"] = jinja.Vars{"FULL_REFRESH": true}
	p.check(t, "should_full_refresh()", "False")
	p.check(t, "test_not_null(get_where_subquery(r), 'a')",
		`select * from (select * from "postgres"."main"."things" where a > 1) dbt_subquery where a is null`)
	p.check(t, "create_table_as(false, r, 'S')", `select 9; create unlogged table "postgres"."main"."things" as ( S );`)
	p.check(t, "get_create_table_as_sql(true, r, 'S')", `select 9; create temporary table "things" as ( S );`)
	p.check(t, "create_view_as(r, 'S')", `select 9; create view "postgres"."main"."things" as ( S );`)

	p.host.Flags = &jinja.Dict{}
	p.host.Flags.Set("enable_truthy_nulls_equals_macro", true)
	p.check(t, "dbt.equals('a', 'b')", "(a IS NOT DISTINCT FROM b)")
	p.check(t, "dbt.default__equals('a', 'b')",
		"case when ((a = b) or (a is null and b is null)) then 0 else 1 end = 0")
}

func TestOverridesNeverCalled(t *testing.T) {
	for name, want := range map[string]bool{
		"get_merge_sql": true, "duckdb__apply_grants": true, "default__get_incremental_append_sql": true,
		"spark__create_table_as": true, "generate_schema_name": false, "default__hash": false,
		"get_where_subquery": false, "redshift__get_merge_sql": false, "my__persist_docs": false,
	} {
		if got := adapter.OverridesNeverCalled(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
