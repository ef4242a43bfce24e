package againstdbt

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/test/inprocess"
)

func requestFor(t *testing.T, dir string, args []string) dbt.Request {
	f := dbt.Flags{Which: args[0], ProfilesDir: dir}
	set := pflag.NewFlagSet("dbt", pflag.ContinueOnError)
	set.BoolVar(&f.FullRefresh, "full-refresh", false, "")
	set.BoolVar(&f.StoreFailures, "store-failures", false, "")
	set.StringArrayVar(&f.Select, "select", nil, "")
	set.StringArrayVar(&f.Exclude, "exclude", nil, "")
	check(t, set.Parse(args[1:]))
	return dbt.Request{Root: dir, Flags: f, Adapters: []adapters.Adapter{duckdb.Adapter, postgres.Adapter}}
}

func open(t *testing.T, cfg *settings.Config) adapters.Warehouse {
	connection, err := cfg.Connection()
	check(t, err)
	pool, err := cfg.Adapter.Open(t.Context(), connection)
	check(t, err)
	return adapters.Warehouse{Pool: pool, Dialect: cfg.Adapter.Dialect, Secrets: cfg.Secrets}
}

var statuses = map[protocol.Status]string{
	protocol.Built: "success", protocol.Unchanged: "success", protocol.Ran: "success", protocol.Failed: "error",
	protocol.Skipped: "skipped", protocol.Passed: "pass", protocol.Warned: "warn",
}

// runMoult is the tool that builds in this process.
func runMoult(t *testing.T, dir string, args []string) (results []nodeResult) {
	t.Chdir(dir)
	ctx, request := t.Context(), requestFor(t, dir, args)
	project, found := dbt.Load(ctx, request)
	check(t, found.Err())
	warehouse := open(t, project.Config)
	defer func() { check(t, warehouse.Close()) }()
	flags := request.Flags
	made, err := plan.Make(ctx, warehouse, project.Project, decide.Options{
		Command: flags.Which, Select: flags.Select, Exclude: flags.Exclude, FullRefresh: flags.FullRefresh,
	})
	check(t, err)
	ids := map[string]string{}
	for _, node := range project.Manifest.Nodes {
		if m := project.ModelOf(node); m != nil {
			ids[m.Name] = node.UniqueID
		}
	}
	failures := map[string]error{}
	// verdicts holds the results of the tests that have not passed, until those tests settle.
	var verdicts []protocol.Result
	inprocess.Build{
		Start: func() (*apply.Build, error) { return apply.Start(ctx, warehouse, made, apply.NewID()) },
		Try: func(model string, attempt func(int) error) bool {
			failures[model] = attempt(1)
			check(t, failures[""])
			return failures[model] == nil
		},
		OnResult: func(result protocol.Result) {
			if result.Outcome == protocol.Failed || result.Outcome == protocol.Warned {
				verdicts = append(verdicts, result)
			}
		},
		OnSettle: func(task protocol.Task, status protocol.Status) {
			result := nodeResult{ID: ids[task.Model], Status: statuses[status]}
			if err := failures[task.Model]; err != nil {
				result.Message = err.Error()
			} else if (status == protocol.Failed || status == protocol.Warned) && len(verdicts) > 0 {
				result.Failures, verdicts = verdicts[0].Rows, verdicts[1:]
				if status == protocol.Failed {
					result.Status = "fail"
				}
			}
			results = append(results, result)
		},
	}.Run(ctx)
	return results
}
