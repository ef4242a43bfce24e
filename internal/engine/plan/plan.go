// Package plan works out what a build will do, and why. It reads the warehouse
// and never writes. A plan is plain data, which is stored for a build's workers,
// so its JSON names are a stored format.
package plan

import (
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Plan is everything that one build does. If Diagnostics has errors, it does nothing.
type Plan struct {
	Format int `json:"format"`
	// Root is the project's folder on this machine.
	Root string `json:"-"`
	// Seeds reads the files of its seeds.
	Seeds model.SeedReader `json:"-"`
	// Project loads the project again, for what is rendered or planned while the build runs. Digest is the project's.
	Project func() (*model.Project, error) `json:"-"`
	Digest  string                         `json:"digest,omitempty"`
	Owner   state.Owner                    `json:"owner"`
	Home    schema.Relation                `json:"home"`
	Options decide.Options                 `json:"options"`
	// Time is the build's time, the same for every retry.
	Time time.Time `json:"time"`
	// RunID is what templates know the build by.
	RunID string `json:"run_id,omitempty"`
	// Schemas lists where the build writes, and Unprepared which of those lack state tables.
	Schemas    []schema.Relation `json:"schemas"`
	Unprepared []schema.Relation `json:"unprepared,omitempty"`
	// Models holds the selected models, parents first, with any tests and hooks in their places.
	Models      []*decide.Step `json:"models"`
	Diagnostics diag.List      `json:"diagnostics,omitempty"`
}
