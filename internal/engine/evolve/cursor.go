package evolve

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

const day = 24 * time.Hour

// Cursor does the arithmetic of a cursor column, in UTC. Its values are int64 for
// integers and time.Time otherwise; nil is no value.
type Cursor struct {
	Type schema.Type
	// Nanoseconds means that the query may compare a bound with a nanosecond timestamp.
	Nanoseconds bool
}

// A nanosecond timestamp of 64 bits has only these years.
var firstNanosecond, lastNanosecond = time.Date(1678, 1, 1, 0, 0, 0, 0, time.UTC),
	time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)

// Timed reports whether the cursor is a date or a timestamp.
func (c Cursor) Timed() bool {
	return c.Type.Kind == schema.Date || c.Type.Kind == schema.Timestamp || c.Type.Kind == schema.TimestampTZ
}

// Valid reports whether the type can be a cursor.
func (c Cursor) Valid() bool {
	whole := c.Type.Kind == schema.Decimal && c.Type.Precision > 0 && c.Type.Scale == 0
	return c.Timed() || c.Type.Kind == schema.Integer || whole
}

// Measures reports whether an extent is in the cursor's kind of unit.
func (c Cursor) Measures(e model.Extent) bool { return e.IsZero() || c.Timed() == (e.Duration != 0) }

// Split parts a replay's span into what the cursor measures and the rest.
func (c Cursor) Split(span model.Extent) (measured, rest model.Extent) {
	var timed, counted model.Extent
	if span.Duration != 0 {
		timed = model.Extent{Duration: span.Duration, Text: span.Text}
	}
	if span.Count != 0 {
		counted = model.Extent{Count: span.Count, Text: strconv.FormatInt(span.Count, 10)}
	}
	if c.Timed() {
		return timed, counted
	}
	return counted, timed
}

// Divides reports whether batches of a size start at values that the cursor can have.
func (c Cursor) Divides(size model.Extent) bool {
	return c.Type.Kind != schema.Date || size.Duration%day == 0
}

// Read turns a value from the warehouse into a cursor value.
func (c Cursor) Read(value any) (any, error) {
	switch value.(type) {
	case nil, int64, time.Time:
		return value, nil
	}
	if n, err := strconv.ParseInt(fmt.Sprint(value), 10, 64); err == nil && !c.Timed() {
		return n, nil
	}
	return nil, diag.CommandFailed.Errorf("a cursor value is out of range").WithRows(fmt.Sprint(value))
}

// Parse reads a bound that a user typed.
func (c Cursor) Parse(text string) (any, error) {
	if !c.Timed() {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", text)
		}
		return n, nil
	}
	for _, layout := range []string{
		time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00",
		time.RFC3339, "2006-01-02T15:04:05Z07",
	} {
		at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if err != nil {
			continue
		}
		if at = at.UTC(); c.Type.Kind == schema.Date && !at.Equal(floorTime(at, day)) {
			return nil, fmt.Errorf("%q has a time of day, and the cursor is a date", text)
		}
		return at, nil
	}
	return nil, fmt.Errorf("%q is not a date such as 2026-01-31 or a time such as 2026-01-31T08:00:00", text)
}

// Show writes a value for people.
func (c Cursor) Show(value any) string { return adapters.Show(value, c.Type.Kind == schema.Date) }

// Literal spells a bound in a type that holds it even where the column's does not,
// as when a lookback reaches below zero on an unsigned column.
func (c Cursor) Literal(d adapters.Expressions, value any) string {
	if n, ok := value.(int64); ok {
		if n < 0 {
			return fmt.Sprintf("(%d)", n)
		}
		return fmt.Sprint(n)
	}
	t := c.Type
	if at := value.(time.Time); c.Nanoseconds || t.HasFewYears() {
		value = slices.MinFunc([]time.Time{
			slices.MaxFunc([]time.Time{at, firstNanosecond}, time.Time.Compare), lastNanosecond,
		}, time.Time.Compare)
	}
	if t.Kind != schema.Date && (t.Scale < 6 || value.(time.Time).Nanosecond()%1000 == 0) {
		t = schema.Type{Kind: t.Kind, Scale: 6}
	}
	return d.Literal(value, t)
}

// Compare orders two values.
func (c Cursor) Compare(a, b any) int {
	if c.Timed() {
		return a.(time.Time).Compare(b.(time.Time))
	}
	return cmp.Compare(a.(int64), b.(int64))
}

// Back moves a value back by an extent. A date goes back to the start of its day.
func (c Cursor) Back(value any, e model.Extent) any {
	if !c.Timed() {
		return max(value.(int64), math.MinInt64+e.Count) - e.Count
	}
	at := value.(time.Time).Add(-e.Duration)
	if c.Type.Kind == schema.Date {
		return floorTime(at, day)
	}
	return at
}

// Lower is the earlier of two starts, where nil is open.
func (c Cursor) Lower(a, b any) any {
	if a == nil || (b != nil && c.Compare(a, b) <= 0) {
		return a
	}
	return b
}

// Start is where a model's window starts, given its watermark and a replay's reach.
func (c Cursor) Start(m *model.Model, watermark any, replay model.Extent) any {
	if watermark == nil {
		return nil
	}
	grain := c.Grain(m.CursorGrain)
	reach := Longer(model.Replay{Bounded: m.Lookback}, model.Replay{Bounded: replay})
	return grain.Floor(c.Back(c.Batches(m).Floor(grain.Floor(watermark)), reach.Bounded))
}

// LatestStart is the last start that leaves no gap above a watermark: where the
// unit ends that the watermark lies in.
func (c Cursor) LatestStart(m *model.Model, watermark any) any {
	unit := cmp.Or(c.Batches(m), c.Grain(m.CursorGrain))
	switch {
	case !unit.IsZero():
		return unit.Start(unit.Of(watermark) + 1)
	case !c.Timed():
		return min(watermark.(int64), math.MaxInt64-1) + 1
	case c.Type.Kind == schema.Date:
		return watermark.(time.Time).Add(day)
	}
	return watermark
}

// Encode writes a value from the warehouse for a state table. It is empty for one that
// cannot be a window's start, such as -infinity.
func (c Cursor) Encode(value any) string {
	switch value, _ := c.Read(value); value := value.(type) {
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case int64:
		return strconv.FormatInt(value, 10)
	}
	return ""
}

// Decode reads what Encode wrote, perhaps for another cursor. It is nil for what does not suit this one.
func (c Cursor) Decode(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && !c.Timed() {
		return n
	}
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil && c.Timed() {
		return c.Back(at, model.Extent{})
	}
	return nil
}

func floorTime(at time.Time, unit time.Duration) time.Time { return at.UTC().Truncate(unit) }
