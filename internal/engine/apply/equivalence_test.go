package apply_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/engine/decide"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// clock is a cursor's type, counted in ticks.
type clock struct {
	typ  string
	tick time.Duration
	// lookback covers lateTicks, and each batch size a few ticks.
	lookback string
	sizes    []string
}

const lateTicks = 3

var clocks = []clock{
	{"BIGINT", 0, "3", []string{"1", "4", "7"}},
	{"DATE", 24 * time.Hour, "3d", []string{"1d", "2d", "7d"}},
	{"TIMESTAMP", 30 * time.Minute, "90m", []string{"1h", "2h", "1d"}},
	{"TIMESTAMPTZ", 30 * time.Minute, "90m", []string{"1h", "2h", "1d"}},
	{"TIMESTAMPTZ", 5 * time.Hour, "15h", []string{"6h", "1d"}},
}

// Ticks are counted from a moment when the clocks change, in the process's zone or
// the server's, or from the start of 1970, below which batches have negative numbers.
var origins = []time.Time{
	time.Date(2024, 3, 31, 1, 0, 0, 0, time.UTC), time.Date(2024, 10, 27, 1, 0, 0, 0, time.UTC),
	time.Date(2024, 3, 10, 7, 0, 0, 0, time.UTC), time.Date(2024, 11, 3, 6, 0, 0, 0, time.UTC), time.Unix(0, 0).UTC(),
}

// at is a cursor value as a user types it.
func (c clock) at(origin time.Time, ticks int) string {
	layouts := map[string]string{"DATE": time.DateOnly, "TIMESTAMP": time.DateTime,
		"TIMESTAMPTZ": "2006-01-02 15:04:05+00"}
	if layout, timed := layouts[c.typ]; timed {
		return origin.Add(time.Duration(ticks) * c.tick).Format(layout)
	}
	return fmt.Sprint(ticks)
}

// naming is the names that a model gives its source's columns. It renames one at a
// time, and declares the rename or leaves it to be detected.
type naming struct {
	sources []string
	names   map[string]string
	// declaration is the header's key for the newest rename, and count that of all.
	declaration string
	count       int
}

func newNaming(sources ...string) *naming {
	n := &naming{sources: sources, names: map[string]string{}}
	for _, source := range sources {
		n.names[source] = source
	}
	return n
}

func (n *naming) rename(random *rand.Rand) {
	source := pick(random, n.sources...)
	from := n.names[source]
	n.count++
	if n.names[source] = fmt.Sprint(source, "_", n.count); from != source && random.IntN(2) == 0 {
		n.names[source] = source
	}
	n.declaration = pick(random, "", fmt.Sprintf(", columns (%s (migrate_from %s))", n.names[source], from))
}

// fill puts the present names in place of {source}.
func (n *naming) fill(text string) string {
	for source, name := range n.names {
		text = strings.ReplaceAll(text, "{"+source+"}", name)
	}
	return text
}

func (n *naming) selectList() string {
	var list []string
	for _, source := range n.sources {
		list = append(list, source+" AS "+n.names[source])
	}
	return strings.Join(list, ", ")
}

// load is a way to load a table, and what its source may do without being missed.
type load struct {
	header string
	// updates gives a changed row a new cursor value, and strict has no row share the watermark.
	updates, strict, groups bool
}

var loads = []load{
	{header: "unique_key {id}", updates: true},
	{header: "unique_key [{id}, {part}], incremental_strategy merge", updates: true},
	{header: "replace_key {part}", groups: true},
	{header: "incremental_strategy delete_insert"},
	{header: "incremental_strategy append", strict: true},
	{header: "incremental_mode microbatch, batch_size {size}"},
	{header: "incremental_mode microbatch, batch_size {size}, unique_key {id}", updates: true},
	{header: "incremental_mode microbatch, batch_size {size}, replace_key {part}", groups: true},
	{header: "incremental_mode microbatch, batch_size {size}, incremental_strategy append"},
}

// TestIncrementalBuildsEqualAFullBuild has a source that keeps all its rows.
func TestIncrementalBuildsEqualAFullBuild(t *testing.T) {
	onEngines(t, allEngines, func(t *testing.T, db database) {
		onSeeds(t, db, 5, func(w *world, seed uint64) {
			random := w.random(seed)
			// Any five seeds in a row have every type, and any 45 have it with every load.
			c, l, origin := clocks[seed%5], loads[(seed+w.offset())%9], pick(random, origins...)
			header := "materialized incremental, cursor {at_time}, " +
				strings.ReplaceAll(l.header, "{size}", pick(random, c.sizes...))
			late := 0
			if !strings.Contains(header, "append") && random.IntN(2) == 0 {
				header, late = header+", lookback "+c.lookback, lateTicks
			}
			if c.tick > 0 && !l.strict && random.IntN(3) == 0 {
				header += ", cursor_grain " + pick(random, "day", "week", "month")
			}
			filter := pick(random, "", "", " WHERE at_time >= __cursor_start() AND at_time < __cursor_end()")
			w.write("sources/src.yml", "sources:\n  - {name: events, schema: src}\n")
			if filter == "" && random.IntN(2) == 0 {
				header += ", cursor_inputs (events at_time)"
			}
			w.sql("CREATE TABLE src.events (id INTEGER, part INTEGER, at_time " + c.typ + ", amount INTEGER)")

			names, now, ids := newNaming("id", "part", "at_time", "amount"), -8, 0
			for round := range 5 {
				for range random.IntN(4) {
					if now += random.IntN(3); l.strict {
						now++
					}
					at := c.at(origin, now-random.IntN(late+1))
					if l.updates && ids > 0 && random.IntN(3) == 0 {
						w.sql(fmt.Sprintf("UPDATE src.events SET amount = amount + 1, at_time = '%s' WHERE id = %d",
							c.at(origin, now), 1+random.IntN(ids)))
						continue
					}
					ids++
					w.sql(fmt.Sprintf("INSERT INTO src.events VALUES (%d, %s, '%s', 0)",
						ids, pick(random, "1", "2", "3", "NULL"), at))
				}
				if round > 0 && random.IntN(2) == 0 {
					names.rename(random)
				}
				w.model("loaded", names.fill(header)+names.declaration,
					"SELECT "+names.selectList()+` FROM __source("events")`+filter)
				if round > 0 && random.IntN(4) == 0 {
					// An update may have moved a stored key past the end, and the next build brings it back.
					w.build(decide.Options{
						Start: c.at(origin, -20), End: c.at(origin, now-random.IntN(6)), AllowHistoryLoss: l.updates,
					})
				}
				w.build()
				w.want(names.fill("SELECT {id}, {part}, {at_time}, {amount} FROM loaded"), w.rows("SELECT * FROM src.events"))
				w.equal("columns", fmt.Sprint(len(w.query("SELECT * FROM loaded").Columns)), "4")
			}
			w.want("SELECT count(*) FROM _moult_column_migrations", fmt.Sprint(names.count))
		})
	})
}
