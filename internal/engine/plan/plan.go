// Package plan works out what a build will do, and why. It reads the warehouse
// and never writes. A plan is plain data, which is stored for a build's workers,
// so its JSON names are a stored format.
package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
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
	Seeds   model.SeedReader `json:"-"`
	Owner   state.Owner      `json:"owner"`
	Home    schema.Relation  `json:"home"`
	Options Options          `json:"options"`
	// Time is the build's time, the same for every retry.
	Time time.Time `json:"time"`
	// Schemas lists where the build writes, and Unprepared which of those lack state tables.
	Schemas    []schema.Relation `json:"schemas"`
	Unprepared []schema.Relation `json:"unprepared,omitempty"`
	// Models holds the selected models, parents first.
	Models      []*Model  `json:"models"`
	Diagnostics diag.List `json:"diagnostics,omitempty"`
}

// Action is what a build does with a model.
type Action string

// The actions.
const (
	Create  Action = "create"
	Rebuild Action = "rebuild"
	Delta   Action = "delta"
	Replay  Action = "replay"
	Refill  Action = "refill"
	Skip    Action = "skip"
)

// Model is the plan for one model. Its steps run in the order of the fields.
type Model struct {
	*model.Model `json:"model"`
	Action       Action `json:"action"`
	Reason       string `json:"reason"`
	// Rejected is why the model cannot be built. It fails with that, and other branches go on.
	Rejected diag.List `json:"rejected,omitempty"`
	// After holds the places in Plan.Models of the models that it waits for.
	After []int `json:"after,omitempty"`
	// Seq is that of the record that the plan rests on. Old is what will have the
	// model's name once it has moved, or nil.
	Seq int64           `json:"seq,omitempty"`
	Old *adapters.Table `json:"old,omitempty"`

	// ModelMigrations and ColumnMigrations hold every decision, and Moves and
	// Renaming the work that follows from them.
	ModelMigrations  []ModelMigration  `json:"model_migrations,omitempty"`
	Moves            []Move            `json:"moves,omitempty"`
	ColumnMigrations []ColumnMigration `json:"column_migrations,omitempty"`
	Renaming         *Renaming         `json:"renaming,omitempty"`

	// Anew means that the relation is made from the whole query. Renamed then maps
	// the old one's columns to the new one's.
	Anew    bool            `json:"anew,omitempty"`
	Renamed []schema.Rename `json:"renamed,omitempty"`
	// History is the table of another version that this one starts as a copy of,
	// with its columns mapped by Renamed.
	History schema.Relation `json:"history,omitzero"`
	Loss    *Loss           `json:"loss,omitempty"`
	Changes []evolve.Change `json:"changes,omitempty"`
	// AccessFrom is the table whose grants, policies and masks a new table takes.
	AccessFrom schema.Relation `json:"access_from,omitzero"`

	// Bound is the query's columns before declared types. Loose means that they
	// depend on the data, as a PIVOT's do, and may turn out otherwise.
	Bound []schema.Column `json:"bound,omitempty"`
	Loose bool            `json:"loose,omitempty"`
	// Layout says how to read a seed, and Content is its file if that is small.
	Layout  *model.SeedLayout `json:"layout,omitempty"`
	Content []byte            `json:"content,omitempty"`

	Replays model.Replay `json:"replays,omitzero"`
	// ReplayWaits means that a backfill leaves a replay for the next build, so the table still counts as built from the old query.
	ReplayWaits bool     `json:"replay_waits,omitempty"`
	Refills     []string `json:"refills,omitempty"`
	// Returned names those of the Refills that the table kept while the query lacked them. Their
	// stored values give way only to other values, and with OnlyGaps not at all.
	Returned []string `json:"returned,omitempty"`
	OnlyGaps bool     `json:"only_gaps,omitempty"`

	// Leaving is set where a model with history becomes another kind, and all its rows must stay.
	Leaving *Leaving `json:"leaving,omitempty"`
	// KeyRetyped means that stored keys may no longer match the query's.
	KeyRetyped bool `json:"key_retyped,omitempty"`
	// GroupKey names the columns that the query's GROUP BY makes a key.
	GroupKey []string `json:"group_key,omitempty"`
	// Recomputed holds the ids of an appending model's columns whose expression changes in this build.
	Recomputed []string `json:"recomputed,omitempty"`
	// PartialUndated means that the query, given a window, may leave out rows whose cursor is NULL.
	PartialUndated bool `json:"partial_undated,omitempty"`
	// UpdatedAtIsNew means that a snapshot's stored versions were not dated by its present updated_at.
	UpdatedAtIsNew bool `json:"updated_at_is_new,omitempty"`
	// PriorValidToCurrent is the end that the stored current versions have.
	PriorValidToCurrent string `json:"prior_valid_to_current,omitempty"`

	// NewCursor means that the cursor has changed. PriorCursor is the one before, if it can tell what was loaded.
	NewCursor   bool        `json:"new_cursor,omitempty"`
	PriorCursor string      `json:"prior_cursor,omitempty"`
	Owed        *state.Owed `json:"owed,omitempty"`
	// QueryHash marks the batches that this query writes.
	QueryHash string `json:"query_hash,omitempty"`

	// Follows means that corrections may be waiting for the model.
	Follows   bool       `json:"follows,omitempty"`
	Followers []Follower `json:"followers,omitempty"`
	Stale     []Stale    `json:"stale,omitempty"`
	// HasDisplaced means that the model has a table of displaced rows.
	HasDisplaced bool `json:"has_displaced,omitempty"`
	// StaleSide is the side table of a rebuild that was given up.
	StaleSide schema.Relation `json:"stale_side,omitzero"`

	// Pointers lists the views that show this model under another name, and
	// ClaimsAlias says that its versions' alias is to become one of them.
	Pointers    []schema.Relation `json:"pointers,omitempty"`
	ClaimsAlias bool              `json:"claims_alias,omitempty"`
	Next        state.Built       `json:"next"`
}

// Loss is a step that discards stored rows or values.
type Loss struct {
	Cause string `json:"cause"`
	// Rows is the rows at stake when the whole table is replaced.
	Rows int64 `json:"rows,omitempty"`
	// Archive is where the table is kept, unless the model opts out.
	Archive schema.Relation `json:"archive,omitzero"`
}

// Leaving is the kind of history that a model had, and what its rows were known by.
type Leaving struct {
	Was model.Materialization `json:"was"`
	rowdiff.Identity
}

// ColumnMigration is the decision on one renamed column.
type ColumnMigration struct {
	Model     string          `json:"model"`
	From      string          `json:"from"`
	To        string          `json:"to"`
	Discovery state.Discovery `json:"discovery"`
	Decision  evolve.Decision `json:"decision"`
}

// ModelMigration is the decision on one moved model; From and To are relations.
type ModelMigration ColumnMigration

// Renaming is the renames that a build runs or records on one table.
type Renaming struct {
	// Steps are in order. The first Ran of them were found done and are only recorded.
	Steps []state.Migration `json:"steps"`
	Ran   int               `json:"ran,omitempty"`
	// Result is the model's state after them.
	Result state.Built `json:"result"`
}

// Move takes a stored model to another name.
type Move struct {
	From schema.Relation `json:"from"`
	// FromSeq and ToSeq are those of the records that the move rests on.
	FromSeq int64 `json:"from_seq,omitempty"`
	ToSeq   int64 `json:"to_seq,omitempty"`
	// Result is the record at the new place.
	To     schema.Relation `json:"to"`
	Result state.Record    `json:"result"`
	// Leaves is the role of what stays at From: a view, or nothing.
	Leaves   state.Role        `json:"leaves"`
	Pointers []schema.Relation `json:"pointers,omitempty"`
}

// NeedsActivity is false for a model with which the build has nothing to do. An
// unchanged view may still have audits to run, or an alias to take over.
func (m *Model) NeedsActivity() bool {
	return m.Action != Skip || len(m.Rejected) > 0 || m.ClaimsAlias || (m.Materialized == model.View && len(m.Audits) > 0)
}

// RenamesFirst reports whether columns are renamed before any model is built.
func (m *Model) RenamesFirst() bool { return m.Renaming != nil && !m.RenameWithDelta }

// Summary says in one line what is done with the model.
func (m *Model) Summary() string {
	return fmt.Sprintf("%s: %s (%s)", m.Name, m.Action, m.Materialized)
}

// RenameSummary names the model's renames in one line.
func (m *Model) RenameSummary() string {
	var pairs []string
	if m.Renaming != nil {
		for _, step := range m.Renaming.Steps {
			pairs = append(pairs, step.From+" -> "+step.To)
		}
	}
	return m.Name + ": " + strings.Join(pairs, ", ")
}

// MoveSummary names the model's moves in one line.
func (m *Model) MoveSummary() string {
	var pairs []string
	for _, move := range m.Moves {
		pairs = append(pairs, move.From.String()+" -> "+move.To.String())
	}
	return m.Name + ": " + strings.Join(pairs, ", ")
}

// Cursors gives the arithmetic for the model's cursor as the table will store it.
func (m *Model) Cursors(d adapters.Dialect) evolve.Cursor {
	column, _ := m.Next.Columns.Named(schema.Naming{Syntax: d.Syntax()}, m.Cursor)
	if column.Type == "" {
		return evolve.Cursor{}
	}
	cursor := evolve.Cursor{Type: d.ParseType(column.Type)}
	if m.Query.UsesCursorBounds() || slices.ContainsFunc(m.Query.Inputs, func(in model.Input) bool { return in.Cursor != "" }) {
		for _, in := range m.Next.Inputs {
			cursor.Nanoseconds = cursor.Nanoseconds || slices.ContainsFunc(in.Columns, func(c state.Column) bool { return d.ParseType(c.Type).HasFewYears() })
		}
	}
	return cursor
}

// MatchKey is the unique_key or replace_key by which a write finds stored rows. An appending model has none.
func (m *Model) MatchKey() []string {
	switch {
	case m.Strategy == model.Append:
		return nil
	case len(m.ReplaceKey) > 0:
		return m.ReplaceKey
	}
	return m.UniqueKey
}
