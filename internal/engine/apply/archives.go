package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// KeepArchive records the archive of a destructive step and gives its name, which is zero if there
// is to be none. The record comes first, so that no crash leaves an archive that restore cannot find.
func (w *Writer) KeepArchive(ctx context.Context, table *adapters.Table) (schema.Relation, error) {
	loss := w.Step.Loss
	if loss == nil || loss.Archive.IsZero() || table == nil || (table.View && !table.Materialized) {
		return schema.Relation{}, nil
	}
	record := w.newRecord(state.Archive)
	record.Cause, record.Built = loss.Cause, w.DescribeStored(w.Record, table.Columns)
	return loss.Archive, w.RecordOnce(ctx, loss.Archive, record)
}

// storedArchive is an archive or a table of displaced rows, as the warehouse has it.
type storedArchive struct {
	record *state.Record
	// columns is nil if there is no such table. It leaves out moult's own.
	columns state.Columns
}

// readArchive describes an archive or a table of displaced rows. A column that the record lacks
// was added by a build that then stopped, and is the model's column of that name.
func (w *Writer) readArchive(
	ctx context.Context, relation schema.Relation, model state.Columns,
) (found storedArchive, err error) {
	if found.record, err = w.Store.Record(ctx, relation); err != nil || found.record == nil {
		return found, err
	}
	table, err := w.Dialect.Inspect(ctx, w.Conn, relation)
	if table == nil {
		return found, err
	}
	own := schema.Names(ownColumns(w.Dialect))
	stored := slices.DeleteFunc(slices.Clone(table.Columns),
		func(c schema.Column) bool { return w.Naming.Has(own, c.Name) })
	built, _ := evolve.Settle(w.Naming, found.record.Built, stored)
	found.columns = slices.Concat(built.Columns, model).Identify(w.Naming, stored, found.record.Seq+1)
	return found, nil
}

// ArchivedRows is an archive's rows, in the model's columns as far as the archive has them.
// Displaced rows come with their TwinColumn.
func (w *Writer) ArchivedRows(ctx context.Context, source state.ArchivedRows) (rows rowdiff.Set, err error) {
	if source.Build != "" && source.Archive.IsZero() {
		source.Archive = state.DisplacedName(w.Dialect, w.Step.Relation)
	}
	archive, err := w.readArchive(ctx, source.Archive, nil)
	var list []string
	for _, was := range archive.columns {
		if now, kept := w.Next.Columns.ByID(was.ID()); kept {
			list = append(list, "t."+w.Quote(was.Name)+" AS "+w.Quote(now.Name))
			rows.Columns = append(rows.Columns, schema.Column{Name: now.Name, Type: was.Type})
		}
	}
	from := w.Dialect.Name(source.Archive) + " AS t"
	if source.Build != "" {
		list = append(list, "t."+w.Quote(state.TwinColumn(w.Dialect)))
		from += " WHERE t." + w.Quote(state.BuildColumn(w.Dialect)) + " = " + w.Dialect.Literal(source.Build, buildType)
	}
	rows.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + from + ")"
	return rows, err
}
