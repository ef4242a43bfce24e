package duckdb

import (
	"context"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// learnZone notes the time zone that new sessions have, once the target's settings are made.
func (e *engine) learnZone(ctx context.Context, c *standard.Conn) error {
	rows, err := c.Query(ctx, "SELECT current_setting('TimeZone')")
	if err != nil {
		return err
	}
	e.zoneName = adapters.Text(rows.Values[0][0])
	if e.zone, err = time.LoadLocation(e.zoneName); err != nil {
		e.zone = time.UTC // the instants stay right
	}
	return nil
}

// readLikeDbt gives values the form that they have in Python: a 4-byte float keeps all digits of its widening, and
// an instant is in the session's zone.
func (e *engine) readLikeDbt(rows adapters.Rows) {
	for i, column := range rows.Columns {
		for _, row := range rows.Values {
			switch value := row[i].(type) {
			case float64:
				if column.Type == "FLOAT" {
					row[i] = float64(float32(value))
				}
			case time.Time:
				if column.Type == "TIMESTAMP WITH TIME ZONE" || column.Type == "TIMESTAMPTZ" {
					row[i] = value.In(e.zone)
				}
			}
		}
	}
}
