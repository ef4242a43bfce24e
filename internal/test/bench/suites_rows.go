package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

// These suites have one incremental model, history, over the source events.
const (
	fewestRows = 1000
	deltaRows  = 1000
	amounts    = 1000
)

// events gives the rows with the ids first to last, stamped a second apart from tick on.
func events(first, last, tick int) string {
	return fmt.Sprintf("SELECT n AS id, TIMESTAMP '%s' + (n + %d) * INTERVAL '1 second' AS ds, n * 7919 %% 100003 AS customer,"+
		" n %% %d AS amount, md5(CAST(n AS TEXT)) AS note FROM generate_series(CAST(%d AS BIGINT), %d) AS g (n)",
		firstDay, tick-first, amounts, first, last)
}

// history selects the amount under a name, and then more columns.
func history(t *tool, amount, more string) model {
	return model{name: "history", kind: incremental,
		query: fmt.Sprintf("SELECT id, ds, customer, amount AS %s, note%s FROM %s\n", amount, more,
			fmt.Sprintf(t.source, "events"))}
}

// holds checks that history has each of the ids 1 to rows, with its amount under a name.
func holds(rows int, amount string) check {
	return check{
		fmt.Sprintf("SELECT count(*), sum(id), count(*) FILTER (WHERE %s = id %% %d) FROM history", amount, amounts),
		fmt.Sprint(rows, rows*(rows+1)/2, rows),
	}
}

// builtHistory is a site whose table has been built. On PostgreSQL, the table and
// its source have indexes.
func (b *bench) builtHistory(ctx context.Context, t *tool, warehouse string, rows int) (*site, error) {
	files, load := t.settings([]string{"events"}), []string{"CREATE TABLE raw.events AS " + events(1, rows, 1)}
	path, text := t.file(history(t, "amount", ""))
	if files[path] = text; warehouse != warehouseFile {
		files["moult.yaml"] = moultTarget("adapter: postgres, dsn: '" + warehouse + "'")
		files[path] = strings.Replace(text, "cursor ds", "cursor ds, indexes [id, ds]", 1)
		load = append(load, "CREATE INDEX ON raw.events (ds)", "ANALYZE raw.events")
	}
	s, err := b.newSite(ctx, t, warehouse, files, load)
	if err == nil {
		_, err = s.run(ctx, t.build)
	}
	return s, err
}

func (b *bench) renameAll(ctx context.Context) error {
	return b.with(func(t *tool) error {
		s, err := b.builtHistory(ctx, t, warehouseFile, b.Sizes.Rows)
		if err != nil {
			return err
		}
		return b.rename(ctx, s, b.Sizes.Rows)
	}, moult, dbt1, dbt2)
}

// rename edits the query and builds. dbt gets the values under the new name only by a rebuild.
func (b *bench) rename(ctx context.Context, s *site, rows int) error {
	command := s.build
	if s.name != moult {
		command += " --full-refresh"
	}
	return b.measure(work{renaming, rows}, s.tool, func(run int) (sample, error) {
		name := fmt.Sprint("amount_", run)
		if err := s.write(s.file(history(s.tool, name, ""))); err != nil {
			return sample{}, err
		}
		return s.run(ctx, command, holds(rows, name))
	})
}

func (b *bench) alter(ctx context.Context) error {
	return b.with(func(t *tool) error {
		return errors.Join(b.alterTable(ctx, t, fewestRows), b.alterTable(ctx, t, b.Sizes.moreRows()))
	}, moult)
}

func (b *bench) alterTable(ctx context.Context, t *tool, rows int) error {
	s, err := b.builtHistory(ctx, t, warehouseFile, rows)
	if err != nil {
		return err
	}
	if err := b.rename(ctx, s, rows); err != nil {
		return err
	}
	lastName, more := fmt.Sprint("amount_", len(b.Measurements[work{renaming, rows}.by(t.name)])-1), ""
	return b.measure(work{adding, rows}, t, func(run int) (sample, error) {
		more += fmt.Sprintf(", customer + %d AS extra_%[1]d", run)
		if err := s.write(t.file(history(t, lastName, more))); err != nil {
			return sample{}, err
		}
		newest := check{fmt.Sprintf("SELECT extra_%d - customer FROM history WHERE id = %d", run, rows), fmt.Sprint(run)}
		return s.run(ctx, t.build, holds(rows, lastName), newest)
	})
}

func (b *bench) delta(ctx context.Context) error {
	return b.with(func(t *tool) error {
		return errors.Join(
			b.deltaInto(ctx, t, warehouseFile, work{duckDBDelta, b.Sizes.fewerRows()}),
			b.deltaInto(ctx, t, warehouseFile, work{duckDBDelta, b.Sizes.Rows}),
			b.postgresDeltas(ctx, t),
		)
	}, moult)
}

func (b *bench) postgresDeltas(ctx context.Context, t *tool) error {
	server, err := postgrestest.Create()
	if err != nil {
		return err
	}
	defer server.Remove()
	for _, rows := range []int{b.Sizes.fewerRows(), b.Sizes.Rows} {
		database, err := server.CreateDatabase()
		if err != nil {
			return err
		}
		if err := b.deltaInto(ctx, t, server.DSN(database), work{postgresDelta, rows}); err != nil {
			return err
		}
	}
	return nil
}

// deltaInto builds after events of which half are new, and half replace the newest stored ones.
func (b *bench) deltaInto(ctx context.Context, t *tool, warehouse string, w work) error {
	s, err := b.builtHistory(ctx, t, warehouse, w.size)
	if err != nil {
		return err
	}
	return b.measure(w, t, func(run int) (sample, error) {
		last, tick := w.size+(run+1)*deltaRows/2, w.size+1+run*deltaRows
		first := last - deltaRows + 1
		if _, err := s.sql(ctx, fmt.Sprintf("DELETE FROM raw.events WHERE ds > TIMESTAMP '%s' + %d * "+
			"INTERVAL '1 second'", firstDay, tick-1-deltaRows/2),
			"INSERT INTO raw.events "+events(first, last, tick)); err != nil {
			return sample{}, err
		}
		replaced := check{
			fmt.Sprintf("SELECT count(*) FROM history WHERE ds >= TIMESTAMP '%s' + %d * INTERVAL '1 second'", firstDay, tick),
			fmt.Sprint(deltaRows),
		}
		return s.run(ctx, t.build, holds(last, "amount"), replaced)
	})
}
