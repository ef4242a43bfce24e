package snowflake

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/sql/schema"
)

// These tests give the replies for what fakesnow does not keep: clustering keys,
// lengths of text, grants and policies.

var orders = schema.Relation{Database: "DB", Schema: "SHOP", Name: "ORDERS"}

func clustered(definition string) *cloudtest.Recorder {
	return &cloudtest.Recorder{
		Columns: []schema.Column{{Name: "DAY", Type: "DATE"}, {Name: "AMOUNT", Type: "NUMBER(10,0)"},
			{Name: "note", Type: "VARCHAR(3)"}},
		Replies: map[string]adapters.Rows{
			"SHOW OBJECTS LIKE 'ORDERS'": cloudtest.Reply("name kind", []any{"ORDERS", "TABLE"}),
			"SHOW OBJECTS LIKE 'SALES'":  {},
			"SHOW TABLES": cloudtest.Reply("name kind cluster_by comment retention_time",
				[]any{"ORDERS", "TRANSIENT", "LINEAR(to_date(day))", "it's", "1"}),
			"SHOW COLUMNS": cloudtest.Reply("column_name null? comment", []any{"DAY", "false", "sold"},
				[]any{"AMOUNT", "true", ""}),
			"SHOW GRANTS":    {},
			askTags:          {},
			"SELECT GET_DDL": cloudtest.Reply("ddl", []any{definition}),
		},
	}
}

func change(kind adapters.ChangeKind, name, typ, to string) adapters.Change {
	return adapters.Change{Kind: kind, Column: schema.Column{Name: name, Type: typ}, To: to}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRefusals(t *testing.T) {
	c := clustered(`create or replace TABLE ORDERS (AMOUNT NUMBER(10,0) WITH MASKING POLICY P COMMENT 'unique', primary key (DAY))`)
	for want, refused := range map[string]adapters.Change{
		`RENAME COLUMN "DAY" TO "SOLD_ON";` + "\n" +
			`ALTER TABLE "DB"."SHOP"."ORDERS" CLUSTER BY (to_date("SOLD_ON"));`: change(adapters.Rename, "DAY", "DATE",
			"SOLD_ON"),
		"DROP CLUSTERING KEY":    change(adapters.Drop, "DAY", "DATE", ""),
		"its keys and policies.": change(adapters.Retype, "AMOUNT", "NUMBER(10,0)", "NUMBER(12,2)"),
	} {
		refusal, err := newDialect().Refusal(t.Context(), c, orders, refused)
		if must(t, err); refusal == nil || !strings.Contains(refusal.Reason+"."+refusal.Remedy, want) {
			t.Errorf("%v: got %v, want %q", refused, refusal, want)
		}
	}
}

func TestRetype(t *testing.T) {
	c := clustered("create or replace TABLE ORDERS (DAY DATE NOT NULL)")
	alter := func(changes ...adapters.Change) {
		must(t, newDialect().Alter(t.Context(), c, adapters.Alteration{Table: orders, Changes: changes}))
	}
	alter(change(adapters.Retype, "AMOUNT", "NUMBER(10,0)", "NUMBER(38,0)"),
		change(adapters.Retype, "note", "VARCHAR(3)", "VARCHAR(10)"))
	c.Want(t, syntax, `ALTER TABLE "DB"."SHOP"."ORDERS" ALTER COLUMN "AMOUNT" SET DATA TYPE NUMBER(38,0)`,
		`ALTER TABLE "DB"."SHOP"."ORDERS" ALTER COLUMN "note" SET DATA TYPE VARCHAR(10)`)

	alter(change(adapters.Retype, "AMOUNT", "NUMBER(10,0)", "NUMBER(12,2)"))
	c.Want(t, syntax, `CREATE OR REPLACE TRANSIENT TABLE "DB"."SHOP"."ORDERS" ("DAY" DATE NOT NULL COMMENT 'sold', "AMOUNT" NUMBER(12,2), "note" VARCHAR(3)) `+
		`CLUSTER BY (to_date(day)) DATA_RETENTION_TIME_IN_DAYS = 1 COPY GRANTS COMMENT = 'it\'s' AS`+"\n"+
		`SELECT _moult_row."DAY" AS "DAY", CAST(_moult_row."AMOUNT" AS NUMBER(12,2)) AS "AMOUNT", _moult_row."note" AS "note" FROM "DB"."SHOP"."ORDERS" AS _moult_row`)
}

func TestReplaceAndMove(t *testing.T) {
	c := clustered("")
	_, err := newDialect().Replace(t.Context(), c, adapters.Replacement{
		Relation: orders, Query: "SELECT 1 AS id", Old: &adapters.Table{Relation: orders}, Archive: orders.Sibling("KEPT"),
		Storage: schema.Storage{PartitionBy: []string{"DAY"}, ClusterBy: []string{"ID", "DAY"}},
	})
	must(t, err)
	must(t, newDialect().Move(t.Context(), c, adapters.Table{Relation: orders},
		schema.Relation{Database: "DB", Schema: "MARTS", Name: "SALES"}))
	c.Want(t, syntax, `CREATE TRANSIENT TABLE IF NOT EXISTS "DB"."SHOP"."KEPT" CLONE "DB"."SHOP"."ORDERS" COPY GRANTS`,
		`CREATE OR REPLACE TABLE "DB"."SHOP"."ORDERS" COPY GRANTS AS`+"\nSELECT 1 AS id",
		`ALTER TABLE "DB"."SHOP"."ORDERS" CLUSTER BY ("DAY", "ID")`,
		`ALTER TABLE "DB"."SHOP"."ORDERS" RENAME TO "DB"."MARTS"."SALES"`)
}

func TestTypesOfAResult(t *testing.T) {
	for metadata, want := range map[string]string{
		`{"type": "text", "length": 3}`:                                          "VARCHAR(3)",
		`{"type": "text", "length": 134217728}`:                                  "VARCHAR",
		`{"type": "timestamp_ltz", "precision": 0, "scale": 3}`:                  "TIMESTAMP_LTZ(3)",
		`{"type": "object", "extTypeName": "GEOGRAPHY"}`:                         "GEOGRAPHY",
		`{"type": "object", "fields": [{"name": "a b", "type": "real"}]}`:        `OBJECT("a b" FLOAT)`,
		`{"type": "vector", "vectorDimension": 3, "fields": [{"type": "real"}]}`: "VECTOR(FLOAT, 3)",
	} {
		var column columnType
		if must(t, json.Unmarshal([]byte(metadata), &column)); column.spelled() != want {
			t.Errorf("%s is spelled %s, want %s", metadata, column.spelled(), want)
		}
	}
}
