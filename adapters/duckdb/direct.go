package duckdb

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	driver "github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/moult/moult/internal/sql/schema"
)

// The driver prepares every statement, and DuckDB then plans it again to run it,
// which is a third of the cost of a small model. Statements whose results are only
// text and counts go straight to DuckDB's C API instead.

// handleField is the driver's private field for the C connection, which it has no method for.
const handleField = "conn"

// checkHandleField refuses a release of the driver whose connection type withHandle would misread.
func checkHandleField(conn reflect.Type) error {
	if field, found := conn.FieldByName(handleField); !found || field.Type != reflect.TypeFor[mapping.Connection]() {
		return fmt.Errorf("this moult was built with a release of duckdb-go that it does not support: "+
			"%s has no connection in its field %q. Build moult with the release that its go.mod names", conn, handleField)
	}
	return nil
}

// withHandle lends the session's C connection.
func (s *session) withHandle(use func(mapping.Connection) error) error {
	return s.conn.SQL.Raw(func(conn any) error {
		handle := reflect.ValueOf(conn.(*driver.Conn)).Elem().FieldByName(handleField)
		return use(mapping.Connection{Ptr: handle.FieldByName("Ptr").UnsafePointer()})
	})
}

// direct runs statements, and passes their result to read.
func (s *session) direct(ctx context.Context, statements string, read func(*mapping.Result)) error {
	return s.run(ctx, func(ctx context.Context) error {
		err := s.withHandle(func(handle mapping.Connection) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			defer interruptOnCancel(ctx, handle)()
			var result mapping.Result
			defer mapping.DestroyResult(&result)
			if mapping.Query(handle, statements, &result) == mapping.StateError {
				return &driver.Error{Type: driver.ErrorType(mapping.ResultErrorType(&result)),
					Msg: mapping.ResultError(&result)}
			}
			read(&result)
			return nil
		})
		return sqlDriver.Error(ctx, err, statements)
	})
}

// interruptOnCancel interrupts again and again, as a statement that is only just
// starting forgets an interrupt. Once stop has returned, none can reach the next statement.
func interruptOnCancel(ctx context.Context, handle mapping.Connection) (stop func()) {
	ended, stopped := make(chan struct{}), make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			mapping.Interrupt(handle)
			select {
			case <-ended:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		if close(ended); !prevent() {
			<-stopped
		}
	}
}

// cells reads the first columns of a result. A value that is NULL, or neither
// VARCHAR nor BIGINT, is nil.
func cells(result *mapping.Result, columns int) (rows [][]any) {
	for {
		chunk := mapping.FetchChunk(*result)
		if chunk.Ptr == nil {
			return rows
		}
		size := int(mapping.DataChunkGetSize(chunk))
		for range size {
			rows = append(rows, make([]any, columns))
		}
		for column := range min(mapping.IdxT(columns), mapping.ColumnCount(result)) {
			vector, typ := mapping.DataChunkGetVector(chunk, column), mapping.ColumnType(result, column)
			data, validity := mapping.VectorGetData(vector), mapping.VectorGetValidity(vector)
			for i, row := range rows[len(rows)-size:] {
				switch {
				case validity != nil && !mapping.ValidityRowIsValid(validity, mapping.IdxT(i)):
				case typ == mapping.TypeVarchar:
					row[column] = mapping.StringTData(&unsafe.Slice((*mapping.StringT)(data), size)[i])
				case typ == mapping.TypeBigInt:
					row[column] = unsafe.Slice((*int64)(data), size)[i]
				}
			}
		}
		mapping.DestroyDataChunk(&chunk)
	}
}

// Exec reads the count from the result: DuckDB reports none for CREATE TABLE AS.
func (s *session) Exec(ctx context.Context, statement string) (int64, error) {
	count := int64(-1)
	s.transaction.note(statement)
	err := s.direct(ctx, statement, func(result *mapping.Result) {
		if mapping.ColumnCount(result) != 1 || mapping.ColumnName(result, 0) != "Count" {
			return
		}
		if rows := cells(result, 1); len(rows) == 1 {
			if n, ok := rows[0][0].(int64); ok {
				count = n
			}
		}
	})
	return count, err
}

// lacks reports whether a name is known to be free. A statement that asked would
// fail, and compare the name with all others in the catalog to suggest one.
func (s *session) lacks(ctx context.Context, r schema.Relation) (free bool) {
	if r.Schema == "" {
		return false
	}
	database := r.Database
	if database == "" {
		database = s.pool.engine.database.Name
	}
	// After an error the caller asks with a statement, which meets it too.
	_ = s.run(ctx, func(ctx context.Context) error {
		return s.withHandle(func(handle mapping.Connection) error {
			var table mapping.TableDescription
			defer mapping.TableDescriptionDestroy(&table)
			free = ctx.Err() == nil &&
				mapping.TableDescriptionCreateExt(handle, database, r.Schema, r.Name, &table) == mapping.StateError &&
				strings.HasPrefix(mapping.TableDescriptionError(table), "No table with that")
			return nil
		})
	})
	return free
}
