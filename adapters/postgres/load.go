package postgres

import (
	"bufio"
	"context"
	"database/sql"
	"io"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Load streams the rows through COPY.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	spelling := standard.Dialect{Grammar: grammar}
	statement := "COPY " + spelling.Name(table) + " (" + spelling.List("", schema.Names(columns)) + ") FROM STDIN"
	if err := s.canSend(statement); err != nil {
		return 0, err
	}
	rows = inZone(rows, columns, s.conn.ParameterStatus("TimeZone"))
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := writeCopyText(writer, rows)
		_ = writer.CloseWithError(err)
		written <- err
	}()
	tag, err := s.conn.CopyFrom(ctx, reader, statement)
	_ = reader.Close()
	if inputErr := <-written; inputErr != nil {
		return 0, inputErr
	}
	return tag.RowsAffected(), failure(ctx, err, statement)
}

// inZone gives a timestamp that is marked +00 the clock of the session's zone, as an INSERT of that instant would.
// COPY would only drop the mark.
func inZone(
	rows iter.Seq2[[]sql.NullString, error], columns []schema.Column, name string,
) iter.Seq2[[]sql.NullString, error] {
	const layout = "2006-01-02 15:04:05.999999"
	loadZone := sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
	return func(yield func([]sql.NullString, error) bool) {
		for row, err := range rows {
			for i, cell := range row {
				clock, marked := strings.CutSuffix(cell.String, "+00")
				if !marked || columns[i].Type != "timestamp without time zone" {
					continue
				}
				instant, notPlain := time.Parse(layout, clock)
				if zone, unknown := loadZone(); unknown != nil {
					err = &adapters.Error{Message: "moult does not know the server's time zone " + name, Offset: -1}
				} else if notPlain == nil {
					row[i].String = instant.In(zone).Format(layout)
				}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// writeCopyText returns only the rows' own error. Writing fails when COPY has, which says why.
func writeCopyText(to io.Writer, rows iter.Seq2[[]sql.NullString, error]) error {
	out := bufio.NewWriterSize(to, 1<<16)
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, cell := range row {
			if i > 0 {
				_ = out.WriteByte('\t')
			}
			if cell.Valid {
				_, _ = copyEscaper.WriteString(out, cell.String)
			} else {
				_, _ = out.WriteString(`\N`)
			}
		}
		if out.WriteByte('\n') != nil {
			break
		}
	}
	_ = out.Flush()
	return nil
}
