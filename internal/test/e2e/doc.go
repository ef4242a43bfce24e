// Package e2e tests moult from outside: it runs the command line as a process, and
// reads the warehouse through a client of its own.
//
// Most cases are scripts in testdata/AREA/, in the syntax of testscript, with:
//
//	exec moult ...        must exit 0
//	! exec moult ...      must exit 1
//	exits N moult ...     must exit N
//	dbt ...               runs the real dbt, and skips the script if that is not installed
//	sql 'STATEMENTS'      runs on the warehouse
//	rows 'QUERY' 'a,b;c'  checks a result: commas between cells, semicolons between rows
//	edit FILE 'OLD' 'NEW' replaces each OLD, which must occur
//	archived MODEL Q ROWS as rows, where the query Q reads all the model's archives as "archives"
//
// A dbt project with no profiles.yml gets one, with the profile shop.
//
// A script runs on DuckDB, and again on PostgreSQL, where the target dev is a new database with the schema main,
// and a role analyst has no privilege but to use that schema. Lines for one of the two start with [duckdb] or
// [postgres]. A script that is about one warehouse, or uses none, opts out with a line that gives the reason:
//
//	# only duckdb: PostgreSQL has no PIVOT.
//
// These variables change a run:
//
//	MOULT_BINARY=PATH        test that binary, and not this test binary's copy of moult
//	MOULT_TEST_LONG=1        run the soak in full, and the tests at 10,000 models and batches
//	MOULT_TEST_RECORD=DIR    record workflow histories, for workflows/testdata
package e2e
