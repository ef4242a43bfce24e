package evolve_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

func TestWindowStart(t *testing.T) {
	hours := func(n time.Duration) model.Extent { return model.Extent{Duration: n * time.Hour} }
	for _, c := range []struct {
		typ, watermark string
		m              model.Model
		replay         model.Extent
		want           string
	}{
		{"TIMESTAMP", "2026-03-11 10:30:00", model.Model{}, hours(0), "2026-03-11 10:30:00"},
		{"TIMESTAMPTZ", "2026-03-08T23:30:00-05:00", model.Model{CursorGrain: "day"}, hours(0), "2026-03-09 00:00:00"},
		{"TIMESTAMP", "2026-03-15 10:30:00", model.Model{CursorGrain: "week"}, hours(0), "2026-03-09 00:00:00"},
		{"DATE", "2026-05-11", model.Model{CursorGrain: "quarter", Lookback: hours(24)}, hours(0), "2026-01-01"},
		{"DATE", "2026-03-11", model.Model{Lookback: hours(6)}, hours(0), "2026-03-10"},
		{"DATE", "2026-03-11", model.Model{Lookback: hours(24)}, hours(72), "2026-03-08"},
		{"TIMESTAMP", "1969-12-31 10:30:00", model.Model{BatchSize: hours(24)}, hours(0), "1969-12-31 00:00:00"},
		{"BIGINT", "-5", model.Model{BatchSize: model.Extent{Count: 100}, Lookback: model.Extent{Count: 1}}, hours(0),
			"-101"},
		{"BIGINT", "-9223372036854775807", model.Model{Lookback: model.Extent{Count: 10}}, hours(0), "-9223372036854775808"},
	} {
		cursor := evolve.Cursor{Type: schema.ParseType(c.typ)}
		watermark, err := cursor.Parse(c.watermark)
		if err != nil {
			t.Fatal(err)
		}
		if got := cursor.Show(cursor.Start(&c.m, watermark, c.replay)); got != c.want {
			t.Errorf("%s %s: starts at %s, want %s", c.typ, c.watermark, got, c.want)
		}
	}
}

func TestAValueLiesInItsBatchOfWholePeriods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, units := rapid.Int64Range(-1e10, 1e10).Draw(t, "value"), rapid.Int64Range(1, 1e6).Draw(t, "size")
		cursor, size, value := evolve.Cursor{Type: schema.ParseType("BIGINT")}, model.Extent{Count: units}, any(n)
		if rapid.Bool().Draw(t, "timed") {
			cursor.Type, size, value = schema.ParseType("TIMESTAMP"),
				model.Extent{Duration: time.Duration(units) * time.Second}, time.Unix(n, 5e8)
		}
		grain := rapid.SampledFrom([]string{"", "second", "hour", "day", "week", "month", "quarter", "year"}).Draw(t, "grain")
		batches, periods := cursor.Batches(&model.Model{BatchSize: size, CursorGrain: grain}), cursor.Grain(grain)
		batch := evolve.Window{Cursor: cursor}.Batch(batches.Of(value), batches)
		if periods.Floor(batch.Start) != batch.Start || (!periods.IsZero() && periods.Ceil(batch.End) != batch.End) {
			t.Fatalf("[%v, %v) cuts a %s", batch.Start, batch.End, grain)
		}
		if cursor.Compare(batch.Start, value) > 0 || cursor.Compare(value, batch.End) >= 0 {
			t.Fatalf("%v is outside [%v, %v)", value, batch.Start, batch.End)
		}
	})
}
