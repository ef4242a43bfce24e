package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

func TestADeclaredTypeConvertsAColumnThatCannotWiden(t *testing.T) {
	gainsAFraction := func(w *world, stored string) {
		w.model("orders", "materialized incremental, unique_key id",
			"SELECT 1 AS id, CAST("+stored+" AS DECIMAL(38,0)) AS amount")
		w.build()
		w.model("orders", "materialized incremental, unique_key id", "SELECT 2 AS id, CAST(40.5 AS DECIMAL(9,1)) AS amount")
		w.fails(diag.LossyCast)
		w.set("orders", "columns (amount (type DECIMAL(9,1)))")
	}
	cases{
		"the stored values fit": func(w *world) {
			gainsAFraction(w, "10")
			w.build()
			w.want("SELECT * FROM orders", "1,10.0;2,40.5")
			w.wantArchives("orders", "*")
		},
		"one is too large": func(w *world) {
			gainsAFraction(w, "123456789")
			w.set("orders", "on_schema_change sync_all_columns")
			w.fails(diag.LossyCast)
			w.want("SELECT * FROM orders", "1,123456789")
		},
		"the policy widens nothing": func(w *world) {
			gainsAFraction(w, "10")
			w.set("orders", "on_schema_change ignore")
			w.fails(diag.LossyCast)
			w.want("SELECT * FROM orders", "1,10")
		},
	}.run(t, []engine{duck, noDDL, noTransactions})
}
