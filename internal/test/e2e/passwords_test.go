package e2e

import (
	"fmt"
	"net"
	"sync/atomic"
	"testing"
)

// hangingUp is a server that counts its calls and ends each at once.
func hangingUp(t *testing.T) (address string, calls *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	calls = &atomic.Int64{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), calls
}

// Each password holds an @, the address of a decoy, and a / or a ?.
func TestAPasswordIsNeverAHost(t *testing.T) {
	t.Parallel()
	for target, dsn := range map[string]string{
		"postgres, dsn":     "postgres://moult:hunter7@%s/tail9x@%s/shop",
		"ducklake, catalog": "postgres://moult:hunter7@%s/tail9x@%s/shop",
		"sqlserver, dsn":    "sqlserver://moult:hunter7@%s/tail9x@%s?database=shop",
		"databricks, dsn":   "token:hunter7@%s/x?y=tail9x@%s/sql/1.0/warehouses/a",
		"snowflake, dsn":    "moult:hunter7@%s/tail9x@%s?account=a&protocol=http",
	} {
		t.Run(target, func(t *testing.T) {
			decoy, calls := hangingUp(t)
			server, _ := hangingUp(t)
			s := newSite(t, "-- models/a.sql --\nSELECT 1 AS a").with("SHOP_DSN=" + fmt.Sprintf(dsn, decoy, server))
			s.write("moult.yaml", "targets:\n  dev: {adapter: "+target+": '${SHOP_DSN}', schema: main}\n")
			plan := s.run(1, "plan")
			plan.says("M400")
			for _, part := range []string{"hunter7", "tail9x", decoy} {
				plan.neverSaid(part)
			}
			equal(t, calls.Load(), 0)
		})
	}
}
