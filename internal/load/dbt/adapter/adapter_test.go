package adapter_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

func TestAnUnknownAdapterIsRefused(t *testing.T) {
	if _, err := adapter.For("oracle", "db"); err == nil || !strings.Contains(err.Error(), "duckdb, postgres") {
		t.Errorf("got %v, want the list of adapters", err)
	}
}

func TestRelationsPrintAsSubqueries(t *testing.T) {
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	end := start.Add(24*time.Hour + time.Second/2)
	const day = `ts >= '2020-01-01 00:00:00+00:00' and ts < '2020-01-02 00:00:00.500000+00:00'`
	for adapterType, want := range map[string][2]string{
		"duckdb": {
			`(select * from "s"."t" where ` + day + `)`,
			`(select * from (select * from "s"."t" where false limit 0) where ts >= '2020-01-01 00:00:00+00:00')`,
		},
		"postgres": {
			`(select * from "s"."t" where ` + day + `) _dbt_et_filter_subq_t`,
			`(select * from (select * from "s"."t" where false limit 0) _dbt_limit_subq_t` +
				` where ts >= '2020-01-01 00:00:00+00:00') _dbt_et_filter_subq_t`,
		},
	} {
		a := newProject(t, adapterType).adapter
		r := a.Relation("", "s", "t", a.DefaultQuoting())
		batch, empty := r.Filtered("ts", start, end), r.Limited(0).Filtered("ts", start, time.Time{})
		if got := [2]string{batch.String(), empty.String()}; got != want {
			t.Errorf("got %q\nwant %q", got, want)
		}
		if empty.Render() != r.String() || empty.Stored() != r.Stored() {
			t.Errorf("a subquery changed the name to %s", empty.Render())
		}
	}
}

func TestStoredNames(t *testing.T) {
	for _, c := range []struct{ adapterType, identifier, rendered, stored string }{
		{"duckdb", "Tb", "Sc.Tb", "db.Sc.Tb"},
		{"postgres", "Tb", "Sc.Tb", "postgres.sc.tb"},
		{"postgres", `"Tb"`, `Sc."Tb"`, "postgres.sc.Tb"},
		{"snowflake", "Tb", "Sc.Tb", "DB.SC.TB"},
	} {
		r := newProject(t, c.adapterType).adapter.Relation("", "Sc", c.identifier, adapter.Quoting{})
		if r.Render() != c.rendered || r.Stored().String() != c.stored {
			t.Errorf("%v: got %s, stored as %s", c, r.Render(), r.Stored())
		}
	}
}

func TestEphemeralAndExternalRelations(t *testing.T) {
	p := newProject(t, "duckdb")
	p.vars["e"] = p.adapter.CTE("e")
	p.vars["x"] = p.adapter.Relation("db", "main", "x", adapter.Quoting{}).External("'x.csv'")
	p.check(t, "[e, e.is_cte, e.schema, adapter.get_columns_in_relation(e)]",
		"[<DuckDBRelation __dbt__cte__e>, True, None, []]")
	p.check(t, "x ~ x.name ~ adapter.get_columns_in_relation(x)[0].name", "'x.csv'xn")
}

func TestTheProjectsQuotingAppliesToNewRelationsAndSearches(t *testing.T) {
	p := newProject(t, "postgres")
	p.host.Quoting = adapter.Quoting{Database: true}
	p.check(t, "r", `"postgres".main.things`)
	p.check(t, "adapter.get_relation(target.database, 'MAIN', 'Things')", `"postgres"."main"."things"`)
}

func TestWhileParsing(t *testing.T) {
	p := newProject(t, "postgres")
	p.host.Catalog = nil
	p.check(t, `[adapter.get_columns_in_relation(unknown), adapter.get_relation('a', 'b', 'c'),
		adapter.get_missing_columns(r, r), adapter.check_schema_exists('a', 'b'), adapter.create_schema(r),
		adapter.drop_relation(r), adapter.get_column_schema_from_query('select 1'), adapter.cache_added(r),
		get_columns_in_query('select 1'), dbt.get_intervals_between('a', 'b', 'day')]`,
		"[[], None, [], False, None, None, [], '', [], 1]")
}

func TestStatements(t *testing.T) {
	const template = `{% set v = r.incorporate(path={'identifier': 'v'}, type='view') %}
		{{ create_schema(r) }}{{ drop_schema(r) }}{{ drop_relation_if_exists(v) }}{{ drop_relation_if_exists(none) }}
		{{ rename_relation(r, v) }}{{ truncate_relation(r) }}`
	for adapterType, want := range map[string][]string{
		"duckdb": {
			`create schema if not exists "db"."main"`, `drop schema if exists "db"."main" cascade`,
			`drop view if exists "db"."main"."v" cascade`, `alter table "db"."main"."things" rename to "v"`,
			`truncate table "db"."main"."things"`,
		},
		"postgres": {
			`create schema if not exists "main"`, `drop schema if exists "main" cascade`,
			`drop view if exists "postgres"."main"."v" cascade`, `alter table "postgres"."main"."things" rename to "v"`,
			`truncate table "postgres"."main"."things"`,
		},
	} {
		p := newProject(t, adapterType)
		if _, err := p.render(t, template); err != nil || !slices.Equal(p.catalog.statements, want) {
			t.Errorf("got %q (error: %v)\nwant %q", p.catalog.statements, err, want)
		}
	}
}

func TestBadArgumentsRunNothing(t *testing.T) {
	p := newProject(t, "postgres")
	for expression, want := range map[string]string{
		"adapter.drop_schema(r.replace_path(database='other'))": "outside the target's database",
		"adapter.drop_schema(r.include(schema=false))":          "names no schema",
		"adapter.drop_relation('main.things')":                  "must be a relation",
		"adapter.drop_relation(r.incorporate(type=none))":       "its type is unknown",
		"adapter.truncate_relation(misspelt)":                   "'misspelt'",
		"adapter.verify_database('other')":                      "cannot reach database other",
		"adapter.quote_seed_column('a', 'yes')":                 "true or false",
		"adapter.convert_type([], 0)":                           "the result of a query",
	} {
		if _, err := p.render(t, "{{ "+expression+" }}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
	if len(p.catalog.statements) > 0 {
		t.Errorf("ran %q", p.catalog.statements)
	}
}

func TestExpandingColumnsWidensOnlyNarrowerText(t *testing.T) {
	p := newProject(t, "postgres")
	p.catalog.add(schema.Relation{Name: "wide"}, "a:bigint;c:character varying(20);q:character(2)")
	p.check(t, "adapter.expand_target_column_types(r.replace_path(identifier='wide'), r)", "None")
	if ran := p.catalog.statements; len(ran) != 1 || !strings.Contains(ran[0], `"c__dbt_alter" character varying(20)`) {
		t.Errorf("ran %q", ran)
	}
}

func TestSchemas(t *testing.T) {
	p := newProject(t, "duckdb")
	p.check(t, "adapter.check_schema_exists('db', 'main')", "True")
	if len(p.catalog.statements) > 0 {
		t.Errorf("ran %q for a schema that the catalog knows", p.catalog.statements)
	}
	p.check(t, "[adapter.check_schema_exists('db', 'EMPTY'), adapter.list_schemas('db')]", "[True, ['main', 'empty']]")
}

func TestTheCatalogsErrorIsPassedOn(t *testing.T) {
	p := newProject(t, "postgres")
	p.catalog.err = errors.New("not built yet")
	for _, call := range []string{
		"get_columns_in_relation(r)", "load_relation(r)", "list_relations_without_caching(r)", "drop_relation(r)",
		"adapter.check_schema_exists('postgres', 'main')", "adapter.get_missing_columns(r, r)",
	} {
		if _, err := p.render(t, "{{ "+call+" }}"); !errors.Is(err, p.catalog.err) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestMethodsOnTables(t *testing.T) {
	p := newProject(t, "postgres")
	day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	p.catalog.result = model.Rows{
		Columns: []schema.Column{
			{Name: "grantee", Type: "text"}, {Name: "privilege_type", Type: "text"}, {Name: "c", Type: "integer"},
			{Name: "d", Type: "double precision"}, {Name: "e", Type: "boolean"}, {Name: "f", Type: "date"},
			{Name: "g", Type: "timestamp without time zone"},
		},
		Values: [][]any{{"a", "SELECT", int64(1), 1.0, true, day, day}, {"b", "SELECT", nil, 1.5, nil, nil, nil}},
	}
	p.check(t, "adapter.standardize_grants_dict(run_query('q'))", "{'SELECT': ['a', 'b']}")
	got, err := p.render(t, "{% for i in range(1, 7) %}{{ adapter.convert_type(run_query('q'), i) }};{% endfor %}")
	if want := "text;integer;float8;boolean;date;timestamp without time zone;"; err != nil || got != want {
		t.Errorf("got %q (error: %v), want %q", got, err, want)
	}
}

func TestQuoteKeepsThePlaceOfTheName(t *testing.T) {
	a := newProject(t, "duckdb").adapter
	template, err := jinja.Parse("test", "{{ adapter.quote('amount') }}")
	if err != nil {
		t.Fatal(err)
	}
	text, err := (&jinja.Env{}).Render(t.Context(), template, jinja.Vars{"adapter": a.Object(adapter.Host{})})
	origins := text.Origins(1, len(`"amount`))
	if err != nil || len(origins) != 1 || !origins[0].Verbatim || origins[0].Span.Text() != "amount" {
		t.Errorf("got %+v (error: %v)", origins, err)
	}
}
