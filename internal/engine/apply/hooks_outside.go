package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// outside runs the hooks that do not join the write, each with a receipt of its own.
func (h hookRunner) outside(ctx context.Context, post bool) error {
	scripts := h.probe.scripts()
	if !post && scripts.ranFirstHooks {
		return nil
	}
	scripts.ranFirstHooks = true
	for i, hook := range h.Step.Hooks {
		if hook.Post != post || h.joinsWrite(hook) {
			continue
		}
		if err := h.once(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (h hookRunner) once(ctx context.Context, index int) error {
	name := fmt.Sprintf("%s/hook %d", h.Step.Name, index+1)
	done, err := h.Store.Progress(ctx, name, h.receiptsAt())
	switch {
	case err != nil || (done.Complete() && !h.Step.Materialized.IsStored()):
		return err
	case done.Complete():
		// Its settings and temporary tables ended with the attempt that ran it.
		_, err := h.run(ctx, index, h.noteSettings(unlessLasting), h.noteSettings(onlySession))
		return err
	}
	return h.atomically(ctx, name, func(each statementFunc) (*watchedCatalog, error) {
		catalog, err := h.run(ctx, index, each, each)
		if err != nil || !catalog.lasting {
			return catalog, err
		}
		return catalog, h.receipt(ctx, name)
	})
}

func directly(_ context.Context, _ string, _ script.Statement, run func() error) error { return run() }

// unlessLasting also runs queries, as a template cannot be rendered without their rows.
func unlessLasting(ctx context.Context, text string, statement script.Statement, run func() error) error {
	if statement.Effect == script.Reads {
		return run()
	}
	return onlySession(ctx, text, statement, run)
}

func onlySession(_ context.Context, _ string, statement script.Statement, run func() error) error {
	if statement.Effect != script.Session {
		return nil
	}
	return run()
}

func (h hookRunner) noteSettings(next statementFunc) statementFunc {
	return func(ctx context.Context, text string, statement script.Statement, run func() error) error {
		err := next(ctx, text, statement, run)
		if scripts := h.probe.scripts(); err == nil && statement.Setting {
			scripts.settings = append(scripts.settings, text)
		}
		return err
	}
}

// atomically runs a template's statements in one transaction. If one refuses that, as VACUUM does, it starts
// again and gives each statement a transaction and a receipt of its own.
func (h hookRunner) atomically(ctx context.Context, name string, work func(statementFunc) (*watchedCatalog, error),
) error {
	if !h.Can.TransactionalDDL {
		_, err := work(h.noteSettings(directly))
		return err
	}
	scripts, warnings, refused := h.probe.scripts(), h.Warnings, false
	settings := scripts.settings
	err := h.WithWrites(ctx, func() error {
		catalog, err := work(h.noteSettings(directly))
		refused = (catalog != nil && catalog.refused) || refusesTransaction(ctx, err)
		return err
	})
	if err == nil || !refused {
		return err
	}
	h.Warnings, scripts.settings = warnings, settings
	_, err = work(h.noteSettings(h.oneByOne(name)))
	return err
}

// oneByOne knows a statement by its text, as a template need not give the same ones in each attempt.
func (h hookRunner) oneByOne(name string) statementFunc {
	seen := map[string]int{}
	return func(ctx context.Context, text string, statement script.Statement, run func() error) error {
		if statement.Effect == script.Reads || statement.Effect == script.Session {
			return run()
		}
		seen[text]++
		own := fmt.Sprintf("%s/%.8x %d", name, sha256.Sum256([]byte(text)), seen[text])
		if done, err := h.Store.Progress(ctx, own, h.receiptsAt()); err != nil || done.Complete() {
			return err
		}
		work := func() error {
			if err := run(); err != nil {
				return err
			}
			return h.receipt(ctx, own)
		}
		if !statement.Alone {
			if err := h.WithWrites(ctx, work); !refusesTransaction(ctx, err) {
				return err
			}
		}
		return work()
	}
}

func (h hookRunner) receiptsAt() schema.Relation { return cmp.Or(h.Step.Relation, h.Plan.Home) }

// receipt is written in moult's own role, whichever the hooks have set.
func (h hookRunner) receipt(ctx context.Context, name string) error {
	if err := h.Dialect.ResetSession(ctx, h.Conn); err != nil {
		return err
	}
	if err := h.Store.Receipt(ctx, name, h.receiptsAt(), state.LastBatch, 0); err != nil {
		return err
	}
	return h.restoreSession(ctx, h.probe.scripts().settings)
}
