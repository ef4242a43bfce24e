package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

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
	// Fail is the action of a model that is Rejected.
	Fail Action = "fail"
	// Late is that of a model which is planned when its turn comes.
	Late Action = "late"
	// Run is that of a test or a hook.
	Run Action = "run"
)

// Step is the plan for one model. Its parts run in the order of the fields.
type Step struct {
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

	// FromScratch means that the relation is made from the whole query. Renamed then maps
	// the old one's columns to the new one's.
	FromScratch bool            `json:"anew,omitempty"`
	Renamed     []schema.Rename `json:"renamed,omitempty"`
	// History is the table of another version that this one starts as a copy of,
	// with its columns mapped by Renamed.
	History schema.Relation `json:"history,omitzero"`
	Loss    *Loss           `json:"loss,omitempty"`
	Changes []evolve.Change `json:"changes,omitempty"`
	// AccessFrom is the table whose grants, policies and masks a new table takes.
	AccessFrom schema.Relation `json:"access_from,omitzero"`

	// QueryColumns is the query's columns before declared types. DynamicColumns means that they
	// depend on the data, as a PIVOT's do, and may turn out otherwise.
	QueryColumns   []schema.Column `json:"bound,omitempty"`
	DynamicColumns bool            `json:"loose,omitempty"`
	// Stamps holds the columns that a snapshot with version ids adds, in the types that their SQL gives.
	Stamps []schema.Column `json:"stamps,omitempty"`
	// Layout says how to read a seed, and Content is its file if that is small.
	Layout  *model.SeedLayout `json:"layout,omitempty"`
	Content []byte            `json:"content,omitempty"`

	Replays model.Replay `json:"replays,omitzero"`
	// ReplayWaits means that a backfill leaves a replay for the next build, so the
	// table still counts as built from the old query.
	ReplayWaits bool     `json:"replay_waits,omitempty"`
	Refills     []string `json:"refills,omitempty"`
	// Returned names those of the Refills that the table kept while the query lacked them. Their
	// stored values give way only to other values, and with OnlyGaps not at all.
	Returned []string `json:"returned,omitempty"`
	OnlyGaps bool     `json:"only_gaps,omitempty"`
	// OnlyRefill means that no delta is written.
	OnlyRefill bool `json:"only_refill,omitempty"`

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

	// AliasViews lists the views that show this model under another name, and
	// ClaimsAlias says that its versions' alias is to become one of them.
	AliasViews  []schema.Relation `json:"pointers,omitempty"`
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
	Leaves     state.Role        `json:"leaves"`
	AliasViews []schema.Relation `json:"pointers,omitempty"`
}

// NeedsActivity is false for a model with which the build has nothing to do. An
// unchanged view may still have audits to run, or an alias to take over.
func (s *Step) NeedsActivity() bool {
	return s.Action != Skip || len(s.Rejected) > 0 || s.ClaimsAlias || (s.Materialized == model.View && len(s.Audits) > 0)
}

// RenamesFirst reports whether columns are renamed before any model is built.
func (s *Step) RenamesFirst() bool { return s.Renaming != nil && !s.RenameWithDelta }

// Summary says in one line what is done with the model.
func (s *Step) Summary() string {
	return fmt.Sprintf("%s: %s (%s)", s.Name, s.Action, s.Materialized)
}

// RenameSummary names the model's renames in one line.
func (s *Step) RenameSummary() string {
	var pairs []string
	if s.Renaming != nil {
		for _, step := range s.Renaming.Steps {
			pairs = append(pairs, step.From+" -> "+step.To)
		}
	}
	return s.Name + ": " + strings.Join(pairs, ", ")
}

// MoveSummary names the model's moves in one line.
func (s *Step) MoveSummary() string {
	var pairs []string
	for _, move := range s.Moves {
		pairs = append(pairs, move.From.String()+" -> "+move.To.String())
	}
	return s.Name + ": " + strings.Join(pairs, ", ")
}

// Cursors gives the arithmetic for the model's cursor as the table will store it.
func (s *Step) Cursors(d adapters.Dialect) evolve.Cursor {
	column, _ := s.Next.Columns.Named(schema.Naming{Syntax: d.Syntax()}, s.Cursor)
	if column.Type == "" {
		return evolve.Cursor{}
	}
	cursor := evolve.Cursor{Type: d.ParseType(column.Type)}
	if s.Query.UsesCursorBounds() || slices.ContainsFunc(s.Query.Inputs, func(in model.Input) bool {
		return in.Cursor != ""
	}) {
		for _, in := range s.Next.Inputs {
			cursor.Nanoseconds = cursor.Nanoseconds ||
				slices.ContainsFunc(in.Columns, func(c state.Column) bool { return d.ParseType(c.Type).HasFewYears() })
		}
	}
	return cursor
}

// MatchKey is the unique_key or replace_key by which a write finds stored rows. An appending model has none.
func (s *Step) MatchKey() []string {
	switch {
	case s.Strategy == model.Append:
		return nil
	case len(s.ReplaceKey) > 0:
		return s.ReplaceKey
	}
	return s.UniqueKey
}

// Follower is a stored model that must hear when rows of another change. It is an incremental
// model whose cursor comes from that one's, or a table on the way to one.
type Follower struct {
	// Column is the id of the followed model's column, and ReaderColumn of the follower's.
	Column       string          `json:"column"`
	Reader       schema.Relation `json:"reader"`
	ReaderColumn string          `json:"reader_column"`
	Rounded      bool            `json:"rounded,omitempty"`
}

// Stale is an incremental descendant that a backfill or restore does not reach.
type Stale struct {
	Model string `json:"model"`
	// Command mends it.
	Command string `json:"command"`
}

// StaleWarning names the descendants that a change of a model's older rows leaves stale.
func StaleWarning(model string, stale []Stale) diag.Diagnostic {
	var names, commands []string
	for _, s := range stale {
		names, commands = append(names, s.Model), append(commands, s.Command)
	}
	return diag.StaleDescendants.Warnf("older rows of %s have changed, and no ordinary build carries that to %s",
		model, strings.Join(names, ", ")).
		WithHint("To mend that, run:\n%s", strings.Join(commands, "\n"))
}

// RecordKeys remembers the model's keys and special columns by identity.
func (s *Step) RecordKeys(naming schema.Naming) {
	next := &s.Next
	ids := func(names ...string) []string { return next.Columns.IDs(naming, names...) }
	next.Key, next.ReplaceKey = slices.Sorted(slices.Values(ids(s.UniqueKey...))),
		slices.Sorted(slices.Values(ids(s.ReplaceKey...)))
	next.Cursor, next.Strategy = strings.Join(ids(s.Cursor), ""), s.Strategy
	if validity := ids(s.Snapshot.ValidFrom, s.Snapshot.ValidTo); len(validity) == 2 {
		next.ValidFrom, next.ValidTo, next.ValidToCurrent = validity[0], validity[1], s.Snapshot.ValidToCurrent
	}
	if !s.Snapshot.Checks() {
		next.UpdatedAt = strings.Join(ids(s.Snapshot.UpdatedAt), "")
	}
}

// ValidityNames names the two columns that a snapshot adds, and none for another model.
func (s *Step) ValidityNames() []string {
	if s.Materialized != model.Snapshot {
		return nil
	}
	return []string{s.Snapshot.ValidFrom, s.Snapshot.ValidTo}
}

// AddedNames names all the columns that a snapshot adds, and none for another model.
func (s *Step) AddedNames() []string { return s.Snapshot.Added() }

// Declared is what the model's header says of a column, which may be nothing.
func (s *Step) Declared(naming schema.Naming, name string) model.Column {
	if at := slices.IndexFunc(s.Columns, func(c model.Column) bool { return naming.Same(c.Name, name) }); at >= 0 {
		return s.Columns[at]
	}
	return model.Column{}
}

// DeclaredRenames returns the declared renames that lead from one list of names to another.
func (s *Step) DeclaredRenames(naming schema.Naming, before, after []string) []schema.Rename {
	var renames []schema.Rename
	for _, column := range s.Columns {
		at := slices.IndexFunc(column.MigrateFrom, func(name string) bool { return naming.Has(before, name) })
		if at >= 0 && !naming.Has(before, column.Name) && !naming.Has(after, column.MigrateFrom[at]) {
			renames = append(renames, schema.Rename{From: column.MigrateFrom[at], To: column.Name})
		}
	}
	return renames
}
