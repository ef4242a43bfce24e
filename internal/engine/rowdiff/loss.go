package rowdiff

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/sql/schema"
)

// Identity says when a query still gives a stored row: if it has the row's Key, or else
// rows with its Cursor value (or of its Grain period), or else the row itself.
type Identity struct {
	Key    []string `json:"key,omitempty"`
	Cursor string   `json:"cursor,omitempty"`
	Grain  string   `json:"grain,omitempty"`
	// Volatile names the columns that whole rows are compared without.
	Volatile []string `json:"volatile,omitempty"`
}

// Loss is the stored rows that a query no longer gives.
type Loss struct {
	Rows int64
	// Lacks is what the query has none of, and Example shows that for one row.
	Lacks, Example string
}

func (l Loss) String() string {
	return fmt.Sprintf("its query no longer gives %s%s", l.Lacks, diag.Count(l.Rows, "stored row"))
}

// Lost finds the stored rows that fresh does not give. With batches, a stored row
// counts only if fresh has rows in its batch, as the other batches are not replaced.
func (c Comparer) Lost(ctx context.Context, stored, fresh Set, by Identity, batches evolve.Periods,
) (loss Loss, err error) {
	var gone Set
	var shown []string
	var grain evolve.Periods
	key, cursor := c.share(stored, fresh, by.Key), c.share(stored, fresh, []string{by.Cursor})
	switch {
	case len(key) > 0 && len(key) == len(by.Key):
		gone, shown, loss.Lacks = stored.Where("NOT "+c.hasKey(fresh, key)), by.Key, "the key of "
	case len(cursor) > 0 && c.cursor(c.common(cursor[0])).Valid():
		gone, shown = stored.Where("NOT "+c.hasKey(fresh, cursor)), []string{by.Cursor}
		loss.Lacks = "any row for the " + by.Cursor + " of "
		if by.Grain == "" && cursor[0].stored != cursor[0].fresh && c.cursor(cursor[0].stored).Type.Kind == schema.Date {
			by.Grain = "day" // the stored rows lie at midnight
		}
		grain = c.cursor(cursor[0].stored).Grain(by.Grain)
	default:
		gone, shown = c.rowsGone(stored, fresh, by.Volatile)
	}
	counted, err := c.Query(ctx, "SELECT count(*) FROM "+gone.From+" AS t")
	if loss.Rows = adapters.Int(counted.First()); loss.Rows == 0 {
		return Loss{}, err
	}
	if len(cursor) > 0 && (!grain.IsZero() || !batches.IsZero()) {
		if gone, loss.Rows, err = c.lostByPeriod(ctx, gone, fresh, cursor[0], grain, batches); loss.Rows == 0 {
			return Loss{}, err
		}
	}
	loss.Example, err = c.example(ctx, gone.From, shown)
	return loss, err
}

// rowsGone is the stored rows that fresh lacks, by the columns that both have.
func (c Comparer) rowsGone(stored, fresh Set, volatile []string) (Set, []string) {
	both := slices.DeleteFunc(slices.Clone(stored.Columns), func(column schema.Column) bool {
		_, found := c.naming().Find(fresh.Columns, column.Name)
		return !found || c.naming().Has(volatile, column.Name)
	})
	if len(both) == 0 {
		return stored, schema.Names(stored.Columns)
	}
	names := schema.Names(both)
	return c.Stored(c.Unpaired(c.Union(Set{stored.From, both}, fresh), Pairing{Columns: names})), names
}

// lostByPeriod counts the gone rows whose period has no fresh rows and whose batch has
// fresh rows. It also gives the gone rows of one such period, for an example.
func (c Comparer) lostByPeriod(
	ctx context.Context, gone, fresh Set, cursor shared, grain, batches evolve.Periods,
) (some Set, lost int64, err error) {
	finest := grain
	if finest.IsZero() {
		finest = batches
	}
	bucket := func(typ string) string { return finest.Bucket(c.Dialect, c.cursor(typ), "t."+c.quote(cursor.name)) }
	buckets := func(of Set, typ string) (adapters.Rows, error) {
		return c.Query(ctx, fmt.Sprintf(
			"SELECT b.bucket, count(*) AS n FROM (SELECT %s AS bucket FROM %s AS t) AS b GROUP BY b.bucket",
			bucket(typ), of.From))
	}
	given, err := buckets(fresh, cursor.fresh)
	if err != nil {
		return some, 0, err
	}
	hasFreshRows := func(periods evolve.Periods) func(any) bool {
		filled := map[int64]bool{}
		for _, row := range given.Values {
			if row[0] != nil && !periods.IsZero() {
				filled[periods.Of(finest.BucketStart(adapters.Int(row[0])))] = true
			}
		}
		return func(value any) bool { return filled[periods.Of(value)] }
	}
	periodStays, batchIsReplaced := hasFreshRows(grain), hasFreshRows(batches)
	missing, err := buckets(gone, cursor.stored)
	for _, row := range missing.Values {
		condition := "t." + c.quote(cursor.name) + " IS NULL"
		if row[0] != nil {
			at := finest.BucketStart(adapters.Int(row[0]))
			if (!grain.IsZero() && periodStays(at)) || (!batches.IsZero() && !batchIsReplaced(at)) {
				continue
			}
			condition = fmt.Sprintf("%s = %d", bucket(cursor.stored), adapters.Int(row[0]))
		}
		some, lost = gone.Where(condition), lost+adapters.Int(row[1])
	}
	return some, lost, err
}
