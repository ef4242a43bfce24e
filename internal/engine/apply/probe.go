package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/sql/schema"
)

// probe answers a write's questions about the rows and relations that the build has made so far.
// A dry run has made none, and assumes the usual answers.
type probe interface {
	// columns describes a query, for which the plan expects the planned columns.
	columns(ctx context.Context, query string, planned []schema.Column) ([]schema.Column, error)
	// keyMatch is adapters.KeyMatch.
	keyMatch(ctx context.Context, stage schema.Relation, key []schema.Column) (string, error)
	// lowestCursor runs a query for the lowest cursor among a span's staged rows.
	lowestCursor(ctx context.Context, query string, s span) (any, error)
	// batches runs a query for the buckets of a span that have rows, and gives their batches in order.
	batches(ctx context.Context, query string, s span, periods evolve.Periods) ([]int64, error)
	// displaced counts the staged rows that are to be copied to a table of displaced rows.
	displaced(rows session.Staged, to schema.Relation) int64
	// scripts runs what a user's templates and hooks ask for.
	scripts() *userScripts
}

// liveProbe asks the warehouse.
type liveProbe struct {
	*session.Session
	user *userScripts
}

func newLiveProbe(s *session.Session) liveProbe {
	return liveProbe{s, newUserScripts(observe.Live{Conn: s.Conn, Dialect: s.Dialect}, s.Naming.Syntax)}
}

func (p liveProbe) columns(ctx context.Context, query string, _ []schema.Column) ([]schema.Column, error) {
	return p.Conn.Describe(ctx, query)
}

func (p liveProbe) keyMatch(ctx context.Context, stage schema.Relation, key []schema.Column) (string, error) {
	return adapters.KeyMatch(ctx, p.Conn, p.Dialect, stage, key)
}

func (p liveProbe) lowestCursor(ctx context.Context, query string, _ span) (any, error) {
	rows, err := p.Query(ctx, query)
	return rows.First(), err
}

func (p liveProbe) batches(ctx context.Context, query string, _ span, periods evolve.Periods) ([]int64, error) {
	rows, err := p.Query(ctx, query)
	batches := make([]int64, len(rows.Values))
	for i, row := range rows.Values {
		batches[i] = periods.Of(periods.BucketStart(adapters.Int(row[0])))
	}
	slices.Sort(batches)
	return slices.Compact(batches), err
}

func (p liveProbe) scripts() *userScripts { return p.user }

func (liveProbe) displaced(rows session.Staged, _ schema.Relation) int64 { return rows.Rows }
