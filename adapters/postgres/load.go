package postgres

import (
	"bufio"
	"context"
	"database/sql"
	"io"
	"iter"
	"strings"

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
