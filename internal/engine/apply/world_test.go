package apply_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/schema"
)

// Models are built in homeSchema or otherSchema, and read tables in the schema src.
const (
	homeSchema  = "shop"
	otherSchema = "marts"
)

// world is a project's folder and an empty warehouse. Its methods end the test at any error.
type world struct {
	database
	t    *testing.T
	ctx  context.Context
	root string
	conn adapters.Conn
	// story is what has been done, for the log of a test that fails.
	story []string
}

func (db database) world(t *testing.T) *world {
	w := &world{database: db, t: t, ctx: context.Background(), root: filepath.Join(t.TempDir(), "shop")}
	var err error
	w.conn, err = db.warehouse.Connect(w.ctx)
	w.must(err)
	t.Cleanup(func() {
		_ = w.conn.Close()
		if t.Failed() {
			t.Log("the story:\n" + strings.Join(w.story, "\n"))
		}
	})
	for _, name := range []string{otherSchema, homeSchema, "src"} {
		w.sql("DROP SCHEMA IF EXISTS " + name + " CASCADE")
	}
	w.sql("CREATE SCHEMA src", "CREATE SCHEMA "+homeSchema, "SET search_path = '"+homeSchema+"'")
	w.settings("dev", "")
	w.story = nil
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if failure := adapters.AsError(err); failure != nil {
		w.t.Fatalf("%v\nin: %s", err, failure.Statement)
	} else if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

// settings writes moult.yaml, with one target and further lines.
func (w *world) settings(target, more string) {
	w.write("moult.yaml", fmt.Sprintf("default_target: %[1]s\ntargets:\n"+
		"  %[1]s: {adapter: %s, schema: %s, concurrency: 1}\n%s\n",
		target, w.adapter.Name, homeSchema, more))
}

func (w *world) write(name, text string) {
	w.t.Helper()
	path := filepath.Join(w.root, name)
	if old, _ := os.ReadFile(path); string(old) != text {
		w.tell("%s: %s", name, strings.ReplaceAll(text, "\n", " "))
		w.must(os.MkdirAll(filepath.Dir(path), 0o777))
		w.must(os.WriteFile(path, []byte(text), 0o666))
	}
}

func modelPath(name string) string { return "models/" + name + ".sql" }

func (w *world) model(name, header, query string) {
	w.t.Helper()
	w.write(modelPath(name), "MODEL ("+header+");\n"+query)
}

// edit replaces old texts by new ones, in turn, in a model's file.
func (w *world) edit(name string, pairs ...string) {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.root, modelPath(name)))
	w.must(err)
	text := string(content)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			w.t.Fatalf("%s has no %q: %s", name, pair[0], text)
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	w.write(modelPath(name), text)
}

// set adds keys to a model's header.
func (w *world) set(name, keys string) {
	w.t.Helper()
	w.edit(name, "MODEL (", "MODEL ("+keys+", ")
}

func (w *world) remove(name string) {
	w.t.Helper()
	w.tell("remove %s", name)
	w.must(os.Remove(filepath.Join(w.root, modelPath(name))))
}

// move gives a model's file another name.
func (w *world) move(from, to string) {
	w.t.Helper()
	w.tell("move %s to %s", from, to)
	w.must(os.Rename(filepath.Join(w.root, modelPath(from)), filepath.Join(w.root, modelPath(to))))
}

func (w *world) load() (*native.Project, error) {
	cfg, found := settings.Load(settings.Request{Dir: w.root, Adapters: []adapters.Adapter{w.adapter}})
	if found.HasErrors() {
		return nil, found
	}
	p, found := native.Load(cfg)
	return p, found.Err()
}

func (w *world) sql(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		w.tell("%s", statement)
		_, err := w.conn.Exec(w.ctx, statement)
		w.must(err)
	}
}

func (w *world) query(query string) adapters.Rows {
	w.t.Helper()
	rows, err := w.conn.Query(w.ctx, query)
	w.must(err)
	return rows
}

// show writes a value as the tests spell it: a time without its zeros, and a build's own time as now.
func show(value any) string {
	if at, ok := value.(time.Time); ok && time.Since(at).Abs() < time.Hour {
		return "now"
	}
	return strings.TrimSuffix(adapters.Show(value, false), " 00:00:00")
}

// lines writes rows in sorted order, as in "1,a;2,b".
func lines(rows adapters.Rows) string {
	all := make([]string, len(rows.Values))
	for i, row := range rows.Values {
		cells := make([]string, len(row))
		for j, value := range row {
			cells[j] = show(value)
		}
		all[i] = strings.Join(cells, ",")
	}
	slices.Sort(all)
	return strings.Join(all, ";")
}

func (w *world) rows(query string) string {
	w.t.Helper()
	return lines(w.query(query))
}

func (w *world) want(query, rows string) {
	w.t.Helper()
	w.equal(query, w.rows(query), rows)
}

func (w *world) equal(what, got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s\n got: %s\nwant: %s", what, got, want)
	}
}

func (w *world) wantColumns(table, names string) {
	w.t.Helper()
	columns := schema.Names(w.query("SELECT * FROM " + table).Columns)
	w.equal("the columns of "+table, strings.Join(slices.Sorted(slices.Values(columns)), ","), names)
}

// relations lists what is stored, by name, without the state tables.
func (w *world) relations() (all []adapters.Table) {
	w.t.Helper()
	for _, in := range []string{otherSchema, homeSchema} {
		tables, err := w.warehouse.Dialect.Catalog(w.ctx, w.conn, schema.Relation{Schema: in})
		w.must(err)
		for _, table := range tables {
			table.Relation = schema.Relation{Schema: in, Name: table.Relation.Name}
			all = append(all, table)
		}
	}
	slices.SortFunc(all, func(a, b adapters.Table) int {
		return strings.Compare(a.Relation.String(), b.Relation.String())
	})
	stateTables := []string{"relations", "column_migrations", "receipts", "schemas", "runs", "plans", "locks",
		"corrections"}
	return slices.DeleteFunc(all, func(table adapters.Table) bool {
		name, ours := strings.CutPrefix(table.Relation.Name, "_moult_")
		return ours && slices.Contains(stateTables, name)
	})
}

const archivePrefix = "_moult_archive__"

// archives gives the quoted names of a table's archives, oldest first.
func (w *world) archives(table string) (names []string) {
	w.t.Helper()
	for _, stored := range w.relations() {
		if strings.HasPrefix(stored.Relation.Name, archivePrefix+table+"__") {
			names = append(names, w.warehouse.Dialect.Name(stored.Relation))
		}
	}
	return names
}

// wantArchives checks some columns of each of a table's archives.
func (w *world) wantArchives(table, columns string, rows ...string) {
	w.t.Helper()
	var got []string
	for _, name := range w.archives(table) {
		got = append(got, w.rows("SELECT "+columns+" FROM "+name))
	}
	w.equal("the archives of "+table, fmt.Sprintf("%q", got), fmt.Sprintf("%q", rows))
}

const rowsLabel = " rows="

// contents describes each relation in a line. Neither the order of columns nor an archive's stamp or build shows.
func (w *world) contents() (all []string) {
	w.t.Helper()
	for _, table := range w.relations() {
		name, types := table.Relation.String(), map[string]string{}
		if strings.Contains(name, archivePrefix) {
			name = name[:strings.LastIndex(name, "__")]
		}
		for _, column := range table.Columns {
			if column.Name != "_moult_build" {
				types[w.warehouse.Dialect.Syntax().Quote(column.Name)] = column.Type
			}
		}
		list := strings.Join(slices.Sorted(maps.Keys(types)), ", ")
		rows := w.rows("SELECT " + list + " FROM " + w.warehouse.Dialect.Name(table.Relation))
		all = append(all, fmt.Sprintf("%s view=%t %v indexes=%v%s", name, table.View, types, table.Indexes, rowsLabel+rows))
	}
	return all
}
