package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/selector"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Result is how a model, a test or a hook of a build has ended.
type Result struct {
	model.Outcome
	Message string
}

// TargetDir is the folder of the artifacts.
func (p *Project) TargetDir() string {
	return p.abs(cmp.Or(p.Flags.TargetPath, textAt(p.Manifest.Root().Project, "target-path"), "target"))
}

func (p *Project) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Config.Root, path)
}

// ArtifactInfo is what every artifact says of the command. version is moult's.
func (p *Project) ArtifactInfo(version string) artifact.Info {
	selectors, _ := selector.Definitions(p.Config.Root, p.Invocation) // selecting reports what is wrong with them
	return artifact.Info{
		AdapterType: p.Adapter.Type(), Version: version, Root: p.Config.Root, Builtins: p.Adapter.Macros(),
		Environ:      os.Environ(),
		Selectors:    selectors,
		RelationName: func(n *manifest.Node) string { return p.Renderer.Relation(n).Render() },
	}
}

// WriteManifest writes manifest.json, and the compiled SQL of some nodes.
func (p *Project) WriteManifest(version string, compiled map[string]artifact.Compiled) error {
	return p.writeArtifacts(version, compiled, func(artifact.Info) error { return nil })
}

// writeArtifacts is WriteManifest, and meanwhile has other write one more file.
func (p *Project) writeArtifacts(
	version string, compiled map[string]artifact.Compiled, other func(artifact.Info) error,
) error {
	dir := p.TargetDir()
	switch {
	case p.Flags.NoWriteJSON && isDbts(dir):
		return nil // Beside dbt's manifest, this SQL would pass for what dbt last built.
	case p.Flags.NoWriteJSON:
		return artifact.WriteCompiled(dir, p.Manifest, compiled)
	}
	if err := p.keepDbtsState(); err != nil {
		return err
	}
	var group errgroup.Group
	info := p.ArtifactInfo(version)
	group.Go(func() error { return artifact.WriteCompiled(dir, p.Manifest, compiled) })
	group.Go(func() error { return artifact.WriteManifest(dir, p.Manifest, p.Invocation, info, compiled) })
	group.Go(func() error { return other(info) })
	return group.Wait()
}

// WriteResults writes the artifacts of a build, given its results by name, and returns what run_results.json lists.
// runID is what its templates knew it by. If the build has stopped, a selected node without a result is skipped.
func (p *Project) WriteResults(
	version, runID string, results map[string]Result, stopped bool,
) ([]artifact.Result, error) {
	p.Invocation.ID = cmp.Or(runID, p.Invocation.ID)
	s := p.selected.Load()
	if s == nil {
		// The build was planned elsewhere, and only its results say what state:modified has selected.
		s, _ = p.selectInOrder(func(m *model.Model) (bool, error) { return results[m.Name].Name != "", nil })
	}
	var all []artifact.Result
	statuses := map[string]string{}
	for _, n := range slices.Concat(p.Manifest.OnRunStart, cmp.Or(s, &selection{}).nodes, p.Manifest.OnRunEnd) {
		result := artifact.Result{Node: n, Status: artifact.NoOp, Message: "NO-OP", RowsAffected: -1}
		result.Failures = new(int64(0))
		if m := p.ModelOf(n); m != nil {
			if _, ended := results[m.Name]; !ended && (!stopped || n.Type == manifest.Operation) {
				continue
			}
			result = p.resultOf(n, results[m.Name])
		} else if slices.ContainsFunc(s.after[n.UniqueID], func(id string) bool { return holdsBack(statuses[id]) }) {
			result.Status, result.Message, result.Failures = artifact.Skipped, "", nil
		}
		all, statuses[n.UniqueID] = append(all, result), result.Status
	}
	return all, errors.Join(p.writeRun(version, all), p.forgetDbtsState(results))
}

func holdsBack(status string) bool {
	return status == artifact.Error || status == artifact.Fail || status == artifact.Skipped
}

func (p *Project) writeRun(version string, results []artifact.Result) error {
	compiled := map[string]artifact.Compiled{}
	for _, result := range results {
		if sql, rendered := p.compiled.Load(result.Node.UniqueID); rendered && result.Status != artifact.Skipped {
			compiled[result.Node.UniqueID] = artifact.Compiled{SQL: strings.TrimLeftFunc(sql.(string), unicode.IsSpace)}
		}
	}
	results = slices.DeleteFunc(slices.Clone(results), func(r artifact.Result) bool { return isEphemeral(r.Node) })
	return p.writeArtifacts(version, compiled, func(info artifact.Info) error {
		inv := p.Invocation
		return artifact.WriteRunResults(p.TargetDir(), inv, info, p.Flags.arguments(inv.Vars), results, compiled,
			time.Since(inv.StartedAt))
	})
}

// ResultOf gives a build's result as the artifacts have it. Its Node is nil if the project has no such name.
func (p *Project) ResultOf(r Result) artifact.Result {
	if n := p.nodes[r.Name]; n != nil {
		return p.resultOf(n, r)
	}
	return artifact.Result{}
}

// NodeNamed gives the node of a model, a test or a hook, or nil.
func (p *Project) NodeNamed(name string) *manifest.Node { return p.nodes[name] }

func (p *Project) resultOf(n *manifest.Node, r Result) artifact.Result {
	result := artifact.Result{
		Node: n, Status: cmp.Or(string(r.Verdict), artifact.Skipped), Message: r.Message, RowsAffected: -1,
		Started: r.Started, Ended: r.Ended,
	}
	switch {
	case n.Type == manifest.Operation && r.Verdict == model.Succeeded:
		result.Failures = new(int64(0))
	case n.Type == manifest.Operation:
		result.Failures = new(int64(1))
	case r.Verdict == model.Warned || r.Verdict == model.Failed && n.Type == manifest.Test:
		result.Failures = &r.Rows
		outcome, condition := "fail", textAt(n.Config, "error_if")
		if r.Verdict == model.Warned {
			outcome, condition = "warn", textAt(n.Config, "warn_if")
		}
		result.Message = fmt.Sprintf("Got %s, configured to %s if %s", diag.Count(r.Rows, "result"), outcome, condition)
	case r.Verdict == model.Succeeded:
		result.RowsAffected, result.Message = r.Rows, cmp.Or(r.Message, "OK")
	case r.Verdict == model.Passed || r.Verdict == model.Failed:
		result.Failures = &r.Rows
	}
	return result
}

// resultsForHooks gives on-run-end its `results` and `schemas`.
func (p *Project) resultsForHooks(outcomes []model.Outcome) (results []*jinja.Dict, schemas []schema.Relation) {
	for _, outcome := range outcomes {
		n := p.nodes[outcome.Name]
		if n.Type == manifest.Operation && outcome.Verdict != model.Errored {
			continue
		}
		results = append(results, p.resultOf(n, Result{Outcome: outcome}).Dict())
		in := schema.Relation{Database: n.Database, Schema: n.Schema}
		if isStored(n) && outcome.Verdict == model.Succeeded && !slices.Contains(schemas, in) {
			schemas = append(schemas, in)
		}
	}
	return results, schemas
}
