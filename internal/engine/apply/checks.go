package apply

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// checkKey fails if the unique_key repeats in the rows of from; what names those rows.
func (w *writer) checkKey(ctx context.Context, from, what string) error {
	if len(w.m.UniqueKey) == 0 || !w.m.Materialized.KeepsHistory() {
		return nil
	}
	repeated, err := w.comparer().RepeatedKey(ctx, from, w.m.UniqueKey)
	if repeated == "" {
		return err
	}
	d := diag.RepeatedKey.Errorf("the unique_key of %s repeats in %s", w.m.Name, what).At(w.m.Place("unique_key")).WithRows(repeated)
	if w.m.Materialized == model.Snapshot {
		return d.WithHint("A snapshot takes one row for each key: add columns to the key, or keep the newest row in the query.")
	}
	return d.WithHint("Add columns to the key, or keep one row of each in the query. To replace all rows of a key together, use replace_key.")
}

// checkDated fails if a snapshot's input has a row that cannot be dated.
func (w *writer) checkDated(ctx context.Context, from string) error {
	updatedAt := w.m.Snapshot.UpdatedAt
	if updatedAt == "" {
		return nil
	}
	undated, err := w.count(ctx, from, "t."+w.quote(updatedAt)+" IS NULL")
	if undated == 0 {
		return err
	}
	return diag.NullUpdatedAt.Errorf("%s.%s is NULL in %s", w.m.Name, updatedAt, diag.Count(undated, "row")).
		At(w.m.Place("updated_at")).WithHint("Give them a time with COALESCE, or use `snapshot_strategy check` without updated_at.")
}
