package plan

import (
	"sync"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// tracer follows columns through the models above them. It binds a query only when
// a model with history asks about it. Its lock covers every traced.
type tracer struct {
	sync.Mutex
	known map[*state.Built]*traced
}

// traced is a model's query, either as it was last built or as this build has it.
type traced struct {
	built *state.Built
	// parent gives the model that an input is, or nil.
	parent   func(input int) *traced
	analysis func() *compare.Analysis
	// outputs gives the query's name for each column that it writes, by id.
	outputs func() map[string]string
}

func (p *planner) trace(built *state.Built, parent func(int) *traced) *traced {
	if t := p.tracer.known[built]; t != nil {
		return t
	}
	t := &traced{built: built, parent: parent}
	t.analysis = sync.OnceValue(func() *compare.Analysis {
		query := compare.Query{SQL: built.SQL, Outputs: schema.Names(built.Outputs)}
		for _, in := range built.Inputs {
			query.Inputs = append(query.Inputs, compare.Input{Name: in.Relation.Parts(), Columns: in.Columns.Names()})
		}
		return compare.Analyze(query, p.Naming.Syntax, func(input int, column string) compare.Derivation {
			return p.deriveInput(t, input, column)
		})
	})
	t.outputs = sync.OnceValue(func() map[string]string {
		names := map[string]string{}
		for _, output := range built.Outputs {
			if column, ok := built.Columns.Named(p.Naming, p.Naming.After(built.Applied, output.Name)); ok {
				names[column.ID()] = output.Name
			}
		}
		return names
	})
	if p.tracer.known == nil {
		p.tracer.known = map[*state.Built]*traced{}
	}
	p.tracer.known[built] = t
	return t
}

// traceStored traces a model as it was last built, from parents as they were.
func (p *planner) traceStored(record *state.Record) *traced {
	if record == nil {
		return nil
	}
	return p.trace(&record.Built, func(input int) *traced { return p.traceStored(p.recordOf(record.Built.Inputs[input])) })
}

// recordOf finds the model that an input was, wherever it has moved since.
func (p *planner) recordOf(in state.Input) *state.Record {
	at := in.Relation
	if holder := p.holders[p.Naming.Key(at)]; holder != nil && p.assumed[holder.stored.record] {
		return holder.stored.record
	}
	for range len(p.Records()) {
		record := p.Record(at)
		switch {
		case record.Is(state.Model):
			return record
		case !record.Is(state.Alias, state.OldName, state.Gone) || record.Of.IsZero() || record.Of == at:
			return p.modelAt(in.Via)
		}
		at = record.Of
	}
	return nil
}

func (p *planner) modelAt(r schema.Relation) *state.Record {
	if record := p.Record(r); record.Is(state.Model) {
		return record
	}
	return nil
}

// traced is a settled model as this build leaves it, or nil if it is neither planned nor stored.
func (n *node) traced() *traced {
	if n.step == nil || n.output.failed || len(n.step.Next.Outputs) == 0 {
		return n.traceStored(n.stored.record)
	}
	return n.tracePlanned()
}

// tracePlanned is the present query of a selected model, whose parents have settled.
func (n *node) tracePlanned() *traced {
	return n.trace(&n.step.Next, func(input int) *traced {
		if in := n.def.Query.Inputs[input]; in.Kind == model.ModelInput {
			return n.nodes[in.Name].traced()
		}
		return nil
	})
}

func (p *planner) deriveInput(t *traced, input int, name string) compare.Derivation {
	in := t.built.Inputs[input]
	column, _ := in.Columns.Named(p.Naming, name)
	if parent := t.parent(input); parent != nil && parent.built.SQL != "" {
		if derivation, ok := parent.analysis().Derive(parent.outputs()[column.ID()]); ok {
			return derivation
		}
	}
	return compare.SourceColumn(p.Naming.Syntax.Key(in.Name + "." + name))
}

// describe says what an output of a traced query holds.
func (p *planner) describe(t *traced, output string) decide.Output {
	derivation, ok := t.analysis().Derive(output)
	if !ok {
		// All that is known is the query.
		syntax := p.Naming.Syntax
		unknown := compare.Hash(parse.Fingerprint(t.built.LogicalSQL(syntax), syntax), syntax.Key(output))
		return decide.Output{Meaning: state.Meaning{Name: output, Expression: unknown, Sources: unknown, Inputs: unknown}}
	}
	described := decide.DescribeOutput(derivation)
	described.Meaning.Name = output
	return described
}

// storedMeanings gives what a table's columns held when it was last built. Where its
// record does not say, as for a table model, its last query does.
func (p *planner) storedMeanings(record *state.Record) state.Meanings {
	if record == nil || record.Built.SQL == "" {
		return nil
	}
	meanings := record.Built.Meanings
	if len(meanings) > 0 {
		return meanings
	}
	p.tracer.Lock()
	defer p.tracer.Unlock()
	t := p.traceStored(record)
	for _, column := range record.Built.Columns {
		meaning := state.Meaning{Name: column.Name}
		if output, written := t.outputs()[column.ID()]; written {
			meaning = p.describe(t, output).Meaning
		}
		meaning.ID = column.ID()
		meanings = append(meanings, meaning)
	}
	return meanings
}

// queryFacts is what lineage says about the model's present query.
func (n *node) queryFacts() decide.QueryFacts {
	n.tracer.Lock()
	defer n.tracer.Unlock()
	t := n.tracePlanned()
	facts := decide.QueryFacts{Outputs: make(map[string]decide.Output, len(n.step.Next.Outputs))}
	for _, output := range n.step.Next.Outputs {
		facts.Outputs[n.Naming.Syntax.Key(output.Name)] = n.describe(t, output.Name)
	}
	if n.def.Materialized == model.Incremental {
		facts.GroupKey, facts.CursorPasses = t.analysis().GroupKey(), t.analysis().Passes(n.def.Cursor)
	}
	return facts
}
