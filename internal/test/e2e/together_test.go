package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

// Each laptop has its own embedded server, so only the warehouse keeps them apart.
func TestTwoBuildsStartedTogether(t *testing.T) {
	t.Parallel()
	const project = `
CREATE TABLE raw_orders (id INT, amount INT); INSERT INTO raw_orders VALUES (1, 10), (2, 20);
-- models/ledger.sql --
MODEL (materialized incremental, incremental_strategy append, cursor id);
SELECT id, amount FROM raw_orders
-- models/total.sql --
SELECT count(*) AS entries FROM ledger
`
	sites := map[string]func(*testing.T) *site{
		"duckdb":   func(t *testing.T) *site { return newSite(t, project) },
		"postgres": func(t *testing.T) *site { return newPostgresSite(t, postgrestest.Shared(t).Database(t), project) },
	}
	for warehouse, newSite := range sites {
		for folders, second := range map[string]func(*site) *site{
			"one_folder": func(s *site) *site { return s }, "two_copies": (*site).copy,
		} {
			t.Run(warehouse+"/"+folders, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				together := func() {
					other := second(s)
					a, b := s.start("build"), other.start("build")
					if statuses := fmt.Sprint(a.status(), b.status()); !slices.Contains([]string{"0 0", "0 1", "1 0"},
						statuses) {
						t.Fatalf("exit statuses %s", statuses)
					}
				}
				together()
				s.rows("SELECT id, amount FROM ledger ORDER BY id", "1,10;2,20")
				s.load(strings.Replace(ledgerRenamed, "append,", "append, cursor id,", 1))
				together()
				s.rows("SELECT id, revenue FROM ledger ORDER BY id", "1,10;2,20;3,30")
				s.rows("SELECT entries FROM total", "3")
				s.rows(renameRecords, "ledger,amount,revenue,rename")
			})
		}
	}
}
