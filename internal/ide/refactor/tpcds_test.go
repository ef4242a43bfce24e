package refactor

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
)

// tpcds makes a project of TPC-DS: a model for each table, and one for each query.
func tpcds(t *testing.T, db database) (f folder, columns []Request) {
	files := map[string]string{}
	tables, err := db.run("SELECT table_name || ' ' || string_agg(column_name, ' ' ORDER BY column_index) FROM " +
		"duckdb_columns() WHERE schema_name = 'raw' GROUP BY table_name")
	must(t, err)
	for _, row := range tables.rows {
		table, names, _ := strings.Cut(row, " ")
		files["models/"+table+".sql"] = "SELECT " + strings.ReplaceAll(names, " ", ", ") + " FROM raw." + table
		for column := range strings.FieldsSeq(names) {
			columns = append(columns, Request{Model: table, Column: column, NewName: "new_" + column,
				FollowStars: true})
		}
	}
	queries, err := db.run("SELECT query_nr || ' ' || query FROM tpcds_queries()")
	must(t, err)
	for _, row := range queries.rows {
		number, query, _ := strings.Cut(row, " ")
		files["models/q"+number+".sql"] = query
	}
	if len(tables.rows) != 24 || len(queries.rows) != 99 {
		t.Fatalf("DuckDB gave %d tables and %d queries", len(tables.rows), len(queries.rows))
	}
	return newFolder(t, files), columns
}

func TestTPCDSKeepsItsRowsWhicheverColumnIsRenamed(t *testing.T) {
	db := openDatabase(t, "CREATE SCHEMA raw; CALL dsdgen(sf = 0.01, schema = 'raw')")
	f, columns := tpcds(t, db)
	p := f.load(t)
	for _, m := range p.Models {
		if len(m.Parents) == 0 {
			must(t, db.store("VIEW", m))
		}
	}
	if !long() {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(columns), func(i, j int) {
			columns[i], columns[j] = columns[j], columns[i]
		})
		columns = columns[:20]
	}
	was := map[string]result{}
	edits, compared, withRows := 0, 0, 0
	for _, request := range columns {
		plan, err := Rename(p, nil, request)
		must(t, err)
		if edits += len(plan.Edits); len(plan.Blocked) > 0 {
			t.Errorf("%s", plan.Text())
			continue
		}
		after, _ := compileWith(p, plan.Changes)
		// A query is run unless its text is as it was and lacks the name. TPC-DS matches no columns by name unseen.
		readers := slices.DeleteFunc(slices.Clone(p.Models), func(m *model.Model) bool {
			query := m.Query.SQL()
			return len(m.Parents) == 0 || query == after.Model(m.Name).
				Query.SQL() && !strings.Contains(strings.ToLower(query), request.Column)
		})
		for _, m := range readers {
			if _, known := was[m.Name]; !known {
				was[m.Name], err = db.run(m.Query.SQL())
				must(t, err)
			}
		}
		compareReaders(t, db, after, request, readers, was)
		must(t, db.store("VIEW", p.Model(request.Model)))
		compared += len(readers)
	}
	for _, r := range was {
		withRows += min(len(r.rows), 1)
	}
	t.Logf("%d columns, %d edits, %d results compared; %d of %d queries have rows",
		len(columns), edits, compared, withRows, len(was))
	if edits <= len(columns) || withRows == 0 {
		t.Error("the sample shows nothing")
	}
}

func compareReaders(t *testing.T, db database, after *native.Project, request Request, readers []*model.Model,
	was map[string]result) {
	must(t, db.store("VIEW", after.Model(request.Model)))
	table, err := db.run("FROM " + request.Model + " LIMIT 0")
	must(t, err)
	if slices.Contains(table.columns, request.Column) || !slices.Contains(table.columns, request.NewName) {
		t.Errorf("%+v: the columns are %v", request, table.columns)
	}
	for _, m := range readers {
		if now, err := db.run(after.Model(m.Name).Query.SQL()); err != nil ||
			!slices.Equal(now.rows, was[m.Name].rows) {
			t.Errorf("%+v: %s gives %d rows for %d, or other ones: %v",
				request, m.Name, len(now.rows), len(was[m.Name].rows), err)
		}
	}
}
