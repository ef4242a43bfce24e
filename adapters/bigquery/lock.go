package bigquery

import (
	"context"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Lock implements adapters.Operations. Lock also clears the dataset's default expiry from the table, because it runs
// once for each table that moult manages.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	release, err := lease.Lock(ctx, c, claim)
	if err != nil {
		return nil, err
	}
	if err := d.liftInherited(ctx, c, claim.Relation); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// tickets is a lease.Store of routines: a dataset has few, so they list quickly, and creating a routine takes no job.
type tickets struct{ *pool }

func (t tickets) change(ctx context.Context, do func(context.Context) error) error {
	_, err := call(ctx, func(ctx context.Context) (any, error) { return nil, do(ctx) })
	return failure(ctx, err, "")
}

func (t tickets) Put(ctx context.Context, ticket schema.Relation) error {
	return t.change(ctx, func(ctx context.Context) error {
		return t.dataset(ticket).Routine(ticket.Name).Create(ctx,
			&bigquery.RoutineMetadata{Type: bigquery.ScalarFunctionRoutine, Language: "SQL", Body: "1"})
	})
}

func (t tickets) Remove(ctx context.Context, ticket schema.Relation) error {
	if err := t.change(ctx, t.dataset(ticket).Routine(ticket.Name).Delete); !isMissing(err) {
		return err
	}
	return nil
}

func (t tickets) List(ctx context.Context, in schema.Relation, _ string) ([]string, error) {
	routines, err := list(ctx, func(ctx context.Context) func() (*bigquery.Routine, error) {
		routines := t.dataset(in).Routines(ctx)
		routines.PageInfo().MaxSize = pageSize
		return routines.Next
	})
	return standard.Map(routines, func(r *bigquery.Routine) string { return r.RoutineID }), err
}

// Fence cancels a session's jobs and waits for their end. It sees only the jobs of
// its own principal in its own project.
func (t tickets) Fence(ctx context.Context, _ schema.Relation, session string) error {
	// In this order, a job that starts meanwhile is not missed.
	for _, state := range []bigquery.State{bigquery.Pending, bigquery.Running} {
		jobs, err := list(ctx, func(ctx context.Context) func() (*bigquery.Job, error) {
			jobs := t.client.Jobs(ctx)
			jobs.State = state
			return jobs.Next
		})
		if err != nil {
			return err
		}
		for _, job := range jobs {
			if !strings.HasPrefix(job.ID(), jobPrefix(session)) {
				continue
			}
			if err := t.change(ctx, job.Cancel); err != nil {
				return err
			}
			if err := await(ctx, job); err != nil {
				return failure(ctx, err, "")
			}
		}
	}
	return nil
}
