package suggest

import (
	"strings"
	"testing"
)

func TestHint(t *testing.T) {
	names := []string{"orders", "orders_v2", "customers", "stg_payments", "id"}
	for typed, want := range map[string]string{
		"ORDERS": "orders", "odrers": "orders", "ordrs": "orders", "orders_v3": "orders_v2", "custmrs": "customers",
		"payments": "stg_payments", "cust": "customers", "invoices": "", "xy": "", "": "",
	} {
		got := strings.TrimSuffix(strings.TrimPrefix(Hint(typed, names, ""), "Did you mean "), "?")
		if got != want {
			t.Errorf("%q: got %q", typed, got)
		}
	}
}

func TestNearestDoesNotDependOnOrder(t *testing.T) {
	if a, b := Nearest("cat", []string{"car", "bat"}), Nearest("cat", []string{"bat", "car"}); a != "bat" || b != "bat" {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestAdviceDependsOnWhereAKeyStands(t *testing.T) {
	if got := Key("type", []string{"adapter", inTarget}); got != "Call it adapter." {
		t.Errorf("in a target: got %s", got)
	}
	if got := Key("type", []string{"name", inSource}); got != "Remove it. The keys here are name, expression." {
		t.Errorf("in a source: got %s", got)
	}
}
