// Package cloudtest runs whole builds, through the planner and the build logic, on
// the warehouses without transactional DDL, and records the statements that no
// emulator can run.
package cloudtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/test/inprocess"
)

// Project is a project's folder and its schema, which also holds the source raw.
type Project struct {
	*adaptertest.Fixture
	adapter adapters.Adapter
	root    string
}

// NewProject has no models yet.
func NewProject(t *testing.T, a adapters.Adapter, w adapters.Warehouse) *Project {
	p := &Project{Fixture: adaptertest.NewFixture(t, w), adapter: a, root: t.TempDir()}
	p.writeTarget("")
	p.Write("sources/raw.yml", fmt.Sprintf("sources:\n  - {name: raw, schema: %s}\n", p.In.Schema))
	return p
}

func (p *Project) writeTarget(moreKeys string) {
	p.Write("moult.yaml", fmt.Sprintf("targets:\n  dev: {adapter: %s, schema: %s%s}\n", p.adapter.Name, p.In.Schema,
		moreKeys))
}

// Write puts a file into the project.
func (p *Project) Write(name, text string) {
	path := filepath.Join(p.root, name)
	p.Must(os.MkdirAll(filepath.Dir(path), 0o777))
	p.Must(os.WriteFile(path, []byte(text), 0o666))
}

// Model writes a model that selects from the source.
func (p *Project) Model(name, header, columns string) {
	p.Write("models/"+name+".sql", "MODEL ("+header+");\nSELECT "+columns+" FROM __source(\"raw\")\n")
}

// Source leaves only these rows in the source: an id, a day of January 2026 and an amount.
func (p *Project) Source(rows ...[3]int) {
	p.T.Helper()
	selects := make([]string, len(rows))
	for i, row := range rows {
		selects[i] = fmt.Sprintf("SELECT %s AS id, %s AS on_day, %s AS amount",
			p.Value(row[0], "BIGINT"), p.Value(fmt.Sprintf("2026-01-%02d", row[1]), "DATE"), p.Value(row[2], "BIGINT"))
	}
	p.MustReplace(adapters.Replacement{Relation: p.Relation("raw"), View: true, Query: strings.Join(selects, " UNION ALL ")})
}

func (p *Project) load() *native.Project {
	p.T.Helper()
	cfg, found := settings.Load(settings.Request{Dir: p.root, Adapters: []adapters.Adapter{p.adapter}})
	p.Must(found.Err())
	compiled, found := native.Load(cfg)
	p.Must(found.Err())
	return compiled
}

// Plan plans a build of the files as they are.
func (p *Project) Plan() *plan.Plan {
	p.T.Helper()
	made, err := plan.Make(p.Ctx, p.Warehouse, p.load().Project, decide.Options{})
	p.Must(err)
	return made
}

// Start begins a build.
func (p *Project) Start(made *plan.Plan) *apply.Build {
	p.T.Helper()
	b, err := apply.Start(p.Ctx, p.Warehouse, made, apply.NewID())
	p.Must(err)
	return b
}

// Try runs a plan, up to the first step that fails.
func (p *Project) Try(made *plan.Plan) error {
	p.T.Helper()
	return Steps(p.Ctx, p.Start(made))
}

// Steps runs a build that has been started, with no retries, up to the first step that fails, and cleans up.
func Steps(ctx context.Context, b *apply.Build) (failures error) {
	inprocess.Build{
		Start: func() (*apply.Build, error) { return b, nil },
		Try: func(_ string, attempt func(int) error) bool {
			err := attempt(1)
			failures = errors.Join(failures, err)
			return err == nil
		},
		FailFast: true,
	}.Run(ctx)
	return failures
}

// Restore puts a model's newest archive back.
func (p *Project) Restore(model string) error {
	p.T.Helper()
	compiled := p.load()
	seen, err := observe.Read(p.Ctx, p.Warehouse, compiled.Project)
	p.Must(err)
	seen.Close()
	past, err := plan.PastOf(seen, compiled.Project, model)
	p.Must(err)
	_, err = upkeep.Restore(p.Ctx, p.Warehouse, seen, state.OwnerOf(&compiled.Config.Settings), past, past.Archives[0])
	return err
}

// Build plans and runs a build that has to work.
func (p *Project) Build() {
	p.T.Helper()
	p.Must(p.Try(p.Plan()))
}

// Reported gives a plan's diagnostic of a code, which has to be there.
func (p *Project) Reported(made *plan.Plan, code diag.Code, severity diag.Severity) diag.Diagnostic {
	p.T.Helper()
	at := slices.IndexFunc(made.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == code && d.Severity == severity })
	if at < 0 {
		found, _ := json.Marshal(made.Diagnostics)
		p.T.Fatalf("the plan has no %s %s: %s", severity, code, found)
	}
	return made.Diagnostics[at]
}

// Follow runs the statements that a hint prints after its first line.
func (p *Project) Follow(hint string) {
	p.T.Helper()
	_, statements, _ := strings.Cut(hint, "\n")
	for statement := range strings.SplitSeq(strings.TrimSuffix(statements, ";"), ";\n") {
		_, err := p.Conn.Exec(p.Ctx, statement)
		p.Must(err)
	}
}

// Long reports whether the slow forms of tests are wanted.
func Long() bool { return os.Getenv("MOULT_TEST_LONG") != "" }

// UnlessLong gives the skips for slow tests.
func UnlessLong(names ...string) map[string]string {
	skip := map[string]string{}
	for _, name := range names {
		if !Long() {
			skip[name] = "set MOULT_TEST_LONG"
		}
	}
	return skip
}
