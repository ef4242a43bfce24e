// Package e2e tests moult from outside: it runs the command line as a process, and
// reads the warehouse through a client of its own.
//
// Most cases are scripts in testdata/AREA/, in the syntax of testscript, with:
//
//	exec moult ...        must exit 0
//	! exec moult ...      must exit 1
//	exits N moult ...     must exit N
//	sql 'STATEMENTS'      runs on the warehouse
//	rows 'QUERY' 'a,b;c'  checks a result: commas between cells, semicolons between rows
//	edit FILE 'OLD' 'NEW' replaces each OLD, which must occur
//	archived MODEL Q ROWS as rows, where the query Q reads all the model's archives as "archives"
//
// A script runs on DuckDB. With a line "# also: postgres" it runs again on
// PostgreSQL, where the target dev is a new database with the schema main; lines for
// one of the two start with [duckdb] or [postgres].
//
// These variables change a run:
//
//	MOULT_BINARY=PATH        test that binary, and not this test binary's copy of moult
//	MOULT_TEST_POSTGRES=all  try every script on PostgreSQL too
//	MOULT_TEST_LONG=1        run the soak in full, and the tests at 10,000 models and batches
//	MOULT_TEST_RECORD=DIR    record workflow histories, for workflows/testdata
package e2e
