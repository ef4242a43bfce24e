package cloudtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/sql/schema"
)

// Builds is a warehouse to run whole builds on.
type Builds struct {
	Adapter   adapters.Adapter
	Warehouse adapters.Warehouse
	// Database, if set, is the target's, so that relations have names of three parts.
	Database string
	// Names are awkward names for columns.
	Names []string
	// Narrow and Wide are two of the warehouse's types for numbers.
	Narrow, Wide string
	// Skip gives, by the name of a test, why it is not run.
	Skip map[string]string
}

// Incremental is the header of a model that keeps rows which its source has lost.
const Incremental = "materialized incremental, unique_key id, cursor on_day"

// Run runs each test in a project of its own.
func (b Builds) Run(t *testing.T) {
	for _, test := range []struct {
		name string
		run  func(*Project)
	}{{"Recovery", recovery}, {"AwkwardNames", b.awkwardNames}, {"Materializations", materializations}, {"Moves", moves}} {
		t.Run(test.name, func(t *testing.T) {
			if reason, skipped := b.Skip[test.name]; skipped {
				t.Skip(reason)
			}
			p := NewProject(t, b.Adapter, b.Warehouse)
			if b.Database != "" {
				p.writeTarget(", database: " + b.Database)
			}
			test.run(p)
		})
	}
}

// recovery has a worker die between a rename and its record, and then an audit fail.
func recovery(p *Project) {
	p.Source([3]int{1, 1, 10}, [3]int{2, 2, 20})
	p.Model("orders", Incremental, "id, on_day, amount")
	p.Build()

	p.Source([3]int{3, 3, 30})
	renamed := Incremental + `, columns (revenue (migrate_from amount)), audits [expression (sql "revenue > 0")]`
	p.Model("orders", renamed, "id, on_day, amount AS revenue")
	p.Must(p.Start(p.Plan()).RenameColumns(p.Ctx, apply.Attempt{Model: "orders", Number: 1}))
	const records = "SELECT LOWER(old_column) AS a, LOWER(new_column) AS b, decision FROM {_moult_column_migrations}"
	p.WantRows(records, "")

	next := p.Plan()
	p.Want("the decision", next.Models[0].ColumnMigrations[0].Decision, evolve.AlreadyRenamed)
	p.Must(p.Try(next))
	const rows = "1,2026-01-01,10;2,2026-01-02,20;3,2026-01-03,30"
	p.WantRows("SELECT id, on_day, revenue FROM {orders}", rows)
	p.WantRows(records, "amount,revenue,record")

	p.Source([3]int{3, 3, 31}, [3]int{4, 4, -40})
	p.Model("orders", renamed, "id, on_day, amount AS revenue, amount + 1 AS gross")
	adaptertest.WantDiagnostic(p.T, p.Try(p.Plan()), diag.AuditFailed)
	p.WantRows("SELECT * FROM {orders}", rows)
}

// awkwardNames adds, renames, widens and drops a column of each name.
func (b Builds) awkwardNames(p *Project) {
	named := func(suffix string) (names []string) {
		for _, name := range b.Names {
			names = append(names, p.Dialect.Syntax().Quote(name+suffix))
		}
		return names
	}
	build := func(day int, names []string, typ string) {
		columns := "id, on_day"
		for i, name := range names {
			columns += fmt.Sprintf(", CAST(amount + %d AS %s) AS %s", i, typ, name)
		}
		p.Source([3]int{day, day, 100 * day})
		p.Model("orders", Incremental+", on_schema_change sync_all_columns", columns)
		p.Build()
	}
	build(1, nil, "")
	build(2, named(""), b.Narrow)
	build(3, named(" 2"), b.Narrow)
	build(4, named(" 2"), b.Wide)
	kept := make([]string, len(b.Names))
	for i, name := range named(" 2") {
		kept[i] = fmt.Sprintf("%s = 100 * id + %d", name, i)
	}
	p.WantRows("SELECT id FROM {orders} WHERE "+strings.Join(kept, " AND "), "2;3;4")
	for _, column := range p.Find(p.Relation("orders")).Columns[2:] {
		p.Want("the type of "+column.Name, column.Type, b.Wide)
	}
	build(5, nil, "")
	p.Want("columns", schema.Names(p.Find(p.Relation("orders")).Columns), p.Names("id", "on_day"))
	p.WantRows("SELECT id FROM {orders}", "1;2;3;4;5")
}

func materializations(p *Project) {
	const all, incremental = "id, on_day, amount", "materialized incremental, cursor on_day"
	p.Write("seeds/rates.csv", "code,rate,since\n\"it's ${x}\",1.25,2026-01-01\nb,,\n")
	p.Model("seen", "materialized view", all)
	p.Model("whole", "materialized table, partition_by on_day", all)
	p.Model("appended", incremental+", incremental_strategy append", all)
	p.Model("merged", Incremental+", incremental_strategy merge, cluster_by id", all)
	p.Model("windowed", incremental, all)
	p.Model("grouped", incremental+", replace_key on_day", all)
	p.Model("batched", incremental+", incremental_mode microbatch, batch_size 1d", all)
	p.Model("versions", "materialized snapshot, unique_key id, snapshot_strategy check, check_columns [amount]", "id, amount")
	p.Source([3]int{1, 1, 10}, [3]int{2, 2, 20}, [3]int{5, 2, 50})
	p.Build()
	p.Source([3]int{2, 2, 21}, [3]int{3, 3, 30})
	p.Build()

	p.WantRows("SELECT * FROM {rates}", "b,NULL,NULL;it's ${x},1.25,2026-01-01")
	for model, want := range map[string]string{
		"seen": "2,21;3,30", "whole": "2,21;3,30", "appended": "1,10;2,20;2,21;3,30;5,50", "merged": "1,10;2,21;3,30;5,50",
		"windowed": "1,10;2,21;3,30", "grouped": "1,10;2,21;3,30", "batched": "1,10;2,21;3,30",
		"versions": "1,10;2,20;2,21;3,30;5,50",
	} {
		p.WantRows("SELECT id, amount FROM {"+model+"}", want)
	}
	if listing := p.Listing(); strings.Contains(listing, adapters.StagePrefix) {
		p.T.Errorf("a stage is left: %s", listing)
	}
}

// moves gives a model another name. The rows stay, and a view at the old name shows them.
func moves(p *Project) {
	p.Source([3]int{1, 1, 10})
	p.Model("orders", Incremental, "id, on_day, amount")
	p.Build()
	p.Source([3]int{2, 2, 20})
	p.Must(os.Remove(filepath.Join(p.root, "models", "orders.sql")))
	p.Model("sales", Incremental+", migrate_from orders", "id, on_day, amount")
	p.Build()
	p.WantRows("SELECT id, amount FROM {sales}", "1,10;2,20")
	p.WantRows("SELECT id, amount FROM {orders}", "1,10;2,20")
}
