package dbt

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// Direct is a command that works on the warehouse as it is, outside any build.
type Direct struct {
	*Project
	// Version is moult's.
	Version string
	Catalog model.Catalog
	// Modified is as for model.Project.Select.
	Modified func(*model.Model) (bool, error)
	// Log takes what templates say, perhaps from several goroutines at once.
	Log func(level render.Level, message string)
}

func (d Direct) run(n *manifest.Node) render.Run {
	run, _ := d.renderRun(n, model.Run{Catalog: d.Catalog, ID: d.Invocation.ID, Time: d.Invocation.StartedAt})
	run.Log = d.Log
	return run
}

// selectAs selects among the kinds of node that another command has.
func (d Direct) selectAs(which string) ([]*manifest.Node, diag.List) {
	defer func(own string) { d.Flags.Which = own }(d.Flags.Which)
	d.Flags.Which = which
	nodes, found := d.Selected(d.Modified)
	s := &selection{nodes: nodes}
	for _, n := range nodes {
		s.ids = append(s.ids, n.UniqueID)
	}
	d.selected.Store(s)
	return nodes, found
}

// macroID is the unique id of the macro that run-operation finds by a name, or "".
func (p *Project) macroID(name string) string {
	pkg, bare, dotted := strings.Cut(name, ".")
	if !dotted {
		pkg, bare = "", name
	}
	for _, in := range p.Manifest.Packages {
		if (pkg == "" || pkg == in.Name) && p.Renderer.HasMacro(in.Name, in.Name, bare) {
			return "macro." + in.Name + "." + bare
		}
	}
	if (pkg == "" || pkg == "dbt") && p.Renderer.HasMacro("dbt", "dbt", bare) {
		return "macro.dbt." + bare
	}
	return ""
}

// CheckMacro fails for a name that RunOperation would not find.
func (p *Project) CheckMacro(name string) error {
	if p.macroID(name) != "" {
		return nil
	}
	return diag.UnknownReference.Errorf("there is no macro %s", name).
		WithHint("Check the name's spelling, and install the project's packages with `moult deps`.")
}

// RunOperation calls a macro, and writes the artifacts.
func (d Direct) RunOperation(ctx context.Context, name string, args *jinja.Dict) error {
	n := &manifest.Node{Name: name, Type: "macro", UniqueID: d.macroID(name)}
	run := d.run(n)
	result := artifact.Result{
		Node: n, Status: artifact.Success, Failures: new(int64(0)), RowsAffected: -1, Started: time.Now(),
	}
	_, err := d.Renderer.Macro(ctx, nil, name, nil, args, run)
	if result.Ended, err = time.Now(), d.macroFailure(ctx, n, run, err, "the macro "+name+" has failed:"); err != nil {
		result.Status, result.Failures = artifact.Error, new(int64(1))
		result.Message = d.Config.Secrets.Redact(err.Error())
	}
	return errors.Join(err, d.writeRun(d.Version, []artifact.Result{result}))
}

// macroFailure is failure for a macro that does some work, and gives no SQL. heading stands over the warehouse's words.
func (d Direct) macroFailure(ctx context.Context, n *manifest.Node, run render.Run, err error, heading string) error {
	err = d.failure(ctx, n, run, err)
	if found, ok := errors.AsType[diag.Diagnostic](err); ok && found.Rows != "" {
		found.Message = heading
		return found
	}
	return err
}

// runHooks runs on-run-start or on-run-end hooks, up to the first that fails.
func (d Direct) runHooks(ctx context.Context, hooks []*manifest.Node, results []*jinja.Dict) error {
	for _, n := range hooks {
		run := d.run(n)
		run.Results = results
		compiled, err := d.Renderer.Compile(ctx, n, run)
		if err != nil {
			return d.failure(ctx, n, run, err)
		}
		if _, err := d.query(ctx, n, compiled.SQL.String()); err != nil {
			return err
		}
	}
	return nil
}

// query runs a node's SQL.
func (d Direct) query(ctx context.Context, n *manifest.Node, sql string) (model.Rows, error) {
	rows, err := d.Catalog.Run(ctx, sql)
	if rejected := adapters.Rejection(ctx, err); rejected != nil {
		err = diag.QueryRejected.Errorf("the warehouse rejects %s:", nameOf(n)).At(diag.Pos{Path: n.Pos.Path}).
			WithRows(rejected.Message)
	}
	return rows, err
}
