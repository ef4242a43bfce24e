package cloudtest

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Recorder is a Conn that writes statements down and runs none.
type Recorder struct {
	// Conn, if set, answers the reads that Replies and Columns do not.
	adapters.Conn
	// Replies gives the result of the queries that start with a text.
	Replies map[string]adapters.Rows
	// Rejections gives the warehouse's complaint about such queries, and comes first.
	Rejections map[string]string
	// Columns is what every query is described as.
	Columns []schema.Column

	sent []string
}

// Unwrap gives the Conn.
func (r *Recorder) Unwrap() adapters.Conn { return r.Conn }

// Exec implements adapters.Conn.
func (r *Recorder) Exec(_ context.Context, statement string) (int64, error) {
	r.sent = append(r.sent, statement)
	return 0, nil
}

// Query implements adapters.Conn.
func (r *Recorder) Query(ctx context.Context, query string) (adapters.Rows, error) {
	for start, message := range r.Rejections {
		if strings.HasPrefix(query, start) {
			return adapters.Rows{}, &adapters.Error{Message: message, Offset: -1}
		}
	}
	for start, rows := range r.Replies {
		if strings.HasPrefix(query, start) {
			return rows, nil
		}
	}
	if r.Conn == nil {
		return adapters.Rows{}, &adapters.Error{Message: "the test has no reply to " + query}
	}
	return r.Conn.Query(ctx, query)
}

// Describe implements adapters.Conn.
func (r *Recorder) Describe(context.Context, string) ([]schema.Column, error) {
	return slices.Clone(r.Columns), nil
}

// Reply is a result with a header of names that spaces divide.
func Reply(header string, rows ...[]any) adapters.Rows {
	reply := adapters.Rows{Values: rows}
	for name := range strings.FieldsSeq(header) {
		reply.Columns = append(reply.Columns, schema.Column{Name: name})
	}
	return reply
}

// WantUnparsed is Want for statements on grants and policies, which the independent parser does not know.
func (r *Recorder) WantUnparsed(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.sent, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(r.sent, ";\n"), strings.Join(want, ";\n"))
	}
	r.sent = nil
}

// Want checks the statements since its last call. If MOULT_TEST_STATEMENTS names a
// folder, they are kept there for an independent parser to read.
func (r *Recorder) Want(t *testing.T, syntax parse.Dialect, want ...string) {
	t.Helper()
	sent := r.sent
	r.WantUnparsed(t, want...)
	folder := os.Getenv("MOULT_TEST_STATEMENTS")
	if folder == "" {
		return
	}
	file, err := os.OpenFile(filepath.Join(folder, syntax.String()), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(json.NewEncoder(file).Encode(sent), file.Close()); err != nil {
		t.Fatal(err)
	}
}
