package adaptertest

import (
	"os"
	"strconv"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Suite is a warehouse, and the few facts about it that no capability gives.
type Suite struct {
	Warehouse adapters.Warehouse
	// Indexes says that the warehouse has indexes and enforces keys.
	Indexes bool
	// Contracts says that Replace makes Storage's Constraints and IndexSpecs. Without, it may refuse them.
	Contracts bool
	// Comments is a query, with %s for a schema's name, for the comments on its relations and their columns.
	// If it is empty, comments are not tested.
	Comments string
	// Lists and Structs say that the warehouse has these types.
	Lists, Structs bool
	// RenamesRepeats says that it gives a result's second id the name id_1.
	RenamesRepeats bool
	// SlowQuery runs for minutes. If it is empty, cancelling is not tested.
	SlowQuery string
	// Reader makes a second role, on a warehouse that has roles and enforces their rights.
	Reader func(f *Fixture) Reader
	// Lookalikes are values of the warehouse's own types that = confuses, or cannot compare.
	Lookalikes []Lookalikes
	// Names replaces AwkwardNames, for a warehouse that forbids some of them.
	Names []string
	// Parallel runs the tests side by side, for a warehouse that is slow to answer.
	Parallel bool
	// Sampled runs a third of the tests, picked by MOULT_TEST_SEED, unless MOULT_TEST_LONG is set. It is for an
	// emulator on which the whole suite takes many minutes.
	Sampled bool
	// Skip gives, by a test's name, why this warehouse or its emulator cannot run the test.
	Skip map[string]string
}

// AwkwardNames are column names that wrong quoting would break.
var AwkwardNames = []string{"two words", `say "hi"`, "it's", "[a]b]", "back`tick", "select", "MixedCase", "a.b",
	`back\slash`, "größe", "$1 ? @p :x", "a;--"}

type check struct {
	name string
	run  func(s Suite, f *Fixture)
}

// Run is the suite that every adapter passes. Each test has a schema of its own.
func Run(t *testing.T, s Suite) {
	if s.Names == nil {
		s.Names = AwkwardNames
	}
	seed, _ := strconv.Atoi(os.Getenv("MOULT_TEST_SEED")) // 0 if it is not set
	for _, group := range [][]check{
		sessionChecks, expressionChecks, relationChecks, alterChecks, mergeChecks, indexChecks, repeatChecks, accessChecks,
		contractChecks, scriptChecks,
	} {
		for i, c := range group {
			t.Run(c.name, func(t *testing.T) {
				if s.Sampled && os.Getenv("MOULT_TEST_LONG") == "" && (i+seed)%3 != 0 {
					t.Skip("not in this seed's sample; MOULT_TEST_LONG=1 runs all")
				}
				if reason, skipped := s.Skip[c.name]; skipped {
					t.Skip(reason)
				}
				if s.Parallel {
					t.Parallel()
				}
				c.run(s, NewFixture(t, s.Warehouse))
			})
		}
	}
}

// Orders makes the table that most tests start from: id and amount, with the
// rows 1,10;2,20;3,NULL.
func (f *Fixture) Orders(name string) schema.Relation {
	f.T.Helper()
	return f.Table(name, f.orderColumns(), []any{1, 10}, []any{2, 20}, []any{3, nil})
}

const orderRows = "1,10;2,20;3,NULL"

func (f *Fixture) orderColumns() []schema.Column {
	return []schema.Column{f.Column("id", "INTEGER"), f.Column("amount", "INTEGER")}
}

// Rename, Add, Drop and Retype make changes to columns with bare names, whose
// types are in DuckDB's spelling.
func (f *Fixture) Rename(name, typ, to string) adapters.Change {
	return adapters.Change{Kind: adapters.Rename, Column: f.Column(name, typ), To: f.Stored(to)}
}

// Add is like Rename.
func (f *Fixture) Add(name, typ string) adapters.Change {
	return adapters.Change{Kind: adapters.Add, Column: f.Column(name, typ)}
}

// Drop is like Rename.
func (f *Fixture) Drop(name, typ string) adapters.Change {
	return adapters.Change{Kind: adapters.Drop, Column: f.Column(name, typ)}
}

// Retype is like Rename.
func (f *Fixture) Retype(name, typ, to string) adapters.Change {
	return adapters.Change{Kind: adapters.Retype, Column: f.Column(name, typ), To: f.Type(to)}
}

// inspect reads a relation that has to exist.
func (f *Fixture) inspect(r schema.Relation) adapters.Table {
	f.T.Helper()
	table, err := f.Dialect.Inspect(f.Ctx, f.Conn, r)
	f.Must(err)
	if table != nil {
		return *table
	}
	f.T.Fatalf("%s is missing", r)
	return adapters.Table{}
}

// wantColumns compares names, and types by what they hold.
func (f *Fixture) wantColumns(got []schema.Column, want ...schema.Column) {
	f.T.Helper()
	f.Want("column names", schema.Names(got), schema.Names(want))
	for i := range min(len(got), len(want)) {
		if fit, _ := schema.Compare(f.Dialect.ParseType(got[i].Type), f.Dialect.ParseType(want[i].Type),
			0); fit != schema.Identical {
			f.T.Errorf("column %s is %s, want %s", got[i].Name, got[i].Type, want[i].Type)
		}
	}
}

// holds evaluates a condition on no table.
func (f *Fixture) holds(condition string) (bool, error) {
	rows, err := f.Conn.Query(f.Ctx, "SELECT CASE WHEN "+condition+" THEN 1 ELSE 0 END AS x")
	return adapters.Int(rows.First()) == 1, err
}
