package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/secret"
)

const (
	// planPartBytes keeps each INSERT below every warehouse's limit on a statement.
	planPartBytes = 512 << 10
	// abandonedAfter is when a plan whose build never ended is cleared away.
	abandonedAfter = 30 * 24 * time.Hour
)

// StartRun notes that a build or another writing command has begun.
func (s Store) StartRun(ctx context.Context, home schema.Relation, owner Owner, command string) error {
	return s.insert(ctx, runs, home, []any{owner.Project, owner.Target, command})
}

// Ended reports whether this build has begun before, and its plan has been cleared away.
func (s Store) Ended(ctx context.Context, home schema.Relation) (bool, error) {
	rows, err := adapters.Lookup(ctx, s.Conn,
		fmt.Sprintf("SELECT count(*) FROM %s WHERE run_id = %s AND NOT EXISTS (SELECT 1 FROM %s WHERE run_id = %[2]s)",
			s.name(runs, home), s.text(s.Run), s.name(plans, home)))
	return adapters.Int(rows.First()) > 0, err
}

// NewestRun returns the id of the run that began last on a target, or "".
func (s Store) NewestRun(ctx context.Context, home schema.Relation, target string) (string, error) {
	if table, err := s.Dialect.Inspect(ctx, s.Conn, runs.in(s.Dialect, home)); table == nil {
		return "", err
	}
	rows, err := adapters.Lookup(ctx, s.Conn, s.Dialect.Limit(fmt.Sprintf(
		"SELECT run_id FROM %s WHERE target = %s ORDER BY recorded_at DESC", s.name(runs, home), s.text(target)), 1))
	return adapters.Text(rows.First()), err
}

// SavePlan stores this build's plan where every worker can read it, until the build ends.
// Part 0 is written last and holds the number of parts, so that a partial plan is never loaded.
func (s Store) SavePlan(ctx context.Context, home schema.Relation, plan any) error {
	content, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	content, variables := s.Secrets.SealWithin(content)
	var packed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return err
	}
	// The plan is followed by the variable that each of its markers stands for.
	_, err = zip.Write(content)
	if err := errors.Join(err, json.NewEncoder(zip).Encode(variables), zip.Close()); err != nil {
		return err
	}
	if err := s.DeletePlan(ctx, home); err != nil {
		return err
	}
	var count int64
	for part := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), planPartBytes) {
		count++
		if err := s.insert(ctx, s.plans(), home, []any{count, string(part)}); err != nil {
			return err
		}
	}
	return s.insert(ctx, s.plans(), home, []any{int64(0), fmt.Sprint(count)})
}

// LoadPlan reads this build's plan into plan, and reports whether there is one. Unknown
// names the variables whose values here are not those that the plan was made with.
func (s Store) LoadPlan(ctx context.Context, home schema.Relation, plan any) (found bool, unknown []string, err error) {
	if table, err := s.Dialect.Inspect(ctx, s.Conn, s.plans().in(s.Dialect, home)); table == nil {
		return false, nil, err
	}
	rows, err := adapters.Lookup(ctx, s.Conn, fmt.Sprintf("SELECT part, content FROM %s WHERE run_id = %s ORDER BY part",
		s.name(s.plans(), home), s.text(s.Run)))
	parts := rows.Values
	if err != nil || len(parts) == 0 || adapters.Int(parts[0][0]) != 0 || parts[0][1] != fmt.Sprint(len(parts)-1) {
		return false, nil, err
	}
	var packed strings.Builder
	for _, part := range parts[1:] {
		packed.WriteString(adapters.Text(part[1]))
	}
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed.String())))
	if err != nil {
		return false, nil, err
	}
	var content json.RawMessage
	var variables map[secret.Marker]string
	stream := json.NewDecoder(zip)
	if err := stream.Decode(&content); err != nil {
		return false, nil, err
	}
	if err := stream.Decode(&variables); err != nil && !errors.Is(err, io.EOF) { // format 1 ends after the plan
		return false, nil, err
	}
	maps.DeleteFunc(variables, func(marker secret.Marker, _ string) bool { return s.Secrets.Has(marker) })
	return true, slices.Compact(slices.Sorted(maps.Values(variables))), json.Unmarshal(s.Secrets.Unseal(content), plan)
}

// DeletePlan removes this build's plan with its parts, and those that were abandoned long ago.
func (s Store) DeletePlan(ctx context.Context, home schema.Relation) error {
	_, err := s.Conn.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE run_id = %s OR run_id LIKE %s OR %s",
		s.name(s.plans(), home), s.text(s.Run), s.text(s.Run+"/%"), s.abandoned()))
	return err
}

// abandoned is the condition on the rows of plans whose builds never ended.
func (s Store) abandoned() string {
	return "recorded_at < " + s.Dialect.Literal(time.Now().UTC().Add(-abandonedAfter).Truncate(time.Second), instant)
}
