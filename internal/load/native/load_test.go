package native

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

const day = 24 * time.Hour

// meaning is a model without the places that it was written at.
func meaning(m *model.Model) model.Model {
	bare := *m
	bare.Path, bare.Places, bare.Origin, bare.Query = "", nil, nil, model.Query{Parts: []model.Part{{Text: m.Query.SQL()}}}
	bare.Rendered = model.Rendered{}
	bare.Columns, bare.Audits = slices.Clone(m.Columns), slices.Clone(m.Audits)
	for i := range bare.Columns {
		bare.Columns[i].Pos = diag.Pos{}
	}
	for i := range bare.Audits {
		bare.Audits[i].Pos, bare.Audits[i].Query = diag.Pos{}, model.Query{}
	}
	return bare
}

func TestEveryStyleGivesOneModel(t *testing.T) {
	const query = "SELECT * FROM events\n"
	block := `MODEL (
  MATERIALIZED Incremental, description "It's all; (really)", tags [a, b,], /* why */ unique_key [id, "Line No"],
  cursor day, lookback 3d, cursor_inputs (events seen), indexes [id, (day, id)], replay_on_change bounded-7d,
  audits [expression (sql "total >= 0", severity warn)],
  columns (total (type DECIMAL(10,2), nullable false, migrate_from [sum, amount]), state (audits [accepted_values (values ['it''s', 2])])),
);
`
	comments := `-- A banner.
-- materialized: incremental
-- description: It's all; (really)
-- tags: a, b
-- More prose.
-- unique_key: [id, "Line No"]
-- cursor: day  -- in UTC
-- lookback: 3d
-- cursor_inputs: events seen
-- indexes: [id, (day, id)]
-- replay_on_change: bounded-7d
-- audits: [expression (sql "total >= 0", severity warn)]
-- columns: (total (type DECIMAL(10,2), nullable false, migrate_from [sum, amount]),
--   state (audits [accepted_values (values ['it''s', 2])]))
`
	entry := `-- models/m.yml --
models:
  - name: m
    description: It's all; (really)
    config:
      materialized: incremental
      tags: [a, b]
      unique_key: [id, Line No]
      cursor: day
      lookback: 3d
      cursor_inputs: {events: seen}
      indexes: [id, [day, id]]
      replay_on_change: bounded-7d
      audits:
        - expression: {sql: total >= 0, severity: warn}
    columns:
      - {name: total, data_type: "DECIMAL(10,2)", nullable: false, migrate_from: [sum, amount]}
      - name: state
        audits:
          - accepted_values: {values: ["it's", 2]}
`
	want := model.Model{
		Name: "m", Relation: schema.Relation{Schema: "main", Name: "m"}, Materialized: model.Incremental, Description: "It's all; (really)",
		Tags: []string{"a", "b"}, Query: model.Query{Parts: []model.Part{{Text: strings.TrimSpace(query)}}},
		Columns: []model.Column{{Name: "total", Type: "DECIMAL(10,2)", MigrateFrom: []string{"sum", "amount"}}, {Name: "state"}},
		Audits: []model.Audit{
			{Kind: model.NotNull, Column: "total"}, {Kind: model.AcceptedValues, Column: "state", Values: []string{"'it''s'", "2"}, Written: []string{"it's", "2"}},
			{Kind: model.Expression, SQL: "total >= 0", Warn: true},
		},
		Storage:  schema.Storage{Indexes: [][]string{{"id"}, {"day", "id"}}},
		Strategy: model.DeleteInsert, UniqueKey: []string{"id", "Line No"}, Cursor: "day", Lookback: model.Extent{Duration: 3 * day, Text: "3d"},
		OnSchemaChange: model.AppendNewColumns, Replay: &model.Replay{Bounded: model.Extent{Duration: 7 * day, Text: "7d"}},
	}
	for i, files := range []string{block + query, comments + query, query + entry, block + query + entry} {
		m := compiled(t, "-- models/m.sql --\n"+files).Model("m")
		if i == 0 {
			want.Definition = m.Definition
		}
		if got := meaning(m); !reflect.DeepEqual(got, want) || m.Query.Inputs[0].Cursor != "seen" {
			t.Errorf("style %d:\n got %+v\nwant %+v", i, got, want)
		}
	}
}

func TestDefaultsYieldToTheModel(t *testing.T) {
	p := compiled(t, `
-- moult.yaml --
defaults: {materialized: view, unique_key: id, on_schema_change: fail, schema: marts}
targets:
  dev: {schema_prefix: dev_}
-- models/plain.sql --
SELECT 1
-- models/kept.sql --
MODEL (materialized incremental, schema facts); SELECT 1
-- models/grouped.sql --
MODEL (materialized incremental, replace_key day); SELECT 1
-- models/tracked.sql --
MODEL (materialized snapshot, check_columns [*], valid_to_column until); SELECT 1
-- seeds/rates.csv --
a
`)
	for name, holds := range map[string]func(*model.Model) bool{
		"plain": func(m *model.Model) bool {
			return m.Materialized == model.View && m.UniqueKey == nil && m.Relation.Schema == "dev_marts"
		},
		"kept": func(m *model.Model) bool {
			return m.UniqueKey[0] == "id" && m.OnSchemaChange == model.FailOnChange && m.Relation.Schema == "dev_facts"
		},
		"grouped": func(m *model.Model) bool { return m.UniqueKey == nil && m.ReplaceKey[0] == "day" },
		"tracked": func(m *model.Model) bool {
			return reflect.DeepEqual(m.Snapshot, model.SnapshotSettings{CheckAll: true, ValidFrom: "valid_from", ValidTo: "until"})
		},
		"rates": func(m *model.Model) bool { return m.Materialized == model.Seed && m.Relation.Schema == "main" },
	} {
		if m := p.Model(name); !holds(m) {
			t.Errorf("%s: %+v", name, *m)
		}
	}
}

func TestWhereModelsAreStored(t *testing.T) {
	const files = `
-- models/Top.sql --
SELECT 1
-- models/silver/deep/customers.sql --
MODEL (migrate_from [clients, bronze.people]); SELECT 1
-- models/gold/customers.sql --
SELECT * FROM silver.customers
-- models/warehouse/stock.sql --
SELECT 1
-- moult.yaml --
schema_folders: true
`
	for target, want := range map[string]string{
		"{}":                                 "main.Top silver.customers gold.customers warehouse.warehouse.stock silver.clients bronze.people",
		"{schema: warehouse}":                "warehouse.warehouse.Top warehouse.silver.customers warehouse.gold.customers warehouse.warehouse.stock warehouse.silver.clients warehouse.bronze.people",
		"{adapter: postgres}":                "main.top silver.customers gold.customers warehouse.stock silver.clients bronze.people",
		"{schema_prefix: ci_}":               "main.Top ci_silver.customers ci_gold.customers ci_warehouse.stock ci_silver.clients ci_bronze.people",
		"{adapter: snowflake, database: db}": "DB.MAIN.TOP DB.SILVER.CUSTOMERS DB.GOLD.CUSTOMERS DB.WAREHOUSE.STOCK DB.SILVER.CLIENTS DB.BRONZE.PEOPLE",
	} {
		p := compiled(t, files+"targets: {dev: "+target+"}\n")
		var got []string
		for _, m := range p.Models {
			got = append(got, m.Relation.String())
		}
		for _, former := range p.Model("silver.customers").MigrateFrom {
			got = append(got, former.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v", target, got)
		}
	}
}

func TestReusableSchemasAddUp(t *testing.T) {
	p := compiled(t, `
-- schemas/rows.sql --
SCHEMA (name keyed, columns (id (type BIGINT, audits [unique (severity warn)])));
schema (name priced, extends Keyed, columns (revenue (type DECIMAL(10, 2), nullable false)))
-- models/facts.sql --
MODEL (materialized incremental, unique_key id, model_schema priced, columns (revenue (migrate_from amount), id (audits [unique])));
SELECT 1
`)
	got := meaning(p.Model("facts"))
	columns := []model.Column{{Name: "id", Type: "BIGINT"}, {Name: "revenue", Type: "DECIMAL(10, 2)", MigrateFrom: []string{"amount"}}}
	audits := []model.Audit{{Kind: model.Unique, Column: "id"}, {Kind: model.NotNull, Column: "revenue"}}
	if !reflect.DeepEqual(got.Columns, columns) || !reflect.DeepEqual(got.Audits, audits) {
		t.Errorf("got %+v and %+v", got.Columns, got.Audits)
	}
}

func TestVersions(t *testing.T) {
	const reader = "-- models/reader.sql --\nSELECT * FROM orders\n"
	for name, c := range map[string]struct{ files, versions, read string }{
		"a plain file is v1":    {"-- models/orders.sql --\nSELECT 1\n-- models/orders_v2.sql --\n-- version: 2\nSELECT 2\n", "orders_v1 orders_v2", "orders_v2"},
		"so is a file named v1": {"-- models/orders_v1.sql --\nSELECT 1\n-- models/orders_v2.sql --\n-- version: 2\nSELECT 2\n", "orders_v1 orders_v2", "orders_v2"},
		"10 is above 9":         {"-- models/orders_v10.sql --\nMODEL (version 10); SELECT 1\n-- models/orders_v9.sql --\nMODEL (version 9); SELECT 2\n", "orders_v9 orders_v10", "orders_v10"},
		"defined_in":            {"-- models/next.sql --\nMODEL (version 3, defined_in orders); SELECT 1\n", "orders_v3", "orders_v3"},
		"latest_version":        {"-- models/orders.sql --\nSELECT 1\n-- models/orders_v2.sql --\nMODEL (version 2, latest_version 1); SELECT 2\n", "orders_v1 orders_v2", "orders_v1"},
		"the highest is off":    {"-- models/orders.sql --\nSELECT 1\n-- models/orders_v2.sql --\nMODEL (version 2, enabled false); SELECT 2\n", "orders_v1 orders_v2", "orders_v1"},
		"in YAML":               {"-- models/orders_v2.sql --\nSELECT 2\n-- models/s.yml --\nmodels: [{name: orders_v2, config: {version: 2}}]\n", "orders_v2", "orders_v2"},
		"a suffix alone":        {"-- models/orders.sql --\nSELECT 1\n-- models/orders_v2.sql --\nSELECT 2\n", "", "orders"},
	} {
		p := compiled(t, reader+c.files)
		if got := strings.Join(names(p.Versions("orders")), " "); got != c.versions {
			t.Errorf("%s: the versions are %s", name, got)
		}
		if got := p.Model("reader").Parents; !slices.Equal(got, []string{c.read}) {
			t.Errorf("%s: orders means %v", name, got)
		}
		for _, m := range p.Versions("orders") {
			if m.Relation.Name != m.Name || m.Version.Alias.Name != "orders" || m.Version.Latest != (m.Name == c.read) {
				t.Errorf("%s: %v is %+v", name, m.Relation, m.Version)
			}
		}
	}
}

func TestDefinitionFollowsWhatIsBuilt(t *testing.T) {
	const model = `MODEL (materialized incremental, unique_key id, cursor day, lookback 1d, replay_on_change bounded-1w, columns (id (type INT)));
SELECT id, day, 'a' AS kind, __var("rate") AS rate FROM ref('parent')`
	cfg := configure(t, "-- moult.yaml --\nvars: {rate: 1, other: 2}\n-- models/parent.sql --\nSELECT 1\n")
	definition := func(text string) string {
		return overlaid(t, cfg, map[string][]byte{"models/m.sql": []byte(text)}).Model("m").Definition
	}
	for _, c := range []struct {
		old, now string
		changes  bool
	}{
		{"SELECT id,", "select /* key */\n\tID ,", false},
		{"ref('parent')", `parent;`, false},
		{"unique_key id", `description "x", tags [y], unique_key [id]`, false},
		{"1d", "24h", false},
		{"1w", "7d", false},
		{"type INT", `type int, description "key"`, false},
		{"'a'", "'A'", true},
		{`"rate")`, `"other")`, true},
		{"1d", "2d", true},
		{"type INT", "type BIGINT", true},
		{"type INT", "type INT, audits [unique]", true},
		{"unique_key id", "unique_key [id, day]", true},
		{"unique_key id", "unique_key id, schema other", false},
	} {
		if changes := definition(strings.Replace(model, c.old, c.now, 1)) != definition(model); changes != c.changes {
			t.Errorf("%s -> %s: changes is %v", c.old, c.now, changes)
		}
	}
}

func TestDigestIgnoresTheFolder(t *testing.T) {
	const files = "-- seeds/s.csv --\na\n-- models/m.sql --\nSELECT __var('rate', 1)\n"
	digest := compiled(t, files).Digest
	if compiled(t, files).Digest != digest {
		t.Error("a copy has another digest")
	}
	if compiled(t, strings.Replace(files, "a\n", "b\n", 1)).Digest == digest {
		t.Error("a changed seed leaves the digest")
	}
	t.Setenv("MOULT_VARS_RATE", "2")
	if compiled(t, files).Digest == digest {
		t.Error("a variable from the environment leaves the digest")
	}
}

func TestAuditsOrderModelsUnlessThatMakesALoop(t *testing.T) {
	p := compiled(t, `
-- models/a.sql --
MODEL (columns (z_id (audits [relationships (to z, field id)]), b_id (audits [relationships (to ref('b'), field id)])));
SELECT 1
-- models/b.sql --
SELECT * FROM a
-- models/z.sql --
SELECT 1
`)
	if got := names(p.Models); !slices.Equal(got, []string{"z", "a", "b"}) || len(p.Children("z")) > 0 {
		t.Errorf("got %v", got)
	}
	if audit := p.Model("a").Audits[1]; audit.To != `"main"."b"` || audit.Field != "id" {
		t.Errorf("got %+v", audit)
	}
}

func TestAModelSurvivesAStoredPlan(t *testing.T) {
	for _, m := range overlaid(t, exampleConfig(t), nil).Models {
		data, err := json.Marshal(m)
		var read model.Model
		if err == nil {
			err = json.Unmarshal(data, &read)
		}
		// Only loading and editing need these.
		read.Origin, read.Rendered = m.Origin, m.Rendered
		for i := range read.Audits {
			read.Audits[i].Query = m.Audits[i].Query
		}
		if err != nil || !reflect.DeepEqual(&read, m) {
			t.Errorf("%s: got %+v, %v", m.Name, read, err)
		}
	}
}

func TestAnEmptyMigrateFromDeclaresSomethingNew(t *testing.T) {
	p := compiled(t, `
-- models/block.sql --
MODEL (materialized incremental, unique_key a, migrate_from [], columns (a (migrate_from []), b (type INT))); SELECT 1 AS a, 2 AS b
-- models/comments.sql --
-- materialized: incremental
-- unique_key: a
-- migrate_from: []
-- columns: (a (migrate_from []), b (type INT))
SELECT 1 AS a, 2 AS b
-- models/entry.sql --
SELECT 1 AS a, 2 AS b
-- models/entry.yml --
models:
  - name: entry
    config: {materialized: incremental, unique_key: a, migrate_from: []}
    columns: [{name: a, migrate_from: []}, {name: b, data_type: INT}]
`)
	for _, name := range []string{"block", "comments", "entry"} {
		if m := p.Model(name); !m.DeclaredNew || !m.Columns[0].DeclaredNew || m.Columns[1].DeclaredNew {
			t.Errorf("%s: got %t and %+v", name, m.DeclaredNew, m.Columns)
		}
	}
}
