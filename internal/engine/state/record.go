// Package state is what moult remembers in the warehouse: which relation holds
// what, how it was last built, and which writes have committed. Its tables are
// append-only, and the JSON names of the types here are a stored format.
package state

import (
	"slices"
	"time"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Format is the version of the stored format that this build writes, and the
// newest that it reads.
const Format = 2

// Role is what a relation is to moult.
type Role string

// The roles.
const (
	// Model is a model's or seed's own table or view.
	Model Role = "model"
	// Alias is the view of a versioned model's latest version.
	Alias Role = "alias"
	// OldName is the view left where a model used to be.
	OldName Role = "old_name"
	// Archive is a whole table kept before a destructive step.
	Archive Role = "archive"
	// Displaced is the one table of the rows that a model's writes have displaced. It has
	// the model's columns, BuildColumn and TwinColumn. Its record's Since and Build are the newest rows'.
	Displaced Role = "displaced"
	// RemovedRows is format 1's archive of the rows that one build removed.
	RemovedRows Role = "removed_rows"
	// Side is the table that a microbatch rebuild fills.
	Side Role = "side"
	// Gone ends a relation's records: moult has dropped or moved it.
	Gone Role = "gone"
)

// Record is what moult knows of one relation. The record with the highest Seq counts.
type Record struct {
	Relation schema.Relation `json:"-"`
	Seq      int64           `json:"-"`
	Run      string          `json:"-"`

	Role  Role   `json:"role"`
	Owner Owner  `json:"owner"`
	Model string `json:"model"`
	// Since is when the relation took this role.
	Since time.Time `json:"since"`
	// Built describes a model's contents, or an archive's when it was made.
	Built Built `json:"built,omitzero"`

	// Of is the model's relation that an alias or old name shows, or that an archive
	// or a moved table came from.
	Of schema.Relation `json:"of,omitzero"`
	// OfSeq is the Seq that Of's record had when the table moved away. While it
	// still has, the move is unfinished.
	OfSeq int64 `json:"of_seq,omitempty"`
	// Shows is the columns of an old name, under the names that they had there.
	Shows Columns `json:"shows,omitempty"`

	// Cause is why an archive was made, and Removal what an archive of rows lost its place to.
	Cause   string  `json:"cause,omitempty"`
	Removal Removal `json:"removal,omitzero"`
	// Build is the id of a build that displaced rows.
	Build string `json:"build,omitempty"`
}

// Is reports whether r exists and has one of the roles.
func (r *Record) Is(roles ...Role) bool {
	for _, role := range roles {
		if r != nil && r.Role == role {
			return true
		}
	}
	return false
}

// Sequence is r's Seq, or 0 if there is no record.
func (r *Record) Sequence() int64 {
	if r == nil {
		return 0
	}
	return r.Seq
}

// Removal names, by column id, what a write replaced rows by.
type Removal struct {
	Cursor string   `json:"cursor,omitempty"`
	Key    []string `json:"key,omitempty"`
}

// Built is how a model's relation came to be what it is.
type Built struct {
	// Materialized is empty for a table that moult found and has not built yet.
	Materialized model.Materialization `json:"materialized,omitempty"`
	Definition   string                `json:"definition,omitempty"`
	Path         string                `json:"path,omitempty"`
	Family       string                `json:"family,omitempty"`
	Version      int                   `json:"version,omitempty"`
	// Formerly lists where the model was stored before, newest first.
	Formerly []schema.Relation `json:"formerly,omitempty"`
	// DeclaredNew means that the model's file has had `migrate_from []`, which it may carry to another name.
	DeclaredNew bool `json:"declared_new,omitempty"`
	// StaysPut means that the relation's name came from the command or the environment.
	StaysPut bool `json:"stays_put,omitempty"`

	// Parts is the query as last built, with a hole for each input that has an id. SQL is that
	// query with the relations of Inputs. A record stores one of the two: format 1 has only SQL.
	Parts []model.Part `json:"parts,omitempty"`
	SQL   string       `json:"sql,omitempty"`
	// Environment is zero in format 1.
	Environment Environment `json:"environment,omitzero"`
	// Outputs are the query's columns, and Inputs what it read.
	Outputs  []schema.Column `json:"outputs,omitempty"`
	Inputs   []Input         `json:"inputs,omitempty"`
	Contract bool            `json:"contract,omitempty"`

	// Columns are the relation's own, which may be more than Outputs.
	Columns Columns `json:"columns,omitempty"`
	// Key (the unique_key, sorted), ReplaceKey, Cursor, ValidFrom and ValidTo are ids of columns.
	// Format 1 has these for snapshots only, and no Strategy for an incremental model.
	Key        []string       `json:"key,omitempty"`
	ReplaceKey []string       `json:"replace_key,omitempty"`
	Cursor     string         `json:"cursor,omitempty"`
	ValidFrom  string         `json:"valid_from,omitempty"`
	ValidTo    string         `json:"valid_to,omitempty"`
	Strategy   model.Strategy `json:"strategy,omitempty"`
	// GroupKey holds the ids of the columns that the GROUP BY of a query without a unique_key makes a key.
	GroupKey []string `json:"group_key,omitempty"`
	// UpdatedAt is the id of the column that a timestamp snapshot goes by, and
	// ValidToCurrent the end that a snapshot's current versions have, unless that is NULL.
	UpdatedAt      string `json:"updated_at,omitempty"`
	ValidToCurrent string `json:"valid_to_current,omitempty"`

	// Meanings is empty for a model without history, and in format 1.
	Meanings Meanings `json:"meanings,omitempty"`
	// Volatile holds the ids of columns such as now(), and Sparse of those that some rows were written without.
	Volatile []string `json:"volatile,omitempty"`
	Sparse   []string `json:"sparse,omitempty"`
	// Recomputed is kept for a model that appends.
	Recomputed Recomputed `json:"recomputed,omitzero"`
	// Owed is a stretch that the next ordinary window must cover.
	Owed *Owed `json:"owed,omitempty"`

	// Applied holds the renames made since SQL was built.
	Applied []schema.Rename `json:"applied,omitempty"`
	// RenamedIn is the build that last recorded renames.
	RenamedIn string `json:"renamed_in,omitempty"`
	// Intent holds renames that were about to run where DDL is not transactional.
	Intent []Migration `json:"intent,omitempty"`
	// Refill names the columns that a build changed and has yet to fill.
	Refill []string `json:"refill,omitempty"`

	// Replays marks the newest replay of each span, for descendants to notice.
	Replays []Mark `json:"replays,omitempty"`
	// SeedRules is the model.SeedRules that a seed was loaded under. Format 1 has none.
	SeedRules int `json:"seed_rules,omitempty"`
	// Restored guards a table that was put back from an archive. RestoredFrom says where
	// the restored rows are; without it, all rows count as restored.
	Restored     bool           `json:"restored,omitempty"`
	RestoredFrom []ArchivedRows `json:"restored_from,omitempty"`
}

// ArchivedRows is a whole archive, or the rows that one build displaced.
type ArchivedRows struct {
	Archive schema.Relation `json:"archive"`
	Build   string          `json:"build,omitempty"`
}

// Recomputed says which columns of the stored rows an earlier expression computed:
// in the rows whose cursor is NULL or at most Through.
type Recomputed struct {
	Columns []string `json:"columns,omitempty"`
	Through string   `json:"through,omitempty"`
}

// Owed is what a window has yet to cover: after a change of cursor, or batches that stayed after a failure.
type Owed struct {
	// From is a cursor value, or empty for all rows.
	From string `json:"from,omitempty"`
	// Replay means that the stretch is replaced as a whole.
	Replay bool `json:"replay,omitempty"`
	// Except is the hash of the query that wrote the batches, which owes nothing.
	Except string `json:"except,omitempty"`
	// Prior is the id of the former cursor. The rows from PriorFrom on by that cursor are owed too.
	Prior     string `json:"prior,omitempty"`
	PriorFrom string `json:"prior_from,omitempty"`
}

// Produced gives the stored columns that the last query wrote, under their present names.
func (b Built) Produced(naming schema.Naming) Columns {
	var produced Columns
	for _, output := range b.Outputs {
		if column, ok := b.Columns.Named(naming, naming.After(b.Applied, output.Name)); ok {
			produced = append(produced, column)
		}
	}
	return produced
}

// Renamed is b after renames of its stored columns that happen at once.
func (b Built) Renamed(naming schema.Naming, renames ...schema.Rename) Built {
	b.Columns = b.Columns.Renamed(naming, renames)
	b.Applied = naming.Compose(b.Applied, renames)
	b.Refill = slices.Clone(b.Refill)
	for i, name := range b.Refill {
		b.Refill[i] = naming.After(renames, name)
	}
	return b
}

// Unfinished is b while the replay that leads to it from old has not ended: the
// table has its new columns, but still counts as built from the old query.
func (b Built) Unfinished(old Built) Built {
	b.Definition, b.SQL, b.Outputs, b.Inputs = old.Definition, old.SQL, old.Outputs, old.Inputs
	b.Parts, b.Environment = old.Parts, old.Environment
	b.Applied, b.Replays, b.Meanings = old.Applied, old.Replays, old.Meanings
	return b
}

// Mark stands for one replay.
type Mark struct {
	ID   string       `json:"id"`
	Span model.Replay `json:"span"`
}

// Discovery is how a rename became known.
type Discovery string

// The discoveries.
const (
	Manual    Discovery = "manual"
	Automatic Discovery = "automatic"
)

// Migration is the rename of one stored column.
type Migration struct {
	schema.Rename
	Discovery Discovery `json:"discovery"`
	// ID tells this rename from all others, so that the rename is recorded once.
	// The first build to act on the rename sets the ID.
	ID string `json:"id,omitempty"`
}

// Renames leaves out how each migration was found.
func Renames(migrations []Migration) []schema.Rename {
	renames := make([]schema.Rename, len(migrations))
	for i, migration := range migrations {
		renames[i] = migration.Rename
	}
	return renames
}
