package apply_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/model"
)

// dbt makes the world's project a dbt project, with the source src.orders, and loads an archive.
func (w *world) dbt(archive string) {
	w.t.Helper()
	w.must(os.Remove(filepath.Join(w.root, "moult.yaml")))
	// The tests open the warehouse themselves, so the profile only names it.
	output := "type: duckdb, path: warehouse.duckdb"
	if w.name == pg.name {
		output = "type: postgres, host: 127.0.0.1, user: u, password: p, dbname: " + w.rows("SELECT current_database()")
	}
	w.write("profiles.yml", fmt.Sprintf("shop:\n  target: dev\n  outputs:\n    dev: {%s, schema: %s, threads: 1}\n",
		output, homeSchema))
	w.project("")
	w.sql("DROP SCHEMA IF EXISTS shop_dbt_test__audit CASCADE")
	w.write("models/sources.yml", "sources: [{name: src, tables: [{name: orders}]}]\n")
	w.files(archive)
}

// project writes dbt_project.yml with further lines.
func (w *world) project(more string) {
	w.write("dbt_project.yml", "name: shop\nprofile: shop\n"+more+"\n")
}

// files writes the files of a txtar archive, and runs its comment as SQL.
func (w *world) files(archive string) {
	w.t.Helper()
	parsed := txtar.Parse([]byte(archive))
	for _, file := range parsed.Files {
		w.write(file.Name, string(file.Data))
	}
	w.sql(adapters.SplitScript(string(parsed.Comment), w.warehouse.Dialect.Syntax())...)
}

// loadFor loads a project of either kind, as a worker does for a build.
func (w *world) loadFor(options decide.Options) (*model.Project, error) {
	if _, err := os.Stat(filepath.Join(w.root, "dbt_project.yml")); err != nil {
		p, err := w.load()
		if err != nil {
			return nil, err
		}
		return p.Project, nil
	}
	p, found := dbt.Load(w.ctx, dbt.Request{
		Root: w.root, Adapters: []adapters.Adapter{w.adapter},
		Flags: dbt.Flags{
			Which: "build", Select: options.Select, FullRefresh: options.FullRefresh, ProfilesDir: w.root,
		},
	})
	return p.Project, found.Err()
}

// wantLate checks which models a build has planned late.
func (w *world) wantLate(o outcome, names string) {
	w.t.Helper()
	var late []string
	for _, m := range o.plan.Models {
		if m.Action == decide.Late {
			late = append(late, m.Name)
		}
	}
	w.equal("the models that are planned late", strings.Join(late, " "), names)
}

// quiet runs a build that has to succeed without a warning.
func (w *world) quiet(options ...decide.Options) outcome {
	w.t.Helper()
	o := w.build(options...)
	for _, d := range o.found {
		if d.Severity == diag.Warning {
			w.t.Fatalf("the build warns: %v", d)
		}
	}
	return o
}

// either picks the SQL for the world's warehouse.
func (w *world) either(duckDB, postgres string) string {
	if w.name == pg.name {
		return postgres
	}
	return duckDB
}
