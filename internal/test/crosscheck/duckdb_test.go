// Package crosscheck holds the tests that check parsing, binding and rename detection
// against real engines. They are one package because linking DuckDB is slow.
package crosscheck

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

type database struct{ *sql.DB }

func open(setup ...string) (database, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&threads=1")
	if err != nil {
		return database{}, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec("SET lambda_syntax = 'ENABLE_SINGLE_ARROW'; " + strings.Join(setup, "; "))
	return database{db}, err
}

func mustOpen(t testing.TB, setup ...string) database {
	t.Helper()
	db, err := open(setup...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// run gives a query's column names, and its rows with each value as text.
func (db database) run(query string, args ...any) (columns []string, rows [][]string, err error) {
	result, err := db.Query(query, args...)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = result.Close() }()
	if columns, err = result.Columns(); err != nil {
		return nil, nil, err
	}
	for result.Next() {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		if err := result.Scan(values...); err != nil {
			return nil, nil, err
		}
		row := make([]string, len(columns))
		for i, value := range values {
			row[i] = fmt.Sprint(*value.(*any))
		}
		rows = append(rows, row)
	}
	return columns, rows, result.Err()
}

// tables gives the columns of each table.
func (db database) tables() (map[string][]string, error) {
	_, rows, err := db.run("SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index")
	tables := map[string][]string{}
	for _, row := range rows {
		tables[row[0]] = append(tables[row[0]], row[1])
	}
	return tables, err
}

func catalogOf(tables map[string][]string) bind.Catalog {
	return func(node *parse.Table) *bind.Table {
		name := strings.ToLower(node.Name[len(node.Name)-1].Name)
		if tables[name] == nil {
			return nil
		}
		return &bind.Table{Name: name, Columns: tables[name]}
	}
}

// suite is TPC-H or TPC-DS, as DuckDB carries it, with its tables empty.
type suite struct {
	name    string
	db      database
	tables  map[string][]string
	queries []string
}

var loadSuites = sync.OnceValues(func() (suites []suite, err error) {
	for _, names := range [][2]string{{"tpch", "dbgen"}, {"tpcds", "dsdgen"}} {
		s := suite{name: names[0]}
		if s.db, err = open("CALL " + names[1] + "(sf = 0)"); err != nil {
			return nil, err
		}
		if s.tables, err = s.db.tables(); err != nil {
			return nil, err
		}
		_, rows, err := s.db.run("SELECT query FROM " + s.name + "_queries() ORDER BY query_nr")
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			s.queries = append(s.queries, row[0])
		}
		suites = append(suites, s)
	}
	return suites, nil
})

func tpcSuites(t testing.TB) (tpch, tpcds suite) {
	t.Helper()
	suites, err := loadSuites()
	if err != nil {
		t.Fatal(err)
	}
	if len(suites[0].queries) != 22 || len(suites[1].queries) != 99 {
		t.Fatalf("DuckDB gave %d and %d queries, want 22 and 99", len(suites[0].queries), len(suites[1].queries))
	}
	return suites[0], suites[1]
}
