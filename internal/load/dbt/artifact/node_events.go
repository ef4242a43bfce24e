package artifact

import (
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Start logs that a node, a hook or the check of a source begins.
func (e *Events) Start(n *manifest.Node, at time.Time) {
	info := e.nodeInfo(Result{Node: n, Status: "started", Started: at})
	index, total := e.turn(n)
	message := fmt.Sprintf("%d of %d START %s", index, total, describe(n))
	if n.Type == manifest.Operation {
		e.emit("LogHookStartLine", "Q032", LevelInfo, "START "+describe(n), "index", index, "node_info", info,
			"statement", hookName(n), "total", total)
		return
	}
	e.emit("NodeStart", "Q024", LevelDebug, "Began running node "+n.UniqueID, "node_info", info)
	e.emit("LogStartLine", "Q011", LevelInfo, message, "description", describe(n), "index", index, "node_info", info,
		"total", total)
}

// Finish logs how a node ended, or that it was skipped.
func (e *Events) Finish(r Result) {
	n, info := r.Node, e.nodeInfo(r)
	index, total := e.turn(n)
	var failures int64
	if r.Failures != nil {
		failures = *r.Failures
	}
	level, word := LevelInfo, strings.ToUpper(r.Status)
	switch r.Status {
	case Success:
		word = "OK"
	case Skipped:
		word = "SKIP"
	case Warn:
		level = LevelWarn
	case Error, Fail, RuntimeError, PartialSuccess:
		level = LevelError
	}
	log := func(name, code string, data ...jinja.Value) {
		e.emit(name, code, level, fmt.Sprintf("%d of %d %s %s", index, total, word, describe(n)),
			append(data, "index", index, "node_info", info)...)
	}
	elapsed, outcome := seconds(r.Started, r.Ended), r.Status
	if r.Status == Success && r.Message != "" {
		outcome = r.Message
	}
	switch {
	case n.Type == manifest.Operation:
		e.emit("LogHookEndLine", "Q033", LevelInfo, word+" "+describe(n), "execution_time", elapsed, "index", index,
			"node_info", info, "statement", hookName(n), "status", r.Status, "total", total)
	case r.Status == Skipped:
		log("SkippingDetails", "Q034", "node_name", n.Name, "resource_type", string(n.Type), "schema", n.Schema,
			"total", total)
	case r.Status == NoOp:
		log("LogNodeNoOpResult", "Q019", "description", describe(n), "execution_time", elapsed, "status", "",
			"total", total)
	case n.Type == manifest.Test || n.Type == manifest.UnitTest:
		attached := ""
		if n.Generic != nil {
			attached = n.Generic.AttachedNode
		}
		log("LogTestResult", "Q007", "attached_node", attached, "execution_time", elapsed, "name", testName(n),
			"num_failures", failures, "num_models", total, "status", r.Status)
	case n.Type == manifest.Seed:
		log("LogSeedResult", "Q016", "execution_time", elapsed, "relation", n.Alias, "result_message", r.Message,
			"schema", n.Schema, "status", r.Status, "total", total)
	case n.Type == manifest.Snapshot:
		log("LogSnapshotResult", "Q015", "cfg", printedConfig(n), "description", describe(n),
			"execution_time", elapsed, "result_message", r.Message, "status", r.Status, "total", total)
	case n.Type == manifest.Source:
		log("LogFreshnessResult", "Q018", "execution_time", elapsed, "source_name", n.SourceName, "status", r.Status,
			"table_name", n.Name, "total", total)
	default:
		log("LogModelResult", "Q012", "description", describe(n), "execution_time", elapsed, "status", outcome,
			"total", total)
	}
	if n.Type != manifest.Operation {
		e.emit("NodeFinished", "Q025", LevelDebug, "Finished running node "+n.UniqueID, "node_info", info,
			"run_result", manifest.NewDict("adapter_response", r.response(), "execution_time", elapsed,
				"message", r.Message, "num_failures", failures, "status", r.Status, "thread", threadOf(n),
				"timing_info", timing(r.Started, r.Ended, timestampValue)))
	}
	switch {
	case r.Message == "":
	case level == LevelError:
		e.emit("RunResultError", "Z024", level, r.Message, "msg", r.Message, "node_info", info)
	case level == LevelWarn:
		e.emit("RunResultWarningMessage", "Z046", level, r.Message, "msg", r.Message, "node_info", info)
	}
}

// turn numbers the nodes as they first appear. Hooks are not counted.
func (e *Events) turn(n *manifest.Node) (index, total int) {
	if n.Type == manifest.Operation {
		return 1, 1
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.turns[n.UniqueID] == 0 {
		e.turns[n.UniqueID] = len(e.turns) + 1
	}
	return e.turns[n.UniqueID], max(e.total, len(e.turns))
}

func (e *Events) nodeInfo(r Result) *jinja.Dict {
	n, meta := r.Node, r.Node.Meta
	if meta == nil {
		meta = &jinja.Dict{}
	}
	moment := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(naiveLayout)
	}
	return manifest.NewDict("materialized", manifest.Text(n.Setting("materialized")), "meta", meta,
		"node_checksum", n.Checksum, "node_finished_at", moment(r.Ended), "node_name", n.Name, "node_path", n.Path,
		"node_relation", manifest.NewDict("alias", n.Alias, "database", n.Database,
			"relation_name", manifest.Text(e.info.relationName(n, nil)), "schema", n.Schema),
		"node_started_at", moment(r.Started), "node_status", r.Status, "resource_type", string(n.Type),
		"unique_id", n.UniqueID)
}

func describe(n *manifest.Node) string {
	relation := n.Schema + "." + n.Alias
	switch n.Type {
	case manifest.Model:
		return fmt.Sprintf("%s %s model %s", n.Language, manifest.Text(n.Setting("materialized")), relation)
	case manifest.Seed:
		return "seed file " + relation
	case manifest.Snapshot:
		return "snapshot " + relation
	case manifest.Source:
		return "freshness of " + n.SourceName + "." + n.Name
	case manifest.Operation:
		return "hook: " + hookName(n)
	case manifest.SavedQuery:
		return "saved query " + n.Name
	}
	return string(n.Type) + " " + testName(n)
}

// hookName turns shop-on-run-start-0 into shop.on-run-start.0.
func hookName(n *manifest.Node) string {
	name := strings.TrimPrefix(n.Name, n.Package+"-")
	if i := strings.LastIndex(name, "-"); i >= 0 {
		name = name[:i] + "." + name[i+1:]
	}
	return n.Package + "." + name
}

func testName(n *manifest.Node) string {
	if n.Type != manifest.UnitTest {
		return n.Name
	}
	name := manifest.Text(manifest.Lookup(n.Extra, "model")) + "::" + n.Name
	if version := manifest.Text(n.Version); version != "" {
		name += "_v" + version
	}
	return name
}

func printedConfig(n *manifest.Node) *jinja.Dict {
	printed := &jinja.Dict{}
	if n.Config != nil {
		for key, value := range n.Config.All() {
			if value != nil {
				printed.Set(manifest.Text(key), manifest.Text(value))
			}
		}
	}
	return printed
}
