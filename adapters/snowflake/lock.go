package snowflake

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Lock implements adapters.Operations.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	return lease.Lock(ctx, c, claim)
}

// probeEvery is how soon a worker notices a mask that has come to a schema.
const probeEvery = time.Minute

// samples has a value of each common type that a mask can be set for.
var samples = []string{
	"'Ann 4111-1111 ann@shop.example'", "1234567.89", "CAST(1234.5 AS FLOAT)", "TRUE", "FALSE",
	"TO_BINARY('6D6F756C74', 'HEX')",
	plainCast("'2001-02-03'", "DATE"), plainCast("'04:05:06'", "TIME"), plainCast("'2001-02-03 04:05:06'", "TIMESTAMP_NTZ"),
	plainCast("'2001-02-03 04:05:06'", "TIMESTAMP_LTZ"), plainCast("'2001-02-03 04:05:06'", "TIMESTAMP_TZ"),
	`PARSE_JSON('{"name": "Ann"}')`, "OBJECT_CONSTRUCT('name', 'Ann')", "ARRAY_CONSTRUCT('Ann')",
}

// probe spells a view of the samples, and a query that counts the view's row if the row is intact.
func probe(view string) (create, check string) {
	columns, intact := make([]string, len(samples)), make([]string, len(samples))
	for i, sample := range samples {
		columns[i], intact[i] = fmt.Sprintf("%s AS c%d", sample, i), fmt.Sprintf("c%d = %s", i, sample)
	}
	return "CREATE VIEW " + view + " AS SELECT " + strings.Join(columns, ", "),
		"SELECT count(*) FROM " + view + " WHERE " + strings.Join(intact, " AND ")
}

// tickets is a lease.Store.
type tickets struct {
	lease.Views
	// probed has the time at which each schema last showed the samples.
	probed sync.Map
}

// Put also finds out whether a tag on the schema or above masks values for this role.
// Every write would then store masked values, since it reads its rows from a stage
// there. The ticket is a view, and inherits the same tags.
func (t *tickets) Put(ctx context.Context, ticket schema.Relation) error {
	in := ticket.Sibling("")
	if at, ok := t.probed.Load(in); ok && time.Since(at.(time.Time)) < probeEvery {
		return t.Views.Put(ctx, ticket)
	}
	create, check := probe(t.Dialect.Name(ticket))
	return t.With(ctx, func(c adapters.Conn) error {
		if err := standard.Run(ctx, c, create); err != nil {
			return err
		}
		rows, err := c.Query(ctx, check)
		switch {
		case adapters.Rejection(ctx, err) != nil:
			// A policy that needs a column which the view lacks fails a query, and masks nothing.
		case err != nil:
			return err
		case adapters.Int(rows.First()) == 0:
			return diag.ObjectInTheWay.Errorf("a policy on a tag hides rows or values in the schema %s from this "+
				"role, so a build would store masked values", in).
				WithHint("Build with a role that the policy exempts, or in a schema that does not have or inherit the tag.")
		}
		t.probed.Store(in, time.Now())
		return nil
	})
}

func (t *tickets) List(ctx context.Context, in schema.Relation, prefix string) ([]string, error) {
	return t.Names(ctx, "SHOW TERSE VIEWS LIKE "+syntax.QuoteString(prefix+"%")+" IN SCHEMA "+t.Dialect.Name(in.Sibling("")))
}

// Fence stops a session's statements and ends the session, which rolls its transaction back. Snowflake refuses to end
// a session that is gone or another user's. Such a session sends no COMMIT, and loses its statements five minutes
// after its client. Aborting only the transaction might let the session's next statement commit alone.
func (t *tickets) Fence(ctx context.Context, _ schema.Relation, session string) error {
	return t.With(ctx, func(c adapters.Conn) error {
		for _, function := range []string{"SYSTEM$CANCEL_ALL_QUERIES", "SYSTEM$ABORT_SESSION"} {
			if _, err := c.Query(ctx, "SELECT "+function+"("+session+")"); err != nil && adapters.Rejection(ctx, err) == nil {
				return err
			}
		}
		return nil
	})
}
