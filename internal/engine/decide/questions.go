package decide

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// QuestionKind is something about a stored table that is too costly to find out for every model.
type QuestionKind string

// The kinds of question.
const (
	// CountValues asks how many of a column's values are not NULL, and IsEmpty only whether none is.
	CountValues QuestionKind = "count_values"
	IsEmpty     QuestionKind = "is_empty"
	// AltersValues asks whether converting a column to the type To would change a value, or fail.
	AltersValues QuestionKind = "alters_values"
	// Refusal asks why the warehouse cannot make a change.
	Refusal QuestionKind = "refusal"
	// PastRecords asks for every record that the model has had, oldest first.
	PastRecords QuestionKind = "past_records"
)

// Question asks about a table, by the names that it has now. Only a Refusal has the change's Kind.
type Question struct {
	Asks  QuestionKind
	Table schema.Relation
	adapters.Change
}

// Answer has the one field that its question asks for. The zero answer stops nothing.
type Answer struct {
	Count   int64
	Yes     bool
	Refusal *adapters.Refusal
	Records []*state.Record
}

// ask gives the zero answer to a question that is still open.
func (d *decider) ask(q Question) Answer {
	answer, answered := d.Answers[q]
	if !answered && !slices.Contains(d.decision.Unanswered, q) {
		d.decision.Unanswered = append(d.decision.Unanswered, q)
	}
	return answer
}

func (d *decider) askOfColumn(kind QuestionKind, table *adapters.Table, name string) Answer {
	column, _ := d.Naming.Find(table.Columns, name)
	return d.ask(Question{Asks: kind, Table: table.Relation, Change: adapters.Change{Column: column}})
}

func (d *decider) countValues(table *adapters.Table, name string) int64 {
	return d.askOfColumn(CountValues, table, name).Count
}

func (d *decider) altersValues(table *adapters.Table, name, from, to string) bool {
	change := adapters.Change{Column: schema.Column{Name: name, Type: from}, To: to}
	return d.ask(Question{Asks: AltersValues, Table: table.Relation, Change: change}).Yes
}

func (d *decider) refusal(change adapters.Change) *adapters.Refusal {
	return d.ask(Question{Asks: Refusal, Table: d.Stored.Relation, Change: change}).Refusal
}
