package bigquery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const movedFrom = "moult_moved_from"

// CreateSchema implements adapters.Operations. Asking first spares the right to
// create datasets where the dataset is there.
func (d *dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	if _, err := call(ctx, s.dataset(in).Metadata); !isMissing(err) {
		return failure(ctx, err, "")
	}
	return d.Dialect.CreateSchema(ctx, c, in)
}

// CreateTable implements adapters.Operations.
func (d *dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	t, err := d.place(ctx, c, table)
	if err != nil || t.TableMetadata != nil {
		return err
	}
	return d.CreateOnce(ctx, c, "CREATE TABLE IF NOT EXISTS "+d.Name(table)+" ("+d.Definitions(columns)+")"+
		optionList(t.defaults.overridden(expiry{}, layout{}).options()))
}

// Copy implements adapters.Operations. A clone keeps the table's access policies, but would lack
// the rows that are being streamed in, and is refused for some tables.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	place, err := d.place(ctx, c, to)
	if err != nil || place.TableMetadata != nil {
		return err
	}
	t, err := d.table(ctx, c, from)
	if err == nil {
		err = t.s.checkSeen(ctx, from)
	}
	if err != nil {
		return err
	}
	why := "rows are streaming into it"
	if t.StreamingBuffer == nil {
		err := standard.Run(ctx, c, place.cloning(from, t.TableMetadata))
		if adapters.Rejection(ctx, err) == nil {
			return err
		}
		why = err.Error()
	}
	accessPolicies, err := t.s.accessPolicies(ctx, from)
	if err != nil {
		return err
	}
	if len(accessPolicies) > 0 {
		return diag.ObjectInTheWay.Errorf("a plain copy of %s would lack its %s, and it cannot be cloned: %s", from,
			strings.Join(accessPolicies, " and "), why).
			WithHint("Nothing was changed. Clear the way for a clone, or keep a copy yourself and give the model " +
				"`archive false`.")
	}
	return standard.Run(ctx, c, "CREATE TABLE IF NOT EXISTS "+d.Name(to)+optionList(place.defaults.overridden(expiry{},
		layout{}).options())+
		" AS SELECT * FROM "+d.Name(from))
}

// cloning is the statement that makes a clone in t's place, with no expiry.
func (t *table) cloning(from schema.Relation, original *bigquery.TableMetadata) string {
	lasting, taken := t.defaults.overridden(expiry{}, layoutOf(original)), expiryOf(original)
	if !taken.table.IsZero() {
		lasting.table = distant.table
	}
	if taken.partitions > 0 {
		lasting.partitions = distant.partitions
	}
	return "CREATE TABLE " + t.d.Name(t.name) + " CLONE " + t.d.Name(from) + optionList(lasting.options())
}

// Replace implements adapters.Operations.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	if err := standard.CheckPlain(r); err != nil {
		return 0, err
	}
	old, err := d.place(ctx, c, r.Relation)
	if err != nil {
		return 0, err
	}
	grantsOf := cmp.Or(r.AccessFrom, r.Relation)
	if old.TableMetadata == nil {
		old.TableMetadata, grantsOf = &bigquery.TableMetadata{}, cmp.Or(r.AccessFrom, r.Shows)
	}
	original, _, err := d.withAccessPolicies(ctx, c, cmp.Or(r.AccessFrom, r.CopyOf))
	replace := func() error {
		if original != nil {
			rows, err = old.inherit(ctx, r, original)
		} else {
			rows, err = old.replace(ctx, r)
		}
		return err
	}
	switch {
	case err != nil:
	case r.Private && (original != nil || r.CopyOf.IsZero()):
		return old.replaceClosed(ctx, r)
	case r.Private || grantsOf.IsZero():
		err = replace()
	default:
		err = d.keepingGrants(ctx, c, grantsOf, adapters.Table{Relation: r.Relation, View: r.View}, replace)
	}
	return rows, err
}

func (t *table) replace(ctx context.Context, r adapters.Replacement) (rows int64, err error) {
	d, c := t.d, t.c
	var accessPolicies []string
	if t.Type == bigquery.RegularTable {
		if accessPolicies, err = t.s.accessPolicies(ctx, t.name); err != nil {
			return 0, err
		}
	}
	var columns []schema.Column
	switch {
	case r.View && len(accessPolicies) > 0:
		return 0, rebuildWouldLose(t.name, accessPolicies)
	case r.View:
		return d.Dialect.Replace(ctx, c, r)
	case !r.From.IsZero():
		from, err := d.Inspect(ctx, c, r.From)
		if err != nil {
			return 0, err
		}
		if from == nil {
			return d.Dialect.Replace(ctx, c, r) // an earlier try has used it up
		}
		columns = from.Columns
	case len(r.Storage.PartitionBy)+len(accessPolicies) > 0:
		if columns, err = c.Describe(ctx, r.Query); err != nil {
			return 0, err
		}
	}
	l, err := d.layoutFor(r.Relation, r.Storage, columns, layoutOf(t.TableMetadata))
	if err != nil {
		return 0, err
	}
	same := l.equal(layoutOf(t.TableMetadata))
	create := func(r adapters.Replacement) string { return t.createFromScratch(r, l, columns) }
	switch {
	case len(accessPolicies) > 0 && same && slices.Equal(columns, columnsOf(t.Schema)):
		return t.refill(ctx, r, columns)
	case len(accessPolicies) > 0:
		return 0, rebuildWouldLose(t.name, accessPolicies)
	case same || t.Type != bigquery.RegularTable:
		return cloud.Replace(ctx, c, d.Dialect, r, create)
	}
	return t.changeLayout(ctx, r, create)
}

// createFromScratch makes a table for t's place from a query.
func (t *table) createFromScratch(r adapters.Replacement, l layout, columns []schema.Column) string {
	var kept expiry
	same := l.equal(layoutOf(t.TableMetadata))
	if own, _ := t.defaults.split(t.TableMetadata); same {
		kept.partitions = own.partitions
	}
	clauses := l.clauses(t.d, columns)
	if clauses != "" {
		r.Query = unordered(r.Query)
	}
	return "CREATE OR REPLACE TABLE " + t.d.Name(r.Relation) + clauses + options(t.TableMetadata, same,
		t.defaults.overridden(kept, l)) + " AS\n" + r.Query
}

// changeLayout replaces a table by a table with another layout, which CREATE OR REPLACE refuses. The drop and the
// rename are one job, which goes on if the worker dies. The job is run again from its start if a rate limit stops the
// rename.
func (t *table) changeLayout(
	ctx context.Context, r adapters.Replacement, create func(adapters.Replacement) string,
) (int64, error) {
	d, c := t.d, t.c
	side := adapters.Replacement{Relation: d.Side(r.Relation), Query: r.Query}
	if !r.From.IsZero() {
		side.Query = "SELECT * FROM " + d.Name(r.From)
	}
	takePlace, usedUp := d.renameTo(side.Relation, r.Relation.Name), []schema.Relation{r.From}
	if !t.defaults.allowRename() {
		takePlace = create(adapters.Replacement{Relation: r.Relation, Query: "SELECT * FROM " + d.Name(side.Relation)})
		usedUp = []schema.Relation{side.Relation, r.From}
	}
	if err := d.Drop(ctx, c, adapters.Table{Relation: side.Relation}); err != nil {
		return 0, err
	}
	rows, err := d.Fill(ctx, c, side.Relation, create(side))
	if err == nil && !r.Archive.IsZero() {
		err = d.Copy(ctx, c, r.Relation, r.Archive)
	}
	if err == nil {
		err = standard.Run(ctx, c, "DROP TABLE IF EXISTS "+d.Name(r.Relation)+";\n"+takePlace)
	}
	for _, table := range usedUp {
		if err == nil && !table.IsZero() {
			err = d.Drop(ctx, c, adapters.Table{Relation: table})
		}
	}
	return rows, err
}

func (d *dialect) renameTo(table schema.Relation, name string) string {
	return "ALTER TABLE " + d.Name(table) + " RENAME TO " + syntax.Quote(name)
}

// Move implements adapters.Operations. RENAME TO takes no view, and stays within a dataset.
func (d *dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if moved, err := d.Moved(ctx, c, from.Relation, to); moved || err != nil {
		return err
	}
	t, err := d.table(ctx, c, from.Relation)
	if err != nil {
		return err
	}
	from.View = t.Type == bigquery.ViewTable
	return d.keepingGrants(ctx, c, from.Relation, adapters.Table{Relation: to, View: from.View}, func() error {
		if !from.View && from.Relation.Sibling(to.Name) == to && t.defaults.allowRename() {
			return standard.Run(ctx, c, d.renameTo(from.Relation, to.Name))
		}
		return t.moveByCopy(ctx, from, to)
	})
}

func (t *table) moveWouldLose(to schema.Relation, lost []string) error {
	if t.name.Sibling(to.Name) != to {
		return cloud.MoveWouldLose(t.name, to, lost)
	}
	return diag.ObjectInTheWay.Errorf("renaming %s could delete it, as its dataset has a default expiry, "+
		"and a copy would lose its %s", t.name, strings.Join(lost, " and ")).
		WithHint("Remove the dataset's default table and partition expiry, and build again.")
}

func (t *table) moveByCopy(ctx context.Context, from adapters.Table, to schema.Relation) error {
	mark := standard.Digest(fmt.Sprint(from.Relation, t.CreationTime.UnixMilli()))
	labels := map[string]string{}
	maps.Copy(labels, t.Labels)
	labels[movedFrom], t.Labels = mark, labels
	statement := "CREATE OR REPLACE VIEW " + t.d.Name(to) + options(t.TableMetadata, false, expiry{}) + " AS\n" + t.ViewQuery
	if !from.View {
		lost, err := t.beyondCopy(ctx)
		if err != nil {
			return err
		}
		if len(lost) > 0 {
			return t.moveWouldLose(to, lost)
		}
		defaults, err := t.s.lifetimes(ctx, to)
		if err != nil {
			return err
		}
		statement = t.createLike(to, defaults, layoutOf(t.TableMetadata), columnsOf(t.Schema),
			"SELECT * FROM "+t.d.Name(t.name))
	}
	return cloud.Mover{Mark: mark, Copy: statement, MarkOf: func(copied schema.Relation) (string, error) {
		found, err := t.d.table(ctx, t.c, copied)
		if err != nil {
			return "", err
		}
		return found.Labels[movedFrom], nil
	}}.Move(ctx, t.c, t.d.Dialect, from, to)
}
