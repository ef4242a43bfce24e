package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// decide has a selected model's step decided, answers what the decision asks, and counts what it puts at stake.
func (n *node) decide(ctx context.Context, r reading) error {
	facts, err := n.gatherFacts(ctx, r)
	if facts == nil {
		return err
	}
	decision := decide.Model(facts)
	for len(decision.Unanswered) > 0 && !n.validating {
		for _, question := range decision.Unanswered {
			if facts.Answers[question], err = n.answer(ctx, question); err != nil {
				return err
			}
		}
		decision = decide.Model(facts)
	}
	*n.step, n.storedAs = decision.Step, decision.StoredRows
	n.found.Add(decision.Diagnostics...)
	if n.validating {
		return nil
	}
	if n.step.OnlyRefill {
		n.warnOfFilteredReaders()
	}
	return n.countStakes(ctx, r, decision)
}

// gatherFacts is nil if the version that the model is to copy has an error.
func (n *node) gatherFacts(ctx context.Context, r reading) (*decide.Facts, error) {
	def, old := n.def, n.stored.built()
	n.step.Next.StaysPut = def.Conventions.StaysPut
	facts := &decide.Facts{
		Build: n.build(), Draft: *n.step, Stored: n.stored.facts(), Inputs: r.facts(), NextSeq: n.nextSeq(),
		SeedRulesDiffer: n.step.Layout != nil && old.Definition == def.Definition && !n.seedAsLoaded(),
		Answers:         map[decide.Question]decide.Answer{},
	}
	facts.Options.FullRefresh, facts.Stored.Assumed = def.Refreshes(n.options.FullRefresh), n.assumed[n.stored.record]
	if inner, wrapped := strings.CutPrefix(n.step.Next.SQL, n.wrap[0]+"("); wrapped && n.wrap[0] != "" {
		facts.UnshapedSQL = strings.TrimSuffix(inner, ")"+n.wrap[1])
	}
	if def.Materialized.KeepsHistory() || old.Materialized.KeepsHistory() {
		facts.Stored.Meanings, facts.Query = n.storedMeanings(n.stored.record), n.queryFacts()
	}
	if !def.Materialized.KeepsHistory() || n.stored.table != nil {
		return facts, nil
	}
	facts.PreviousBuiltVersion, facts.Archived = n.previousBuiltVersion(), n.archived()
	facts.OriginIsGone = def.HistoryFrom != "" && n.nodes[def.HistoryFrom] == nil
	origin := n.historyOrigin()
	if origin == nil || origin.stored.table == nil || n.options.FullRefresh {
		return facts, nil
	}
	if err := origin.settle(ctx); err != nil || origin.output.failed {
		n.step.Action, n.step.Reason = decide.Create, "it is not built yet"
		return nil, err
	}
	facts.Origin = &decide.Origin{
		Stored: origin.stored.facts(), Name: origin.def.Name, Source: origin.stored.relation, Columns: origin.output.columns,
	}
	facts.Origin.Meanings = n.storedMeanings(origin.stored.record)
	if origin.step != nil {
		facts.Origin.Source = origin.def.Relation
	}
	return facts, n.checkCopy(ctx, origin.stored.table)
}

func (p *planner) build() decide.Build {
	return decide.Build{
		Dialect: p.Dialect, Options: p.options, Owner: p.owner, Time: p.time,
		MissingOrigin: p.project.Settings.Target.MissingMigrationOrigin, TargetInUse: p.index.used,
	}
}

func (s storedTable) facts() decide.Stored {
	return decide.Stored{Relation: s.relation, Table: s.table, Record: s.record}
}

func (r reading) facts() decide.Inputs {
	inputs := make(decide.Inputs, len(r.inputs))
	for i, parent := range r.parents {
		if inputs[i].Input = r.inputs[i]; parent == nil {
			continue
		}
		inputs[i].IsModel, inputs[i].Formerly = true, parent.stored.built().Formerly
		if parent.stored.origin != nil {
			inputs[i].Formerly = append([]schema.Relation{parent.stored.origin.relation}, inputs[i].Formerly...)
		}
	}
	return inputs
}

// answer puts a decision's question to the warehouse.
func (n *node) answer(ctx context.Context, q decide.Question) (answer decide.Answer, err error) {
	column := n.Naming.Syntax.Quote(q.Column.Name)
	switch q.Asks {
	case decide.CountValues:
		answer.Count, err = n.Count(ctx, q.Table, column+" IS NOT NULL")
	case decide.IsEmpty:
		found, err := n.Value(ctx, n.Dialect.Limit("SELECT 1 AS present FROM "+n.Dialect.Name(q.Table)+" WHERE "+column+
			" IS NOT NULL", 1))
		return decide.Answer{Yes: found == nil}, err
	case decide.AltersValues:
		altered, err := n.Count(ctx, q.Table, n.Dialect.Altered(column, q.Column.Type, q.To))
		return decide.Answer{Yes: altered > 0 || err != nil}, unlessRejected(ctx, err)
	case decide.Refusal:
		err = n.With(ctx, func(c adapters.Conn) (err error) {
			answer.Refusal, err = n.Dialect.Refusal(ctx, c, q.Table, q.Change)
			return err
		})
	case decide.PastRecords:
		places := slices.DeleteFunc(append([]schema.Relation{n.stored.record.Relation}, n.stored.built().Formerly...),
			func(r schema.Relation) bool { return n.Record(r) == nil })
		err = n.With(ctx, func(c adapters.Conn) (err error) {
			answer.Records, err = state.Store{Conn: c, Dialect: n.Dialect}.History(ctx, places)
			return err
		})
	}
	return answer, err
}
