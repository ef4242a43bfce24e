package sqlserver

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// Lock implements adapters.Operations with an application lock of the session. A
// second one is named after the build and the attempt, so that a later attempt
// finds whom it may end.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	table := strings.ToLower(d.local(claim.Relation))
	// The server shows only the first 32 characters of a lock's name.
	lock, build := "moult:"+standard.Digest(table), "moult:"+standard.Digest(claim.BuildID+table)+":"
	mark := build + strconv.Itoa(claim.Attempt)
	err := standard.Await(ctx, claim, func() (bool, error) {
		if taken, err := tryLock(ctx, c, lock); taken || err != nil {
			return true, err
		}
		return false, endEarlier(ctx, c, build, claim.Attempt)
	})
	if err == nil {
		_, err = tryLock(ctx, c, mark)
	}
	if err != nil {
		return nil, err
	}
	return func() {
		// If this fails, closing the session frees the locks.
		_ = standard.Cleanup(ctx, c, standard.Map([]string{mark, lock}, func(name string) string {
			return "EXEC sp_releaseapplock @Resource = " + text(name) + ", @LockOwner = N'Session'"
		})...)
	}, nil
}

func tryLock(ctx context.Context, c adapters.Conn, name string) (bool, error) {
	rows, err := c.Query(ctx, "DECLARE @result int; EXEC @result = sp_getapplock @Resource = "+text(name)+
		", @LockMode = N'Exclusive', @LockOwner = N'Session', @LockTimeout = 0; SELECT @result")
	return rows.First() != nil && adapters.Int(rows.First()) >= 0, err
}

var attemptOfMark = regexp.MustCompile(`:(\d+)\]`)

// endEarlier kills the sessions of a build's earlier attempts. A user who may not
// see or kill them waits until they have gone.
func endEarlier(ctx context.Context, c adapters.Conn, build string, attempt int) error {
	marks, err := c.Query(ctx, "SELECT request_session_id, resource_description FROM sys.dm_tran_locks WHERE "+
		"resource_type = 'APPLICATION' "+
		"AND resource_database_id = DB_ID() AND resource_description LIKE "+text("%"+build+"%"))
	for _, row := range marks.Values {
		if found := attemptOfMark.FindStringSubmatch(adapters.Text(row[1])); found != nil && err == nil {
			if theirs, _ := strconv.Atoi(found[1]); theirs < attempt {
				err = standard.Run(ctx, c, fmt.Sprint("KILL ", adapters.Int(row[0])))
			}
		}
	}
	if adapters.Rejection(ctx, err) != nil {
		return nil
	}
	return err
}
