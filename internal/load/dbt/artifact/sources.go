package artifact

import (
	"path/filepath"
	"time"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Freshness is the result of checking a source.
type Freshness struct {
	Node *manifest.Node
	// Status is Pass, Warn, Error or RuntimeError.
	Status string
	// MaxLoadedAt is zero for an empty table. SnapshottedAt is the warehouse's time at the check.
	MaxLoadedAt, SnapshottedAt time.Time
	Started, Ended             time.Time
}

// WriteSources writes sources.json. Like dbt, it leaves out a source that could not be checked.
func WriteSources(dir string, inv *manifest.Invocation, info Info, results []Freshness, elapsed time.Duration) error {
	return WriteSourcesAt(filepath.Join(dir, SourcesFile), inv, info, results, elapsed)
}

// WriteSourcesAt is WriteSources for a file of any name.
func WriteSourcesAt(
	path string, inv *manifest.Invocation, info Info, results []Freshness, elapsed time.Duration,
) error {
	var entries []jinja.Value
	for _, r := range results {
		if r.Status == RuntimeError {
			continue
		}
		// A time.Duration ends at 292 years, and an empty table counts as loaded in the year 1.
		age := float64(r.SnapshottedAt.UnixMicro()-r.MaxLoadedAt.UnixMicro()) / 1e6
		entries = append(entries, manifest.NewDict("unique_id", r.Node.UniqueID,
			"max_loaded_at", r.MaxLoadedAt.UTC().Format(awareLayout),
			"snapshotted_at", r.SnapshottedAt.UTC().Format(awareLayout), "max_loaded_at_time_ago_in_s", age,
			"status", r.Status, "criteria", criteria(manifest.Lookup(r.Node.Extra, "freshness")),
			"adapter_response", manifest.NewDict("_message", "OK"),
			"timing", timing(r.Started, r.Ended, timestampValue),
			"thread_id", threadOf(r.Node), "execution_time", seconds(r.Started, r.Ended)))
	}
	return writeJSON(filepath.Dir(path), filepath.Base(path),
		manifest.NewDict("metadata", metadata("sources/v3", inv, info),
			"results", entries, "elapsed_time", elapsed.Seconds()))
}

func criteria(freshness jinja.Value) *jinja.Dict {
	d := &jinja.Dict{}
	for _, key := range []string{"warn_after", "error_after"} {
		d.Set(key, manifest.NewDict("count", manifest.Lookup(freshness, key, "count"),
			"period", manifest.Lookup(freshness, key, "period")))
	}
	d.Set("filter", manifest.Lookup(freshness, "filter"))
	return d
}
