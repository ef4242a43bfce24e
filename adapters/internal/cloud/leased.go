package cloud

import (
	"context"
	"io"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
)

// Tickets keeps tickets as views, through sessions that open gives.
func Tickets[S lease.Session](d adapters.Dialect, open func(context.Context) (S, error)) lease.Views {
	return lease.Views{Dialect: d, Connect: func(ctx context.Context) (adapters.Conn, error) { return open(ctx) }}
}

// Leased is a pool of db's sessions, which open gives, that take their locks in a store.
func Leased[S lease.Session](db io.Closer, open func(context.Context) (S, error), store lease.Store) adapters.Pool {
	return leased[S]{db, open, store}
}

type leased[S lease.Session] struct {
	io.Closer
	open  func(context.Context) (S, error)
	store lease.Store
}

func (p leased[S]) Connect(ctx context.Context) (adapters.Conn, error) {
	s, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Guard(s, p.store), nil
}
