package native

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/model"
)

const selectable = `
-- sources/raw.yml --
sources: [{name: feed, schema: raw}]
-- seeds/rates.csv --
a
-- models/staging/stg_orders.sql --
SELECT * FROM __source('feed')
-- models/staging/web/stg_users.sql --
MODEL (tags [daily]); SELECT 1
-- models/orders.sql --
MODEL (tags [daily]); SELECT * FROM stg_orders, rates
-- models/orders_v2.sql --
MODEL (version 2); SELECT * FROM stg_orders
-- models/billing.sql --
SELECT * FROM ref('orders', version=1)
-- models/my report.sql --
SELECT * FROM orders
-- models/off.sql --
MODEL (enabled false); SELECT 1
`

func TestSelect(t *testing.T) {
	p := compiled(t, selectable)
	modified := func(m *model.Model) (bool, error) { return m.Name == "orders_v1", nil }
	for selectors, want := range map[string]string{
		"BILLING":                     "billing",
		"my report":                   "my report",
		"stg_*":                       "stg_orders;stg_users",
		"orders":                      "orders_v2",
		"orders_v1":                   "orders_v1",
		"orders+":                     "billing;my report;orders_v1;orders_v2",
		"+orders":                     "orders_v2;stg_orders",
		"+billing":                    "billing;orders_v1;rates;stg_orders",
		"1+billing":                   "billing;orders_v1",
		"stg_orders+1":                "orders_v1;orders_v2;stg_orders",
		"+orders_v1+":                 "billing;orders_v1;rates;stg_orders",
		"tag:daily billing":           "billing;orders_v1;stg_users",
		"tag:daily,stg_orders+":       "orders_v1",
		"billing,rates":               "",
		"path:models/staging/":        "stg_orders;stg_users",
		`.\models\staging\web`:        "stg_users",
		"path:models/**/*users.sql":   "stg_users",
		"path:**/web/*.sql":           "stg_users",
		"path:models/**/web/**":       "stg_users",
		"models/orders.sql":           "orders_v1",
		"source:feed":                 "stg_orders",
		"state:modified+":             "billing;orders_v1",
		"+billing but rates orders_*": "billing;stg_orders",
	} {
		include, exclude, found := strings.Cut(selectors, " but ")
		var excluded []string
		if found {
			excluded = []string{exclude}
		}
		models, err := p.Select([]string{include}, excluded, modified)
		if got := strings.Join(slices.Sorted(slices.Values(names(models))), ";"); got != want || err != nil {
			t.Errorf("%s: got %s, %v", selectors, got, err)
		}
	}
}

func TestSelectKeepsTheSpacesAndCommasOfAName(t *testing.T) {
	p := compiled(t, `
-- models/sales team/pipeline.sql --
MODEL (tags ['every day']); SELECT * FROM base
-- models/sales team/north, south/open deals.sql --
SELECT * FROM pipeline
-- models/sales/base.sql --
SELECT 1
-- models/team.sql --
SELECT 1
`)
	for selector, want := range map[string]string{
		"path:models/sales team":                        "open deals;pipeline",
		"models/sales team/":                            "open deals;pipeline",
		"path:models/sales  team":                       "base;team",
		"path:models/sales team team":                   "open deals;pipeline;team",
		"team +models/sales team/*.sql":                 "base;pipeline;team",
		"path:models/sales team,tag:every day":          "pipeline",
		"models/sales team/north, south":                "open deals",
		"models/sales team/north, south/open deals.sql": "open deals",
		"1+open deals\nteam":                            "open deals;pipeline;team",
		p.Config.Root + "/models/sales team":            "open deals;pipeline",
	} {
		models, err := p.Select([]string{selector}, nil, nil)
		if got := strings.Join(slices.Sorted(slices.Values(names(models))), ";"); got != want || err != nil {
			t.Errorf("%s: got %s, %v", selector, got, err)
		}
	}
}

func TestSelectRefuses(t *testing.T) {
	p := compiled(t, selectable)
	unreachable := func(*model.Model) (bool, error) { return false, errors.New("no connection") }
	for selector, want := range map[string]string{
		"biling+":        "Did you mean billing?",
		"feed":           "feed is a source",
		"off":            "off is disabled",
		"tag:dayly":      "Did you mean daily?",
		"tags:daily":     "Did you mean tag?",
		"state:new":      "Did you mean state:modified?",
		"path:marts":     "matches no model",
		"@billing":       "+billing+",
		"billing +":      "names nothing",
		"billing,":       "names nothing",
		"":               "is empty",
		"[":              "matches no model",
		"state:modified": "no connection",
	} {
		for _, lists := range [][2][]string{{{selector}, nil}, {nil, {selector}}} {
			if _, err := p.Select(lists[0], lists[1], unreachable); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v", lists, err)
			}
		}
	}
}
