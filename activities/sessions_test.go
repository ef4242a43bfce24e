package activities

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/settings"
)

type countedPool struct {
	adapters.Pool
	open *atomic.Int32
}

func (p countedPool) Close() error {
	p.open.Add(-1)
	return nil
}

func TestAWorkerHoldsTheWarehouseOnlyDuringABuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var open atomic.Int32
		a := New(Source{
			Config: func() (*settings.Config, error) { return &settings.Config{}, nil },
			Open: func(context.Context, *settings.Config) (adapters.Warehouse, error) {
				open.Add(1)
				return adapters.Warehouse{Pool: countedPool{open: &open}}, nil
			},
		})
		want := func(n int32, when string) {
			t.Helper()
			synctest.Wait()
			if open.Load() != n {
				t.Fatalf("%s: %d pools are open, want %d", when, open.Load(), n)
			}
		}
		work := func(buildID string, lasts time.Duration) {
			err := a.withSession(t.Context(), buildID, a.source.Config, func(*session) error {
				time.Sleep(lasts)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		}

		work("first", time.Second)
		go work("first", time.Hour)
		time.Sleep(2 * idleLimit)
		want(1, "during a long statement")
		if err := a.sessions.end("first"); err != nil {
			t.Fatal(err)
		}
		want(1, "while an attempt outlives its build")
		time.Sleep(time.Hour)
		want(0, "after that attempt")

		work("terminated", time.Second)
		want(1, "between two activities")
		time.Sleep(idleLimit + time.Second)
		want(0, "after a build that never finished")
	})
}
