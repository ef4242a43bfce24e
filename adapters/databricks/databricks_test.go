package databricks

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

func connect(t *testing.T) adapters.Warehouse {
	return adaptertest.Open(t, Adapter, adaptertest.Live(t, Adapter, "dsn"))
}

// warehouse lets tests run side by side, as one statement keeps only one of Spark's cores busy.
func warehouse(t *testing.T) adapters.Warehouse {
	t.Parallel()
	return connect(t)
}

// withTimestamps gives new tables the feature without which a DATE is not widened.
type withTimestamps struct{ *dialect }

func (d withTimestamps) CreateTable(
	ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column,
) error {
	if err := d.dialect.CreateTable(ctx, c, table, columns); err != nil || columns[0].Type != "DATE" {
		return err
	}
	return standard.Run(ctx, c, "ALTER TABLE "+d.Name(table)+
		" SET TBLPROPERTIES ('delta.feature.timestampNtz' = 'supported')")
}

func TestSuite(t *testing.T) {
	w := warehouse(t)
	w.Dialect = withTimestamps{newDialect()}
	adaptertest.Run(t, adaptertest.Suite{
		Warehouse: w, Parallel: true, Sampled: true, Lists: true,
		SlowQuery: "SELECT count(*) FROM range(10000000000) WHERE hash(id) = 7",
		Names:     []string{"select", "It's [a] `b`.\"c\" \\é;--"},
		Lookalikes: []adaptertest.Lookalikes{
			{Type: "MAP<STRING, INT>", Values: []string{"map('a', 1)", "map('A', 1)", "map('a', NULL)"}},
			{Type: "STRUCT<a: STRING>", Values: []string{"named_struct('a', NULL)", "named_struct('a', 'bob')"}},
			{Type: "VARIANT", Values: []string{"parse_json('null')", "parse_json('1')", `parse_json('"1"')`}},
		},
	})
}

func TestBuilds(t *testing.T) {
	cloudtest.Builds{
		Adapter: Adapter, Warehouse: warehouse(t), Names: adaptertest.AwkwardNames, Narrow: "INT", Wide: "DECIMAL(14,2)",
		Skip: cloudtest.UnlessLong("AwkwardNames", "Materializations", "Moves"),
	}.Run(t)
}

func TestRenameNeedsColumnMapping(t *testing.T) {
	p := cloudtest.NewProject(t, Adapter, warehouse(t))
	p.Exec("CREATE TABLE {orders} USING DELTA AS SELECT 1L AS id, DATE '2026-01-01' AS on_day, 10L AS amount")
	p.Source([3]int{2, 2, 20})
	p.Model("orders", cloudtest.Incremental, "id, on_day, amount")
	p.Build()

	p.Source([3]int{3, 3, 30})
	p.Model("orders", cloudtest.Incremental, "id, on_day, amount AS revenue")
	detected := p.Reported(p.Plan(), diag.MigrationUnsupported, diag.Warning)
	p.Model("orders", cloudtest.Incremental+", columns (revenue (migrate_from amount))", "id, on_day, amount AS revenue")
	declared := p.Reported(p.Plan(), diag.MigrationUnsupported, diag.Error)
	p.Want("the hint for a detected rename", detected.Hint, declared.Hint)
	p.Follow(declared.Hint)
	p.Build()
	p.WantRows("SELECT id, revenue FROM {orders}", "1,10;2,20;3,30")
}

func TestCopiesKeepLayoutAndProtocol(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	// Each copy has a table of its own, since Spark fails to replace a partitioned table twice.
	check := func(name string, partitionBy []string, replace func(schema.Relation)) {
		f.Exec(`CREATE TABLE {` + name + `} USING DELTA PARTITIONED BY (id) COMMENT 'it\'s'
			TBLPROPERTIES ('team' = 'sales', 'delta.constraints.positive' = 'amount > 0') AS SELECT 1 AS id, 10 AS amount`)
		replace(f.Relation(name))
		found, err := newDialect().detail(f.Ctx, f.Conn, f.Relation(name))
		f.Must(err)
		f.Want(name, []any{found.partitionBy, found.comment, found.properties["team"],
			found.properties[constraintPrefix+"positive"], found.mapsColumns()},
			[]any{partitionBy, "it's", "sales", "amount > 0", false})
		f.WantRows("SELECT * FROM {"+name+"}", "1,10")
	}
	check("widened", []string{"id"},
		func(table schema.Relation) { f.Must(f.Alter(table, f.Retype("amount", "INTEGER", "BIGINT"))) })
	check("rebuilt", nil, func(table schema.Relation) {
		f.MustReplace(adapters.Replacement{Relation: table, Query: "SELECT * FROM {rebuilt}"})
	})
}

// Databricks gives a new table deletion vectors, and many have a change feed.
func TestATableWithFeatures(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	f.Exec(`CREATE TABLE {orders} (id INT COMMENT 'the key', code VARCHAR(3) COMMENT 'short', amount INT) USING DELTA CLUSTER BY (code) TBLPROPERTIES (
		'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true')`,
		"INSERT INTO {orders} VALUES (1, 'abc', 10)")
	orders := f.Relation("orders")
	remedied := func(change adapters.Change) {
		refusal, err := f.Dialect.Refusal(f.Ctx, f.Conn, orders, change)
		if f.Must(err); refusal == nil {
			t.Fatalf("%v is not refused", change)
		}
		f.Exec(strings.TrimSuffix(strings.Split(refusal.Remedy, "\n")[1], ";"))
		f.Must(f.Alter(orders, change))
	}
	remedied(f.Rename("amount", "INTEGER", "revenue"))
	_, err := f.Replace(adapters.Replacement{Relation: orders, Query: "SELECT id FROM {orders}"})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "change data feed")
	remedied(f.Retype("revenue", "INTEGER", "BIGINT"))
	f.WantRows("SELECT * FROM {orders}", "1,abc,10")
	described, err := newDialect().describe(f.Ctx, f.Conn, orders)
	f.Must(err)
	f.Want("columns", [][]string{described[0], described[2]}, [][]string{{"id", "int", "the key"}, {"revenue", "bigint", ""}})
	_, err = f.Conn.Exec(f.Ctx, f.SQL("INSERT INTO {orders} VALUES (2, 'abcd', 20)"))
	f.Want("the length is still checked", classOf(err), "DELTA_EXCEED_CHAR_VARCHAR_LIMIT")
}

func TestWideningInPlace(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	f.Exec("CREATE TABLE {orders} USING DELTA TBLPROPERTIES ('delta.enableTypeWidening' = 'true') AS SELECT 1 AS id, " +
		"10 AS amount")
	f.Must(f.Alter(f.Relation("orders"), f.Retype("id", "INTEGER", "BIGINT"), f.Retype("amount", "INTEGER", "DECIMAL(12,2)")))
	f.WantRows("SELECT * FROM {orders}", "1,10.00")
	f.Want("changes in place", strings.Count(f.Rows("DESCRIBE HISTORY {orders}"), "CHANGE COLUMN"), 2)
}

func TestStructFieldsAreMatchedByName(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	var fields []string
	for i := range 30 {
		fields = append(fields, fmt.Sprintf("%d AS `f %[1]d`", i))
	}
	large, err := f.Conn.Describe(f.Ctx, "SELECT struct("+strings.Join(fields, ", ")+") AS s")
	f.Must(err)
	f.Want("fields of a large struct", len(f.Dialect.ParseType(large[0].Type).Fields), 30)

	const narrow, wide = "STRUCT(b INTEGER, a VARCHAR)[]", "STRUCT(a VARCHAR, c DATE, b BIGINT)[]"
	value := "array(named_struct('b', 1, 'a', 'x'), NULL)"
	f.WantRows("SELECT "+f.Dialect.Convert(value, f.Type(narrow), f.Type(wide)), "[map[a:x b:1 c:<nil>] <nil>]")
}

// A worker that was given up on may have a write running, which must not commit after its successor has begun.
func TestTakeoverStopsARunningWrite(t *testing.T) {
	if !cloudtest.Long() {
		t.Skip("set MOULT_TEST_LONG")
	}
	f := adaptertest.NewFixture(t, connect(t))
	orders := f.Orders("orders")
	claim := func(c adapters.Conn, attempt int) {
		_, err := f.Dialect.Lock(f.Ctx, c, adapters.Claim{Relation: orders, BuildID: "build", Attempt: attempt,
			Wait: time.Minute})
		f.Must(err)
	}
	frozen, ended := f.Session(), make(chan error)
	claim(frozen, 1)
	go func() {
		_, err := frozen.Exec(f.Ctx, f.SQL("INSERT INTO {orders} SELECT 4, length(java_method('java.lang.Thread', "+
			"'sleep', 20000L + id)) FROM range(1)"))
		ended <- err
	}()
	time.Sleep(8 * time.Second)
	claim(f.Session(), 2)
	if err := <-ended; !adapters.Transient(err) {
		t.Errorf("the running write ended with %v, want a transient error", err)
	}
	f.WantRows("SELECT id FROM {orders}", "1;2;3")
}
