package standard

import (
	"context"
	"fmt"
	"time"

	"github.com/moult/moult/adapters"
)

// cleanupTimeout bounds a statement that must run although its caller gave up.
const cleanupTimeout = 10 * time.Second

// Run executes statements in order, up to the first that fails.
func Run(ctx context.Context, c adapters.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Cleanup is Run for statements that a cancelled context must not stop.
func Cleanup(ctx context.Context, c adapters.Conn, statements ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return Run(ctx, c, statements...)
}

// Texts runs a query and gives each value as text, NULL as the empty one.
func Texts(ctx context.Context, c adapters.Conn, query string) ([][]string, error) {
	rows, err := adapters.Lookup(ctx, c, query)
	return Map(rows.Values, func(row []any) []string {
		return Map(row, func(value any) string {
			if text, ok := value.(string); ok || value == nil {
				return text
			}
			return fmt.Sprint(value)
		})
	}), err
}

// Column runs a query and gives its first column as Texts does.
func Column(ctx context.Context, c adapters.Conn, query string) ([]string, error) {
	rows, err := Texts(ctx, c, query)
	return Map(rows, func(row []string) string { return row[0] }), err
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return Cancelled(ctx)
	case <-time.After(d):
		return nil
	}
}

// Cancelled is the error of a statement that its context stopped.
func Cancelled(ctx context.Context) *adapters.Error {
	return &adapters.Error{Message: "the statement was stopped: " + ctx.Err().Error(), Offset: -1, Cause: ctx.Err()}
}

// Transient is an error that a retry may mend.
func Transient(format string, args ...any) *adapters.Error {
	return &adapters.Error{Message: fmt.Sprintf(format, args...), Transient: true, Offset: -1}
}

// Busy is the error of a claim that waited in vain.
func Busy(claim adapters.Claim) *adapters.Error {
	return Transient("another build is writing %s, and did not finish within %s", claim.Relation, claim.Wait)
}

// Await calls take, ever less often, until it has the lock or the claim's time is up.
func Await(ctx context.Context, claim adapters.Claim, take func() (bool, error)) error {
	deadline := time.Now().Add(claim.Wait)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if taken, err := take(); taken || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return Busy(claim)
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Begin implements adapters.Operations.
func (d Dialect) Begin(ctx context.Context, c adapters.Conn) (adapters.Transaction, error) {
	if err := Run(ctx, c, "BEGIN TRANSACTION"); err != nil {
		return nil, err
	}
	return Transaction{c}, nil
}

// Transaction ends the transaction that is open on a Conn.
type Transaction struct{ Conn adapters.Conn }

// Commit implements adapters.Transaction.
func (t Transaction) Commit(ctx context.Context) error { return Run(ctx, t.Conn, "COMMIT") }

// Rollback implements adapters.Transaction.
func (t Transaction) Rollback(ctx context.Context) error { return Cleanup(ctx, t.Conn, "ROLLBACK") }
