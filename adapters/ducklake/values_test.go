package ducklake

import (
	"database/sql"
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// This needs no extension, so it holds the limits to the DuckDB that moult is released with.
func TestLimitsAreThoseOfParquet(t *testing.T) {
	w := adaptertest.Open(t, duckdb.Adapter, adapters.Settings{Values: map[string]string{"install_extensions": "false"}})
	f := adaptertest.FixtureIn(t, w, schema.Relation{Schema: "main"})
	file := text(filepath.Join(t.TempDir(), "t.parquet"))
	for value, fits := range map[string]bool{
		"NULL::INTERVAL": true, "INTERVAL '14 months 400 days 23:59:59.999'": true,
		"to_hours(1200)": false, "to_microseconds(1001)": false,
		"INTERVAL '-1 second'": false, "INTERVAL '1 month -1 day'": false, "INTERVAL '-1 month'": false,
		"TIMETZ '10:00:00.000001+00'": true, "TIMETZ '10:00:00+02'": false, "TIMETZ '10:00:00-00:30'": false,
		"9007199254740992::HUGEINT": true, "9007199254740993::HUGEINT": false, "9007199254740993::UHUGEINT": false,
		"NULL::HUGEINT": true, "-3::HUGEINT": true,
		"[[NULL, to_seconds(1)], NULL]": true, "[[NULL, to_microseconds(1)], NULL]": false,
		`{"it's, (a)": [{b: to_seconds(1)}], c: to_days(1)}`:      true,
		`{"it's, (a)": [{b: to_microseconds(1)}], c: to_days(1)}`: false,
		"MAP {1.5: to_seconds(1)}":                                true, "MAP {1.5: to_microseconds(1)}": false, "[MAP {TIMETZ '10:00:00+02': 1}]": false,
		"{interval: 'INTERVAL'}": true, "TIMESTAMP_NS '2026-01-01 00:00:00.123456789'": true,
		"18446744073709551615::UBIGINT": true,
	} {
		f.Must(standard.Run(f.Ctx, f.Conn, "CREATE OR REPLACE TABLE t AS SELECT "+value+" AS v"))
		columns := f.Find(f.Relation("t")).Columns
		misfit, err := findMisfit(f.Ctx, f.Conn, "t", columns)
		f.Must(err)
		f.Want(value+" passes", misfit == nil, fits)

		survives := standard.Run(f.Ctx, f.Conn, "COPY t TO "+file) == nil &&
			f.Rows("SELECT "+standard.Cast("v", columns[0].Type)+"::VARCHAR FROM read_parquet("+file+
				")") == f.Rows("SELECT v::VARCHAR FROM t")
		f.Want(value+" survives", survives, fits)
	}
}

func TestALakeThatInlinesRowsIsRefused(t *testing.T) {
	f := fixture(t, target(t, ""))
	f.Exec("CALL ducklake_set_option(current_database(), 'data_inlining_row_limit', 10)")
	r := adapters.Replacement{Relation: f.Relation("t"), Query: "SELECT '{AUTHOR}, too' AS v"}
	write := func() error {
		return f.DDL(f.Conn, func() error {
			_, err := f.Dialect.Replace(f.Ctx, f.Conn, r)
			return err
		})
	}
	err := write()
	adaptertest.WantDiagnostic(t, err, diag.WarehouseSetting, "data_inlining_row_limit")
	_, remedy, _ := strings.Cut(diag.From(err, diag.WarehouseSetting)[0].Hint, "\n")
	f.Exec(remedy)
	f.Must(write())
	f.WantRows("FROM {t}", "{AUTHOR}, too")
}

func TestNoWriteChangesAValue(t *testing.T) {
	const fine = "00:00:01.234567"
	for _, settings := range []adapters.Settings{inFiles(target(t, "")), target(t, "")} {
		f := fixture(t, settings)
		table := f.Relation("t")
		f.MustReplace(adapters.Replacement{Relation: table, Query: "SELECT 1 AS id, to_seconds(1) AS wait, '" + fine +
			"' AS spelled"})
		f.Exec("CREATE TEMPORARY TABLE delta AS SELECT 1 AS id, INTERVAL '" + fine + "' AS wait")
		merge := func(m adapters.Merge) error {
			m.Target, m.Source = table, schema.Relation{Name: "delta"}
			return f.DML(f.Conn, func() error { return f.Dialect.Merge(f.Ctx, f.Conn, m) })
		}
		load := func(value string) error {
			_, err := f.Conn.Load(f.Ctx, table, []schema.Column{{Name: "wait", Type: "INTERVAL"}}, oneValue(value))
			return err
		}
		_, replaceErr := f.Replace(adapters.Replacement{Relation: table, Query: "FROM delta"})
		for _, err := range []error{
			replaceErr, load(fine),
			merge(adapters.Merge{Insert: []string{"id", "wait"}}), merge(adapters.Merge{Match: "t.id = s.id",
				Update: []string{"wait"}}),
			f.Alter(table, f.Rename("spelled", "VARCHAR", "more"),
				adapters.Change{Kind: adapters.Retype, Column: f.Column("more", "VARCHAR"), To: "INTERVAL"}),
		} {
			adaptertest.WantDiagnostic(t, err, diag.LossyCast, fine, "whole milliseconds")
		}
		f.Must(load("2 days"))
		f.Must(merge(adapters.Merge{Insert: []string{"id"}}))
		f.WantRows("FROM t", "1,00:00:01,"+fine+";1,NULL,NULL;NULL,2 days,NULL")
	}
}

func TestFewRowsAreKeptAsTheyAre(t *testing.T) {
	f := fixture(t, target(t, "sqlite:catalog.sqlite"))
	const query, row = "SELECT 'by {AUTHOR}.' AS note, struct_pack(v := 'nan'::DOUBLE) AS nested", "by {AUTHOR}.,map[v:NaN]"
	table := f.Relation("t")
	f.Must(standard.Run(f.Ctx, f.Conn, "CREATE TEMPORARY TABLE delta AS "+query))
	f.MustReplace(adapters.Replacement{Relation: table, Query: "FROM delta"})
	f.Must(f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: table, Source: schema.Relation{Name: "delta"},
		Insert: []string{"note", "nested"}}))
	f.Must(f.Alter(table, f.Add("n", "INTEGER")))
	f.Must(f.Alter(table, f.Retype("n", "INTEGER", "VARCHAR")))
	f.MustReplace(adapters.Replacement{Relation: table, Query: "SELECT '' AS note LIMIT 0", Archive: f.Relation("kept")})
	f.WantRows("SELECT note, nested FROM kept", row+";"+row)

	_, err := f.Conn.Load(f.Ctx, table, []schema.Column{{Name: "note", Type: "VARCHAR"}}, oneValue("by {AUTHOR}."))
	f.Must(err)
	f.Exec("INSERT INTO t VALUES ('inlined')")
	f.WantRows("FROM t", "by {AUTHOR}.;inlined")
	f.WantRows("SELECT count(*) FROM ducklake_list_files('ducklake', 't')", "1")
}

func oneValue(value string) iter.Seq2[[]sql.NullString, error] {
	return func(yield func([]sql.NullString, error) bool) {
		yield([]sql.NullString{{String: value, Valid: true}}, nil)
	}
}

func TestInlinedValuesAreNotChangedByACopy(t *testing.T) {
	f := fixture(t, target(t, ""))
	table := f.Relation("t")
	archive := func(name string) error {
		return f.DDL(f.Conn, func() error { return f.Dialect.Copy(f.Ctx, f.Conn, table, f.Relation(name)) })
	}
	f.Exec("CREATE TABLE t AS SELECT to_microseconds(1) AS wait")
	f.Must(archive("small"))
	f.WantRows("FROM small", "00:00:00.000001")

	f.Exec("INSERT INTO t SELECT NULL FROM range(100)")
	adaptertest.WantDiagnostic(t, archive("large"), diag.LossyCast, "main.t", "00:00:00.000001")
	far := f.NewSchema().Sibling("far")
	adaptertest.WantDiagnostic(t, f.DDL(f.Conn,
		func() error { return f.Dialect.Move(f.Ctx, f.Conn, *f.Find(table), far) }), diag.LossyCast)
	f.Must(f.Alter(table, adapters.Change{Kind: adapters.Retype, Column: schema.Column{Name: "wait", Type: "INTERVAL"},
		To: "VARCHAR"}))
	f.WantRows("SELECT max(wait) FROM t", "00:00:00.000001")
	f.Want("relations", f.Listing(), "small t")
}
