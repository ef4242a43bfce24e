package lease

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	// defaultTerm is how long a dead worker keeps other builds waiting.
	defaultTerm = 90 * time.Second
	// cleanupTimeout bounds giving a ticket back; after it, the ticket runs out by itself.
	cleanupTimeout = 30 * time.Second
	longestPause   = 4 * time.Second
)

// hold is one session's claim on one table. A claimant puts its ticket and then looks for other tickets, so of two
// claimants that come at once at least one sees the other.
type hold struct {
	store Store
	table schema.Relation
	term  time.Duration
	// stop ends the renewals.
	stop func()

	mu     sync.Mutex
	ticket ticket
}

func (h *hold) fresh() ticket {
	t := h.ticket
	t.expires = max(time.Now().Add(h.term).UnixMilli(), t.expires+1)
	return t
}

func (h *hold) put(ctx context.Context, t ticket) error {
	return h.store.Put(ctx, h.table.Sibling(t.name()))
}

func (h *hold) remove(ctx context.Context, t ticket) error {
	return h.store.Remove(ctx, h.table.Sibling(t.name()))
}

// withdraw removes a ticket although the caller may have given up.
func (h *hold) withdraw(ctx context.Context, t ticket) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = h.remove(ctx, t)
}

// look reports whether this hold's ticket is there, and gives the others for its table.
func (h *hold) look(ctx context.Context) (there bool, others []ticket, err error) {
	names, err := h.store.List(ctx, h.table, h.ticket.table)
	for _, name := range names {
		switch t, ok := parseTicket(name); {
		case t == h.ticket:
			there = true
		case ok && t.table == h.ticket.table:
			others = append(others, t)
		}
	}
	return there, others, err
}

func (h *hold) blockedBy(others []ticket) bool {
	return slices.ContainsFunc(others, func(t ticket) bool { return !t.yieldsTo(h.ticket) })
}

func (h *hold) acquire(ctx context.Context, claim adapters.Claim) error {
	deadline := time.Now().Add(claim.Wait)
	for pause, blocked := 50*time.Millisecond, false; ; pause = min(2*pause, longestPause) {
		if !blocked {
			h.ticket = h.fresh()
			won, err := h.contend(ctx)
			if won {
				return nil
			}
			h.withdraw(ctx, h.ticket)
			if err != nil {
				return err
			}
		}
		if time.Now().After(deadline) {
			return standard.Busy(claim)
		}
		// Two that withdrew for each other must not come back together.
		if err := standard.Sleep(ctx, pause/2+rand.N(pause/2)); err != nil {
			return err
		}
		_, others, err := h.look(ctx)
		if err != nil {
			return err
		}
		blocked = h.blockedBy(others)
	}
}

func (h *hold) contend(ctx context.Context) (won bool, err error) {
	if err := h.put(ctx, h.ticket); err != nil {
		return false, err
	}
	for {
		there, others, err := h.look(ctx)
		if err != nil || !there || h.blockedBy(others) {
			return false, err
		}
		if len(others) == 0 {
			return true, nil
		}
		for _, other := range others {
			if err := h.evict(ctx, other); err != nil {
				return false, err
			}
		}
	}
}

// evict fences twice: first because the ticket is the only note of whom to fence,
// then for what its holder sent while the ticket was still there.
func (h *hold) evict(ctx context.Context, t ticket) error {
	if err := h.store.Fence(ctx, h.table, t.session); err != nil {
		return err
	}
	if err := h.remove(ctx, t); err != nil {
		return err
	}
	return h.store.Fence(ctx, h.table, t.session)
}

// check fails once the ticket has been taken away.
func (h *hold) check(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	there, _, err := h.look(ctx)
	if err == nil && !there {
		return standard.Transient("a later attempt or another build has taken over %s", h.table)
	}
	return err
}

// renew replaces the ticket by a later ticket. The two overlap, and the new ticket counts only if the old ticket was
// still valid when the new one was stored.
func (h *hold) renew(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	spare := h.fresh()
	if h.put(ctx, spare) == nil {
		if there, _, err := h.look(ctx); err == nil && there {
			h.ticket, spare = spare, h.ticket
		}
	}
	h.withdraw(ctx, spare)
}

func (h *hold) keepAlive() {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(h.term / 3):
				ctx, cancel := context.WithTimeout(context.Background(), h.term/3)
				h.renew(ctx)
				cancel()
			}
		}
	})
	h.stop = func() {
		close(done)
		running.Wait()
	}
}

// release gives the ticket back. If a statement's end is unknown it is fenced
// first, and failing that the ticket stays, for the next writer to do so.
func (h *hold) release(unsure bool) {
	h.stop()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	// Once the table has another writer, a fence would hit that one.
	if unsure && (h.check(ctx) != nil || h.store.Fence(ctx, h.table, h.ticket.session) != nil) {
		return
	}
	h.withdraw(ctx, h.ticket)
}
