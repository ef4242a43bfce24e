// Package simulation tests whole histories. A simulated user takes a project through random edits, reverts, source
// changes, failures and commands on a real warehouse. After each command the test checks three promises:
//
//  1. Every stored value is in its table, was updated by its key, or is in an archive that the command named.
//  2. A model's table holds that model's history, and each column has one meaning.
//  3. Every row of the query that the window reaches is stored, once.
//
// The project is written in moult's own form or in dbt's, where each strategy has dbt's meaning. In a long run real
// dbt takes turns, and is held to the same rules of loading. testdata has fixed histories.
//
// The checks share no code with the planner, and only driver_test.go calls moult. A history that breaks a promise is
// shrunk, and printed as a script for internal/test/e2e/testdata.
//
//	MOULT_TEST_SEED=N          the first history's seed
//	MOULT_TEST_HISTORIES=N     how many histories each engine runs
//	MOULT_TEST_DBT_EVERY=N     real dbt takes turns in every Nth history: in none by default, and with MOULT_TEST_LONG 10
//	MOULT_TEST_NO_SHRINKING=1  prints a failed history whole, as each of dbt's turns takes seconds
//
// For a long run, choose an engine and keep the database in memory:
//
//	TMPDIR=/dev/shm MOULT_TEST_HISTORIES=2000 go test ./internal/test/simulation -run Histories/^duckdb -timeout 0 -v
package simulation
