package bigquery

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

const day = 24 * time.Hour

// expiry is when a table is deleted, and at what age its partitions are. Zero is never.
type expiry struct {
	table      time.Time
	partitions time.Duration
}

// distant stands for never in a CREATE, which passes over a NULL and takes the dataset's
// default. Clearing that afterwards would be too late for the partitions that are older.
// The client cannot read an expiry that lies much further off.
var distant = expiry{table: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC), partitions: 100_000 * day}

// expiryOf takes a distant expiry for none.
func expiryOf(t *bigquery.TableMetadata) (e expiry) {
	if t.ExpirationTime.Before(distant.table) {
		e.table = t.ExpirationTime
	}
	if by := t.TimePartitioning; by != nil && by.Expiration < distant.partitions {
		e.partitions = by.Expiration
	}
	return e
}

func (e expiry) options() (items []string) {
	if !e.table.IsZero() {
		items = append(items, "expiration_timestamp = TIMESTAMP "+syntax.QuoteString(e.table.UTC().Format(time.RFC3339Nano)))
	}
	if e.partitions > 0 {
		items = append(items, fmt.Sprint("partition_expiration_days = ", float64(e.partitions)/float64(day)))
	}
	return items
}

// lifetimes is the defaults that a dataset gives each new table.
type lifetimes struct{ table, partitions time.Duration }

func (p *pool) lifetimes(ctx context.Context, in schema.Relation) (lifetimes, error) {
	dataset, err := call(ctx, p.dataset(in).Metadata)
	if isMissing(err) {
		return lifetimes{}, nil
	}
	if err != nil {
		return lifetimes{}, failure(ctx, err, "")
	}
	return lifetimes{dataset.DefaultTableExpiration, dataset.DefaultPartitionExpiration}, nil
}

// allowRename is false if RENAME TO would apply the defaults. It counts them from the
// table's first creation, so that an old table is deleted at once.
func (l lifetimes) allowRename() bool { return l == lifetimes{} }

// split tells the expiry that someone set on a table from the expiry that the table took from its dataset.
func (l lifetimes) split(t *bigquery.TableMetadata) (own, inherited expiry) {
	own = expiryOf(t)
	if l.table > 0 && own.table.Sub(t.CreationTime.Add(l.table)).Abs() < time.Minute {
		own.table, inherited.table = time.Time{}, own.table
	}
	if own.partitions == l.partitions {
		own.partitions, inherited.partitions = 0, own.partitions
	}
	return own, inherited
}

// overridden is what a CREATE has to state for its table to have this expiry and no default.
func (l lifetimes) overridden(e expiry, by layout) expiry {
	if l.table > 0 && e.table.IsZero() {
		e.table = distant.table
	}
	if l.partitions > 0 && e.partitions == 0 && by.unit != "" {
		e.partitions = distant.partitions
	}
	return e
}

// lift removes the parts of a table's expiry that e has.
func (d *dialect) lift(ctx context.Context, c adapters.Conn, table schema.Relation, e expiry) error {
	items := standard.Map(e.options(), func(item string) string {
		name, _, _ := strings.Cut(item, " ")
		return name + " = NULL"
	})
	if len(items) == 0 {
		return nil
	}
	return standard.Run(ctx, c, "ALTER TABLE "+d.Name(table)+" SET"+optionList(items))
}

// liftInherited saves a table that was made without overridden, by hand or by an earlier release.
func (d *dialect) liftInherited(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	defaults, err := s.lifetimes(ctx, table)
	if err != nil || defaults == (lifetimes{}) {
		return err
	}
	found, err := s.metadata(ctx, table)
	if found == nil || found.Type != bigquery.RegularTable {
		return err
	}
	_, inherited := defaults.split(found)
	return d.lift(ctx, c, table, inherited)
}
