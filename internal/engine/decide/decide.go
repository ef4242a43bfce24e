// Package decide holds the rules for what a build does with one model. Model is a pure function from Facts to a
// Decision: it has no context and no connection. A Step is stored with its plan, so its JSON names are a stored format.
package decide

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Decision is what Model makes of one model's facts.
type Decision struct {
	Step        Step
	Diagnostics diag.List
	// Unanswered lists what the decision needs and the facts lack. Until it is empty, the rest is provisional.
	Unanswered []Question
	// Hazards are the step's risks to StoredRows, for the planner to count.
	Hazards    []Hazard
	StoredRows StoredRows
}

// decider holds one decision while it is made.
type decider struct {
	*Facts
	Naming   schema.Naming
	def      *model.Model
	step     *Step
	decision *Decision
}

// Model decides what a build does with one model. The same facts always give the same decision, and stay unchanged.
func Model(facts *Facts) Decision {
	decision := Decision{Step: facts.Draft}
	decision.Step.ColumnMigrations = slices.Clone(facts.Draft.ColumnMigrations)
	d := &decider{
		Facts: facts, Naming: schema.Naming{Syntax: facts.Dialect.Syntax()},
		def: facts.Draft.Model, step: &decision.Step, decision: &decision,
	}
	switch {
	case !d.def.Materialized.KeepsHistory():
		d.planStateless()
	case d.Stored.Table == nil:
		d.planFirstBuild()
	default:
		d.planHistory()
	}
	if len(d.Options.RefillsOf(d.def.Name)) > 0 {
		d.checkRefillAlone()
	}
	return decision
}

// report notes a diagnostic, by default at the start of the model's file.
func (d *decider) report(found diag.Diagnostic) {
	if found.Path == "" {
		found.Pos = d.def.Place("")
	}
	d.decision.Diagnostics.Add(found.For(d.def.Name))
}

func (d *decider) declaredColumn(name string) model.Column {
	column := d.step.Declared(d.Naming, name)
	if column.MigrateFrom == nil && d.Naming.Has(d.def.ResultColumns, name) {
		column.DeclaredNew = true
	}
	return column
}

func (d *decider) cursorOf(column schema.Column) evolve.Cursor {
	return evolve.Cursor{Type: d.Dialect.ParseType(column.Type)}
}
