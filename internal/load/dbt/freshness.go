package dbt

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// Freshness is the check of one source. Problem says why its status is not pass.
type Freshness struct {
	artifact.Freshness
	Problem diag.List
}

// Result is the check as events and hooks see it.
func (f Freshness) Result() artifact.Result {
	return artifact.Result{Node: f.Node, Status: f.Status, RowsAffected: -1, Started: f.Started, Ended: f.Ended}
}

var periods = map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}

// ageLimit reads a source's warn_after or error_after.
func ageLimit(n *manifest.Node, key string) (limit time.Duration, set bool) {
	count, err := strconv.ParseFloat(textAt(n.Extra, "freshness", key, "count"), 64)
	period, known := periods[textAt(n.Extra, "freshness", key, "period")]
	return time.Duration(min(count*float64(period), 1<<62)), err == nil && known
}

// spellAge rounds down to the longest period that the age holds twice.
func spellAge(age time.Duration) string {
	for _, name := range []string{"day", "hour"} {
		if age >= 2*periods[name] || age == periods[name] {
			return diag.Count(int64(age/periods[name]), name)
		}
	}
	return diag.Count(int64(age/time.Minute), "minute")
}

// SourcesToCheck gives the selected sources that have a limit on their age.
func (d Direct) SourcesToCheck() ([]*manifest.Node, diag.List) {
	nodes, found := d.selectAs("list")
	return slices.DeleteFunc(nodes, func(n *manifest.Node) bool {
		_, warns := ageLimit(n, "warn_after")
		_, fails := ageLimit(n, "error_after")
		return n.Type != manifest.Source || (!warns && !fails)
	}), found
}

// CheckFreshness checks each source between the project's hooks, and writes sources.json, at output if that is set.
func (d Direct) CheckFreshness(
	ctx context.Context, sources []*manifest.Node, output string, checked func(Freshness),
) (found diag.List) {
	setting := manifest.Lookup(d.Manifest.Root().Project, "flags", "source_freshness_run_project_hooks")
	withHooks := len(sources) > 0 && setting != false
	if withHooks {
		found.Add(diag.From(d.runHooks(ctx, d.Manifest.OnRunStart, nil), diag.CommandFailed)...)
	}
	var all []artifact.Freshness
	var results []*jinja.Dict
	for _, n := range sources {
		f := d.checkSource(ctx, n)
		if ctx.Err() != nil {
			return diag.From(ctx.Err(), diag.Interrupted)
		}
		all, results = append(all, f.Freshness), append(results, f.Result().Dict())
		checked(f)
	}
	if withHooks {
		found.Add(diag.From(d.runHooks(ctx, d.Manifest.OnRunEnd, results), diag.CommandFailed)...)
	}
	err := d.WriteManifest(d.Version, nil)
	if err == nil && !d.Flags.NoWriteJSON {
		err = artifact.WriteSourcesAt(cmp.Or(output, filepath.Join(d.TargetDir(), artifact.SourcesFile)),
			d.Invocation, d.ArtifactInfo(d.Version), all, time.Since(d.Invocation.StartedAt))
	}
	return append(found, diag.From(err, diag.CommandFailed)...)
}

func (d Direct) checkSource(ctx context.Context, n *manifest.Node) (f Freshness) {
	f.Node, f.Started, f.Status = n, time.Now(), artifact.Pass
	var err error
	f.MaxLoadedAt, f.SnapshottedAt, err = d.lastLoad(ctx, n)
	if f.Ended = time.Now(); err != nil {
		f.Status, f.Problem = artifact.RuntimeError, diag.From(err, diag.SourceStale)
		return f
	}
	age := f.SnapshottedAt.Sub(f.MaxLoadedAt)
	was := "was last loaded " + spellAge(age) + " ago"
	if f.MaxLoadedAt.IsZero() {
		was = "has no time of a load"
	}
	const beyond = "the source %s.%s %s, and its %s is %s"
	if limit, set := ageLimit(n, "error_after"); set && age > limit {
		f.Status = artifact.Error
		f.Problem.Add(diag.SourceStale.Errorf(beyond, n.SourceName, n.Name, was, "error_after", spellAge(limit)).
			At(n.Pos))
	} else if limit, set := ageLimit(n, "warn_after"); set && age > limit {
		f.Status = artifact.Warn
		f.Problem.Add(diag.SourceStale.Warnf(beyond, n.SourceName, n.Name, was, "warn_after", spellAge(limit)).
			At(n.Pos))
	}
	return f
}

// lastLoad gives the time of a source's last load, which is zero if it has no rows, and the warehouse's time now.
func (d Direct) lastLoad(ctx context.Context, n *manifest.Node) (loaded, now time.Time, err error) {
	run := d.run(n)
	field, query := textAt(n.Extra, "loaded_at_field"), textAt(n.Extra, "loaded_at_query")
	run.Extra = jinja.Vars{"this": d.Renderer.Relation(n)}
	args := []jinja.Value{run.Extra["this"], jinja.ValueOf(field), manifest.Lookup(n.Extra, "freshness", "filter")}
	switch {
	case query != "":
		compiled, err := d.Renderer.Inline(ctx, query, run)
		if err != nil {
			return loaded, now, d.failure(ctx, n, run, err)
		}
		oneRow := "(select (\n" + compiled.SQL.String() + "\n) as loaded_at) as last_load"
		args = []jinja.Value{jinja.ValueOf(oneRow), jinja.ValueOf("loaded_at"), nil}
	case field == "":
		return loaded, now, diag.SourceStale.Errorf("the source %s.%s does not say when it was loaded", n.SourceName,
			n.Name).At(n.Pos).WithHint("Give it loaded_at_field or loaded_at_query.")
	}
	result, err := d.Renderer.Macro(ctx, nil, "collect_freshness", args, nil, run)
	if err != nil {
		return loaded, now, d.macroFailure(ctx, n, run, err, "the source "+n.SourceName+"."+n.Name+" cannot be read:")
	}
	// A project's own macro may give the table, and not the whole result.
	if table := manifest.Lookup(result, "table"); table != nil {
		result = table
	}
	if rows, _ := jinja.Items(result); len(rows) == 1 {
		if cells, _ := jinja.Items(rows[0]); len(cells) == 2 {
			loaded, isTime := pylib.TimeOf(cells[0])
			if now, alsoTime := pylib.TimeOf(cells[1]); alsoTime && (cells[0] == nil ||
				isTime && jinja.TypeName(cells[0]) != "date") {
				return loaded, now, nil
			}
		}
	}
	return loaded, now, diag.SourceStale.Errorf("the time of the last load of %s.%s is no timestamp", n.SourceName,
		n.Name).At(n.Pos).WithHint("Cast it to a timestamp in loaded_at_field.")
}
