package apply_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
)

// customer is a row of the source. Its key and tier may be NULL.
type customer struct {
	key, tier string
	visits    int
	updated   time.Time
}

type version struct {
	customer
	from, to time.Time
}

// ledger is a snapshot in memory.
type ledger struct {
	byTime, hardDeletes, checksVisits bool
	versions                          map[string][]version
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (l ledger) take(input map[string]customer, now time.Time) {
	for key, row := range input {
		all, start := l.versions[key], now
		if l.byTime {
			start = row.updated
		}
		if len(all) > 0 {
			last := &all[len(all)-1]
			changed := row.tier != last.tier ||
				(l.checksVisits && (row.visits != last.visits || !row.updated.Equal(last.updated)))
			if l.byTime {
				changed = row.updated.After(last.updated)
			}
			if last.to.IsZero() && !changed {
				continue
			} else if last.to.IsZero() {
				last.to = latest(start, last.from)
			}
			start = latest(start, last.to)
		}
		l.versions[key] = append(all, version{customer: row, from: start})
	}
	for key, all := range l.versions {
		last := &all[len(all)-1]
		if _, present := input[key]; l.hardDeletes && !present && last.to.IsZero() {
			last.to = latest(now, last.from)
		}
	}
}

func exactly(value any) string {
	if at, ok := value.(time.Time); ok && at.IsZero() {
		value = nil
	}
	return adapters.Show(value, false)
}

func (l ledger) lines() string {
	var all []string
	for _, versions := range l.versions {
		for _, v := range versions {
			all = append(all, fmt.Sprint(v.key, " ", v.tier, " ", v.visits, " ", exactly(v.from), " ", exactly(v.to)))
		}
	}
	slices.Sort(all)
	return "\n" + strings.Join(all, "\n")
}

func TestSnapshotEqualsItsModelInMemory(t *testing.T) {
	onEngines(t, allEngines, func(t *testing.T, db database) {
		onSeeds(t, db, 3, func(w *world, seed uint64) {
			random := w.random(seed)
			l := ledger{
				byTime: seed%3 == 0, checksVisits: seed%3 == 1, hardDeletes: random.IntN(3) > 0, versions: map[string][]version{},
			}
			header := fmt.Sprintf("materialized snapshot, unique_key {id}, invalidate_hard_deletes %t, snapshot_strategy ",
				l.hardDeletes) +
				[]string{"timestamp, updated_at {updated}", "check, check_columns [*]", "check, check_columns [{tier}]"}[seed%3]
			c, origin := pick(random, clocks[1:]...), pick(random, origins...)
			if c.typ == "DATE" {
				origin = origin.Truncate(c.tick)
			}
			w.sql("CREATE TABLE src.customers (id INTEGER, tier INTEGER, visits INTEGER, updated " + c.typ + ")")

			names, input := newNaming("id", "tier", "visits", "updated"), map[string]customer{}
			for round := range 7 {
				for range random.IntN(4) {
					key := pick(random, "1", "2", "3", "NULL")
					// The time may stand still or go back.
					updated := origin.Add(time.Duration(round-4-random.IntN(3)) * c.tick)
					if input[key] = (customer{
						key, pick(random, "1", "2", "NULL"), random.IntN(2), updated,
					}); random.IntN(3) == 0 {
						delete(input, key)
					}
				}
				w.sql("DELETE FROM src.customers")
				for _, key := range slices.Sorted(maps.Keys(input)) {
					row := input[key]
					w.sql(fmt.Sprintf("INSERT INTO src.customers VALUES (%s, %s, %d, '%s')",
						key, row.tier, row.visits, c.at(row.updated, 0)))
				}
				if round > 0 && random.IntN(2) == 0 {
					names.rename(random)
				}
				w.model("customers", names.fill(header)+names.declaration, "SELECT "+names.selectList()+" FROM src.customers")
				l.take(input, w.build(allowLoss).plan.Time)

				var stored []string
				for _, row := range w.query(names.fill("SELECT {id}, {tier}, {visits}, valid_from, valid_to FROM customers")).
					Values {
					stored = append(stored, fmt.Sprint(exactly(row[0]), " ", exactly(row[1]), " ", row[2], " ",
						exactly(row[3]), " ", exactly(row[4])))
				}
				slices.Sort(stored)
				w.equal("the versions", "\n"+strings.Join(stored, "\n"), l.lines())
			}
			w.want(names.fill("SELECT {id} FROM customers WHERE valid_to IS NULL GROUP BY 1 HAVING count(*) > 1"), "")
			w.want(names.fill(`SELECT * FROM (SELECT valid_from, valid_to,
				lead(valid_from) OVER (PARTITION BY {id} ORDER BY valid_from, valid_to NULLS LAST) AS next
				FROM customers) AS v
				WHERE valid_to < valid_from OR next < valid_to OR (valid_to IS NULL AND next IS NOT NULL)`), "")
			w.want("SELECT count(*) FROM _moult_column_migrations", fmt.Sprint(names.count))
		})
	})
}
