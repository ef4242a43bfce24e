package evolve

import (
	"math"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
)

// Periods cuts a cursor into numbered stretches: those of a cursor_grain, or a
// microbatch model's batches. The zero value cuts nothing.
type Periods struct {
	timed bool
	// A period is either some calendar months, or size seconds or integers from offset.
	months, size, offset int64
}

const (
	daySeconds = int64(day / time.Second)
	// firstMonday is 5 January 1970.
	firstMonday     = 4 * daySeconds
	meanMonthInDays = 30.44
)

var grains = map[string]Periods{
	"second": {size: 1}, "minute": {size: 60}, "hour": {size: 3600}, "day": {size: daySeconds},
	"week":  {size: 7 * daySeconds, offset: firstMonday},
	"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

// Grain gives the periods of a cursor_grain.
func (c Cursor) Grain(grain string) Periods {
	p, ok := grains[grain]
	if p.timed = true; !ok || !c.Timed() {
		return Periods{}
	}
	return p
}

// Batches gives a microbatch model's batches. Under a cursor_grain each is a whole number of periods.
func (c Cursor) Batches(m *model.Model) Periods {
	size := m.BatchSize.Count + int64(m.BatchSize.Duration/time.Second)
	p := c.Grain(m.CursorGrain)
	switch {
	case size == 0:
		return Periods{}
	case p.months > 0:
		p.months *= max(1, int64(math.Round(float64(size/daySeconds)/meanMonthInDays/float64(p.months))))
	case p.size > 0:
		p.size *= (size + p.size - 1) / p.size
	default:
		p = Periods{timed: c.Timed(), size: size}
	}
	return p
}

// IsZero reports whether there are no periods.
func (p Periods) IsZero() bool { return p == Periods{} }

// Of is the number of the period that holds a value.
func (p Periods) Of(value any) int64 {
	if !p.timed {
		return floorDiv(value.(int64), p.size)
	}
	at := value.(time.Time).UTC()
	if p.months > 0 {
		return floorDiv(int64(at.Year()-1970)*12+int64(at.Month()-1), p.months)
	}
	return floorDiv(at.Unix()-p.offset, p.size)
}

// Start is the first value of a period.
func (p Periods) Start(n int64) any {
	switch {
	case !p.timed:
		return n * p.size
	case p.months > 0:
		return time.Date(1970, time.Month(1+n*p.months), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Unix(n*p.size+p.offset, 0).UTC()
}

// Floor moves a value back to the start of its period.
func (p Periods) Floor(value any) any {
	if p.IsZero() || value == nil {
		return value
	}
	return p.Start(p.Of(value))
}

// Ceil moves a time that is inside a period to that period's end.
func (p Periods) Ceil(value any) any {
	if at, timed := value.(time.Time); timed && !at.Equal(p.Floor(at).(time.Time)) {
		return p.Start(p.Of(at) + 1)
	}
	return value
}

// Bucket is SQL that numbers a cursor's values so that no bucket spans two periods.
// Warehouses differ on weeks and months, so those are counted in days.
func (p Periods) Bucket(d adapters.Expressions, c Cursor, expr string) string {
	return d.Bucket(expr, c.Type, p.bucketSize())
}

// BucketStart is the first value of one of Bucket's numbers.
func (p Periods) BucketStart(bucket int64) any {
	return Periods{timed: p.timed, size: p.bucketSize()}.Start(bucket)
}

func (p Periods) bucketSize() int64 {
	if p.months > 0 || p.offset > 0 {
		return daySeconds
	}
	return p.size
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
