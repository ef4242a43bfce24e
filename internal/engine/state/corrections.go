package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var corrections = table{name: "_moult_corrections", columns: []schema.Field{
	field("reader", text), field("reader_column", text), field("lowest", text), field("rounded",
		integer), field("vacated", integer),
}}

// Correction tells a model that rows of a parent have changed. The correction stays in the
// warehouse until the model has read those rows again.
type Correction struct {
	Reader schema.Relation
	// Column is the id of the reader's column that the changed model's cursor leads to.
	Column string
	// Lowest is the least cursor value among the changed rows, or empty if it has no bound.
	Lowest string
	// Rounded means that the reader's value may be lower, through a cast or a truncation.
	Rounded bool
	// Vacated means that Lowest is of a row as it was before.
	Vacated bool

	run string
}

// PostCorrections leaves corrections for their readers.
func (s Store) PostCorrections(ctx context.Context, home schema.Relation, all []Correction) error {
	if len(all) == 0 {
		return nil
	}
	flag := map[bool]int64{true: 1}
	rows := make([][]any, len(all))
	for i, c := range all {
		rows[i] = []any{s.address(c.Reader), c.Column, c.Lowest, flag[c.Rounded], flag[c.Vacated]}
	}
	return s.insert(ctx, corrections, home, rows...)
}

// Corrections returns a model's pending corrections, under its present and former names.
func (s Store) Corrections(ctx context.Context, home schema.Relation, names []schema.Relation) ([]Correction, error) {
	rows, err := adapters.Lookup(ctx, s.Conn,
		fmt.Sprintf("SELECT reader_column, lowest, rounded, vacated, run_id FROM %s WHERE %s",
			s.name(corrections, home), s.addressedTo(names)))
	all := make([]Correction, len(rows.Values))
	for i, row := range rows.Values {
		all[i] = Correction{
			Column: adapters.Text(row[0]), Lowest: adapters.Text(row[1]),
			Rounded: adapters.Int(row[2]) == 1, Vacated: adapters.Int(row[3]) == 1, run: adapters.Text(row[4]),
		}
	}
	return all, err
}

// ClearCorrections deletes those that a model has acted on, and none that came since.
func (s Store) ClearCorrections(ctx context.Context, home schema.Relation, names []schema.Relation, done []Correction,
) error {
	if len(done) == 0 {
		return nil
	}
	runs := make([]string, len(done))
	for i, c := range done {
		runs[i] = s.text(c.run)
	}
	slices.Sort(runs)
	_, err := s.Conn.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s AND run_id IN (%s)",
		s.name(corrections, home), s.addressedTo(names), strings.Join(slices.Compact(runs), ", ")))
	return err
}

func (s Store) address(reader schema.Relation) string {
	return s.Dialect.Syntax().Key(reader.Schema + "." + reader.Name)
}

func (s Store) addressedTo(names []schema.Relation) string {
	addresses := make([]string, len(names))
	for i, name := range names {
		addresses[i] = s.text(s.address(name))
	}
	return "reader IN (" + strings.Join(addresses, ", ") + ")"
}
