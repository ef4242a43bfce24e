package postgres

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// attempt runs work and, if that fails, leaves the transaction as it was before.
func attempt(ctx context.Context, c adapters.Conn, work func() error) error {
	if err := standard.Run(ctx, c, "SAVEPOINT moult"); err != nil {
		return err
	}
	failed := work()
	end := []string{"RELEASE moult"}
	if failed != nil {
		end = []string{"ROLLBACK TO moult", "RELEASE moult"}
	}
	if err := standard.Run(ctx, c, end...); err != nil {
		return err
	}
	return failed
}
