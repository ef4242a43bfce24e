package adapter_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// The columns of the tables that dbt saw, as name:type in each warehouse's spelling.
var storedColumns = map[string]map[string]string{
	"duckdb": {
		"things": "a:INTEGER;b:VARCHAR;c:VARCHAR;d:DECIMAL(10,2);e:DECIMAL(18,3);f:DOUBLE;g:FLOAT;h:TIMESTAMP;" +
			"i:TIMESTAMP WITH TIME ZONE;j:BOOLEAN;k:DATE;L m:VARCHAR;n:BIGINT;o:SMALLINT;p:INTEGER[];q:VARCHAR;" +
			"r:TIMESTAMP_MS;s:UUID;t:JSON;u:TIME;v:INTERVAL;w:BLOB;x:VARCHAR[];y:DECIMAL(8,0)",
		"odd": "a:STRUCT(x INTEGER, y STRUCT(z VARCHAR));b:HUGEINT;c:UTINYINT;d:MAP(INTEGER, INTEGER);" +
			"e:ENUM('a', 'b');f:STRUCT(x INTEGER)[];g:DECIMAL(4,1)[]",
		"Up": "a:INTEGER", "Vw": "a:INTEGER",
	},
	"postgres": {
		"things": "a:integer;b:character varying;c:character varying(10);d:numeric(10,2);e:numeric;" +
			"f:double precision;g:real;h:timestamp without time zone;i:timestamp with time zone;j:boolean;k:date;" +
			"L m:text;n:bigint;o:smallint;p:integer[];q:character(3);r:timestamp(3) without time zone;s:uuid;t:json;" +
			"u:time without time zone;v:interval;w:bytea;x:character varying(5)[];y:numeric(8,0)",
		"odd": "a:mood;b:time with time zone;c:bit(3);d:jsonb;e:character(1);f:timestamp(2) with time zone;" +
			"g:numeric(4,1)[];h:mood[];i:oid;j:money",
		"Up": "a:integer", "Vw": "a:integer",
	},
}

// catalog holds the schema main, and records the statements that it is given.
type catalog struct {
	naming     schema.Naming
	entries    []model.CatalogEntry
	statements []string
	// result is that of any statement that the catalog does not recognise.
	result model.Rows
	err    error
}

func (c *catalog) add(relation schema.Relation, columns string) {
	entry := model.CatalogEntry{Relation: relation, View: relation.Name == "Vw"}
	for column := range strings.SplitSeq(columns, ";") {
		name, dataType, _ := strings.Cut(column, ":")
		entry.Columns = append(entry.Columns, schema.Column{Name: name, Type: dataType})
	}
	c.entries = append(c.entries, entry)
}

func (c *catalog) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	entries, err := c.Relations(ctx, r)
	for _, entry := range entries {
		if c.naming.Same(entry.Relation.Name, r.Name) {
			return &entry, err
		}
	}
	return nil, err
}

func (c *catalog) Relations(_ context.Context, in schema.Relation) ([]model.CatalogEntry, error) {
	if in.Schema == "" || c.naming.Same(in.Schema, c.naming.Syntax.Stored("main", false)) {
		return c.entries, c.err
	}
	return nil, c.err
}

func (c *catalog) Run(ctx context.Context, sql string) (model.Rows, error) {
	c.statements = append(c.statements, sql)
	switch {
	case strings.Contains(sql, "schemata") || strings.Contains(sql, "pg_namespace"):
		return model.Rows{Columns: []schema.Column{{Name: "name"}}, Values: [][]any{{"main"}, {"empty"}}}, c.err
	case sql == `select 1 as "count"`:
		return model.Rows{Columns: c.result.Columns, Values: [][]any{{int64(1)}}}, c.err
	case strings.Contains(sql, "from main.things"):
		things, err := c.Relation(ctx, schema.Relation{Name: "things"})
		return model.Rows{Columns: things.Columns}, err
	}
	return c.result, c.err
}

// project is the least context in which the built-in macros run.
type project struct {
	adapter *adapter.Adapter
	catalog *catalog
	host    adapter.Host
	vars    jinja.Vars
	config  *jinja.Dict
}

func newProject(t testing.TB, adapterType string) *project {
	t.Helper()
	database := "db"
	if adapterType == "postgres" {
		database = "postgres"
	}
	a, err := adapter.For(adapterType, database)
	if err != nil {
		t.Fatal(err)
	}
	p := &project{adapter: a, config: &jinja.Dict{}, catalog: &catalog{naming: schema.Naming{Syntax: a.Syntax()}}}
	p.catalog.result = model.Rows{Columns: []schema.Column{{Name: "n", Type: "integer"}}, Values: [][]any{{int64(3)}}}
	for name, columns := range storedColumns[adapterType] {
		p.catalog.add(schema.Relation{Database: database, Schema: "main", Name: name}, columns)
	}
	target := jinja.ValueOf(map[string]any{
		"database": database, "schema": "main", "name": adapterType, "target_name": adapterType, "threads": 1,
	}).(*jinja.Dict)
	p.host = adapter.Host{
		Catalog: p.catalog, Quoting: a.DefaultQuoting(), Dispatch: p.dispatch, ProjectName: "p", Target: target,
	}
	builtins := jinja.Vars{}
	p.vars = jinja.Vars{
		"dbt": builtins, "api": a.API(), "target": target, "config": p.config, "modules": pylib.Modules(time.Now),
		"flags":  jinja.Vars{"FULL_REFRESH": false, "STORE_FAILURES": false},
		"return": func(c *jinja.Call) (jinja.Value, error) { return nil, jinja.Return(c.Args[0]) },
		"tojson": func(c *jinja.Call) (jinja.Value, error) { return jinja.JSON(c.Args[0], false) },
		"exceptions": jinja.Vars{"raise_compiler_error": func(c *jinja.Call) (jinja.Value, error) {
			return nil, errors.New(c.Args[0].(jinja.Str).String())
		}},
		"run_query": func(c *jinja.Call) (jinja.Value, error) {
			rows, err := p.catalog.Run(c.Context(), c.Args[0].(jinja.Str).String())
			return pylib.NewTable(rows), err
		},
	}
	for _, macro := range a.Macros() {
		builtins[macro.Name()], p.vars[macro.Name()] = macro, macro
	}
	return p
}

func (p *project) dispatch(c *jinja.Call) (jinja.Value, error) {
	for _, prefix := range p.adapter.Prefixes() {
		if macro, ok := p.vars[prefix+"__"+c.Args[0].(jinja.Str).String()]; ok {
			return macro, nil
		}
	}
	return nil, errors.New("no macro to dispatch to")
}

// render gives a template the table main.things as r, and api.Column as C.
func (p *project) render(t testing.TB, source string) (string, error) {
	t.Helper()
	template, err := jinja.Parse("test", "{% set C = api.Column %}"+
		"{% set r = api.Relation.create(target.database, 'main', 'things', type='table') %}"+source)
	if err != nil {
		t.Fatal(err)
	}
	p.vars["adapter"], p.vars["execute"] = p.adapter.Object(p.host), p.host.Catalog != nil
	env := jinja.Env{Tests: map[string]jinja.Func{"mapping": adapter.IsMapping}}
	text, err := env.Render(t.Context(), template, p.vars)
	return text.String(), err
}

// check compares an expression's text with want, but for the amount of white space.
func (p *project) check(t *testing.T, expression, want string) {
	t.Helper()
	got, err := p.render(t, "{{ "+expression+" }}")
	if got = strings.Join(strings.Fields(got), " "); err != nil || got != want {
		t.Errorf("%s: %s\n got %s (error: %v)\nwant %s", p.adapter.Type(), expression, got, err, want)
	}
}
