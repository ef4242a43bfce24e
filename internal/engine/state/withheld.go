package state

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// withheld takes diagnostics that quote rows from a worker to the command that
// follows its build. The table is closed to other readers, and is dropped when empty.
var withheld = table{"_moult_withheld", []schema.Field{field("diagnostic", text)}, nil}

// WithheldTable is the relation to lock before its rows are added or deleted.
func (s Store) WithheldTable(home schema.Relation) schema.Relation {
	return withheld.in(s.Dialect, home)
}

// HasWithheld reports whether any build has withheld diagnostics in the warehouse.
func (s Store) HasWithheld(ctx context.Context, home schema.Relation) (bool, error) {
	table, err := s.Dialect.Inspect(ctx, s.Conn, s.WithheldTable(home))
	return table != nil, err
}

// AddWithheld stores diagnostics of this build, which quote rows of the originals.
func (s Store) AddWithheld(ctx context.Context, home schema.Relation, found diag.List, originals []schema.Relation,
) error {
	exists, err := s.HasWithheld(ctx, home)
	if err == nil && !exists {
		_, err = s.Dialect.Replace(ctx, s.Conn, adapters.Replacement{
			Relation: s.WithheldTable(home), Query: s.Dialect.EmptyRow(s.columnsOf(withheld)), Private: true,
		})
	}
	if err != nil {
		return err
	}
	for _, original := range originals {
		if err := s.Dialect.Conceal(ctx, s.Conn, s.WithheldTable(home), original); err != nil {
			return err
		}
	}
	rows := make([][]any, len(found))
	for i, d := range found {
		encoded, err := json.Marshal(d)
		if err != nil {
			return err
		}
		rows[i] = []any{string(encoded)}
	}
	return s.insert(ctx, withheld, home, rows...)
}

// Withheld reads this build's diagnostics.
func (s Store) Withheld(ctx context.Context, home schema.Relation) (diag.List, error) {
	rows, err := s.Conn.Query(ctx, fmt.Sprintf("SELECT diagnostic FROM %s WHERE run_id = %s", s.name(withheld, home),
		s.text(s.Run)))
	found := make(diag.List, len(rows.Values))
	for i, row := range rows.Values {
		if err := json.Unmarshal([]byte(adapters.Text(row[0])), &found[i]); err != nil {
			return nil, err
		}
	}
	return found, err
}

// DeleteWithheld deletes this build's diagnostics, or those of all other builds.
func (s Store) DeleteWithheld(ctx context.Context, home schema.Relation, own bool) error {
	if exists, err := s.HasWithheld(ctx, home); !exists {
		return err
	}
	table, doomed := s.name(withheld, home), "run_id <> "+s.text(s.Run)
	if own {
		doomed = "run_id = " + s.text(s.Run)
	}
	kept, err := s.Conn.Query(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE NOT (%s)", table, doomed))
	switch {
	case err != nil:
	case adapters.Int(kept.First()) == 0:
		err = s.Dialect.Drop(ctx, s.Conn, adapters.Table{Relation: s.WithheldTable(home)})
	default:
		_, err = s.Conn.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", table, doomed))
	}
	return err
}
