package databricks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// These tests give the replies of Unity Catalog, which Spark does not have.

var orders = schema.Relation{Database: "main", Schema: "shop", Name: "orders"}

func unity(definition string) *cloudtest.Recorder {
	return &cloudtest.Recorder{Replies: map[string]adapters.Rows{
		"DESCRIBE TABLE": cloudtest.Reply("col_name data_type", []any{"id", "int"}, []any{"amount", "int"},
			[]any{"note", "string"}),
		"DESCRIBE DETAIL": cloudtest.Reply("format clusteringColumns properties", []any{"delta", []any{"id"}, map[string]any{
			mappingMode: "id", "delta.columnMapping.maxColumnId": "3", constraintPrefix + "short": "length(note) < 9",
			"moult.fence": "x",
		}}),
		"SHOW CREATE TABLE":       cloudtest.Reply("createtab_stmt", []any{definition}),
		"SHOW EFFECTIVE POLICIES": {},
	}}
}

func change(kind adapters.ChangeKind, name, typ, to string) adapters.Change {
	return adapters.Change{Kind: kind, Column: schema.Column{Name: name, Type: typ}, To: to}
}

func TestCatalogReadsTheInformationSchema(t *testing.T) {
	c := &cloudtest.Recorder{Replies: map[string]adapters.Rows{"SELECT t.table_name": cloudtest.Reply("a b c d",
		[]any{"_moult_lock_0a_0b_1_2_c", "VIEW", "held", "int"},
		[]any{"orders", "MANAGED", "parts", "array<struct<a b:decimal(10,2),c:map<string,int>>>"},
		[]any{"seen", "VIEW", "at", "timestamp_ntz"})}}
	tables, err := newDialect().Catalog(t.Context(), c, orders)
	want := "[{main.shop.orders false false [{parts ARRAY<STRUCT<`a b`: DECIMAL(10,2),`c`: MAP<STRING,INT>>>}] [] false} " +
		"{main.shop.seen true false [{at TIMESTAMP_NTZ}] [] false}]"
	if got := fmt.Sprint(tables); err != nil || got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestRefusals(t *testing.T) {
	c := unity("CREATE TABLE t (id INT NOT NULL, `mask` INT COMMENT 'primary key')")
	for want, refused := range map[string]adapters.Change{
		"clustered by it":           change(adapters.Drop, "id", "INT", ""),
		"constraint short":          change(adapters.Rename, "note", "STRING", "remark"),
		"TIMESTAMP_NTZ":             change(adapters.Add, "at", "TIMESTAMP_NTZ", ""),
		"its NOT NULL constraints.": change(adapters.Retype, "amount", "INT", "BIGINT"),
	} {
		refusal, err := newDialect().Refusal(t.Context(), c, orders, refused)
		if err != nil || refusal == nil || !strings.Contains(refusal.Reason+".", want) {
			t.Errorf("%v: got %v and %v, want %q", refused, refusal, err, want)
		}
		adaptertest.WantDiagnostic(t, newDialect().Alter(t.Context(), c,
			adapters.Alteration{Table: orders, Changes: []adapters.Change{refused}}), diag.ChangeRefused)
	}
	c.Want(t, syntax)
}

func TestOneCopyKeepsTheClustering(t *testing.T) {
	c := unity("CREATE TABLE t (id INT)")
	changes := []adapters.Change{change(adapters.Retype, "id", "INT", "BIGINT"),
		change(adapters.Retype, "amount", "INT", "DOUBLE")}
	if err := newDialect().Alter(t.Context(), c, adapters.Alteration{Table: orders, Changes: changes}); err != nil {
		t.Fatal(err)
	}
	c.Want(t, syntax, "CREATE OR REPLACE TABLE `main`.`shop`.`orders` USING DELTA CLUSTER BY (`id`) "+
		"TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.constraints.short' = 'length(note) < 9') AS\n"+
		"SELECT CAST(_moult_row.`id` AS BIGINT) AS `id`, CAST(_moult_row.`amount` AS DOUBLE) AS `amount`, _moult_row.`note` AS `note` "+
		"FROM `main`.`shop`.`orders` AS _moult_row")
}

func TestARebuildKeepsAutomaticClustering(t *testing.T) {
	c := unity("")
	c.Replies["DESCRIBE DETAIL"] = cloudtest.Reply("format clusteringColumns clusterByAuto properties",
		[]any{"delta", []any{"id"}, true, map[string]any{statsColumns: "id,amount"}})
	for want, clusterBy := range map[string][]string{"AUTO": nil, "(`id`)": {"id"}} {
		_, err := newDialect().Replace(t.Context(), c, adapters.Replacement{
			Relation: orders, Old: &adapters.Table{Relation: orders}, Query: "SELECT 1",
			Storage: schema.Storage{ClusterBy: clusterBy}, Renamed: map[string]string{"amount": "revenue"},
		})
		if err != nil {
			t.Fatal(err)
		}
		c.Want(t, syntax, "CREATE OR REPLACE TABLE `main`.`shop`.`orders` USING DELTA CLUSTER BY "+want+
			" TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'id,`revenue`') AS\nSELECT 1")
	}
}

func TestLayoutsThatDeltaLacks(t *testing.T) {
	for _, storage := range []schema.Storage{{PartitionBy: []string{"id"}, ClusterBy: []string{"amount"}}, {ClusterBy: strings.Fields("a b c d e")}} {
		_, err := newDialect().Replace(t.Context(), unity(""), adapters.Replacement{Relation: orders, Query: "SELECT 1",
			Storage: storage})
		adaptertest.WantDiagnostic(t, err, diag.LayoutUnsupported)
	}
}

func TestIcebergReadersLimitWidening(t *testing.T) {
	uniform := table{d: newDialect()}
	uniform.features, uniform.properties = []string{"icebergCompatV2"}, map[string]string{"delta.enableTypeWidening": "true"}
	for pair, want := range map[[2]string]bool{
		{"INT", "BIGINT"}: true, {"FLOAT", "DOUBLE"}: true, {"DECIMAL(9,2)", "DECIMAL(12,2)"}: true,
		{"INT", "DOUBLE"}: false, {"INT", "DECIMAL(12,0)"}: false, {"DECIMAL(9,2)", "DECIMAL(12,3)"}: false,
		{"DATE", "TIMESTAMP_NTZ"}: false,
	} {
		if got := uniform.InPlace(change(adapters.Retype, "amount", pair[0], pair[1])); got != want {
			t.Errorf("%v: in place %t", pair, got)
		}
	}
}

func TestAViewIsAlteredToKeepItsGrants(t *testing.T) {
	c := &cloudtest.Recorder{Replies: map[string]adapters.Rows{"DESCRIBE TABLE": cloudtest.Reply("col_name data_type",
		[]any{"id", "int"}, []any{"# Detailed Table Information", ""}, []any{"Type", "VIEW"})}}
	for verb, old := range map[string]*adapters.Table{"CREATE OR REPLACE": nil, "ALTER": {Relation: orders, View: true}} {
		if _, err := newDialect().Replace(t.Context(), c, adapters.Replacement{Relation: orders, View: true,
			Query: "SELECT 1 AS id", Old: old}); err != nil {
			t.Fatal(err)
		}
		c.Want(t, syntax, verb+" VIEW `main`.`shop`.`orders` AS\nSELECT 1 AS id")
	}
}
