package apply

import (
	"context"
	"database/sql"
	"iter"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/sql/schema"
)

// Statements gives, for each of a plan's models, what building it would send to the
// warehouse, without moult's own records. It runs the build's own code on a
// connection that only writes statements down, so the two cannot differ.
func Statements(ctx context.Context, wh adapters.Warehouse, p *plan.Plan) (byModel map[string][]string, err error) {
	b, byModel := newBuild(wh, p, "plan"), map[string][]string{}
	conn, err := wh.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }() // nothing was written
	for _, m := range p.Models {
		shown := &script{Conn: conn}
		s := newSession(shown, wh.Dialect, b.id, 1)
		s.script, s.store.Conn = shown, &script{Conn: conn, forgiving: true}
		if err := b.writer(s, m).rehearse(ctx); Transient(err) || ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			shown.add("-- The rest depends on what earlier steps of the build do.")
		}
		byModel[m.Name] = shown.statements
	}
	return byModel, nil
}

func (w *writer) rehearse(ctx context.Context) error {
	if err := w.moveAll(ctx); err != nil {
		return err
	}
	if w.m.RenamesFirst() {
		if err := w.withRenames(ctx, w.renameColumns); err != nil {
			return err
		}
	}
	if !w.m.NeedsActivity() {
		return nil
	}
	_, err := w.buildModel(ctx, func(int, int) {})
	return err
}

// script is a connection that writes statements down in place of running them.
// Queries run, and find nothing in a stage.
type script struct {
	adapters.Conn
	statements []string
	// forgiving finds nothing in a table that is missing, as state tables are at first.
	forgiving bool
}

func (s *script) add(statement string) { s.statements = append(s.statements, statement) }

func (s *script) Unwrap() adapters.Conn { return s.Conn }

// Exec claims a row, so that no write is left out for having none.
func (s *script) Exec(_ context.Context, statement string) (int64, error) {
	s.add(statement)
	return 1, nil
}

func (s *script) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := s.Conn.Query(ctx, query)
	onPaper := strings.Contains(strings.ToLower(query), adapters.StagePrefix)
	if adapters.Rejection(ctx, err) != nil && (onPaper || s.forgiving) {
		return adapters.Rows{}, nil
	}
	return rows, err
}

func (s *script) Load(_ context.Context, table schema.Relation, _ []schema.Column, _ iter.Seq2[[]sql.NullString, error]) (int64, error) {
	s.add("-- The file's rows are loaded into " + table.String() + " in bulk.")
	return 1, nil
}

// table is the model's table where it is before any move.
func (s *script) table(m *decide.Step) *adapters.Table {
	table := *m.Old
	for i, move := range m.Moves {
		if move.To == m.Relation && m.ModelMigrations[i].Decision == evolve.MoveInPlace {
			table.Relation = move.From
		}
	}
	return &table
}

func (s *script) firstBatch(window span, batches evolve.Periods) []int64 {
	s.add("-- The next transaction is repeated for each of those batches, with its bounds.")
	if window.Start == nil {
		return []int64{0}
	}
	return []int64{batches.Of(window.Start)}
}
