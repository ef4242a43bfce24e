package apply_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// The target twin has the schema twin and the prefix twin_.
func (w *world) useTarget(name string) {
	w.write("moult.yaml", "default_target: "+name+`
vars: {token: "${MOULT_TEST_TOKEN:-0123456789abcdef}"}
targets:
  shop: {schema: shop, concurrency: 1}
  twin: {schema: twin, schema_prefix: twin_, concurrency: 1}
`)
}

var twinSchemas = map[string]string{homeSchema: "twin", otherSchema: "twin_" + otherSchema}

func (w *world) buildOriginals() {
	w.useTarget("shop")
	w.sql("CREATE TABLE src.orders AS "+
		"FROM (VALUES (1, DATE '2026-01-01', 10), (2, DATE '2026-01-02', 20)) AS v(id, day, amount)",
		"CREATE TABLE shop.rates AS SELECT 2 AS rate")
	w.write("sources/raw.yml", "sources:\n  - {name: raw, schema: src, table: orders}\n  - {name: rates}\n")
	const replayed = "materialized incremental, unique_key id, cursor day, replay_on_change full"
	w.model("draft", "materialized table", "SELECT * FROM __source('raw') WHERE __var('token') <> ''")
	w.build()
	w.move("draft", "staged")
	w.set("staged", "migrate_from draft")
	w.model("clean", "materialized view", "SELECT id, day, amount FROM ref('staged')")
	w.model("facts", replayed+", cursor_inputs (clean day), columns (id (audits [relationships (to staged, field id)]))",
		"SELECT clean.* FROM ref('clean'), __source('rates') WHERE __var('token') <> ''")
	w.model("daily", replayed+", schema marts, incremental_mode microbatch, batch_size 1d", "SELECT * FROM facts")
	w.model("log", "materialized incremental, incremental_strategy append, cursor day",
		"SELECT id, day, (SELECT max(id) FROM ref('staged')) AS newest FROM ref('daily')")
	w.model("versions", "materialized snapshot, unique_key id, check_columns [*]", "SELECT * FROM ref('daily')")
	w.model("report", "materialized view, schema marts", "SELECT count(*) AS n FROM ref('daily')")
	w.build()
	// From here on, a replay would lose a row.
	w.sql("DELETE FROM src.orders WHERE id = 1", "INSERT INTO src.orders VALUES (3, '2026-01-03', 30)")
	w.build()
}

// copyToTwin copies each relation with its record, of which it changes only the relation and the owner.
func (w *world) copyToTwin() {
	w.useTarget("twin")
	p, err := w.load()
	w.must(err)
	d, home := w.warehouse.Dialect, p.Settings.Home()
	store := state.Store{Conn: w.conn, Dialect: d, Run: "copy"}
	for _, from := range []string{homeSchema, otherSchema} {
		to := schema.Relation{Schema: twinSchemas[from]}
		w.sql("DROP SCHEMA IF EXISTS " + to.Schema + " CASCADE")
		w.must(store.Prepare(w.ctx, to, to == home))
		if to != home {
			w.must(store.AddSchema(w.ctx, home, to))
		}
		records, err := store.Records(w.ctx, schema.Relation{Schema: from}, func(schema.Relation) bool { return true })
		w.must(err)
		for _, record := range records {
			record.Relation.Schema, record.Owner = to.Schema, state.OwnerOf(p.Settings)
			if !record.Is(state.Model) {
				record.Of.Schema = twinSchemas[record.Of.Schema] // the model that an old name or an archive belongs to
			}
			w.must(store.Append(w.ctx, *record))
		}
	}
	for _, table := range w.relations() {
		kind, to := "TABLE", schema.Relation{Schema: twinSchemas[table.Relation.Schema], Name: table.Relation.Name}
		if table.View {
			kind = "VIEW"
		}
		w.sql("CREATE " + kind + " " + d.Name(to) + " AS FROM " + d.Name(table.Relation))
	}
}

// ofTheMoment matches what differs between two plans for the same warehouse, and the prefix.
var ofTheMoment = regexp.MustCompile(`@\d{16}|__\d{8}_\d{9}|"(time|since|digest)": "[^"]*"|,\s*"schema_prefix": "twin_"`)

// planOn gives the whole plan for a target and the modified models, in the names of the target shop.
func (w *world) planOn(target string) (text string, modified string, o outcome) {
	w.useTarget(target)
	o = w.plan()
	data, err := json.MarshalIndent(o.plan, "", " ")
	w.must(err)
	p, err := w.load()
	w.must(err)
	isModified, err := plan.Modified(w.ctx, w.warehouse, p.Project)
	w.must(err)
	selected, err := p.Select([]string{"state:modified"}, nil, isModified)
	w.must(err)
	for _, m := range selected {
		modified += m.Name + " "
	}
	text = strings.NewReplacer("twin_", "", "twin", "shop").Replace(ofTheMoment.ReplaceAllString(string(data), ""))
	return text, strings.TrimSpace(modified), o
}

func TestACopyPlansAsItsOriginalDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit func(*world)
		// modified is what state:modified selects, and facts what is done with that model.
		modified, facts string
	}{
		"unchanged": {func(*world) {}, "", "delta"},
		"a renamed column": {
			func(w *world) { w.edit("clean", "amount", "amount AS revenue") }, "clean", "delta amount>revenue",
		},
		"a changed query": {func(w *world) { w.edit("facts", "WHERE", "WHERE id > 0 AND") }, "facts", "replay"},
		"a renamed parent": {
			func(w *world) {
				w.move("clean", "tidy")
				w.set("tidy", "migrate_from clean")
				w.edit("facts", "(clean day)", "(tidy day)", "clean.*", "tidy.*", "'clean'", "'tidy'")
			}, "tidy facts", "delta",
		},
		"a parent in another schema": {func(w *world) { w.set("clean", "schema marts") }, "clean facts", "delta"},
		"another table behind a source": {
			func(w *world) {
				w.sql("CREATE TABLE src.rates AS FROM shop.rates")
				w.write("sources/raw.yml", "sources:\n  - {name: raw, schema: src, table: orders}\n  - {name: "+
					"rates, schema: src}\n")
			}, "facts", "replay",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := duck.open(t).world(t)
			w.buildOriginals()
			w.copyToTwin()
			c.edit(w)
			original, modified, o := w.planOn("shop")
			w.equal("modified", modified, c.modified)
			facts := string(o.model("facts").Action)
			for _, migration := range o.model("facts").ColumnMigrations {
				facts += " " + migration.From + ">" + migration.To
			}
			w.equal("the step of facts", facts, c.facts)

			copied, modified, _ := w.planOn("twin")
			w.equal("modified in the copy", modified, c.modified)
			got, want := strings.Split(copied, "\n"), strings.Split(original, "\n")
			for i := range max(len(got), len(want)) {
				around := func(lines []string) string { return strings.Join(lines[max(i-8, 0):min(i+1, len(lines))], "\n") }
				w.equal("the copy's plan", around(got), around(want))
			}

			before := strings.Join(w.contents(), "\n")
			w.build(allowLoss)
			w.equal("the originals after the copy's build", strings.Join(w.contents(), "\n"), before)
			w.useTarget("shop")
			w.build(allowLoss)
			w.equal("the copy's rows", w.rows("FROM twin_marts.daily"), w.rows("FROM marts.daily"))
		})
	}
}

func TestARecordStoresItsQueryWithHoles(t *testing.T) {
	t.Parallel()
	w := duck.open(t).world(t)
	w.model("base", "materialized table", "SELECT 1 AS id")
	w.model("top", "materialized view", "SELECT id FROM ref('base')")
	w.build()
	w.want("SELECT record->>'$.built.parts', record->>'$.built.sql' FROM _moult_relations WHERE relation = 'top'",
		`[{"text":"SELECT id FROM "},{"hole":1,"alias":"\"base\""}],NULL`)

	// The hash and the holes are as they were, but the view must read the new place.
	w.set("base", "schema marts")
	w.build(only("base"))
	w.equal("the reason", w.build().model("top").Reason, "its definition changed")
	w.want("SELECT sql LIKE '%marts.base%' FROM duckdb_views() WHERE view_name = 'top'", "true")
	w.equal("the reason", w.build().model("top").Reason, "unchanged")
}
