package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// lockKey is a positive key for an advisory lock.
func lockKey(parts ...string) int64 {
	sum := sha256.Sum256([]byte("moult\x00" + strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// Lock implements adapters.Operations with an advisory lock of the session. A second, shared lock has the build and
// the attempt as its key, so that a later attempt finds in pg_locks which sessions it may end.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	r := claim.Relation
	key, build := lockKey("write", r.Schema, r.Name), lockKey("build", claim.BuildID, r.Schema, r.Name)>>32
	take := fmt.Sprintf("SELECT CASE WHEN pg_try_advisory_lock(%d) THEN pg_try_advisory_lock_shared(%d, %d) END", key,
		build, claim.Attempt)
	endEarlier := fmt.Sprintf(`WITH locks AS MATERIALIZED (
  SELECT pid, objsubid AS form, classid::bigint AS high, objid::bigint AS low FROM pg_locks
  WHERE locktype = 'advisory' AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
SELECT pg_terminate_backend(pid) FROM locks AS holder JOIN locks AS attempt USING (pid)
WHERE holder.form = 1 AND holder.high = %d AND holder.low = %d AND attempt.form = 2 AND attempt.high = %d AND attempt.low < %d`,
		key>>32, uint32(key), build, claim.Attempt)

	err := standard.Await(ctx, claim, func() (bool, error) {
		rows, err := c.Query(ctx, take)
		if err != nil || rows.First() == true {
			return true, err
		}
		_, err = c.Query(ctx, endEarlier)
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return func() {
		// If this fails, closing the session frees the lock.
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_, _ = c.Query(ctx, fmt.Sprintf("SELECT pg_advisory_unlock(%d), pg_advisory_unlock_shared(%d, %d)", key, build,
			claim.Attempt))
	}, nil
}
