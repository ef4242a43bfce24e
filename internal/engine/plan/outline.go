package plan

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Outline is what a reader is told of a plan. It holds no SQL unless Statements
// are added, so it may travel through a workflow's history.
type Outline struct {
	Project          string                   `json:"project"`
	Target           string                   `json:"target"`
	ModelMigrations  []decide.ModelMigration  `json:"model_migrations"`
	ColumnMigrations []decide.ColumnMigration `json:"column_migrations"`
	Models           []ModelOutline           `json:"models"`
	// Actions counts every selected model, and Omitted the entries that a limit left out.
	Actions map[decide.Action]int `json:"actions"`
	// Tests counts the selected tests, and RunID is what templates know the build by.
	Tests       int       `json:"tests,omitempty"`
	RunID       string    `json:"invocation_id,omitempty"`
	Omitted     int       `json:"omitted,omitempty"`
	Diagnostics diag.List `json:"diagnostics,omitempty"`
}

// ModelOutline is what a reader is told of one model.
type ModelOutline struct {
	Name          string                `json:"name"`
	Materialized  model.Materialization `json:"materialized"`
	Action        decide.Action         `json:"action"`
	Reason        string                `json:"reason"`
	SchemaChanges []evolve.Change       `json:"schema_changes"`
	// Renamed lists columns that get a new name because the relation is built from scratch.
	Renamed     []schema.Rename `json:"renamed,omitempty"`
	Destructive bool            `json:"destructive"`
	Loss        *decide.Loss    `json:"loss,omitempty"`
	// Suggestion says how to fill the columns that stay empty in the stored rows.
	Suggestion string   `json:"suggestion,omitempty"`
	Statements []string `json:"statements,omitempty"`
}

// Outline describes the plan. With a limit above 0 it keeps only the models whose
// schema or history changes, and at most that many entries of each kind.
func (p *Plan) Outline(limit int) Outline {
	o := Outline{
		Project: p.Owner.Project, Target: p.Owner.Target, RunID: p.RunID, Actions: map[decide.Action]int{},
		Diagnostics:     slices.Clone(p.Diagnostics),
		ModelMigrations: []decide.ModelMigration{}, ColumnMigrations: []decide.ColumnMigration{}, Models: []ModelOutline{},
	}
	refills := map[string]string{}
	for _, d := range p.Diagnostics {
		if d.Code == diag.EmptyInOldRows {
			refills[d.Model] = d.Hint
		}
	}
	for _, m := range p.Models {
		if m.Materialized == model.Test {
			o.Tests++
		}
		if !m.Materialized.IsStored() {
			continue
		}
		o.Actions[m.Action]++
		o.ModelMigrations = append(o.ModelMigrations, m.ModelMigrations...)
		o.ColumnMigrations = append(o.ColumnMigrations, m.ColumnMigrations...)
		notable := len(m.Changes) > 0 || len(m.Renamed) > 0 || m.Loss != nil || m.Action == decide.Replay ||
			m.Action == decide.Refill
		if limit <= 0 || notable {
			o.Models = append(o.Models, ModelOutline{
				Name: m.Name, Materialized: m.Materialized, Action: m.Action, Reason: m.Reason,
				SchemaChanges: append([]evolve.Change{}, m.Changes...), Renamed: m.Renamed, Destructive: m.Loss != nil,
				Loss: m.Loss, Suggestion: refills[m.Name],
			})
		}
	}
	if limit > 0 {
		o.cut(limit)
	}
	return o
}

// cut never drops an error for a warning, nor a destructive step for a harmless one.
func (o *Outline) cut(limit int) {
	o.Diagnostics = keepFirst(o.Diagnostics, limit, &o.Omitted, func(d diag.Diagnostic) bool { return d.Severity == diag.Error })
	o.Models = keepFirst(o.Models, limit, &o.Omitted, func(m ModelOutline) bool { return m.Destructive })
	o.ModelMigrations = keepFirst(o.ModelMigrations, limit, &o.Omitted, func(m decide.ModelMigration) bool {
		return m.Decision != evolve.Done
	})
	o.ColumnMigrations = keepFirst(o.ColumnMigrations, limit, &o.Omitted, func(m decide.ColumnMigration) bool {
		return m.Decision != evolve.Done
	})
	const changesPerModel = 25
	for i := range o.Models {
		m := &o.Models[i]
		m.SchemaChanges = keepFirst(m.SchemaChanges, changesPerModel, &o.Omitted,
			func(c evolve.Change) bool { return c.Destructive })
		m.Renamed = keepFirst(m.Renamed, changesPerModel, &o.Omitted, func(schema.Rename) bool { return true })
	}
}

func keepFirst[T any](all []T, limit int, omitted *int, urgent func(T) bool) []T {
	if len(all) <= limit {
		return all
	}
	rank := func(entry T) int {
		if urgent(entry) {
			return 0
		}
		return 1
	}
	sorted := slices.SortedStableFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(rank(a), rank(b)) })
	*omitted += len(all) - limit
	return sorted[:limit]
}

// Selected is the number of selected models, whether or not they are listed.
func (o Outline) Selected() (count int) {
	for _, n := range o.Actions {
		count += n
	}
	return count
}
