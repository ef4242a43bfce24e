package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
)

// `bench script WAREHOUSE FILE` runs a file's statements in sequence, and prints the
// rows of those that are queries. The warehouse is a DuckDB file or a PostgreSQL URL.
//
// It is how the bare statements run. All other SQL goes the same way, since Linux
// counts a process's memory towards the peak of those that it starts.
const scriptCommand = "script"

const statementEnd = ";\n"

func runScript(ctx context.Context) (err error) {
	if len(os.Args) != 4 {
		return errors.New("usage: bench script WAREHOUSE FILE")
	}
	script, err := os.ReadFile(os.Args[3])
	if err != nil {
		return err
	}
	adapter, values := duckdb.Adapter, map[string]string{"path": os.Args[2], "install_extensions": "false"}
	if strings.HasPrefix(os.Args[2], "postgres://") {
		adapter, values = postgres.Adapter, map[string]string{"dsn": os.Args[2]}
	}
	pool, err := adapter.Open(ctx, adapters.Settings{Values: values})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	conn, err := pool.Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(script), statementEnd), statementEnd) {
		var rows adapters.Rows
		if strings.HasPrefix(statement, "SELECT") {
			rows, err = conn.Query(ctx, statement)
		} else {
			_, err = conn.Exec(ctx, statement)
		}
		if err != nil {
			return err
		}
		for _, row := range rows.Values {
			fmt.Println(row...)
		}
	}
	return nil
}
