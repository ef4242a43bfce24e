// Package postgres is the adapter for PostgreSQL 15 and later.
package postgres

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
)

const (
	connectTimeout = 5 * time.Second
	// While a change waits for a table, every later reader waits behind it.
	defaultLockTimeout = "10s"
	// cancelGrace is how long the server has to stop a statement before its session is cut.
	cancelGrace = 3 * time.Second
)

// Adapter is the adapter postgres.
var Adapter = adapters.Adapter{
	Name:          "postgres",
	Dialect:       newDialect(),
	Keys:          append([]string{"dsn", "lock_timeout"}, connectionKeys...),
	DefaultSchema: "public",
	Open:          open,
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	p := &pool{config: config, setup: sessionSetup(settings), keepsOffsets: settings.LikeDbt()}
	c, err := p.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return p, c.Close()
}

// sessionSetup is run on each new session. Poolers refuse most of it at start-up.
func sessionSetup(settings adapters.Settings) string {
	statements := []string{
		"SET DateStyle = 'ISO'", "SET IntervalStyle = 'postgres'", "SET extra_float_digits = 1",
		"SET bytea_output = 'hex'", "SET standard_conforming_strings = on", "SET client_min_messages = 'error'",
		"SET default_transaction_isolation = 'read committed'",
		"SET lock_timeout = " + text(cmp.Or(settings.Values["lock_timeout"], defaultLockTimeout)),
		// The locks of a worker whose machine has vanished are freed within two minutes.
		"SET tcp_keepalives_idle = 60", "SET tcp_keepalives_interval = 10", "SET tcp_keepalives_count = 6",
	}
	if !settings.LikeDbt() {
		statements = append(statements, "SET TimeZone = 'UTC'")
	}
	if settings.Schema != "" {
		statements = append(statements,
			"SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), "+
				text(quote(settings.Schema))+"), false)")
	}
	if settings.ReadOnly {
		statements = append(statements, "SET default_transaction_read_only = on")
	}
	return strings.Join(statements, "; ")
}
