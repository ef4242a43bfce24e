package crosscheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

func bindAll(t *testing.T, s suite, check func(t *testing.T, query string, binding *bind.Binding)) {
	for i, query := range s.queries {
		t.Run(fmt.Sprintf("%s/%d", s.name, i+1), func(t *testing.T) {
			binding, err := bind.Bind(query, parse.DuckDB, catalogOf(s.tables))
			if err != nil {
				t.Fatal(err)
			}
			check(t, query, binding)
		})
	}
}

func TestEveryTPCReferenceBindsToOneColumn(t *testing.T) {
	tpch, tpcds := tpcSuites(t)
	for _, s := range []suite{tpch, tpcds} {
		bindAll(t, s, func(t *testing.T, query string, binding *bind.Binding) {
			for _, ref := range binding.Refs {
				if len(ref.Candidates()) != 1 || ref.Column.Assumed {
					t.Errorf("%s at byte %d has %d candidates", ref.Span().Text(query), ref.Name.Start, len(ref.Candidates()))
				}
			}
		})
	}
}

// Every stored column gets a new name that holds its table's, and each query is rewritten
// from its binding alone. DuckDB binds the result only if no reference was missed or misplaced.
func TestDuckDBAcceptsTPCQueriesRewrittenFromTheirBindings(t *testing.T) {
	newName := func(column *bind.Column) string {
		if root := column.Root(); root.Stored {
			return root.Name + "__" + root.Source.Table.Name
		}
		return column.Name
	}
	tpch, tpcds := tpcSuites(t)
	for _, s := range []suite{tpch, tpcds} {
		setup := []string{"CREATE SCHEMA renamed"}
		for table, columns := range s.tables {
			setup = append(setup, fmt.Sprintf("CREATE TABLE renamed.%[1]s AS FROM main.%[1]s AS t(%[2]s__%[1]s)", table, strings.Join(columns, "__"+table+", ")))
		}
		if _, err := s.db.Exec("BEGIN; " + strings.Join(setup, "; ") + "; USE renamed"); err != nil {
			t.Fatal(err)
		}
		bindAll(t, s, func(t *testing.T, query string, binding *bind.Binding) {
			var rewritten strings.Builder
			copied := 0
			for _, ref := range binding.Refs {
				rewritten.WriteString(query[copied:ref.Name.Start] + parse.DuckDB.Quote(newName(ref.Column)))
				copied = ref.Name.End
			}
			_, described, err := s.db.run("DESCRIBE " + rewritten.String() + query[copied:])
			if err != nil || len(described) != len(binding.Output.Columns) {
				t.Fatalf("DuckDB gives %d columns and the binding %d: %v", len(described), len(binding.Output.Columns), err)
			}
			seen := map[string]bool{} // DuckDB may number a repeated name
			for i, column := range binding.Output.Columns {
				if name := newName(column); name != "" && !seen[name] && !strings.EqualFold(name, described[i][0]) {
					t.Errorf("column %d is %s, and DuckDB calls it %s", i+1, name, described[i][0])
				}
				seen[newName(column)] = true
			}
		})
		if _, err := s.db.Exec("USE main; ROLLBACK"); err != nil {
			t.Fatal(err)
		}
	}
}

// One operation is one query, taken from the 99 in turn.
func BenchmarkTPCDS(b *testing.B) {
	_, tpcds := tpcSuites(b)
	catalog := catalogOf(tpcds.tables)
	for _, step := range []struct {
		name string
		run  func(query string) error
	}{
		{"Parse", func(query string) error { _, err := parse.Parse(query, parse.DuckDB); return err }},
		{"ParseAndBind", func(query string) error { _, err := bind.Bind(query, parse.DuckDB, catalog); return err }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := step.run(tpcds.queries[i%len(tpcds.queries)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
