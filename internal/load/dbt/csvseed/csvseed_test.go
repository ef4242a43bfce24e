package csvseed

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
	"github.com/moult/moult/adapters/postgres/postgrestest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readJSON[T any](t *testing.T, name string) (value T) {
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", name))), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func openText(text string) opener {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
}

var syntaxes = map[string]parse.Dialect{"postgres": parse.Postgres, "snowflake": parse.Snowflake}

func inspect(t *testing.T, text, config, adapter string) (*model.SeedFile, model.SeedLayout, error) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "s.csv"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	dict, _ := must(pyyaml.Load(config)).(*jinja.Dict)
	f, err := File(root, "s.csv", dict, adapter, syntaxes[adapter])
	if err != nil {
		return nil, model.SeedLayout{}, err
	}
	layout, found := Reader{}.Inspect(f, openText(text))
	return f, layout, found.Err()
}

// table is what dbt 1.11 stored: each column's name and type, and each value cast to text. It is nil if dbt failed.
type table struct {
	Columns [][2]string
	Rows    [][]any
}

type tableCase struct {
	Name, CSV        string
	Config           json.RawMessage
	DuckDB, Postgres *table
}

func TestTablesOnDuckDB(t *testing.T) {
	checkTables(t, duckdb.Adapter, nil, func(c tableCase) *table { return c.DuckDB })
}

func TestTablesOnPostgres(t *testing.T) {
	checkTables(t, postgres.Adapter, map[string]string{"dsn": postgrestest.New(t).Database(t)},
		func(c tableCase) *table { return c.Postgres })
}

func checkTables(t *testing.T, adapter adapters.Adapter, values map[string]string, stored func(tableCase) *table) {
	pool := must(adapter.Open(t.Context(), adapters.Settings{Root: t.TempDir(), Values: values}))
	defer func() { _ = pool.Close() }()
	conn := must(pool.Connect(t.Context()))
	defer func() { _ = conn.Close() }()
	for _, c := range readJSON[[]tableCase](t, "tables.json") {
		if got, err := load(t, adapter, conn, c); !reflect.DeepEqual(got, stored(c)) {
			t.Errorf("%s: got %q (%v), want %q", c.Name, got, err, stored(c))
		}
	}
}

func load(t *testing.T, adapter adapters.Adapter, conn adapters.Conn, c tableCase) (*table, error) {
	f, layout, err := inspect(t, c.CSV, string(c.Config), adapter.Name)
	if err != nil {
		return nil, err
	}
	var columns []schema.Column
	var definitions, asText []string
	for _, column := range layout.Columns {
		name, spelled := f.Dialect.Quote(column.Name), adapter.Dialect.SpellType(column.Type)
		columns = append(columns, schema.Column{Name: column.Name, Type: spelled})
		definitions, asText = append(definitions, name+" "+spelled), append(asText, "CAST("+name+" AS text)")
	}
	relation := schema.Relation{Schema: adapter.DefaultSchema, Name: c.Name}
	name := adapter.Dialect.Name(relation)
	create := fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
	if _, err := conn.Exec(t.Context(), create); err != nil {
		return nil, err
	}
	count, err := conn.Load(t.Context(), relation, columns, Reader{}.Rows(f, layout, openText(c.CSV)))
	if err != nil {
		return nil, err
	} else if count != layout.Rows {
		t.Errorf("%s: loaded %d rows of %d", c.Name, count, layout.Rows)
	}
	got := &table{Rows: [][]any{}}
	for _, column := range must(conn.Describe(t.Context(), "SELECT * FROM "+name)) {
		got.Columns = append(got.Columns, [2]string{column.Name, column.Type})
	}
	rows := must(conn.Query(t.Context(), "SELECT "+strings.Join(asText, ", ")+" FROM "+name))
	got.Rows = append(got.Rows, rows.Values...)
	return got, nil
}

// The file lists, under each type, columns to which dbt 1.11 gave it.
func TestInferredTypes(t *testing.T) {
	for want, columns := range readJSON[map[string][][]string](t, "types.json") {
		for _, cells := range columns {
			var text bytes.Buffer
			rows := [][]string{{"v"}}
			for _, cell := range cells {
				rows = append(rows, []string{cell})
			}
			if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
				t.Fatal(err)
			}
			f := &model.SeedFile{Adapter: "postgres"}
			got := typeNames[must(infer(f, newRecords(f, &text, dbtQuoting)))[0].Type.Kind]
			if got != strings.TrimSuffix(want, "8") {
				t.Errorf("%q: got %s, want %s", cells, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", "duckdb", "s.csv:1:1: M040: the seed is empty"},
		{"a\n1\n3000000000\n", "", "postgres", "s.csv:3:1: M040: the column a has the type integer"},
		{"a,b\n\"x\ny\",1\nz,$5\n", "", "duckdb", `s.csv:4:1: M040: the column b has the type integer`},
		{"a\n1.5\n", "column_types: {a: int}", "postgres", `:2:1: M040: the column a has the type int,`},
		{"a,b\n1,2\n1,2,3\n", "", "postgres", ":3:1: M040: this row has 3 fields"},
		{"a,b\n1,2\n1\n", "", "duckdb", ":3:1: M040: this row has 1 field"},
		{"a,b\n1,2\r\n", "", "duckdb", ":2:1: M040: this line ends with"},
		{"a\nx\n\xe9\n", "", "duckdb", ":3:1: M040: the seed is not UTF-8"},
		{"a\n" + strings.Repeat("x", maxFieldLength+1), "", "duckdb", "more than the 131072 characters"},
		{"a\n\"" + strings.Repeat("x", maxRecordBytes+2), "", "duckdb", "longer than 16 MiB"},
		{"a b\n", "quote_columns: false", "duckdb", "needs quotes"},
		{"a\n", "delimiter: ab", "duckdb", "delimiter must be one character"},
		{"a\n", "quote_columns: maybe", "duckdb", "true or false"},
		{"a\n", "column_types: [a]", "duckdb", "must be a mapping"},
	} {
		if _, _, err := inspect(t, c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%.40q: got %v, want %s", c[0], err, c[3])
		}
	}
}

func TestDuckDBGuessesQuotesFromItsSample(t *testing.T) {
	for plainRows, want := range map[int]string{sampleRows - 2: `"`, sampleRows - 1: ""} {
		_, layout, err := inspect(t, "a,b\n"+strings.Repeat("1,x\n", plainRows)+"2,\"y\"\n", "", "duckdb")
		if err != nil || layout.Quote != want {
			t.Errorf("after %d rows: got %q, %v", plainRows, layout.Quote, err)
		}
	}
}

func TestSnowflakeFoldsNames(t *testing.T) {
	if _, layout, err := inspect(t, "id\n3000000000\n", "", "snowflake"); err != nil || layout.Columns[0].Name != "ID" {
		t.Errorf("got %v, %v", layout, err)
	}
}

func TestRowsNoticeAChangedFile(t *testing.T) {
	f, layout, _ := inspect(t, "a\n1\n", "", "duckdb")
	for _, text := range []string{"a\n2\n", "a\nx\n"} {
		var last error
		for _, err := range (Reader{}).Rows(f, layout, openText(text)) {
			last = err
		}
		if last == nil || !strings.Contains(last.Error(), "changed after") {
			t.Errorf("%q: got %v", text, last)
		}
	}
}
