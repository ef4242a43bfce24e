package plan

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// leftPriorBuild reports whether the model has no table, and another tool has built one for it under another name.
func (n *node) leftPriorBuild() bool {
	prior := n.def.Prior
	if prior == nil || n.Exists(n.def.Relation) || !n.def.Materialized.KeepsHistory() {
		return false
	}
	table := n.Table(prior.Relation)
	return table != nil && !table.View && n.Record(prior.Relation) == nil
}

// isRebuiltAsOtherKind reports whether another tool has plainly made the table anew since moult recorded it.
func (n *node) isRebuiltAsOtherKind() bool {
	built, table, stamps := n.stored.built(), n.stored.table, n.def.Snapshot.Stamps
	if !n.def.Conventions.SharesTables || built.Materialized == "" || table.View {
		return false
	}
	return built.Materialized == model.View || (stamps != nil && built.Materialized != model.Snapshot &&
		n.Naming.Has(schema.Names(table.Columns), stamps.ID) && !n.Naming.Has(built.Columns.Names(), stamps.ID))
}

// newerPrior is another tool's last build of the model's table, unless moult's record is the better witness.
func (n *node) newerPrior(ctx context.Context) (*model.PriorBuild, error) {
	prior, table := n.def.Prior, n.stored.table
	if prior == nil || n.Naming.Key(prior.Relation) != n.Naming.Key(table.Relation) ||
		table.View != (prior.Materialized == model.View) ||
		(n.stored.record != nil && !prior.Certain && slices.Equal(table.Columns, n.stored.built().Columns.Plain())) {
		return nil, nil
	}
	if newer, err := n.writtenSince(ctx, prior.At); newer || err != nil {
		return nil, err
	}
	return prior, nil
}

// assumePrior takes another tool's last build of the model for its last one, if moult has not written the table
// since, and the query of that build gives the table's columns. Parents come first.
func (n *node) assumePrior(ctx context.Context) error {
	table := n.stored.table
	if table == nil || n.validating {
		return nil
	}
	prior, err := n.newerPrior(ctx)
	built, rebuilt := n.stored.built(), n.isRebuiltAsOtherKind()
	if err != nil || (prior == nil && !rebuilt) {
		return err
	}
	if prior = cmp.Or(prior, &model.PriorBuild{}); rebuilt {
		built = state.Built{Columns: built.Columns, Formerly: built.Formerly, Replays: built.Replays}
	}
	built.Columns = built.Columns.Identify(n.Naming, table.Columns, n.nextSeq())
	built.Materialized, built.Definition, built.Path = cmp.Or(prior.Materialized, built.Materialized), "", n.def.Path
	built.Outputs, built.Inputs, built.Applied, built.Meanings, built.SQL, built.Parts = nil, nil, nil, nil, "", nil
	if len(prior.Query.Parts) > 0 {
		outputs, err := n.Describe(ctx, prior.Query.SQL())
		if err := unlessRejected(ctx, err); err != nil {
			return err
		}
		if n.givesTable(outputs) {
			if built.Inputs, err = n.priorInputs(ctx); err != nil {
				return err
			}
			built.Outputs = outputs
			built = built.WithQuery(prior.Query, n.project.Settings)
		}
	}
	record := state.Record{Relation: table.Relation, Role: state.Model, Owner: n.owner, Model: n.def.Name, Since: prior.At}
	if n.stored.record != nil {
		record = *n.stored.record
	}
	record.Built, n.stored.record = built, &record
	if n.assumed == nil {
		n.assumed = map[*state.Record]bool{}
	}
	n.assumed[&record] = true
	return nil
}

func (n *node) writtenSince(ctx context.Context, at time.Time) (newer bool, err error) {
	record := n.stored.record
	if record == nil {
		return false, nil
	}
	err = n.With(ctx, func(c adapters.Conn) error {
		last, err := state.Store{Conn: c, Dialect: n.Dialect}.LastWrite(ctx, record.Model, record.Relation)
		// Renames are recorded before the write and its receipt.
		newer = last.IsZero() || last.After(at) || len(record.Built.Applied) > 0
		return err
	})
	return newer, err
}

// givesTable reports whether the prior query's columns are the table's. A table with history may have kept others,
// unless the query may only have been compiled, after an edit that took those out.
func (n *node) givesTable(outputs []schema.Column) bool {
	stored, built := schema.Names(n.stored.table.Columns), n.stored.built()
	if len(outputs) == 0 ||
		slices.ContainsFunc(outputs, func(c schema.Column) bool { return !n.Naming.Has(stored, c.Name) }) {
		return false
	}
	if n.def.Prior.Certain && n.def.Materialized.KeepsHistory() {
		return true
	}
	explained, produced := slices.Concat(schema.Names(outputs), n.def.Snapshot.Added()), built.Produced(n.Naming).Names()
	return !slices.ContainsFunc(stored, func(name string) bool {
		kept := n.Naming.Has(built.Columns.Names(), name) && len(produced) > 0 && !n.Naming.Has(produced, name)
		return !kept && !n.Naming.Has(explained, name)
	})
}

// priorInputs takes what the prior query read to be as it is stored now.
func (n *node) priorInputs(ctx context.Context) (inputs []state.Input, err error) {
	for _, in := range n.def.Prior.Query.Inputs {
		read := state.Input{Name: in.Name, Relation: in.Relation}
		if parent := n.nodes[in.Name]; in.Kind == model.ModelInput && parent != nil && parent.stored.table != nil {
			read.Columns = parent.stored.built().Columns.Identify(n.Naming, parent.stored.table.Columns, parent.nextSeq())
		} else {
			columns, err := n.Columns(ctx, in.SQL)
			if err := unlessRejected(ctx, err); err != nil {
				return nil, err
			}
			read.Columns = state.Columns{}.Identify(n.Naming, columns, 0)
		}
		inputs = append(inputs, read)
	}
	return inputs, nil
}
