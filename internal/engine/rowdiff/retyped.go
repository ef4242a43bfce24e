package rowdiff

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/sql/schema"
)

// KeyMismatch shows a key that two types spell differently, such as 1.0 and '1', or a day
// and a time of that day. Such a key's row would be stored twice. It returns "" if there is none.
func (c Comparer) KeyMismatch(ctx context.Context, stored, fresh Set, names []string) (string, error) {
	d, key := c.Dialect, c.share(stored, fresh, names)
	near := make([]string, len(key))
	for i, column := range key {
		near[i] = d.SameKey(c.inCommon(column))
		name, old, now := c.quote(column.name), d.ParseType(column.stored), d.ParseType(column.fresh)
		switch {
		case old.Kind != schema.Text && now.Kind == schema.Text:
			asStored := d.TryConvert("t."+name, column.fresh, column.stored)
			respelled := asStored + " IS NOT NULL AND NOT " +
				d.Same(d.Convert(asStored, column.stored, column.fresh), "t."+name, column.fresh)
			if example, err := c.example(ctx, fresh.Where(respelled).From, names); example != "" || err != nil {
				return example, err
			}
		case !c.roundsDifferently(column):
		case evolve.Fits(d, column.fresh, column.stored):
			near[i] = d.SameKey(d.TryConvert("t."+name, column.stored, column.fresh), "s."+name, column.fresh)
		default:
			near[i] = d.SameKey("t."+name, d.TryConvert("s."+name, column.fresh, column.stored), column.stored)
		}
	}
	if !slices.ContainsFunc(key, c.roundsDifferently) {
		return "", nil
	}
	return c.example(ctx, stored.Where(exists(fresh, near)+" AND NOT "+c.hasKey(fresh, key)).From, names)
}

// roundsDifferently reports whether one of a column's types is a coarser form of the other.
func (c Comparer) roundsDifferently(column shared) bool {
	old, now := c.Dialect.ParseType(column.stored), c.Dialect.ParseType(column.fresh)
	fine := func(t schema.Type) bool {
		return t.Kind == schema.Float || t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ ||
			(t.Kind == schema.Decimal && (t.Scale > 0 || t.Precision == 0))
	}
	return old.Kind != schema.Text && now.Kind != schema.Text && (fine(old) || fine(now)) &&
		!evolve.SameType(c.Dialect, column.stored, column.fresh)
}
