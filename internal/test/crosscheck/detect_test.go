package crosscheck

import (
	"database/sql"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/moult/moult/adapters/postgres/postgrestest"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
)

var sampleTables = []string{
	"CREATE TABLE t AS SELECT * FROM (VALUES (1, 7, 2), (2, 5, 9), (3, 1, 4), (4, 8, 1), (5, 2, 6), (6, 0, 8), (7, 4, 3)) v(id, a, b)",
	"CREATE TABLE u AS SELECT * FROM (VALUES (1, 7), (2, 3), (3, 1), (4, 6), (5, 2), (7, 5)) v(id, x)",
}

// upstream is the warehouse that the new query runs on: the old one, or one in which a column of t was renamed.
type upstream struct {
	database
	rename  compare.Rename
	columns []string
}

func newUpstream(t *testing.T, d parse.Dialect, from, to string) upstream {
	u := upstream{rename: compare.Rename{From: from, To: to}, columns: slices.Clone(inputNames)}
	setup := sampleTables
	if from != "" {
		u.columns[slices.Index(u.columns, from)] = to
		setup = append(slices.Clip(setup), "ALTER TABLE t RENAME "+from+" TO "+to)
	}
	if d == parse.Postgres {
		u.database = openPostgres(t, setup)
	} else {
		u.database = mustOpen(t, setup...)
	}
	return u
}

func openPostgres(t *testing.T, setup []string) database {
	db, err := sql.Open("pgx", postgrestest.Shared(t).Database(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	if _, err := db.Exec(strings.Join(setup, "; ")); err != nil {
		t.Fatal(err)
	}
	return database{db}
}

// asTable runs a query as a subquery, where DuckDB numbers repeated names as it does in a table.
func (db database) asTable(query string) (columns []string, rows [][]string, ok bool) {
	columns, rows, err := db.run("SELECT * FROM (" + query + ") q")
	return columns, rows, err == nil && len(slices.Compact(slices.Sorted(slices.Values(columns)))) == len(columns)
}

// project gives rows, as a sorted list, with only the named columns.
func project(columns []string, rows [][]string, names []string) []string {
	projected := make([]string, len(rows))
	for i, row := range rows {
		for _, name := range names {
			projected[i] += row[slices.Index(columns, name)] + ","
		}
	}
	slices.Sort(projected)
	return projected
}

// keptColumns gives the old and the new name of each column that both queries have.
func keptColumns(oldColumns, newColumns []string, renames []compare.Rename) (was, is []string) {
	for _, old := range oldColumns {
		name := old
		for _, rename := range renames {
			if rename.From == name {
				name = rename.To
			}
		}
		if slices.Contains(newColumns, name) {
			was, is = append(was, old), append(is, name)
		}
	}
	return was, is
}

// plainOutputs gives a query's columns if binding alone is sure of them.
func plainOutputs(query string, d parse.Dialect, t []string) (names []string) {
	binding, err := bind.Bind(query, d, catalogOf(map[string][]string{"t": t, "u": {"id", "x"}}))
	if err != nil || binding.Output.Open() {
		return nil
	}
	for _, column := range binding.Output.Columns {
		if column.Name == "" || slices.Contains(names, column.Name) {
			return nil
		}
		names = append(names, column.Name)
	}
	return names
}

// Whenever detection renames a column, or calls an edit no change, both queries
// give the same rows, with each old column under its new name.
func TestARenameNeverChangesTheRows(t *testing.T) {
	for _, d := range []parse.Dialect{parse.DuckDB, parse.Postgres} {
		t.Run(d.String(), func(t *testing.T) { checkGeneratedEdits(t, d) })
	}
}

func checkGeneratedEdits(t *testing.T, d parse.Dialect) {
	edits := 3000
	if os.Getenv("MOULT_TEST_LONG") != "" {
		edits = 100_000
	}
	same := newUpstream(t, d, "", "")
	upstreams := []upstream{same, same, same, same, newUpstream(t, d, "a", "z"), newUpstream(t, d, "b", "p")}
	var renamed, carried, refused int
	for seed := range edits {
		random := rand.New(rand.NewPCG(1, uint64(seed)))
		up, tmpl := pick(random, upstreams...), &template{random: random}
		text := tmpl.query()
		oldSQL, newSQL := tmpl.fill(text, tmpl.slots, false), tmpl.fill(text, tmpl.edit(up.rename.From, up.rename.To), tmpl.chance(25))
		// An upstream rename itself changes the rows of a query that filters by the names of
		// its input's columns, or that goes on using a name which now means another column.
		captured := oldSQL == newSQL && (tmpl.refersTo(up.rename.From) || tmpl.refersTo(up.rename.To))
		if up.rename.From != "" && (captured || strings.Contains(oldSQL, "to_json")) {
			continue
		}
		inputs := []compare.Input{{Name: []string{"t"}, Columns: up.columns}, {Name: []string{"u"}, Columns: []string{"id", "x"}}}
		if up.rename.From != "" {
			inputs[0].Renames = []compare.Rename{up.rename}
		}
		if tmpl.chance(25) {
			inputs[random.IntN(2)].Columns = nil
		}
		judge := func(oldColumns, newColumns []string) (verdict compare.Verdict, claims bool) {
			verdict = compare.Compare(compare.Edit{
				Dialect: d,
				Old:     compare.Query{SQL: oldSQL, Outputs: oldColumns},
				New:     compare.Query{SQL: newSQL, Outputs: newColumns, Inputs: inputs},
			})
			return verdict, len(verdict.Renames) > 0 || !verdict.Changed && up.rename.From == "" && oldSQL != newSQL
		}
		// Running queries is what takes time, and a refusal needs no proof.
		if was, is := plainOutputs(oldSQL, d, inputNames), plainOutputs(newSQL, d, up.columns); was != nil && is != nil {
			if _, claims := judge(was, is); !claims {
				refused++
				continue
			}
		}
		oldColumns, oldRows, ok := same.asTable(oldSQL)
		if !ok {
			continue
		}
		newColumns, newRows, ok := up.asTable(newSQL)
		if !ok {
			continue
		}
		verdict, claims := judge(oldColumns, newColumns)
		switch {
		case verdict.Unparsed:
			t.Fatalf("seed %d: could not parse\n%s\n%s", seed, oldSQL, newSQL)
		case !claims:
			refused++
			continue
		case len(verdict.Renames) > 0 && up.rename.From != "":
			carried++
		case len(verdict.Renames) > 0:
			renamed++
		}

		was, is := keptColumns(oldColumns, newColumns, verdict.Renames)
		// Only a change upstream can add or remove a column of a query that is the same.
		whole := up.rename.From != "" || len(was) == len(oldColumns) && len(is) == len(newColumns)
		if !whole || !slices.Equal(project(oldColumns, oldRows, was), project(newColumns, newRows, is)) && !tiesDecide(same.database, oldSQL) {
			t.Errorf("seed %d, upstream %v, %+v:\n%s\n%v %v\n%s\n%v %v", seed, up.rename, verdict, oldSQL, oldColumns, oldRows, newSQL, newColumns, newRows)
		}
	}
	t.Logf("of %d edits: %d renamed, %d carried, %d refused", edits, renamed, carried, refused)
	if min(renamed, carried, refused) < edits/200 {
		t.Error("the generator hardly reaches one of the verdicts")
	}
}

// tiesDecide reports whether LIMIT cuts through rows that sort alike, so that either may be kept.
func tiesDecide(db database, query string) bool {
	ordered, limited := strings.CutSuffix(query, " LIMIT 3")
	if !limited {
		return false
	}
	columns, _, _ := db.asTable(query)
	breakTies := func(direction string) []string {
		keys := ordered
		for i := range columns {
			keys += ", " + strconv.Itoa(i+1) + direction
		}
		_, rows, _ := db.run(keys + " LIMIT 3")
		return project(columns, rows, columns)
	}
	return !slices.Equal(breakTies(" ASC"), breakTies(" DESC"))
}
