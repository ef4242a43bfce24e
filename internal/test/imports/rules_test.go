package imports

import (
	"slices"
	"strings"
	"testing"
)

// rule restricts what packages reach through the imports of their non-test files.
type rule struct {
	name string
	// The rule holds for the packages in from that are not in except.
	from, except patterns
	// only, if set, lists the packages of this module that may be reached.
	only patterns
	// never lists packages, of any module, that must not be reached.
	never patterns
	// direct limits the rule to a package's own imports.
	direct bool
}

var (
	temporal = patterns{"go.temporal.io/...", "github.com/temporalio/..."}
	// drivers also lists what lies under adapters, since every driver is imported there.
	drivers = patterns{
		"./adapters/*/...",
		"github.com/duckdb/...", "github.com/jackc/...", "github.com/databricks/...", "github.com/snowflakedb/...",
		"github.com/microsoft/go-mssqldb/...", "cloud.google.com/...",
	}
	topLevel = patterns{"./starter/...", "./worker/...", "./workflows/...", "./activities/..."}

	base     = patterns{"./internal/base/..."}
	sql      = base.and("./internal/sql/...")
	model    = sql.and("./internal/model/...")
	protocol = base.and("./internal/protocol/...")

	testSupport = patterns{"./internal/test/...", "./adapters/internal/cloud/cloudtest"}
)

var rules = []rule{
	{name: "base is the lowest layer", from: base, only: base},
	{name: "sql rests on base", from: sql, only: sql},
	{name: "model rests on sql", from: model, only: model},
	{
		name: "load rests on model",
		from: patterns{"./internal/load/..."},
		only: model.and("./internal/load/...", "./adapters"),
	},
	{
		name: "engine rests on model, and never reaches load",
		from: patterns{"./internal/engine/..."},
		only: model.and("./internal/engine/...", "./internal/protocol", "./adapters"),
	},
	{
		name: "decide has no context and no connection",
		from: patterns{"./internal/engine/decide"}, direct: true,
		never: patterns{"context", "database/sql/...", "./internal/engine/observe", "./internal/engine/plan"},
	},
	{
		name: "internal knows neither Temporal nor a driver",
		from: patterns{"./internal/..."}, except: testSupport,
		never: slices.Concat(temporal, drivers, topLevel),
	},
	{name: "protocol rests on base", from: protocol, only: protocol},
	{
		name: "workflows reach only the protocol",
		from: patterns{"./workflows/..."},
		only: protocol.and("./workflows/..."), never: patterns{"github.com/spf13/viper"},
	},
	{
		name: "adapters rest on sql",
		from: patterns{"./adapters/..."}, except: testSupport,
		only: sql.and("./adapters/..."), never: temporal,
	},
	{
		name: "main hands the drivers and the embedded server in",
		from: topLevel, except: patterns{"./worker/embedded"},
		never: drivers.and("go.temporal.io/server/...", "./worker/embedded"),
	},
	{
		name:  "the product links no test support",
		from:  patterns{"."},
		never: testSupport.and("./adapters/adaptertest"),
	},
}

func (r rule) forbids(pkg string) bool {
	return r.never.match(pkg) || (r.only != nil && isOwn(pkg) && !r.only.match(pkg))
}

// violations gives, for each package that breaks the rule, its shortest chain of imports that does.
func (r rule) violations(g graph) (chains []string) {
	for _, pkg := range r.packages(g) {
		if chain := g.shortestChain(pkg, r.forbids); chain != nil && (!r.direct || len(chain) == 2) {
			chains = append(chains, strings.Join(chain, " -> "))
		}
	}
	return chains
}

func (r rule) packages(g graph) []string {
	return slices.DeleteFunc(g.packages(), func(pkg string) bool { return !r.from.match(pkg) || r.except.match(pkg) })
}

func TestImportsKeepTheRules(t *testing.T) {
	g := load(t)
	for _, r := range rules {
		// A package that has moved would otherwise leave its rule with nothing to find.
		for _, pattern := range slices.Concat(r.from, r.except, r.only, r.never) {
			if isOwn(pattern) && !slices.ContainsFunc(g.packages(), patterns{pattern}.match) {
				t.Errorf("%s: no package matches %s", r.name, pattern)
			}
		}
		for _, chain := range r.violations(g) {
			t.Errorf("%s: %s", r.name, chain)
		}
	}
}

func TestEachRuleFindsAViolation(t *testing.T) {
	broken := map[string]bool{}
	for _, chain := range [][]string{
		{"./internal/base/diag", "./internal/sql/parse"},
		{"./internal/sql/parse", "./internal/model"},
		{"./internal/model", "./adapters"},
		{"./internal/load/native", "./internal/engine/state"},
		{"./internal/engine/apply", "./internal/engine/plan", "./internal/load/settings"},
		{"./internal/engine/decide", "context"},
		{"./internal/report", "example.com/library", "github.com/jackc/pgx/v5"},
		{"./internal/ide/web", "./adapters/duckdb"},
		{"./internal/protocol/order", "./internal/engine/tasks"},
		{"./workflows", "./internal/protocol", "github.com/spf13/viper"},
		{"./adapters/postgres", "go.temporal.io/sdk/client"},
		{"./starter", "./worker", "go.temporal.io/server/temporal"},
		{".", "./activities", "./internal/test/inprocess"},
	} {
		g := graph{}
		for i, pkg := range chain[1:] {
			g[chain[i]] = []string{pkg}
		}
		found := false
		for _, r := range rules {
			if slices.Contains(r.violations(g), strings.Join(chain, " -> ")) {
				found, broken[r.name] = true, true
			}
		}
		if !found {
			t.Errorf("no rule forbids %v", chain)
		}
	}
	for _, r := range rules {
		if !broken[r.name] {
			t.Errorf("%s: no case breaks this rule", r.name)
		}
	}
}
