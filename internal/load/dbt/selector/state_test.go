package selector

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

func TestStateMatchesDBT(t *testing.T) {
	m, r := project(t, "shop")
	dir := t.TempDir()
	check(t, artifact.WriteManifest(dir, m, r.Invocation, artifact.Info{}, nil))
	r.State = must(artifact.ReadState(dir))
	expect(t, m, r, "-s state:modified", "WARN")
	for _, edit := range [][3]string{
		{"models/staging/stg_a.sql", "select id", "select  id"},
		{"macros/m.sql", "%}1{%", "%}2{%"},
		{"macros/m.sql", "< 0", "< -1"},
		{"seeds/raw.csv", "2", "3"},
		{"dbt_project.yml", "{+tags: [stg]}",
			"{+tags: [stg, more]}\n    spine: {+schema: other}\n    broken: {+materialized: table}"},
		{"models/s.yml", "{type: not_null}", "{type: not_null}, {type: unique}"},
		{"models/s.yml", "{name: three}", "{name: three, identifier: drei}"},
		{"models/s.yml", "error_after: {count: 1", "error_after: {count: 2"},
		{"models/s.yml", "{name: dash2, type: dashboard", "{name: dash2, type: ml"},
		{"models/s.yml", "rows: [{id: 5}, {id: 6}]", "rows: [{id: 7}]"},
		{"models/s.yml", "latest_version: 2", "latest_version: 3"},
		{"models/s.yml", "  - name: eph\n    columns: [{name: id, data_tests: [not_null]}]",
			"  - name: eph\n    description: new\n" +
				"    columns: [{name: id, data_tests: [{not_null: {config: {severity: warn}}}]}]"},
		{"models/s.yml", "exposures:", "exposures:\n  - {name: dash3, type: ml, owner: {name: me}}"},
		{"models/s.yml", "label: mt", "label: other"},
		{"models/added.sql", "", "select 1"},
	} {
		old, _ := os.ReadFile(filepath.Join(r.Root, edit[0]))
		write(t, r, edit[0], strings.Replace(string(old), edit[1], edit[2], 1))
	}
	expectAll(t, parse(t, r), r, "testdata/states.txt")
}

func TestResultsAndFreshnessOfAnEarlierRun(t *testing.T) {
	m, r := project(t, "shop")
	dir, then := t.TempDir(), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	loaded := func(table string, at time.Time) artifact.Freshness {
		return artifact.Freshness{Node: m.ByID["source.shop.ext."+table], Status: artifact.Pass, MaxLoadedAt: at}
	}
	check(t, artifact.WriteRunResults(dir, r.Invocation, artifact.Info{}, nil, []artifact.Result{
		{Node: m.ByID["model.shop.broken"], Status: artifact.Error},
		{Node: m.ByID["test.shop.t_fail"], Status: artifact.Fail},
	}, nil, 0))
	check(t, artifact.WriteSources(dir, r.Invocation, artifact.Info{},
		[]artifact.Freshness{loaded("one", then), loaded("two", then)}, 0))
	r.State, r.IndirectSelection = must(artifact.ReadState(dir)), "empty"
	expect(t, m, r, "-s result:error 1+result:fail", "broken dim.v1 t_fail")
	expect(t, m, r, "-s state:new", "ERROR")
	expect(t, m, r, "-s source_status:fresher", "ERROR")
	check(t, artifact.WriteSources(filepath.Join(r.Root, "target"), r.Invocation, artifact.Info{},
		[]artifact.Freshness{loaded("one", then), loaded("two", then.Add(time.Second)), loaded("four", then)}, 0))
	expect(t, m, r, "-s source_status:fresher", "ext.four ext.two")
}

func TestWithoutStateTheWarehouseSaysWhatIsModified(t *testing.T) {
	m, r := project(t, "shop")
	r.Modified = func(n *manifest.Node) (bool, error) { return n.Name == "orders", nil }
	expect(t, m, r, "-s state:modified", "orders t_src t_two")
	expect(t, m, r, "-s state:modified.body", "ERROR")
	r.Modified = func(*manifest.Node) (bool, error) { return false, errors.New("no connection") }
	expect(t, m, r, "-s state:modified", "ERROR")
}

func TestBrokenContracts(t *testing.T) {
	const columns = "[{name: id, data_type: varchar(3), constraints: [{type: unique}]}, {name: x, data_type: int}]"
	const config = "config: {materialized: table, contract: {enforced: true}}, columns: " + columns
	const properties = "models:\n  - {name: broken, " + config + "}\n  - {name: v, versions: [{v: 1}], " + config + "}"
	_, r := project(t, "shop")
	write(t, r, "models/v.sql", "select 1")
	write(t, r, "models/c.yml", properties)
	m, dir := parse(t, r), t.TempDir()
	check(t, artifact.WriteManifest(dir, m, r.Invocation, artifact.Info{}, nil))
	r.State, r.Select = must(artifact.ReadState(dir)), []string{"state:modified"}
	for _, c := range [][3]string{
		{"varchar(3)", "varchar(5)", ""},
		{"varchar(3)", "int", "id has another type"},
		{"[{type: unique}]", "[]", "id lost its unique constraint"},
		{", {name: x, data_type: int}", "", "x is gone"},
		{"enforced: true", "enforced: false", "no longer enforced"},
	} {
		write(t, r, "models/c.yml", strings.ReplaceAll(properties, c[0], c[1]))
		_, diags := Select(parse(t, r), r)
		if c[2] == "" && len(diags) == 0 {
			continue
		}
		if len(diags) != 2 || diags[0].Severity != diag.Warning || diags[1].Severity != diag.Error ||
			!strings.Contains(diags[1].Message, c[2]) {
			t.Errorf("%s: got %v", c[1], diags)
		}
	}
}
