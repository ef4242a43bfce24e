package plan

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// awaitsRows reports whether the query's columns depend on rows that this build has yet to write, as a PIVOT's may.
func (n *node) awaitsRows(r reading) bool {
	return n.step.Loose && (r.pending || n.inputsAreWritten(map[*node]bool{}))
}

// assumeColumns has a model with history keep the columns of its last build, until its write sees the real ones.
func (n *node) assumeColumns() {
	built, _ := n.settleIntent()
	for _, column := range built.Produced(n.Naming) {
		if _, bound := n.Naming.Find(n.step.Bound, column.Name); !bound {
			n.step.Bound = append(n.step.Bound, column.Column)
		}
	}
	n.step.Next.Outputs = n.step.Bound
}

// WithColumns is the plan of a model with history for the columns that its query turns out to
// have. stored is the table's, if it has a record. Only what costs no value is decided this late.
func (m *Model) WithColumns(d adapters.Dialect, bound []schema.Column, stored state.Built) (*Model, error) {
	late, naming := *m, schema.Naming{Syntax: d.Syntax()}
	late.Bound, late.Next.Outputs = bound, slices.Clone(bound)
	for i, column := range bound {
		if at := slices.IndexFunc(m.Columns, func(c model.Column) bool { return c.Type != "" && naming.Same(c.Name, column.Name) }); at >= 0 {
			late.Next.Outputs[i].Type = m.Columns[at].Type
		}
	}
	columns := slices.Clone(late.Next.Outputs)
	for _, name := range []string{m.Snapshot.ValidFrom, m.Snapshot.ValidTo} {
		if validity, ok := m.Next.Columns.Named(naming, name); ok {
			columns = append(columns, validity.Column)
		}
	}
	if !m.Anew {
		changes, err := m.lateChanges(d, columns, stored)
		if err != nil {
			return nil, err
		}
		late.Changes, columns = slices.Concat(m.Changes, changes), evolve.Result(m.Next.Columns.Plain(), changes)
	}
	late.Next.Columns = slices.Concat(m.Next.Columns, stored.Columns).Identify(naming, columns, m.Seq+1)
	late.Next.Sparse = slices.Clone(m.Next.Sparse)
	for _, column := range late.Next.Columns {
		if _, planned := m.Next.Columns.ByID(column.ID()); !planned && !m.Anew {
			late.Next.Sparse = append(late.Next.Sparse, column.ID())
		}
	}
	late.recordKeys(naming)
	for _, name := range slices.Concat(m.UniqueKey, m.ReplaceKey, m.Snapshot.CheckColumns, []string{m.Cursor, m.Snapshot.UpdatedAt}) {
		_, given := naming.Find(bound, name)
		_, planned := m.Next.Columns.Named(naming, name)
		if name != "" && !given {
			return nil, diag.ColumnNotProduced.Errorf("the header of %s names %s, and its query has no such column", m.Name, name).
				WithHint("%s", columnHint(name, schema.Names(bound)))
		} else if name != "" && !planned && !m.Anew {
			return nil, m.planAgain()
		}
	}
	return &late, nil
}

// lateChanges lists what a table needs beyond the planned changes: new and wider columns.
func (m *Model) lateChanges(d adapters.Dialect, columns []schema.Column, stored state.Built) (changes []evolve.Change, err error) {
	naming := schema.Naming{Syntax: d.Syntax()}
	var arrives, leaves bool
	for _, change := range evolve.Diff(d, m.OnSchemaChange, m.Next.Columns.Plain(), columns) {
		_, expected := naming.Find(m.Next.Outputs, change.Column)
		arrives, leaves = arrives || change.From == "", leaves || (change.To == "" && expected)
		switch {
		case change.Stops || change.Kind == evolve.Convert:
			return nil, m.planAgain()
		case change.Kind == evolve.Add || change.Kind == evolve.Widen:
			changes = append(changes, change)
		}
	}
	if arrives && leaves && stored.SQL != m.Next.SQL {
		return nil, m.planAgain() // it may be a rename
	}
	return changes, nil
}

func (m *Model) planAgain() error {
	return diag.StalePlan.Errorf("the columns of %s depend on rows that this build has just written, and have changed in a way that needs a plan", m.Name).
		WithHint("Nothing was written for it. See `moult plan %s`, and build again.", m.Name)
}
