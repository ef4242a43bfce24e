package artifact

import (
	"time"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// The statuses of a result. Pass, Warn and Fail are for tests, and NoOp is for exposures and saved queries.
// A source's freshness is Pass, Warn, Error or RuntimeError.
const (
	Success        = "success"
	Error          = "error"
	Skipped        = "skipped"
	PartialSuccess = "partial success"
	NoOp           = "no-op"
	Pass           = "pass"
	Warn           = "warn"
	Fail           = "fail"
	RuntimeError   = "runtime error"
)

// Result is how a node ended.
type Result struct {
	Node            *manifest.Node
	Status, Message string
	// Failures is nil for a model, a seed or a snapshot, and for a test that gave no count.
	Failures *int64
	// RowsAffected is negative if it is unknown.
	RowsAffected int64
	// Started and Ended are zero for a node that did not run.
	Started, Ended time.Time
}

// Dict is the result as `results` shows it to an on-run-end hook.
func (r Result) Dict() *jinja.Dict {
	d := r.fields(func(t time.Time) jinja.Value { return pylib.DateTime(t.UTC(), false) })
	d.Set("node", r.Node.Dict())
	d.Set("agate_table", nil)
	return d
}

func (r Result) fields(spell func(time.Time) jinja.Value) *jinja.Dict {
	var failures jinja.Value
	if r.Failures != nil {
		failures = *r.Failures
	}
	return manifest.NewDict("status", r.Status, "timing", timing(r.Started, r.Ended, spell),
		"thread_id", threadOf(r.Node), "execution_time", seconds(r.Started, r.Ended),
		"adapter_response", r.response(), "message", orNull(r.Message), "failures", failures, "batch_results", nil)
}

func (r Result) response() *jinja.Dict {
	d := &jinja.Dict{}
	switch {
	case r.Node.Type == manifest.Operation:
	case r.Status == Pass, r.Status == Warn, r.Status == Fail:
		d.Set("_message", "OK")
	case r.Status == Success && !r.Started.IsZero():
		d.Set("_message", r.Message)
		if r.RowsAffected >= 0 {
			d.Set("rows_affected", r.RowsAffected)
		}
	}
	return d
}

func threadOf(n *manifest.Node) string {
	if n.Type == manifest.Operation {
		return "main"
	}
	return "Thread-1 (worker)"
}

func seconds(started, ended time.Time) float64 {
	if started.IsZero() || ended.IsZero() {
		return 0
	}
	return ended.Sub(started).Seconds()
}

// timing has both of dbt's steps, since readers look them up by name. A node is compiled before its turn comes.
func timing(started, ended time.Time, spell func(time.Time) jinja.Value) *jinja.List {
	if started.IsZero() || ended.IsZero() {
		return jinja.NewList()
	}
	return jinja.NewList(
		manifest.NewDict("name", "compile", "started_at", spell(started), "completed_at", spell(started)),
		manifest.NewDict("name", "execute", "started_at", spell(started), "completed_at", spell(ended)))
}

func timestampValue(t time.Time) jinja.Value { return timestamp(t) }

// WriteRunResults writes run_results.json. The args are the command's flags by dbt's names; `which` is added.
func WriteRunResults(dir string, inv *manifest.Invocation, info Info, args *jinja.Dict, results []Result,
	compiled map[string]Compiled, elapsed time.Duration) error {
	masker := info.masker()
	entries := make([]jinja.Value, len(results))
	for i, r := range results {
		r.Message = masker.Replace(r.Message)
		entry := r.fields(timestampValue)
		entry.Set("unique_id", r.Node.UniqueID)
		var isCompiled, code, relation jinja.Value
		if hasCode(r.Node) {
			c, ok := compiled[r.Node.UniqueID]
			if isCompiled, relation = ok, info.relationName(r.Node, compiled); ok {
				code = c.SQL
			}
		}
		entry.Set("compiled", isCompiled)
		entry.Set("compiled_code", code)
		entry.Set("relation_name", relation)
		entries[i] = entry
	}
	shown := manifest.NewDict("which", inv.Which)
	if args != nil {
		for key, value := range args.All() {
			shown.Set(manifest.Text(key), masked(value, masker.Replace))
		}
	}
	return writeJSON(dir, RunResultsFile, manifest.NewDict("metadata", metadata("run-results/v6", inv, info),
		"results", entries, "elapsed_time", elapsed.Seconds(), "args", shown))
}

func masked(v jinja.Value, mask func(string) string) jinja.Value {
	switch v := v.(type) {
	case jinja.Str:
		return mask(v.String())
	case *jinja.List:
		list := jinja.NewList()
		for _, item := range manifest.Elements(v) {
			list.Append(masked(item, mask))
		}
		return list
	case *jinja.Dict:
		d := &jinja.Dict{}
		if v != nil {
			for key, value := range v.All() {
				d.Set(manifest.Text(key), masked(value, mask))
			}
		}
		return d
	}
	return v
}

func hasCode(n *manifest.Node) bool {
	return n.Type != manifest.Seed && (section(n.Type) == "nodes" || n.Type == manifest.UnitTest ||
		n.Type == manifest.Function)
}
