package motherduck

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// freezing is a worker's session that stops on its way to the commit, after its last look.
type freezing struct {
	lease.Session
	frozen func()
}

func (s freezing) Exec(ctx context.Context, statement string) (int64, error) {
	if statement == "COMMIT" {
		s.frozen()
	}
	return s.Session.Exec(ctx, statement)
}

// twoWorkers has the first attempt of a build hold orders, by its lease alone as another
// process does. retry is the second attempt's claim.
func twoWorkers(t *testing.T) (f *adaptertest.Fixture, first *lease.Conn, retry func() error) {
	w := adaptertest.Open(t, local(filepath.Join(t.TempDir(), "shop.duckdb")), target("shop", "unused"))
	f = adaptertest.FixtureIn(t, w, schema.Relation{Schema: "main"})
	claim := adapters.Claim{Relation: f.Orders("orders"), BuildID: "build", Attempt: 1, Wait: 50 * time.Millisecond}
	first, err := adapters.Session[*lease.Conn](f.Session())
	f.Must(err)
	_, err = lease.Lock(f.Ctx, first, claim)
	f.Must(err)
	claim.Attempt++
	return f, first, func() error {
		_, err := f.Dialect.Lock(f.Ctx, f.Conn, claim)
		return err
	}
}

func TestARetryWaitsForACommitThatIsUnderWay(t *testing.T) {
	f, first, retry := twoWorkers(t)
	var claims []bool
	// The second claim finds no lease, as the first has taken it away.
	first.Session = freezing{first.Session,
		func() { claims = []bool{adapters.Transient(retry()), adapters.Transient(retry())} }}
	f.Must(f.DML(first, func() error { return standard.Run(f.Ctx, first, "INSERT INTO orders VALUES (4, 40)") }))
	f.Want("claims that had to wait", claims, []bool{true, true})
	f.Must(retry())
	f.WantRows("SELECT count(*) FROM orders", "4")
	f.Want("relations", f.Listing(), "orders")
}

func TestARetryStopsACommitThatHasNotBegun(t *testing.T) {
	f, first, retry := twoWorkers(t)
	err := f.DML(first, func() error {
		f.Must(standard.Run(f.Ctx, first, "INSERT INTO orders VALUES (4, 40)"))
		f.Must(retry())
		return nil
	})
	f.Want("the late commit fails", adapters.Transient(err), true)
	f.WantRows("SELECT count(*) FROM orders", "3")
}
