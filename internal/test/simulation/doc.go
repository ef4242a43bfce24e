// Package simulation holds one test: a simulated user takes a project through random edits, reverts, source changes,
// failures and commands on a real warehouse. After each command the test reads the tables and checks three promises:
//
//  1. Every stored value is in its table, was updated by its key, or is in an archive that the command named.
//  2. A model's table holds that model's history, and each column has one meaning.
//  3. Every row of the query that the window reaches is stored, once.
//
// The checks share no code with the planner, and only driver_test.go calls moult. A history that breaks a promise is
// shrunk, and printed as a script for internal/test/e2e/testdata.
//
//	MOULT_TEST_SEED=N       the first history's seed
//	MOULT_TEST_HISTORIES=N  how many histories each engine runs
//
// For a long run, choose an engine and keep the database in memory:
//
//	TMPDIR=/dev/shm MOULT_TEST_HISTORIES=2000 go test ./internal/test/simulation -run /duckdb -timeout 0 -v
package simulation
