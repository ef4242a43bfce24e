package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Statements gives, for each of a plan's models, what building the model would send to the warehouse,
// without moult's own records. It runs the build's own code, on connections that only write statements down.
func Statements(ctx context.Context, wh adapters.Warehouse, p *plan.Plan) (map[string][]string, error) {
	conn, err := wh.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }() // nothing was written
	b, catalog := newBuild(wh, p, "plan"), newDryCatalog()
	byModel, failed := map[string][]string{}, map[string]bool{}
	// All models move before any is written, as in a build.
	for _, phase := range []func(context.Context, *Writer) error{dryMove, dryWrite} {
		for _, step := range p.Models {
			if failed[step.Name] || !step.Materialized.IsStored() {
				continue
			}
			out := &transcript{}
			err := phase(ctx, b.dryWriter(conn, catalog, out, step))
			if Transient(err) || ctx.Err() != nil {
				return nil, cmp.Or(err, ctx.Err())
			}
			if failed[step.Name] = err != nil; errors.Is(err, errLate) {
				out.add("-- Its statements are known when its turn comes.")
			} else if err != nil {
				out.add("-- The rest depends on what earlier steps of the build do.")
			}
			byModel[step.Name] = append(byModel[step.Name], *out...)
		}
	}
	return byModel, nil
}

func (b *Build) dryWriter(conn adapters.Conn, catalog dryCatalog, out *transcript, step *decide.Step) *Writer {
	wh := b.warehouse
	wh.Dialect = dryDialect{Dialect: wh.Dialect, catalog: catalog, step: step}
	statements := dryConn{Conn: conn, catalog: catalog, out: out}
	conns := session.Connections{
		Statements: statements,
		Checks:     cannedConn{dryConn: statements},
		State:      dryStateConn{dryConn{Conn: conn, out: &transcript{}}},
	}
	scripts := newUserScripts(dryScripts{observe.Live{Conn: statements, Dialect: wh.Dialect}, out}, wh.Dialect.Syntax())
	return b.newWriter(session.New(wh, conns, b.id, 1), dryProbe{statements, wh.Dialect, scripts}, step)
}

func dryMove(ctx context.Context, w *Writer) error { return mover{w}.moveAll(ctx) }

var errLate = errors.New("the model is planned late")

// dryWrite claims the model only once, so that the write sees the record which the renames would have stored.
func dryWrite(ctx context.Context, w *Writer) error {
	if !w.Step.RenamesFirst() && !w.Step.NeedsActivity() {
		return nil
	}
	if w.Step.Action == decide.Late {
		return errLate
	}
	if err := w.Claim(ctx); err != nil {
		return err
	}
	if err := w.renames.all(ctx); err != nil {
		return err
	}
	if len(w.Step.Rejected) > 0 {
		return w.Step.Rejected
	}
	if !w.Step.NeedsActivity() {
		return nil
	}
	_, err := modelBuild{w, func(int, int) {}}.run(ctx)
	return err
}

// dryProbe assumes that the plan holds, that the window has rows from its start on, and that no key is NULL.
type dryProbe struct {
	conn    dryConn
	dialect adapters.Dialect
	user    *userScripts
}

func (dryProbe) columns(_ context.Context, _ string, planned []schema.Column) ([]schema.Column, error) {
	return planned, nil
}

func (p dryProbe) keyMatch(ctx context.Context, stage schema.Relation, key []schema.Column) (string, error) {
	p.conn.out.add("-- A key column in which the next query finds NULLs is compared so that NULL equals NULL.")
	noNulls := adapters.Rows{Values: [][]any{slices.Repeat([]any{int64(0)}, len(key))}}
	return adapters.KeyMatch(ctx, cannedConn{p.conn, noNulls}, p.dialect, stage, key)
}

func (p dryProbe) lowestCursor(_ context.Context, query string, s span) (any, error) {
	p.conn.out.add(query)
	p.conn.out.add("-- Stored rows are replaced from that value on. The window's start stands for it below.")
	return s.Start, nil
}

func (p dryProbe) batches(_ context.Context, query string, s span, periods evolve.Periods) ([]int64, error) {
	p.conn.out.add(query)
	p.conn.out.add("-- The next transaction is repeated for each of those batches, with its bounds.")
	if s.Start == nil {
		return []int64{0}, nil
	}
	return []int64{periods.Of(s.Start)}, nil
}

func (p dryProbe) displaced(rows session.Staged, to schema.Relation) int64 {
	if rows.Rows > 0 {
		p.conn.out.add("-- If any stored rows are displaced, they are copied to " + to.String() + ".")
	}
	return 0
}

func (p dryProbe) scripts() *userScripts { return p.user }

// dryScripts writes a user's statements down. Not even a query runs, as it may call a function that writes.
type dryScripts struct {
	observe.Live
	out *transcript
}

func (d dryScripts) Run(_ context.Context, sql string) (model.Rows, error) {
	for _, statement := range adapters.SplitScript(sql, d.Dialect.Syntax()) {
		d.out.add(statement)
	}
	return model.Rows{}, nil
}
