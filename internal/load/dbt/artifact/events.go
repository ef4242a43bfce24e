package artifact

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Level is how much an event matters.
type Level string

// The levels. LevelNone lets no event through.
const (
	LevelDebug Level = "debug"
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
	LevelNone  Level = "none"
)

var levels = []Level{LevelDebug, LevelInfo, LevelWarn, LevelError, LevelNone}

// Events writes dbt's structured log, an event to a line, as --log-format json asks. It is safe for concurrent use.
type Events struct {
	inv    *manifest.Invocation
	info   Info
	least  Level
	masker *strings.Replacer

	mu    sync.Mutex
	out   io.Writer
	err   error
	total int
	// turns holds the number of each node that has started or been skipped.
	turns map[string]int
}

// NewEvents starts a log that leaves out the events below the given level.
func NewEvents(out io.Writer, least Level, inv *manifest.Invocation, info Info) *Events {
	e := &Events{out: out, least: least, inv: inv, info: info, masker: info.masker(), turns: map[string]int{}}
	e.emit("MainReportVersion", "A001", LevelInfo, "Running with moult="+info.Version+" as dbt="+DBTVersion,
		"log_version", 3, "version", "="+DBTVersion)
	return e
}

// Describe gives later events the id of their invocation, and the project's facts. No event may be logged meanwhile.
func (e *Events) Describe(id string, info Info) {
	e.inv = new(*e.inv)
	e.inv.ID, e.info = id, info
}

// Shown logs a node's rows or its SQL, as `show` and `compile` print them, whatever the level. key is preview or
// compiled, and message is the whole text for people.
func (e *Events) Shown(n *manifest.Node, inline bool, key, text, format, message string) {
	name, code := "ShowNode", "Q041"
	if key == "compiled" {
		name, code = "CompiledNode", "Q042"
	}
	e.write(name, code, LevelInfo, message, key, text, "is_inline", inline, "node_name", n.Name,
		"output_format", format, "quiet", e.least == LevelError, "unique_id", n.UniqueID)
}

// Failure logs an error that is about no node's end.
func (e *Events) Failure(message string) {
	e.emit("MainEncounteredError", "Z002", LevelError, "Encountered an error:\n"+message, "exc", message)
}

// Expect says how many nodes will run, hooks aside.
func (e *Events) Expect(total int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total = total
}

// Err is the first failure to write.
func (e *Events) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

// Note logs a message that is about no node's start or end.
func (e *Events) Note(level Level, message string) {
	e.emit("Note", "Z050", level, message, "msg", message)
}

// Print logs a line of the command's output, such as one of `ls`, whatever the level.
func (e *Events) Print(line string) { e.write("PrintEvent", "Z052", LevelInfo, line, "msg", line) }

// Log passes on what a template logged. The node may be nil.
func (e *Events) Log(n *manifest.Node, message string) {
	data := []jinja.Value{"msg", message}
	if n != nil {
		data = append(data, "node_info", e.nodeInfo(Result{Node: n, Status: "executing"}))
	}
	e.emit("JinjaLogInfo", "I062", LevelInfo, message, data...)
}

// Summary logs the counts that end a run.
func (e *Events) Summary(results []Result) {
	count := map[string]int{}
	for _, r := range results {
		count[r.Status]++
	}
	passed, failed := count[Success]+count[Pass], count[Error]+count[Fail]+count[PartialSuccess]+count[RuntimeError]
	e.emit("StatsLine", "Z023", LevelInfo, fmt.Sprintf("Done. PASS=%d WARN=%d ERROR=%d SKIP=%d NO-OP=%d TOTAL=%d",
		passed, count[Warn], failed, count[Skipped], count[NoOp], len(results)),
		"stats", manifest.NewDict("error", failed, "noop", count[NoOp], "pass", passed, "skip", count[Skipped],
			"total", len(results), "warn", count[Warn]))
}

func (e *Events) emit(name, code string, level Level, message string, data ...jinja.Value) {
	if slices.Index(levels, level) >= slices.Index(levels, cmp.Or(e.least, LevelInfo)) {
		e.write(name, code, level, message, data...)
	}
}

func (e *Events) write(name, code string, level Level, message string, data ...jinja.Value) {
	event := manifest.NewDict("data", manifest.NewDict(data...), "info", manifest.NewDict("category", "", "code", code,
		"extra", e.info.env(), "invocation_id", e.inv.ID, "level", string(level), "msg", message, "name", name,
		"pid", os.Getpid(), "thread", "MainThread", "ts", timestamp(time.Now())))
	line := append(appendJSON(nil, masked(event, e.masker.Replace)), '\n')
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil {
		_, e.err = e.out.Write(line)
	}
}
