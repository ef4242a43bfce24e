package duckdb

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// setSearchPath has a plain name looked for in main, then in the target's schema if that exists.
func (s *session) setSearchPath(ctx context.Context) (err error) {
	database := quote(s.pool.engine.database.Name)
	paths := []string{database + ".main"}
	if in := s.pool.schema; in != "" && !strings.EqualFold(in, "main") {
		paths = []string{paths[0] + "," + database + "." + quote(in), paths[0]}
	}
	for _, path := range paths {
		if _, err = s.Exec(ctx, "SET search_path = "+text(path)); err == nil {
			break
		}
	}
	return err
}

// Settle implements adapters.Operations. Many of moult's names leave the database to the session, so a search path
// that leads to another database lasts only to the end of its script.
func (d Dialect) Settle(ctx context.Context, c adapters.Conn) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	s.temporaries, err = standard.Column(ctx, s, "SELECT table_name FROM duckdb_tables() WHERE temporary "+
		"UNION ALL SELECT view_name FROM duckdb_views() WHERE temporary AND NOT internal")
	if err != nil {
		return err
	}
	others, err := standard.Column(ctx, s, "SELECT database_name FROM duckdb_schemas() "+
		"WHERE (in_search_path(database_name, schema_name) OR database_name = current_database()) "+
		"AND lower(database_name) NOT IN ('temp', 'system', lower("+text(s.pool.engine.database.Name)+")) "+
		"UNION ALL SELECT current_database() WHERE current_database() IN ('temp', 'system')")
	if len(others) == 0 {
		return err
	}
	return s.setSearchPath(ctx)
}

// ResetSession implements adapters.Operations. No session has a second user.
func (d Dialect) ResetSession(ctx context.Context, c adapters.Conn) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	zone := text(s.pool.engine.zoneName)
	if _, err := s.Exec(ctx, "SET SESSION TimeZone = "+zone+"; SET SESSION Calendar = 'gregorian'"); err != nil {
		return err
	}
	return s.setSearchPath(ctx)
}

// refuseIfHidden fails if DuckDB would take a relation's name for a user's temporary table, which is in a schema
// main too.
func (d Dialect) refuseIfHidden(c adapters.Conn, r schema.Relation) error {
	if r.Database != "" || !d.SameName(r.Schema, "main") {
		return nil
	}
	s, _ := adapters.Session[*session](c)
	if s == nil || !(schema.Naming{Syntax: d.Grammar}).Has(s.temporaries, r.Name) {
		return nil
	}
	return diag.ObjectInTheWay.Errorf("a temporary table or view of the same name hides %s", r).
		WithHint("Give the temporary one another name in the hook that creates it.")
}
