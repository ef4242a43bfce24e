package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/sql/schema"
)

// Records returns the newest record of each relation in a schema, given a way to
// tell whether the state table exists.
func (s Store) Records(ctx context.Context, in schema.Relation, exists func(schema.Relation) bool) ([]*Record, error) {
	if !exists(relations.in(s.Dialect, in)) {
		return nil, nil
	}
	return s.newest(ctx, in, fmt.Sprintf(
		"SELECT r.seq, r.run_id, r.format, r.record, r.relation FROM %[1]s AS r "+
			"JOIN (SELECT relation, max(seq) AS seq FROM %[1]s GROUP BY relation) AS n "+
			"ON r.relation = n.relation AND r.seq = n.seq", s.name(relations, in)))
}

// HasRecords reports whether a relation's schema has the table of records.
func (s Store) HasRecords(ctx context.Context, relation schema.Relation) (bool, error) {
	table, err := s.Dialect.Inspect(ctx, s.Conn, relations.in(s.Dialect, relation))
	return table != nil, err
}

// Record returns a relation's newest record, or nil.
func (s Store) Record(ctx context.Context, relation schema.Relation) (*Record, error) {
	records, err := s.newest(ctx, relation, s.Dialect.Limit(s.recordsOf(relation)+" ORDER BY seq DESC", 1))
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}

// RecordFrom is Record for a caller that expects the newest to be seq, or that there
// is none if seq is 0. It saves the sort, which costs DuckDB more than the lookup.
func (s Store) RecordFrom(ctx context.Context, relation schema.Relation, seq int64) (*Record, error) {
	records, err := s.newest(ctx, relation, fmt.Sprintf("%s AND seq >= %d", s.recordsOf(relation), seq))
	switch {
	case err != nil || (len(records) == 0 && seq == 0):
		return nil, err
	case len(records) == 1:
		return records[0], nil
	}
	return s.Record(ctx, relation)
}

func (s Store) recordsOf(relation schema.Relation) string {
	return fmt.Sprintf("SELECT seq, run_id, format, record, relation FROM %s WHERE relation = %s",
		s.name(relations, relation), s.text(s.Dialect.Syntax().Key(relation.Name)))
}

func (s Store) newest(ctx context.Context, in schema.Relation, query string) ([]*Record, error) {
	rows, err := adapters.Lookup(ctx, s.Conn, query)
	if err != nil {
		return nil, err
	}
	// Decoding a large project's records takes longer than reading them.
	records, problems := make([]*Record, len(rows.Values)), make([]error, len(rows.Values))
	parallel.Times(len(records), func(i int) { records[i], problems[i] = s.decode(in, rows.Values[i]) })
	if err := cmp.Or(problems...); err != nil {
		return nil, err
	}
	return records, nil
}

func (s Store) decode(in schema.Relation, row []any) (*Record, error) {
	table := relations.in(s.Dialect, in)
	if format := adapters.Int(row[2]); format > Format {
		return nil, diag.NewerState.Errorf("%s was written in state format %d, and this moult reads up to %d", table,
			format, Format).
			WithHint("Upgrade moult.")
	}
	var stored storedRecord
	err := json.Unmarshal(s.Secrets.Unseal([]byte(adapters.Text(row[3]))), &stored)
	if err == nil && !stored.Built.holesHaveInputs() {
		err = errors.New("its query names an input that it does not list")
	}
	if err != nil {
		return nil, diag.DamagedState.Errorf("the record of %s in %s cannot be read: %v", adapters.Text(row[4]), table, err).
			WithHint("Delete that row, and the one before it counts again.")
	}
	stored.Relation, stored.Seq, stored.Run = in.Sibling(stored.Name), adapters.Int(row[0]), adapters.Text(row[1])
	stored.Built.fillHoles(s.Dialect)
	return &stored.Record, nil
}

// storedRecord keeps the name's spelling, as the row is filed under its key.
type storedRecord struct {
	Name string `json:"name"`
	Record
}

// Append makes a record its relation's newest. The caller holds the relation's
// lock and has given it a Seq above the last.
func (s Store) Append(ctx context.Context, r Record) error {
	if len(r.Built.Parts) > 0 {
		r.Built.SQL = ""
	}
	content, err := json.Marshal(storedRecord{Name: r.Relation.Name, Record: r})
	if err != nil {
		return err
	}
	content, _ = s.Secrets.SealWithin(content)
	return s.insert(ctx, relations, r.Relation,
		[]any{s.Dialect.Syntax().Key(r.Relation.Name), r.Seq, r.Model, string(content)})
}

// RecordMigrations appends a row for each rename that has none. renamed says
// whether this build ran the rename, or only found it done.
func (s Store) RecordMigrations(ctx context.Context, model string, table schema.Relation, all []Migration,
	renamed func(Migration) bool) error {
	recorded, err := adapters.Lookup(ctx, s.Conn, fmt.Sprintf("SELECT migration_id FROM %s WHERE relation = %s",
		s.name(migrations, table), s.text(table.String())))
	if err != nil {
		return err
	}
	var rows [][]any
	for _, m := range all {
		if slices.ContainsFunc(recorded.Values, func(row []any) bool { return row[0] == m.ID }) {
			continue
		}
		decision := "record"
		if renamed(m) {
			decision = "rename"
		}
		rows = append(rows, []any{model, table.String(), m.From, m.To, string(m.Discovery), decision, m.ID})
	}
	if len(rows) == 0 {
		return nil
	}
	return s.insert(ctx, migrations, table, rows...)
}

// LastBatch is the batch number of the write that completes a model.
const LastBatch = math.MaxInt64

// Progress is what a build has committed for one model.
type Progress struct {
	Writes int
	// Batch is the greatest batch among them.
	Batch int64
	Rows  int64
}

// Complete reports whether the model is built.
func (p Progress) Complete() bool { return p.Writes > 0 && p.Batch == LastBatch }

// Progress reads this build's receipts for a model.
func (s Store) Progress(ctx context.Context, model string, in schema.Relation) (Progress, error) {
	rows, err := adapters.Lookup(ctx, s.Conn,
		fmt.Sprintf("SELECT batch, row_count FROM %s WHERE run_id = %s AND model = %s",
			s.name(receipts, in), s.text(s.Run), s.text(model)))
	progress := Progress{Writes: len(rows.Values), Batch: math.MinInt64}
	for _, row := range rows.Values {
		progress.Batch = max(progress.Batch, adapters.Int(row[0]))
		progress.Rows += adapters.Int(row[1])
	}
	return progress, err
}

// LastWrite is when any build last wrote a model, or zero.
func (s Store) LastWrite(ctx context.Context, model string, in schema.Relation) (time.Time, error) {
	rows, err := s.Conn.Query(ctx, fmt.Sprintf("SELECT max(recorded_at) FROM %s WHERE model = %s",
		s.name(receipts, in), s.text(model)))
	at, _ := rows.First().(time.Time)
	return at, err
}

// Receipt notes a write, in that write's transaction.
func (s Store) Receipt(ctx context.Context, model string, in schema.Relation, batch, rows int64) error {
	return s.insert(ctx, receipts, in, []any{model, batch, max(rows, 0)})
}

// Schemas lists the other schemas in which the target whose own schema is home has built.
func (s Store) Schemas(ctx context.Context, home schema.Relation, exists func(schema.Relation) bool,
) ([]schema.Relation, error) {
	if !exists(schemas.in(s.Dialect, home)) {
		return nil, nil
	}
	rows, err := adapters.Lookup(ctx, s.Conn, "SELECT DISTINCT database_name, schema_name FROM "+s.name(schemas, home))
	found := make([]schema.Relation, len(rows.Values))
	for i, row := range rows.Values {
		found[i] = schema.Relation{Database: adapters.Text(row[0]), Schema: adapters.Text(row[1])}
	}
	return found, err
}

// AddSchema notes that the target builds in another schema.
func (s Store) AddSchema(ctx context.Context, home, other schema.Relation) error {
	return s.insert(ctx, schemas, home, []any{other.Database, other.Schema})
}
