// Package model is a compiled project as plain data: models, their queries and audits,
// sources and selectors. Loaders make a project, and no later code asks which loader did.
package model

import (
	"slices"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Materialization is what a model is stored as.
type Materialization string

// The materializations. A seed is a model whose rows come from a file.
const (
	View        Materialization = "view"
	Table       Materialization = "table"
	Incremental Materialization = "incremental"
	Snapshot    Materialization = "snapshot"
	Seed        Materialization = "seed"
)

// The kinds of node that a build runs and does not store. They are not among a project's Models.
const (
	Test Materialization = "test"
	// StartHook and EndHook run before and after all models.
	StartHook Materialization = "on-run-start"
	EndHook   Materialization = "on-run-end"
)

// IsStored reports whether the node is a table or a view.
func (m Materialization) IsStored() bool { return m != Test && m != StartHook && m != EndHook }

// KeepsHistory reports whether the table holds rows that a rebuild may not give back.
func (m Materialization) KeepsHistory() bool { return m == Incremental || m == Snapshot }

// Strategy is how an incremental model writes its delta.
type Strategy string

// The strategies.
const (
	DeleteInsert Strategy = "delete_insert"
	Merge        Strategy = "merge"
	Append       Strategy = "append"
)

// SchemaPolicy is a value of on_schema_change.
type SchemaPolicy string

// The policies.
const (
	AppendNewColumns SchemaPolicy = "append_new_columns"
	SyncAllColumns   SchemaPolicy = "sync_all_columns"
	IgnoreChanges    SchemaPolicy = "ignore"
	FailOnChange     SchemaPolicy = "fail"
)

// Model is a compiled model or seed, with its defaults filled in and its keys
// checked against each other. It is plain data that a stored plan carries, so
// its JSON names are a stored format. Column names are in the warehouse's spelling.
type Model struct {
	// Name is what ls prints: orders, orders_v2 or silver.customers.
	Name         string          `json:"name"`
	Path         string          `json:"path"`
	Relation     schema.Relation `json:"relation"`
	Materialized Materialization `json:"materialized"`
	Description  string          `json:"description,omitempty"`
	Tags         []string        `json:"tags,omitempty"`
	// Parents names the models and seeds that must be built first: those that the
	// query reads, history_from, and audits' targets unless that would make a cycle.
	Parents []string `json:"parents,omitempty"`
	// Query is the full query, which gives every row. Delta gives the rows for a table that
	// exists, and is nil where the full query does that too; see DeltaQuery.
	Query Query  `json:"query,omitzero"`
	Delta *Query `json:"delta,omitempty"`
	// Stable, if set, is Query without the text that differs from run to run; see StableQuery.
	Stable *Query `json:"-"`
	// Unrendered means that the queries depend on the warehouse or the clock, and are provisional until the
	// planner has had them rendered.
	Unrendered bool `json:"unrendered,omitempty"`
	// ResultColumns names the columns that are named after rows, as in a pivot, and so are never renamed ones.
	ResultColumns []string `json:"-"`
	// DependsOn names parents that the queries need not read.
	DependsOn []string `json:"-"`
	// Messages is what to tell whoever builds the model. An error among them fails this model alone.
	Messages diag.List `json:"-"`
	// Rendered is the text that Query was cut from. A stored plan lacks it.
	Rendered Rendered  `json:"-"`
	Seed     *SeedFile `json:"seed,omitempty"`
	// Definition is a hash of all that decides what gets built, for state:modified.
	// It is the same on every target. Formatting, comments, descriptions and tags are no part
	// of it, nor is the case of a JSON key after a dot, which only the query itself shows.
	Definition string `json:"definition"`
	// Places holds where each header or YAML key was set.
	Places map[string]diag.Pos `json:"places,omitempty"`

	Columns []Column `json:"columns,omitempty"`
	// Audits holds the model's audits and its columns', `nullable false` included.
	Audits   []Audit        `json:"audits,omitempty"`
	Contract bool           `json:"contract,omitempty"`
	Storage  schema.Storage `json:"storage,omitzero"`
	// MigrateFrom lists where the model was stored under former names, newest first.
	MigrateFrom []schema.Relation `json:"migrate_from,omitempty"`
	// FormerNames holds those names as written, for a model that also changed its schema.
	FormerNames []string `json:"former_names,omitempty"`
	// DeclaredNew is `migrate_from []`: the model continues no other.
	DeclaredNew bool `json:"declared_new,omitempty"`

	Strategy   Strategy `json:"strategy,omitempty"`
	UniqueKey  []string `json:"unique_key,omitempty"`
	ReplaceKey []string `json:"replace_key,omitempty"`
	Cursor     string   `json:"cursor,omitempty"`
	// CursorGrain is second, minute, hour, day, week, month, quarter or year.
	CursorGrain string `json:"cursor_grain,omitempty"`
	Lookback    Extent `json:"lookback,omitzero"`
	// BatchSize is set for microbatch models only.
	BatchSize Extent `json:"batch_size,omitzero"`

	// KeySQL holds the unique_key where it is made of expressions. UniqueKey then names the columns that those read.
	KeySQL []string `json:"key_sql,omitempty"`
	// Predicates are further conditions for a stored row to match. UpdateColumns, if set, are the only columns
	// that a merge updates, and KeptColumns those that it does not.
	Predicates    []string `json:"predicates,omitempty"`
	UpdateColumns []string `json:"update_columns,omitempty"`
	KeptColumns   []string `json:"kept_columns,omitempty"`
	// FullRefresh, if set, overrules --full-refresh.
	FullRefresh *bool `json:"full_refresh,omitempty"`

	Snapshot SnapshotSettings `json:"snapshot,omitzero"`

	Conventions Conventions `json:"conventions,omitzero"`
	// Shape, if set, is the columns that the query must give. A table has them in this order and in these types.
	Shape []Column `json:"shape,omitempty"`
	Hooks []Hook   `json:"hooks,omitempty"`
	// Header is statements that run just before the query, in its session.
	Header string `json:"header,omitempty"`
	// Grants holds the roles that have each privilege.
	Grants   map[string][]string `json:"grants,omitempty"`
	Comments *Comments           `json:"comments,omitempty"`
	// MaterializedView makes a view store its rows.
	MaterializedView bool `json:"materialized_view,omitempty"`

	OnSchemaChange SchemaPolicy `json:"on_schema_change,omitempty"`
	// SetsSchemaPolicy is false where OnSchemaChange is only moult's default.
	SetsSchemaPolicy bool `json:"sets_schema_policy,omitempty"`
	// Replay is nil unless replay_on_change is set, which stops a cascade.
	Replay *Replay `json:"replay,omitempty"`
	// NoRefill is `on_upstream_change forward`, and NoArchive `archive false`.
	NoRefill        bool `json:"no_refill,omitempty"`
	NoArchive       bool `json:"no_archive,omitempty"`
	RenameWithDelta bool `json:"rename_with_delta,omitempty"`

	// Version is nil for a model that has no versions.
	Version *Version `json:"version,omitempty"`
	// HistoryFrom is the name of the model whose rows this one starts with.
	HistoryFrom string `json:"history_from,omitempty"`
	// HistoryRelation is where they are stored. That model may be disabled or gone.
	HistoryRelation schema.Relation `json:"history_relation,omitzero"`

	// Prior is what another tool last built the model from, if that is known.
	Prior *PriorBuild `json:"-"`
	// Orphans are the tables with history that such a tool built from like inputs, for models that are gone.
	Orphans []schema.Relation `json:"-"`

	// Disabled marks a model that is not built, and whose table stays.
	Disabled bool `json:"-"`
	// Origin is what the loader knows of the model's files. Neither the engine nor a stored plan has a use for it.
	Origin any `json:"-"`
}

// Place is where a key was set, or else the top of the model's file.
func (m *Model) Place(key string) diag.Pos {
	if pos, ok := m.Places[key]; ok {
		return pos
	}
	return diag.Pos{Path: m.Path, Line: 1, Col: 1}
}

// Family is the model's name without its version.
func (m *Model) Family() string {
	if m.Version == nil {
		return m.Name
	}
	return m.Version.Family
}

// StableQuery is the full query as it is recorded and compared.
func (m *Model) StableQuery() Query {
	if m.Stable != nil {
		return *m.Stable
	}
	return m.Query
}

// Refreshes reports whether the model is built from scratch, given whether the build has --full-refresh.
func (m *Model) Refreshes(asked bool) bool {
	if m.FullRefresh != nil {
		return *m.FullRefresh
	}
	return asked
}

// DeltaQuery is the query that adds rows to the model's existing table.
func (m *Model) DeltaQuery() Query {
	if m.Delta != nil {
		return *m.Delta
	}
	return m.Query
}

// Reads names the models that the full or the delta query reads.
func (m *Model) Reads() []string {
	names := m.Query.reads()
	if m.Delta != nil {
		onlyDelta := slices.DeleteFunc(m.Delta.reads(), func(name string) bool { return slices.Contains(names, name) })
		names = append(names, onlyDelta...)
	}
	return names
}

// DeclaresTypes reports whether any column has a declared type.
func (m *Model) DeclaresTypes() bool {
	return slices.ContainsFunc(m.Columns, func(c Column) bool { return c.Type != "" })
}

// Column is what the header, the YAML entry and the bound schema say of a column.
type Column struct {
	Name string `json:"name"`
	// Type is as written, and has been checked to be no more than a type.
	Type        string `json:"type,omitempty"`
	Description string `json:"description,omitempty"`
	// MigrateFrom lists former names, newest first.
	MigrateFrom []string `json:"migrate_from,omitempty"`
	// DeclaredNew is `migrate_from []`: the column continues no other.
	DeclaredNew bool     `json:"declared_new,omitempty"`
	Pos         diag.Pos `json:"pos"`
}

// AuditKind is what an audit checks.
type AuditKind string

// The audits.
const (
	NotNull        AuditKind = "not_null"
	Unique         AuditKind = "unique"
	AcceptedValues AuditKind = "accepted_values"
	Relationships  AuditKind = "relationships"
	Expression     AuditKind = "expression"
)

// Audit is one check of a model's rows.
type Audit struct {
	Kind   AuditKind `json:"kind"`
	Column string    `json:"column,omitempty"`
	// Values are SQL literals, and Written the same values as the file has them. Format 1 has no Written.
	Values  []string `json:"values,omitempty"`
	Written []string `json:"written,omitempty"`
	// Query is the SELECT of To or SQL with its holes, for the hash and the order of models.
	Query Query `json:"-"`
	// To is SQL for a FROM clause, ToRelation its relation if it is one, and Field its column.
	To         string          `json:"to,omitempty"`
	ToRelation schema.Relation `json:"to_relation,omitzero"`
	Field      string          `json:"field,omitempty"`
	// SQL is a condition, with references and variables resolved.
	SQL  string   `json:"sql,omitempty"`
	Warn bool     `json:"warn,omitempty"`
	Pos  diag.Pos `json:"pos"`
}

// Extent is a stretch of a cursor: a time such as 3d, or a count for integers.
// A replay that is passed on from several parents may have both.
type Extent struct {
	Duration time.Duration `json:"duration,omitempty"`
	Count    int64         `json:"count,omitempty"`
	// Text is the value as written.
	Text string `json:"text,omitempty"`
}

// IsZero reports whether no extent was given.
func (e Extent) IsZero() bool { return e.Duration == 0 && e.Count == 0 }

// Replay is a value of replay_on_change; the zero value is forward.
type Replay struct {
	Full    bool   `json:"full,omitempty"`
	Bounded Extent `json:"bounded,omitzero"`
}

// Version is a model's place among its versions.
type Version struct {
	// Family is the name without a version, and Alias the view that has that name.
	Family      string          `json:"family"`
	Alias       schema.Relation `json:"alias"`
	Number      int             `json:"number"`
	Latest      bool            `json:"latest,omitempty"`
	Deprecation time.Time       `json:"deprecation,omitzero"`
}
