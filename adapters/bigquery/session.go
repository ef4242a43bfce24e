package bigquery

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/internal/sql/schema"
)

type session struct {
	*pool
	id   string
	jobs int
	// transaction holds the statements of the open transaction, or is nil. The statements are sent as one script: a
	// transaction that spans jobs would outlive a dead worker by a day.
	transaction []string
	// seenWhole holds the tables that are known to hide nothing from this session.
	seenWhole map[schema.Relation]bool
}

// ID implements lease.Session.
func (s *session) ID(context.Context) (string, error) { return s.id, nil }

// Exec implements adapters.Conn.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	switch verb := cloud.Verb(statement); {
	case verb == "ROLLBACK":
		s.transaction = nil
	case statement == "BEGIN TRANSACTION":
		s.transaction = []string{}
	case s.transaction == nil:
		return s.write(ctx, statement)
	case verb == "COMMIT":
		return -1, s.commit(ctx)
	case cloud.IsDML(statement):
		s.transaction = append(s.transaction, statement)
	default:
		return 0, cloud.NotInTransaction(verb)
	}
	return -1, nil
}

func (s *session) write(ctx context.Context, statement string) (int64, error) {
	job, err := s.statement(ctx, statement)
	if err != nil || !cloud.IsDML(statement) {
		return -1, err
	}
	return queryStatistics(job).NumDMLAffectedRows, nil
}

func (s *session) commit(ctx context.Context) (err error) {
	script := strings.Join(s.transaction, "\n;\n")
	if len(s.transaction) > 1 {
		script = "BEGIN TRANSACTION;\n" + script + "\n;\nCOMMIT TRANSACTION;"
	}
	if s.transaction = nil; script != "" {
		_, err = s.statement(ctx, script)
	}
	return err
}

// Query implements adapters.Conn.
func (s *session) Query(ctx context.Context, query string) (adapters.Rows, error) {
	if len(s.transaction) > 0 {
		return adapters.Rows{}, cloud.NotInTransaction("read after a write")
	}
	job, err := s.statement(ctx, query)
	if err != nil {
		return adapters.Rows{}, err
	}
	rows, err := call(ctx, func(ctx context.Context) (adapters.Rows, error) { return readRows(ctx, job) })
	return rows, failure(ctx, err, query)
}

func readRows(ctx context.Context, job *bigquery.Job) (rows adapters.Rows, err error) {
	result, err := job.Read(ctx)
	for err == nil {
		var row []bigquery.Value
		if err = result.Next(&row); err == nil {
			rows.Values = append(rows.Values, plainRow(row, result.Schema))
		}
	}
	if !errors.Is(err, iterator.Done) {
		return adapters.Rows{}, err
	}
	rows.Columns = columnsOf(result.Schema)
	return rows, nil
}

// Describe implements adapters.Conn.
func (s *session) Describe(ctx context.Context, query string) ([]schema.Column, error) {
	fields, err := s.dryRun(ctx, query)
	if err != nil {
		return nil, failure(ctx, err, query)
	}
	for _, field := range fields {
		if strings.ContainsAny(field.Name, forbidden) {
			return nil, &adapters.Error{Message: "no column can be named " + field.Name + ": " + forbiddenReason, Offset: -1}
		}
	}
	return columnsOf(fields), nil
}

// Load implements adapters.Conn with a load job, which costs nothing and takes all rows or none.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	if s.transaction != nil {
		return 0, cloud.NotInTransaction("load")
	}
	reader, writer := io.Pipe()
	var loaded int64
	var inputErr error
	written := make(chan struct{})
	go func() {
		defer close(written)
		loaded, inputErr = writeLines(writer, columns, rows)
		writer.CloseWithError(inputErr)
	}()
	_, err := s.run(ctx, func(ctx context.Context, id string) (*bigquery.Job, error) {
		source := bigquery.NewReaderSource(reader)
		source.SourceFormat = bigquery.JSON
		loader := s.table(table).LoaderFrom(source)
		loader.JobID, loader.CreateDisposition, loader.WriteDisposition = id, bigquery.CreateNever, bigquery.WriteAppend
		return loader.Run(ctx)
	})
	_ = reader.Close()
	if <-written; inputErr != nil && !errors.Is(inputErr, io.ErrClosedPipe) {
		return 0, inputErr
	}
	return loaded, failure(ctx, err, "")
}

func writeLines(w io.Writer, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error]) (count int64, err error) {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	line := make(map[string]any, len(columns))
	for row, err := range rows {
		if err != nil {
			return 0, err
		}
		for i, cell := range cloud.Cells(row) {
			line[columns[i].Name] = cell
		}
		if err := encoder.Encode(line); err != nil {
			return 0, err
		}
		count++
	}
	return count, buffer.Flush()
}

// Close implements adapters.Conn.
func (s *session) Close() error {
	s.transaction = nil
	return nil
}
