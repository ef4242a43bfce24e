package snowflake

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
)

func warehouse(t *testing.T) adapters.Warehouse { return warehouseWith(t, nil) }

// warehouseWith opens the service or its emulator, which keeps no length of a text.
func warehouseWith(t *testing.T, more keys) adapters.Warehouse {
	settings := adaptertest.Live(t, Adapter, "dsn")
	maps.Copy(settings.Values, more)
	w := adaptertest.Open(t, Adapter, settings)
	if strings.Contains(settings.Values["dsn"], "@127.0.0.1:") {
		d := newDialect()
		d.Types.SizedText = ""
		w.Dialect = d
	}
	return w
}

func TestSuite(t *testing.T) {
	adaptertest.Run(t, adaptertest.Suite{Warehouse: warehouse(t), Sampled: true, SlowQuery: "CALL SYSTEM$WAIT(300)"})
}

func TestBuilds(t *testing.T) {
	w := warehouse(t)
	cloudtest.Builds{Adapter: Adapter, Warehouse: w, Names: adaptertest.AwkwardNames, Narrow: "NUMBER(10,0)",
		Wide: "NUMBER(14,2)"}.Run(t)
}

func TestSchemaChangeCannotCommitATransaction(t *testing.T) {
	w := warehouse(t)
	f := adaptertest.NewFixture(t, w)
	orders := f.Orders("orders")
	err := f.DML(f.Conn, func() error {
		f.Exec("DELETE FROM {orders} WHERE id > 1")
		return f.Alter(orders, f.Add("tax", "INTEGER"))
	})
	if err == nil || adapters.Transient(err) {
		t.Errorf("got %v, want a refusal", err)
	}
	f.WantRows("SELECT * FROM {orders}", "1,10;2,20;3,NULL")
}

// The value that stands for NULL in a comparison of keys must not be taken for one.
func TestKeysWithNulls(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	for typ, filler := range map[string]any{
		"VARCHAR": "0", "BIGINT": 0, "DOUBLE": 0, "BOOLEAN": false, "DATE": time.Unix(0, 0), "TIMESTAMPTZ": time.Unix(0, 0),
	} {
		keys := "(SELECT 1 AS n, " + f.Value(filler, typ) + " AS k UNION ALL SELECT 2, " + f.Value(nil, typ) + ")"
		same := f.Dialect.SameKey("t.k", "s.k", f.Type(typ))
		f.WantRows("SELECT t.n AS a, s.n AS b FROM "+keys+" AS t JOIN "+keys+" AS s ON "+same, "1,1;2,2")
		if strings.Contains(same, "DISTINCT") || strings.Contains(same, " OR ") {
			t.Errorf("%s is more than equalities", same)
		}
	}
}

func TestLiteralsIgnoreTheAccountsFormats(t *testing.T) {
	d, at := newDialect(), time.Date(2026, 2, 1, 8, 0, 0, 5e8, time.UTC)
	for typ, want := range map[string]string{
		"DATE":             "CAST(TO_DATE('2026-02-01', 'AUTO') AS DATE)",
		"TIMESTAMP_NTZ(3)": "CAST(TO_TIMESTAMP_NTZ('2026-02-01 08:00:00.5', 'AUTO') AS TIMESTAMP_NTZ(3))",
		"TIMESTAMP_LTZ(9)": "CAST(TO_TIMESTAMP_LTZ('2026-02-01 08:00:00.5+00:00', 'AUTO') AS TIMESTAMP_LTZ(9))",
	} {
		if got := d.Literal(at, d.ParseType(typ)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
