package decide

import "github.com/moult/moult/internal/model"

// WriteKind is the way in which a step changes its relation.
type WriteKind string

// The kinds of write.
const (
	// NoWrite leaves the relation as it is; its audits may still run.
	NoWrite WriteKind = "none"
	// ViewWrite creates or replaces a view.
	ViewWrite WriteKind = "view"
	// SeedWrite loads a file into a table and swaps the table in.
	SeedWrite WriteKind = "seed"
	// RebuildWrite builds a table from scratch and swaps the table in.
	RebuildWrite WriteKind = "rebuild"
	// DeltaWrite merges or appends the rows from the watermark on.
	DeltaWrite WriteKind = "delta"
	// WindowWrite replaces a window of the cursor, for a backfill or a replay.
	WindowWrite WriteKind = "window"
	// MicrobatchWrite commits one batch of the cursor's window after another.
	MicrobatchWrite WriteKind = "microbatch"
	// SnapshotWrite closes and opens versions of rows.
	SnapshotWrite WriteKind = "snapshot"
	// StampedSnapshotWrite does that by the rules of a snapshot whose versions have ids.
	StampedSnapshotWrite WriteKind = "stamped_snapshot"
	// RefillWrite only fills columns of the stored rows.
	RefillWrite WriteKind = "refill"
)

// Write says which kind of write the step is, in a build with these options.
func (s *Step) Write(options Options) WriteKind {
	switch {
	case s.Action == Skip || s.Action == Fail:
		return NoWrite
	case s.Materialized == model.View:
		return ViewWrite
	case s.Materialized == model.Seed:
		return SeedWrite
	case s.OnlyRefill:
		return RefillWrite
	case !s.BatchSize.IsZero():
		return MicrobatchWrite
	case s.FromScratch:
		return RebuildWrite
	case s.Snapshot.Stamps != nil:
		return StampedSnapshotWrite
	case s.Materialized == model.Snapshot:
		return SnapshotWrite
	case s.ReplacesWindow(options):
		return WindowWrite
	}
	return DeltaWrite
}

// Backfills reports whether --start or --end sets the model's window.
func (s *Step) Backfills(options Options) bool { return options.Backfill() && s.Cursor != "" }

// ReplaysWindow reports whether a change of the query replays a bounded window of the cursor.
func (s *Step) ReplaysWindow() bool { return !s.Replays.Bounded.IsZero() && s.Cursor != "" }

// ReplacesWindow reports whether the step is a backfill or a replay, or finishes an interrupted replay.
func (s *Step) ReplacesWindow(options Options) bool {
	return s.Backfills(options) || s.ReplaysWindow() || (s.Owed != nil && s.Owed.Replay)
}
