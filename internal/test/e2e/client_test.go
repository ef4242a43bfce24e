package e2e

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// client reaches a warehouse through its driver alone, so that moult never checks itself.
type client interface {
	exec(statements string) error
	// rows has commas between cells and semicolons between rows.
	rows(query string) (string, error)
}

// allArchives is a query for the rows of all a model's archives, in the columns that they share.
func allArchives(c client, model string) (string, error) {
	names, err := c.rows("SELECT table_name FROM duckdb_tables() WHERE starts_with(table_name, '_moult_archive__" +
		model + "__')")
	if err != nil || names == "" {
		return "", cmp.Or(err, fmt.Errorf("%s has no archive", model))
	}
	tables := strings.Split(names, ";")
	var shared []string
	for i, table := range tables {
		described, err := c.rows("SELECT column_name FROM (DESCRIBE " + table + ")")
		if err != nil {
			return "", err
		}
		columns := strings.Split(described, ";")
		if i == 0 {
			shared = columns
		}
		shared = slices.DeleteFunc(slices.Clone(shared), func(name string) bool { return !slices.Contains(columns, name) })
	}
	from := `SELECT "` + strings.Join(shared, `", "`) + `" FROM `
	return from + strings.Join(tables, " UNION ALL "+from), nil
}

// duckClient opens its file for each call, as only one process may hold it.
type duckClient struct{ path string }

func (c duckClient) with(use func(*sql.DB) error) error {
	db, err := sql.Open("duckdb", c.path+"?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err = db.Exec("SET TimeZone = 'UTC'"); err == nil {
		err = use(db)
	}
	return errors.Join(err, db.Close())
}

func (c duckClient) exec(statements string) error {
	return c.with(func(db *sql.DB) error {
		_, err := db.Exec(statements)
		return err
	})
}

func (c duckClient) rows(query string) (string, error) {
	var lines []string
	err := c.with(func(db *sql.DB) error {
		// Statements before the last may set it up.
		if at := strings.LastIndex(query, "; SELECT "); at >= 0 {
			if _, err := db.Exec(query[:at]); err != nil {
				return err
			}
			query = query[at+1:]
		}
		result, err := db.Query(fmt.Sprintf("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (%s)", query))
		if err != nil {
			return err
		}
		names, err := result.Columns()
		for err == nil && result.Next() {
			cells, into := make([]sql.NullString, len(names)), make([]any, len(names))
			for i := range cells {
				into[i] = &cells[i]
			}
			err = result.Scan(into...)
			lines = append(lines, line(cells))
		}
		return errors.Join(err, result.Err(), result.Close())
	})
	return strings.Join(lines, ";"), err
}

var shortOffset = regexp.MustCompile(`:\d\d(\.\d+)?\+00$`)

func line(cells []sql.NullString) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = shortOffset.ReplaceAllString(cell.String, "$0:00")
		if !cell.Valid {
			texts[i] = "NULL"
		}
	}
	return strings.Join(texts, ",")
}

type postgresClient struct{ dsn string }

// postgresTarget is the target dev on a postgresClient's database.
const postgresTarget = "adapter: postgres, dsn: '${WAREHOUSE_DSN}'"

// newPostgresClient makes an empty database look like a DuckDB file to a script.
func newPostgresClient(t testing.TB, dsn string) postgresClient {
	t.Helper()
	c := postgresClient{dsn}
	// Roles belong to the server, so another test may have made the analyst.
	if err := c.exec(`CREATE SCHEMA main;
		DO $$ BEGIN CREATE ROLE analyst; EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL; END $$;
		GRANT USAGE ON SCHEMA main TO analyst;
		DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = main', current_database()); END $$`); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c postgresClient) connect() (*pgconn.PgConn, error) {
	return pgconn.Connect(context.Background(), c.dsn+"&TimeZone=UTC")
}

func (c postgresClient) run(statements string) ([]*pgconn.Result, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	results, err := conn.Exec(context.Background(), statements).ReadAll()
	return results, errors.Join(err, conn.Close(context.Background()))
}

func (c postgresClient) exec(statements string) error {
	_, err := c.run(statements)
	return err
}

// The scripts look at the catalog in DuckDB's words.
var duckIdioms = map[*regexp.Regexp]string{
	regexp.MustCompile(`\(DESCRIBE ([\w."]+)\)`): `(SELECT attname::text COLLATE "C" AS column_name,
		replace(replace(replace(replace(upper(format_type(atttypid, atttypmod)), 'NUMERIC', 'DECIMAL'),
			'CHARACTER VARYING', 'VARCHAR'), 'TEXT', 'VARCHAR'), ' WITHOUT TIME ZONE', '') AS column_type
		FROM pg_attribute WHERE attrelid = '$1'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS described`,
	regexp.MustCompile(`\btypeof\((\w+)\)`): `replace(replace(upper(pg_typeof($1)::text), 'CHARACTER VARYING', 'VARCHAR'),
		'TEXT', 'VARCHAR')`,
	regexp.MustCompile(`information_schema\.tables|duckdb_tables\(\)`): `(SELECT *, table_schema AS schema_name
		FROM information_schema."tables" WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
		AND ('$0' <> 'duckdb_tables()' OR table_type = 'BASE TABLE')) AS tables`,
}

func (c postgresClient) rows(query string) (string, error) {
	for idiom, replacement := range duckIdioms {
		query = idiom.ReplaceAllString(query, replacement)
	}
	results, err := c.run(query)
	if err != nil {
		return "", err
	}
	last := results[len(results)-1]
	var lines []string
	for _, row := range last.Rows {
		cells := make([]sql.NullString, len(row))
		for i, value := range row {
			cells[i] = sql.NullString{String: string(value), Valid: value != nil}
			if last.FieldDescriptions[i].DataTypeOID == pgtype.BoolOID {
				cells[i].String = fmt.Sprint(string(value) == "t")
			}
		}
		lines = append(lines, line(cells))
	}
	return strings.Join(lines, ";"), nil
}
