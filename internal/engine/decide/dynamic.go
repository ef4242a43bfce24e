package decide

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// WithColumns is the plan of a model with history for the columns that its query turns out to
// have. stored is the table's, if it has a record. Only what costs no value is decided this late.
func (s *Step) WithColumns(d adapters.Dialect, bound []schema.Column, stored state.Built) (*Step, error) {
	late, naming := *s, schema.Naming{Syntax: d.Syntax()}
	late.QueryColumns, late.Next.Outputs = bound, slices.Clone(bound)
	for i, column := range bound {
		if at := slices.IndexFunc(s.Columns, func(c model.Column) bool {
			return c.Type != "" && naming.Same(c.Name, column.Name)
		}); at >= 0 {
			late.Next.Outputs[i].Type = s.Columns[at].Type
		}
	}
	columns := slices.Clone(late.Next.Outputs)
	for _, name := range s.AddedNames() {
		if validity, ok := s.Next.Columns.Named(naming, name); ok {
			columns = append(columns, validity.Column)
		}
	}
	if !s.FromScratch {
		changes, err := s.lateChanges(d, columns, stored)
		if err != nil {
			return nil, err
		}
		late.Changes, columns = slices.Concat(s.Changes, changes), evolve.Result(s.Next.Columns.Plain(), changes)
	}
	late.Next.Columns = slices.Concat(s.Next.Columns, stored.Columns).Identify(naming, columns, s.Seq+1)
	late.Next.Sparse = slices.Clone(s.Next.Sparse)
	for _, column := range late.Next.Columns {
		if _, planned := s.Next.Columns.ByID(column.ID()); !planned && !s.FromScratch {
			late.Next.Sparse = append(late.Next.Sparse, column.ID())
		}
	}
	late.RecordKeys(naming)
	for _, name := range slices.Concat(s.UniqueKey, s.ReplaceKey, s.Snapshot.CheckColumns,
		[]string{s.Cursor, s.Snapshot.UpdatedAt}) {
		_, given := naming.Find(bound, name)
		_, planned := s.Next.Columns.Named(naming, name)
		if name != "" && !given {
			return nil, diag.ColumnNotProduced.Errorf("the settings of %s name %s, and its query has no such column",
				s.Name, name).
				WithHint("%s", ColumnHint(name, schema.Names(bound)))
		} else if name != "" && !planned && !s.FromScratch {
			return nil, s.planAgain()
		}
	}
	return &late, nil
}

// lateChanges lists what a table needs beyond the planned changes: new and wider columns.
func (s *Step) lateChanges(d adapters.Dialect, columns []schema.Column, stored state.Built,
) (changes []evolve.Change, err error) {
	naming := schema.Naming{Syntax: d.Syntax()}
	var arrives, leaves bool
	for _, change := range evolve.Diff(d, s.OnSchemaChange, s.Next.Columns.Plain(), columns) {
		_, expected := naming.Find(s.Next.Outputs, change.Column)
		arrives, leaves = arrives || change.From == "", leaves || (change.To == "" && expected)
		switch {
		case change.Stops || change.Kind == evolve.Convert:
			return nil, s.planAgain()
		case change.Kind == evolve.Add || change.Kind == evolve.Widen:
			changes = append(changes, change)
		}
	}
	if arrives && leaves && !stored.SameSQL(s.Next, naming.Syntax) {
		return nil, s.planAgain() // it may be a rename
	}
	return changes, nil
}

func (s *Step) planAgain() error {
	return diag.StalePlan.Errorf("the columns of %s depend on rows that this build has just written, "+
		"and have changed in a way that needs a plan", s.Name).
		WithHint("Nothing was written for it. See `moult plan %s`, and build again.", s.Name)
}

func ColumnHint(name string, produced []string) string {
	const most = 20
	listed := produced
	if len(listed) > most {
		listed = append(listed[:most:most], "...")
	}
	return suggest.Hint(name, produced, "Its columns are "+strings.Join(listed, ", ")+".")
}
