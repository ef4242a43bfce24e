package starter

import (
	"context"
	"sync/atomic"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/settings"
)

// prefetchedWarehouse is a warehouse that is being opened before anything has asked for it.
type prefetchedWarehouse struct {
	cli    *cli
	cancel context.CancelFunc
	taken  atomic.Bool

	// done is closed once warehouse and err are set.
	done      chan struct{}
	warehouse adapters.Warehouse
	err       error
}

// prefetchWarehouse begins to open the warehouse for writing. The caller ends with closeIfUnused.
func (c *cli) prefetchWarehouse(ctx context.Context, cfg *settings.Config) *prefetchedWarehouse {
	o := &prefetchedWarehouse{cli: c, done: make(chan struct{})}
	ctx, o.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(o.done)
		o.warehouse, o.err = c.openForWorker(ctx, cfg)
	}()
	return o
}

// open hands the warehouse to its first caller, and opens it again for later callers.
func (o *prefetchedWarehouse) open(ctx context.Context, cfg *settings.Config) (adapters.Warehouse, error) {
	if o.taken.Swap(true) {
		return o.cli.openForWorker(ctx, cfg)
	}
	defer context.AfterFunc(ctx, o.cancel)()
	<-o.done
	return o.warehouse, o.err
}

// closeIfUnused closes the warehouse, unless it has been handed over.
func (o *prefetchedWarehouse) closeIfUnused() {
	o.cancel()
	if <-o.done; !o.taken.Swap(true) && o.err == nil {
		_ = o.warehouse.Close() // nothing was written
	}
}
