package apply

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/model"
)

// checker runs the checks that a write's rows must pass.
type checker struct{ *Writer }

// contents checks the rows of a relation that is built from scratch.
func (c checker) contents(ctx context.Context, from string) error {
	if err := c.uniqueKey(ctx, from, "its query"); err != nil {
		return err
	}
	if err := c.updatedAt(ctx, from); err != nil {
		return err
	}
	return c.audit(ctx, audit.Scope{Delta: from, Whole: from})
}

// replacement checks new contents while the old contents are still there.
func (c checker) replacement(ctx context.Context, from string) error {
	if err := c.review.rebuild(ctx, from); err != nil {
		return err
	}
	return c.contents(ctx, from)
}

// uniqueKey fails if the unique_key repeats in the rows of from; what names those rows.
func (c checker) uniqueKey(ctx context.Context, from, what string) error {
	if len(c.Step.UniqueKey) == 0 || !c.Step.Materialized.KeepsHistory() || c.Step.Conventions.LooseKeys {
		return nil
	}
	return c.repeatedKey(ctx, from, what)
}

func (c checker) repeatedKey(ctx context.Context, from, what string) error {
	repeated, err := c.Comparer().RepeatedKey(ctx, from, c.Step.UniqueKey)
	if repeated == "" {
		return err
	}
	d := diag.RepeatedKey.Errorf("the unique_key of %s repeats in %s", c.Step.Name, what).At(c.Step.Place("unique_key")).
		WithRows(repeated)
	if c.Step.Materialized == model.Snapshot {
		return d.WithHint("A snapshot takes one row for each key: " +
			"add columns to the key, or keep the newest row in the query.")
	}
	if c.Step.Conventions.LooseKeys {
		return d.WithHint("Add columns to the key, or keep one row of each in the query.")
	}
	return d.WithHint("Add columns to the key, or keep one row of each in the query. " +
		"To replace all rows of a key together, use replace_key.")
}

// overwrites fails if a key repeats among the stored rows that a write would update.
func (c checker) overwrites(ctx context.Context, updated string) error {
	repeated, err := c.Comparer().RepeatedKey(ctx, updated, c.Step.UniqueKey)
	if repeated == "" {
		return err
	}
	return diag.RepeatedKey.Errorf(
		"the unique_key of %s repeats among its stored rows, so one new row would overwrite several", c.Step.Name).
		At(c.Step.Place("unique_key")).WithRows(repeated).
		WithHint("Add columns to unique_key until it names one stored row, or correct those rows in %s.", c.Step.Relation)
}

// updatedAt fails if a snapshot's input has a row that cannot be dated.
func (c checker) updatedAt(ctx context.Context, from string) error {
	updatedAt := c.Step.Snapshot.UpdatedAt
	if updatedAt == "" {
		return nil
	}
	undated, err := c.Count(ctx, from, "t."+c.Quote(updatedAt)+" IS NULL")
	if undated == 0 {
		return err
	}
	return diag.NullUpdatedAt.Errorf("%s.%s is NULL in %s", c.Step.Name, updatedAt, diag.Count(undated, "row")).
		At(c.Step.Place("updated_at")).
		WithHint("Give them a time with COALESCE, or use `snapshot_strategy check` without updated_at.")
}

// audit fails on what an audit of severity error finds, and warns of the other findings.
func (c checker) audit(ctx context.Context, scope audit.Scope) error {
	found, err := audit.Auditor{Dialect: c.Dialect, Query: c.Query, Model: c.Step.Model}.Run(ctx, scope)
	if err != nil {
		return err
	}
	for i, d := range found {
		if d.Severity != diag.Error {
			c.warn(d)
		} else if c.Step.Action != decide.Skip {
			found[i] = d.WithHint("The write was undone. Mend the rows or the query, or give the audit `severity warn`.")
		}
	}
	return found.Err()
}
