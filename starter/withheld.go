package starter

import (
	"context"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
)

// withheld holds the whole form of diagnostics whose rows a build's history leaves
// out. It is safe for concurrent use.
type withheld struct{ byKey sync.Map }

func (w *withheld) add(found diag.List) {
	for _, d := range found {
		key := d.Withheld
		d.Withheld = ""
		w.byKey.Store(key, d)
	}
}

// whole returns d with its rows, if they are at hand.
func (w *withheld) whole(d diag.Diagnostic) diag.Diagnostic {
	if whole, ok := w.byKey.Load(d.Withheld); ok {
		return whole.(diag.Diagnostic)
	}
	return d
}

// fetchWithheld takes what another process's worker has left in the warehouse for this command.
func (b *buildRun) fetchWithheld(ctx context.Context, buildID string) error {
	use := func(mode access, do func(apply.Withheld) error) error {
		return b.withWarehouse(ctx, b.project.Config, mode, func(wh adapters.Warehouse) error {
			return do(apply.Withheld{Warehouse: wh, Home: b.project.Config.Home(), BuildID: buildID})
		})
	}
	// Reading comes first, so that no database file is made where the worker has another.
	err := use(readOnly, func(stored apply.Withheld) error {
		found, err := stored.Read(ctx)
		b.withheld.add(found)
		return err
	})
	if err != nil {
		return err
	}
	return use(readWrite, func(stored apply.Withheld) error { return stored.Delete(ctx) })
}
