package adaptertest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var sessionChecks = []check{
	{"Values", checkValues},
	{"Describe", checkDescribe},
	{"Errors", checkErrors},
	{"Load", checkLoad},
	{"Cancel", checkCancel},
	{"Transactions", checkTransactions},
	{"Lock", checkLock},
	{"LockTakeover", checkLockTakeover},
	{"CreateRace", checkCreateRace},
}

func checkValues(_ Suite, f *Fixture) {
	moment := time.Date(2026, 3, 8, 7, 30, 0, 250e6, time.UTC)
	columns := []schema.Column{
		f.Column("b", "BOOLEAN"), f.Column("f", "DOUBLE"), f.Column("m", "DECIMAL(10,2)"), f.Column("s", "VARCHAR"),
		f.Column("d", "DATE"), f.Column("t", "TIMESTAMP"), f.Column("z", "TIMESTAMPTZ"), f.Column("i", "BIGINT"),
	}
	text := "it's \\ \"é\"\n{} $1 ?"
	f.Table("v", columns, []any{true, "0.5", "12.25", text, moment, moment, moment.In(time.FixedZone("", 7200)), -7},
		make([]any, 8))
	rows, err := f.Conn.Query(f.Ctx, f.SQL("SELECT * FROM {v} ORDER BY CASE WHEN i IS NULL THEN 1 ELSE 0 END"))
	f.Must(err)
	f.Want("names", schema.Names(rows.Columns), schema.Names(columns))
	var got []string
	for _, value := range rows.Values[0] {
		got = append(got, fmt.Sprintf("%T %[1]v", value))
	}
	const stamp = "time.Time 2026-03-08 07:30:00.25 +0000 UTC"
	f.Want("values", got, []string{"bool true", "float64 0.5", "json.Number 12.25", "string " + text,
		"time.Time 2026-03-08 00:00:00 +0000 UTC", stamp, stamp, "int64 -7"})
	f.Want("NULLs", rows.Values[1], make([]any, 8))
	f.WantRows("SELECT "+f.Dialect.Convert("z", columns[6].Type, columns[5].Type)+" AS x FROM {v} WHERE i = -7",
		"2026-03-08 07:30:00.25")

	written, err := f.Conn.Exec(f.Ctx, f.SQL("DELETE FROM {v} WHERE i = -7"))
	f.Must(err)
	if written != 1 && written != -1 {
		f.T.Errorf("Exec wrote %d rows, want 1", written)
	}
}

func checkDescribe(s Suite, f *Fixture) {
	f.Orders("orders")
	query := f.SQL("SELECT id, amount * 1.5 AS more, 'x' AS word, " + f.Value("2026-01-01", "DATE") +
		" AS on_day FROM {orders} -- the end")
	described, err := f.Conn.Describe(f.Ctx, query)
	f.Must(err)
	f.MustReplace(adapters.Replacement{Relation: f.Relation("made"), Query: query})
	f.wantColumns(described, f.inspect(f.Relation("made")).Columns...)

	again, err := f.Conn.Describe(f.Ctx, f.Dialect.EmptyRow(described))
	f.Must(err)
	f.wantColumns(again, described...)
	f.WantRows(f.Dialect.EmptyRow(described), "")
	f.WantRows(f.Dialect.Limit("SELECT id FROM {orders} ORDER BY id", 2), "1;2")

	repeated, err := f.Conn.Describe(f.Ctx, f.SQL("SELECT id, amount AS id FROM {orders}"))
	f.Must(err)
	if !s.RenamesRepeats {
		f.Want("repeated names", schema.Names(repeated), f.Names("id", "id"))
	}

	untyped, err := f.Conn.Describe(f.Ctx, "SELECT NULL AS nothing")
	f.Must(err)
	f.Table("untyped", untyped, []any{"1"})
	f.WantRows("SELECT * FROM {untyped}", "1")
}

func checkErrors(_ Suite, f *Fixture) {
	f.Orders("orders")
	query := f.SQL("SELECT 'é' AS quiet_marker,\n  nowhere FROM {orders}")
	_, queryErr := f.Conn.Query(f.Ctx, query)
	_, describeErr := f.Conn.Describe(f.Ctx, query)
	for _, err := range []error{queryErr, describeErr} {
		var failure *adapters.Error
		if !errors.As(err, &failure) {
			f.T.Fatalf("got %v, want an *adapters.Error", err)
		}
		if failure.Transient || !strings.Contains(strings.ToLower(failure.Message), "nowhere") ||
			strings.Contains(failure.Message, "AS quiet_marker") {
			f.T.Errorf("transient %v, message %q", failure.Transient, failure.Message)
		}
		if failure.Offset >= 0 && !strings.HasPrefix(failure.Statement[failure.Offset:], "nowhere") {
			f.T.Errorf("the error points at %q", failure.Statement[failure.Offset:])
		}
	}
	f.WantRows("SELECT * FROM {orders}", orderRows)
}

func checkLoad(_ Suite, f *Fixture) {
	columns := []schema.Column{
		f.Column("n", "BIGINT"), f.Column("price", "DECIMAL(10,2)"), f.Column("ok", "BOOLEAN"),
		f.Column("on_day", "DATE"), f.Column("at_time", "TIMESTAMP"), f.Column("note", "VARCHAR"),
	}
	table := f.Table("seed", columns)
	notes := []sql.NullString{{String: "a\t'b',\"c\"\n\\N\r", Valid: true}, {Valid: true}, {}}
	broken := errors.New("line 7 is broken")
	load := func(count int, last error) (int64, error) {
		return f.Conn.Load(f.Ctx, table, columns, func(yield func([]sql.NullString, error) bool) {
			for n := range count {
				var row []sql.NullString
				for _, cell := range []string{strconv.Itoa(n), "12.25", "true", "2026-01-31", "2026-01-31 08:00:00.5"} {
					row = append(row, sql.NullString{String: cell, Valid: true})
				}
				if !yield(append(row, notes[min(n, 2)]), nil) {
					return
				}
			}
			if last != nil {
				yield(nil, last)
			}
		})
	}
	loaded, err := load(1200, nil)
	f.Must(err)
	f.Want("rows loaded", loaded, 1200)
	f.WantRows("SELECT COUNT(*) AS n, COUNT(note) AS notes FROM {seed}", "1200,2")
	f.WantRows("SELECT * FROM {seed} WHERE n = 0", "0,12.25,true,2026-01-31,2026-01-31 08:00:00.5,"+notes[0].String)
	if _, err := load(3, broken); !errors.Is(err, broken) {
		f.T.Errorf("got %v, want the input's own error", err)
	}
	f.WantRows("SELECT MAX(n) AS n FROM {seed}", "1199")
}

func checkCancel(s Suite, f *Fixture) {
	if s.SlowQuery == "" {
		f.T.Skip("the suite has no SlowQuery")
	}
	ctx, cancel := context.WithCancel(f.Ctx)
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	if _, err := f.Session().Query(ctx, s.SlowQuery); !errors.Is(err, context.Canceled) {
		f.T.Errorf("got %v, want context.Canceled", err)
	}
}

func checkTransactions(_ Suite, f *Fixture) {
	can := f.Dialect.Capabilities()
	if !can.Transactions {
		f.T.Skip("the warehouse has no transactions")
	}
	orders := f.Orders("orders")
	for _, end := range []string{"rollback", "close"} {
		c := f.Session()
		tx, err := f.Dialect.Begin(f.Ctx, c)
		f.Must(err)
		if can.TransactionalDDL {
			missing, err := f.Dialect.Inspect(f.Ctx, c, f.Relation("missing"))
			f.Must(err)
			f.Want("a missing table", missing, nil)
			changes := []adapters.Change{f.Rename("amount", "INTEGER", "revenue"), f.Add("tax", "INTEGER")}
			f.Must(f.Dialect.Alter(f.Ctx, c, adapters.Alteration{Table: orders, Changes: changes}))
		}
		_, err = c.Exec(f.Ctx, f.SQL("DELETE FROM {orders} WHERE id > 1"))
		f.Must(err)
		if end == "close" {
			f.Must(c.Close())
		} else {
			cancelled, cancel := context.WithCancel(f.Ctx)
			cancel()
			f.Must(tx.Rollback(cancelled))
		}
		f.WantRows("SELECT id, amount FROM {orders}", orderRows)
	}
}

func checkLock(_ Suite, f *Fixture) {
	claim := func(c adapters.Conn, name, build string) (func(), error) {
		return f.Dialect.Lock(f.Ctx, c, adapters.Claim{Relation: f.Relation(name), BuildID: build, Attempt: 1,
			Wait: 100 * time.Millisecond})
	}
	first, second := f.Session(), f.Session()
	release, err := claim(first, "orders", "one")
	f.Must(err)
	if _, err := claim(second, "orders", "two"); !adapters.Transient(err) {
		f.T.Errorf("a second claim gave %v, want a transient error", err)
	}
	releaseOther, err := claim(second, "other", "two")
	f.Must(err)
	releaseOther()
	release()
	_, err = claim(second, "orders", "two")
	f.Must(err)
	f.Must(second.Close())
	release, err = f.Dialect.Lock(f.Ctx, first, adapters.Claim{Relation: f.Relation("orders"), BuildID: "three",
		Wait: time.Minute})
	f.Must(err)
	release()
}

func checkLockTakeover(_ Suite, f *Fixture) {
	orders := f.Orders("orders")
	claim := func(c adapters.Conn, attempt int, wait time.Duration) (func(), error) {
		return f.Dialect.Lock(f.Ctx, c, adapters.Claim{Relation: orders, BuildID: "build", Attempt: attempt, Wait: wait})
	}
	frozen, later := f.Session(), f.Session()
	releaseFrozen, err := claim(frozen, 2, time.Minute)
	f.Must(err)
	if _, err := claim(later, 1, 100*time.Millisecond); !adapters.Transient(err) {
		f.T.Errorf("an earlier attempt got %v, want a transient error", err)
	}
	release, err := claim(later, 3, time.Minute)
	f.Must(err)
	defer release()
	if err := f.DML(frozen, func() error {
		_, err := frozen.Exec(f.Ctx, f.SQL("DELETE FROM {orders} WHERE id > 0"))
		return err
	}); err == nil {
		f.T.Error("the attempt that was given up on could still write")
	}
	releaseFrozen()
	if _, err := claim(f.Session(), 1, 100*time.Millisecond); !adapters.Transient(err) {
		f.T.Errorf("after a stale release a claim got %v, want a transient error", err)
	}
	f.WantRows("SELECT * FROM {orders}", orderRows)
}

func checkCreateRace(_ Suite, f *Fixture) {
	_, _ = f.Conn.Exec(f.Ctx, "DROP SCHEMA "+f.Dialect.Name(f.In))
	f.Want("an empty or missing schema", f.Listing(), "")
	var group errgroup.Group
	for _, c := range []adapters.Conn{f.Session(), f.Session(), f.Session(), f.Session()} {
		group.Go(func() error {
			if err := f.Dialect.CreateSchema(f.Ctx, c, f.Relation("state")); err != nil {
				return err
			}
			return f.Dialect.CreateTable(f.Ctx, c, f.Relation("state"), f.orderColumns())
		})
	}
	f.Must(group.Wait())
	f.Want("tables", f.Listing(), "state")
}
