package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// definition lists what Model.Definition covers. Records hold the hash of its JSON, so a new
// field must be left out while it is zero, or every stored model would count as modified.
type definition struct {
	ID           ID              `json:"id"`
	Materialized Materialization `json:"materialized"`
	Query        queryDefinition `json:"query,omitzero"`
	Delta        queryDefinition `json:"delta,omitzero"`
	Seed         *SeedFile       `json:"seed,omitempty"`

	Columns     []columnDefinition `json:"columns,omitempty"`
	Audits      []auditDefinition  `json:"audits,omitempty"`
	Contract    bool               `json:"contract,omitempty"`
	Shape       []columnDefinition `json:"shape,omitempty"`
	Storage     schema.Storage     `json:"storage,omitzero"`
	FormerNames []string           `json:"former_names,omitempty"`

	Strategy    Strategy         `json:"strategy,omitempty"`
	UniqueKey   []string         `json:"unique_key,omitempty"`
	ReplaceKey  []string         `json:"replace_key,omitempty"`
	Cursor      string           `json:"cursor,omitempty"`
	CursorGrain string           `json:"cursor_grain,omitempty"`
	Lookback    Extent           `json:"lookback,omitzero"`
	BatchSize   Extent           `json:"batch_size,omitzero"`
	Snapshot    SnapshotSettings `json:"snapshot,omitzero"`

	OnSchemaChange  SchemaPolicy `json:"on_schema_change,omitempty"`
	Replay          *Replay      `json:"replay,omitempty"`
	NoRefill        bool         `json:"no_refill,omitempty"`
	NoArchive       bool         `json:"no_archive,omitempty"`
	RenameWithDelta bool         `json:"rename_with_delta,omitempty"`

	Family      string `json:"family,omitempty"`
	Latest      bool   `json:"latest,omitempty"`
	HistoryFrom string `json:"history_from,omitempty"`

	Templates []string `json:"templates,omitempty"`
}

type queryDefinition struct {
	Fingerprint string `json:"fingerprint"`
	// Cursors holds cursor_inputs, by the input's index.
	Cursors map[int]string `json:"cursors,omitempty"`
}

type columnDefinition struct {
	Name        string   `json:"name"`
	Type        string   `json:"type,omitempty"`
	MigrateFrom []string `json:"migrate_from,omitempty"`
}

type auditDefinition struct {
	Kind   AuditKind       `json:"kind"`
	Column string          `json:"column,omitempty"`
	Values []string        `json:"values,omitempty"`
	Field  string          `json:"field,omitempty"`
	Query  queryDefinition `json:"query,omitzero"`
	Warn   bool            `json:"warn,omitempty"`
}

// Define sets the model's Definition. A loader calls it once the model is complete, with the text of whatever
// else decides what is built, such as hooks and the templates of an unrendered query.
func (m *Model) Define(syntax parse.Dialect, templates ...string) {
	d := definition{
		ID: m.ID(), Materialized: m.Materialized, Query: m.Query.definition(syntax), Seed: m.Seed.withoutPath(),
		Contract: m.Contract, Storage: m.Storage, FormerNames: m.FormerNames,
		Strategy: m.Strategy, UniqueKey: m.UniqueKey, ReplaceKey: m.ReplaceKey, Cursor: m.Cursor,
		CursorGrain: m.CursorGrain, Lookback: m.Lookback.withoutText(), BatchSize: m.BatchSize.withoutText(),
		Snapshot: m.Snapshot, OnSchemaChange: m.OnSchemaChange, Replay: m.Replay.withoutText(),
		NoRefill: m.NoRefill, NoArchive: m.NoArchive, RenameWithDelta: m.RenameWithDelta, HistoryFrom: m.HistoryFrom,
		Columns: m.columnDefinitions(syntax), Templates: templates,
	}
	if m.Delta != nil {
		d.Delta = m.Delta.definition(syntax)
	}
	if m.Version != nil {
		d.Family, d.Latest = m.Version.Family, m.Version.Latest
	}
	for _, column := range m.Shape {
		d.Shape = append(d.Shape, columnDefinition{Name: column.Name, Type: fingerprint(column.Type, syntax)})
	}
	for _, audit := range m.Audits {
		d.Audits = append(d.Audits, auditDefinition{
			Kind: audit.Kind, Column: audit.Column, Values: audit.Values, Field: audit.Field,
			Query: audit.Query.definition(syntax), Warn: audit.Warn,
		})
	}
	m.Definition = hash(d)
}

func (q Query) definition(syntax parse.Dialect) queryDefinition {
	d := queryDefinition{Fingerprint: fingerprint(q.LogicalSQL(syntax), syntax)}
	for i, input := range q.Inputs {
		if input.Cursor == "" {
			continue
		}
		if d.Cursors == nil {
			d.Cursors = map[int]string{}
		}
		d.Cursors[i] = input.Cursor
	}
	return d
}

// columnDefinitions leaves out the columns that are only described.
func (m *Model) columnDefinitions(syntax parse.Dialect) (columns []columnDefinition) {
	for _, column := range m.Columns {
		if column.Type != "" || column.MigrateFrom != nil || m.Contract {
			columns = append(columns, columnDefinition{column.Name, fingerprint(column.Type, syntax), column.MigrateFrom})
		}
	}
	return columns
}

// Format1Definition is the hash that a record of format 1 has for this model: that of the
// model's own JSON, physical names included. A setting that came later changes it only if it is set.
func (m *Model) Format1Definition(syntax parse.Dialect) string {
	old := *m
	old.Path, old.Description, old.Tags, old.Parents, old.Places = "", "", nil, nil, nil
	old.DeclaredNew, old.SetsSchemaPolicy, old.Seed = false, false, m.Seed.withoutPath()
	old.Lookback, old.BatchSize, old.Replay = m.Lookback.withoutText(), m.BatchSize.withoutText(), m.Replay.withoutText()
	old.Columns, old.Audits, old.Query = nil, slices.Clone(m.Audits), Query{}
	for _, column := range m.columnDefinitions(syntax) {
		old.Columns = append(old.Columns, Column{Name: column.Name, Type: column.Type, MigrateFrom: column.MigrateFrom})
	}
	for i := range old.Audits {
		audit := &old.Audits[i]
		audit.Pos, audit.Written, audit.SQL = diag.Pos{}, nil, fingerprint(audit.SQL, syntax)
	}
	if m.Version != nil {
		old.Version = &Version{Alias: m.Version.Alias, Latest: m.Version.Latest}
	}
	for _, input := range m.Query.Inputs {
		if input.Cursor != "" {
			old.Query.Inputs = append(old.Query.Inputs, Input{SQL: input.SQL, Cursor: input.Cursor})
		}
	}
	old.Definition = fingerprint(m.Query.SQL(), syntax)
	return hash(&old)
}

func (e Extent) withoutText() Extent { return Extent{Duration: e.Duration, Count: e.Count} }

func (r *Replay) withoutText() *Replay {
	if r == nil {
		return nil
	}
	replay := *r
	replay.Bounded = r.Bounded.withoutText()
	return &replay
}

func (f *SeedFile) withoutPath() *SeedFile {
	if f == nil {
		return nil
	}
	file := *f
	file.Path = ""
	return &file
}

func fingerprint(sql string, syntax parse.Dialect) string {
	if sql == "" {
		return ""
	}
	return parse.Fingerprint(sql, syntax)
}

func hash(value any) string {
	data, _ := json.Marshal(value) // plain data with no time in it always encodes
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
