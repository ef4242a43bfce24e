package lease

import (
	"context"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

var orders = schema.Relation{Schema: "shop", Name: "orders"}

// catalog is the tickets of a warehouse, and the sessions that have been fenced.
type catalog struct {
	mu      sync.Mutex
	tickets map[string]bool
	fenced  []string
}

// worker reaches the catalog over a network that may be slow, until it dies.
type worker struct {
	adapters.Conn
	*catalog
	id   string
	slow bool
	dead atomic.Bool
	// reply is what its statements end with.
	reply error
}

func (c *catalog) worker(slow bool) (*worker, *Conn) {
	w := &worker{catalog: c, id: NewID(), slow: slow}
	return w, Guard(w, w)
}

func (w *worker) call(do func()) error {
	if w.dead.Load() {
		return standard.Transient("no network")
	}
	for i := range 2 {
		// A hold's mutex is locked meanwhile, which synctest does not take for waiting.
		for n := rand.N(20); w.slow && n > 0; n-- {
			runtime.Gosched()
		}
		if i == 0 {
			w.mu.Lock()
			do()
			w.mu.Unlock()
		}
	}
	return nil
}

func (w *worker) ID(context.Context) (string, error)          { return w.id, nil }
func (w *worker) Exec(context.Context, string) (int64, error) { return 0, w.reply }
func (w *worker) Close() error                                { return nil }

func (w *worker) Put(_ context.Context, ticket schema.Relation) error {
	return w.call(func() { w.tickets[ticket.Name] = true })
}

func (w *worker) Remove(_ context.Context, ticket schema.Relation) error {
	return w.call(func() { delete(w.tickets, ticket.Name) })
}

func (w *worker) List(context.Context, schema.Relation, string) (names []string, err error) {
	err = w.call(func() { names = slices.Collect(maps.Keys(w.tickets)) })
	return names, err
}

func (w *worker) Fence(_ context.Context, _ schema.Relation, session string) error {
	return w.call(func() { w.fenced = append(w.fenced, session) })
}

func lock(t *testing.T, c *Conn, build string, attempt int, wait time.Duration) (func(), error) {
	t.Cleanup(func() { _ = c.Close() })
	return Lock(t.Context(), c, adapters.Claim{Relation: orders, BuildID: build, Attempt: attempt, Wait: wait})
}

func mustLock(t *testing.T, c *Conn, build string, attempt int, wait time.Duration) func() {
	t.Helper()
	release, err := lock(t, c, build, attempt, wait)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func inBubble(t *testing.T, test func(*testing.T, *catalog)) {
	synctest.Test(t, func(t *testing.T) { test(t, &catalog{tickets: map[string]bool{}}) })
}

func TestOneHolderAtATime(t *testing.T) {
	inBubble(t, func(t *testing.T, c *catalog) {
		var holders, turns atomic.Int64
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() {
				for range 20 {
					w, conn := c.worker(true)
					release, err := lock(t, conn, w.id, 1, 100*time.Hour)
					if err != nil {
						t.Error(err)
						return
					}
					if holders.Add(1) != 1 {
						t.Error("two hold the lock")
					}
					time.Sleep(rand.N(2 * defaultTerm))
					holders.Add(-1)
					turns.Add(1)
					release()
				}
			})
		}
		all.Wait()
		if turns.Load() != 120 || len(c.tickets)+len(c.fenced) > 0 {
			t.Errorf("%d turns, tickets %v, fenced %v", turns.Load(), c.tickets, c.fenced)
		}
	})
}

func TestADeadWorkersLeaseRunsOut(t *testing.T) {
	inBubble(t, func(t *testing.T, c *catalog) {
		first, firstConn := c.worker(false)
		_, second := c.worker(false)
		mustLock(t, firstConn, "one", 1, 0)
		if _, err := lock(t, second, "two", 9, 10*defaultTerm); !adapters.Transient(err) {
			t.Fatalf("while its holder lives, a claim gave %v", err)
		}
		first.dead.Store(true)
		mustLock(t, second, "two", 1, defaultTerm+longestPause)
		if !slices.Contains(c.fenced, first.id) {
			t.Error("the dead worker was not fenced")
		}

		first.dead.Store(false)
		time.Sleep(defaultTerm + time.Second)
		if _, err := firstConn.Exec(t.Context(), "DELETE"); !adapters.Transient(err) {
			t.Errorf("the worker that came back wrote, with the error %v", err)
		}
		if _, err := second.Exec(t.Context(), "DELETE"); err != nil {
			t.Errorf("its successor could not write: %v", err)
		}
	})
}

func TestAStatementWithNoReplyIsFenced(t *testing.T) {
	for _, reachable := range []bool{true, false} {
		inBubble(t, func(t *testing.T, c *catalog) {
			first, conn := c.worker(false)
			release := mustLock(t, conn, "build", 1, 0)
			first.reply = standard.Transient("the reply is lost")
			_, _ = conn.Exec(t.Context(), "INSERT")
			first.dead.Store(!reachable)
			release()

			_, retry := c.worker(false)
			mustLock(t, retry, "build", 2, 0)
			if !slices.Contains(c.fenced, first.id) {
				t.Errorf("with the catalog reachable %t, the retry began before a fence", reachable)
			}
		})
	}
}
