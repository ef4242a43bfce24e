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
	// RebuildWrite builds a table from scratch and swaps it in.
	RebuildWrite WriteKind = "rebuild"
	// MicrobatchWrite commits one window of the cursor after another.
	MicrobatchWrite WriteKind = "microbatch"
	// SnapshotWrite closes and opens versions of rows.
	SnapshotWrite WriteKind = "snapshot"
	// DeltaWrite merges or appends new rows, or replaces a window.
	DeltaWrite WriteKind = "delta"
)

// Write says which kind of write the step is.
func (s *Step) Write() WriteKind {
	switch {
	case s.Action == Skip || s.Action == Fail:
		return NoWrite
	case s.Materialized == model.View:
		return ViewWrite
	case !s.BatchSize.IsZero():
		return MicrobatchWrite
	case s.FromScratch:
		return RebuildWrite
	case s.Materialized == model.Snapshot:
		return SnapshotWrite
	}
	return DeltaWrite
}
