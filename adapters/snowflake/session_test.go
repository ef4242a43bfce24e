package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"
	"testing"

	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
)

// obliging is a driver that counts its sessions and takes any statement.
type obliging struct {
	driver.Conn
	opened int
}

func (o *obliging) Connect(context.Context) (driver.Conn, error) {
	o.opened++
	return o, nil
}

func (*obliging) Driver() driver.Driver { return nil }

func (*obliging) Close() error { return nil }

func (*obliging) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, nil
}

func TestASessionThatMadeASchemaIsNotUsedAgain(t *testing.T) {
	for statement, want := range map[string]int{`CREATE SCHEMA IF NOT EXISTS "SHOP"`: 2, `DROP VIEW IF EXISTS "SHOP"."V"`: 1} {
		service := &obliging{}
		p := &pool{db: cloud.OpenDB(service)}
		for range 2 {
			s, err := p.session(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(standard.Run(t.Context(), s, statement), s.Close()); err != nil {
				t.Fatal(err)
			}
		}
		if err := p.db.Close(); err != nil || service.opened != want {
			t.Errorf("%s: got %d sessions and %v, want %d", statement, service.opened, err, want)
		}
	}
}
