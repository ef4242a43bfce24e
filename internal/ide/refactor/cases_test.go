package refactor

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/native"
)

// A file in testdata holds cases. Each starts with "=== title", then has settings, one a line,
// and then files in txtar's form. «old|new» marks what an edit changes, in a file or its path.
//
//	rename MODEL.COLUMN NEW, or mv MODEL NEW   default: rename t.amount revenue
//	with FLAG ...                              stars, keep
//	on DIALECT                                 default: DuckDB, which must give the same rows afterwards
//	blocked REASON ...                         the files are then those that --force gives
//	refused REASON ..., or error CODE          nothing may change
type testCase struct {
	settings      map[string]string
	before, after map[string]string
}

var marked = regexp.MustCompile(`(?s)«(.*?)\|(.*?)»`)

// usual holds the files that a rename's case has unless it gives its own.
var usual = map[string]string{
	"models/t.sql": "SELECT id, n AS «amount|NEW» FROM (VALUES (1, 10), (2, 20), (3, 20)) AS v(id, n)\n",
	"models/u.sql": "SELECT id, amount, kind FROM (VALUES (1, 10, 'a'), (2, 5, 'b'), (4, 20, 'b')) AS v(id, " +
		"amount, kind)\n",
	"sources/raw.yml": "sources: [{name: raw}]\n",
}

const rawTable = "CREATE TABLE raw AS FROM (VALUES (1, 10, {'amount': 3}), (2, 20, {'amount': 4})) AS v(id, amount, s)"

func parseCase(text string) testCase {
	archive := txtar.Parse([]byte(strings.TrimRight(text, "\n")))
	c := testCase{settings: map[string]string{}, before: map[string]string{}, after: map[string]string{}}
	for line := range strings.Lines(string(archive.Comment)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		c.settings[key] = value
	}
	files := map[string]string{"moult.yaml": "targets: {dev: {adapter: " + cmp.Or(c.settings["on"], "duckdb") + "}}\n"}
	if c.settings["mv"] == "" {
		c.settings["rename"] = cmp.Or(c.settings["rename"], "t.amount revenue")
		subject, name, _ := strings.Cut(c.settings["rename"], " ")
		for path, content := range usual {
			files[path] = strings.ReplaceAll(content, "NEW",
				map[bool]string{true: name, false: "amount"}[subject == "t.amount"])
		}
	}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	for path, content := range files {
		c.before[marked.ReplaceAllString(path, "$1")] = marked.ReplaceAllString(content, "$1")
		c.after[marked.ReplaceAllString(path, "$2")] = marked.ReplaceAllString(content, "$2")
	}
	if c.settings["refused"]+c.settings["error"] != "" {
		c.after = c.before
	}
	return c
}

func (c testCase) plan(t *testing.T, p *native.Project) (Rewrite, error) {
	if model, target, isMove := strings.Cut(c.settings["mv"], " "); isMove {
		move, err := MoveModel(p, model, target)
		if err != nil {
			return Rewrite{}, err
		}
		return move.Rewrite, nil
	}
	subject, name, _ := strings.Cut(c.settings["rename"], " ")
	model, column, err := SplitColumn(p.Project, subject)
	if err != nil {
		return Rewrite{}, err
	}
	with := strings.Fields(c.settings["with"])
	plan, err := Rename(p, nil, Request{model, column, name, slices.Contains(with, "stars"),
		slices.Contains(with, "keep")})
	if err != nil {
		return Rewrite{}, err
	}
	want := c.settings["blocked"] + c.settings["refused"]
	if got := reasons(plan.Blocked); got != want {
		t.Errorf("blocked by %q, want %q\n%s", got, want, plan.Text())
	}
	if (plan.Refusal(false) != nil) != (want != "") || (plan.Refusal(true) != nil) != (c.settings["refused"] != "") {
		t.Errorf("without force: %v\nwith force: %v", plan.Refusal(false), plan.Refusal(true))
	}
	return plan.Rewrite, nil
}

func (c testCase) run(t *testing.T, db database) {
	f := newFolder(t, c.before)
	p := f.load(t)
	rewrite, err := c.plan(t, p)
	if code := diag.From(err, ""); (err != nil || c.settings["error"] != "") &&
		(err == nil || string(code[0].Code) != c.settings["error"]) {
		t.Fatalf("got the error %v, want %q", err, c.settings["error"])
	}
	f.apply(t, rewrite.Changes)
	got := f.files(t)
	if have, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(c.after)); !slices.Equal(have, want) {
		t.Fatalf("the files are %v, want %v", have, want)
	}
	for path, want := range c.after {
		if got[path] != want {
			t.Errorf("%s is\n%s\nwant\n%s", path, got[path], want)
		}
	}
	if len(rewrite.Changes) > 0 && c.settings["on"]+c.settings["blocked"] == "" {
		sameRows(t, db, p, f.load(t))
	}
}

// sameRows compares the models' rows whatever the models are called.
func sameRows(t *testing.T, db database, before, after *native.Project) {
	var all [2][]string
	for i, p := range []*native.Project{before, after} {
		_, err := db.Exec("BEGIN")
		must(t, err)
		results, failure := db.results(p)
		_, err = db.Exec("ROLLBACK")
		must(t, cmp.Or(failure, err))
		for _, r := range results {
			all[i] = append(all[i], strings.Join(r.rows, ";"))
		}
		slices.Sort(all[i])
	}
	if !slices.Equal(all[0], all[1]) {
		t.Errorf("the rows were %q, and are %q", all[0], all[1])
	}
}

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	db := openDatabase(t, rawTable)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		for _, text := range strings.Split("\n"+string(data), "\n=== ")[1:] {
			title, text, _ := strings.Cut(text, "\n")
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+title, func(t *testing.T) {
				parseCase(text).run(t, db)
			})
		}
	}
}
