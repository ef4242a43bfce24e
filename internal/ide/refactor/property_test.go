package refactor

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func long() bool { return os.Getenv("MOULT_TEST_LONG") == "1" }

// numbered matches the name that DuckDB gives the second of two columns of one name.
var numbered = regexp.MustCompile(`[_:]\d+$`)

// project writes models until DuckDB has accepted six.
func (g *generator) project(t *testing.T, db database) map[string]string {
	files := map[string]string{}
	for tries := 0; len(files) < 6; tries++ {
		name, query := fmt.Sprint("m", len(files)), g.values()
		if len(files) >= 2 {
			query = g.query()
		}
		if tries > 2000 {
			t.Fatalf("DuckDB refuses every query, such as %s", query)
		}
		if _, err := db.Exec("CREATE OR REPLACE TABLE " + name + " AS " + query); err != nil {
			continue
		}
		r, err := db.run("FROM " + name)
		must(t, err)
		if len(r.rows) > 0 && len(r.rows) < 30 && !slices.ContainsFunc(r.columns, numbered.MatchString) {
			files["models/"+name+".sql"] = query + "\n"
			g.relations = append(g.relations, relation{name, r.columns})
		}
	}
	return files
}

func listing(files map[string]string) (text string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		text += "-- " + path + " --\n" + files[path]
	}
	return text
}

// checkRename applies a rename unless it is blocked, and compares every model with what it gave.
func checkRename(t *testing.T, db database, f folder, request Request, was map[string]result,
) (plan *Plan, now map[string]result) {
	before := f.files(t)
	fail := func(format string, args ...any) {
		t.Helper()
		t.Fatalf("%+v: %s\nbefore:\n%safter:\n%s", request, fmt.Sprintf(format, args...), listing(before),
			listing(f.files(t)))
	}
	plan, err := Rename(f.load(t), nil, request)
	if err != nil {
		fail("%v", err)
	}
	if len(plan.Blocked) > 0 {
		return plan, nil
	}
	for _, file := range plan.Files {
		f.write(t, file.Path, file.Content)
	}
	if now, err = db.results(f.load(t)); err != nil {
		fail("%v", err)
	}
	for model, r := range was {
		mayChange := model == request.Model || !request.KeepDownstreamNames
		sameName := func(old, is string) bool {
			renamed := old == request.Column && is == request.NewName
			return renamed && mayChange || old == is && (model != request.Model || old != request.Column)
		}
		if !slices.Equal(r.rows, now[model].rows) || !slices.EqualFunc(r.columns, now[model].columns, sameName) {
			fail("%s gave %v, and gives %v", model, r, now[model])
		}
	}
	return plan, now
}

// Each model gives the same rows after a rename, and the same columns too after renaming back.
func TestGeneratedProjectsKeepTheirRows(t *testing.T) {
	projects := 25
	if long() {
		projects = 1000
	}
	db, outcomes, tried := openDatabase(t, ""), map[string]int{}, 0
	for seed := range projects {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 7))}
			files := g.project(t, db)
			was, err := db.results(newFolder(t, files).load(t))
			must(t, err)
			for range 4 {
				subject := g.relations[min(g.IntN(6), g.IntN(6))]
				request := Request{
					Model: subject.from, Column: pick(g, subject.columns...),
					NewName:     pick(g, "fresh", "order", pick(g, sharedNames...), pick(g, sharedNames...)),
					FollowStars: g.chance(90), KeepDownstreamNames: g.chance(20),
				}
				if request.Column != request.NewName {
					outcomes[renameAndBack(t, db, newFolder(t, files), request, was)]++
					tried++
				}
			}
		})
	}
	t.Log(outcomes)
	if outcomes["renamed and back"]*3 < tried {
		t.Errorf("too few renames were made to show anything: %v", outcomes)
	}
}

func renameAndBack(t *testing.T, db database, f folder, request Request, was map[string]result) (outcome string) {
	plan, now := checkRename(t, db, f, request, was)
	if now == nil {
		if !slices.Contains(sharedNames, request.NewName) &&
			strings.Contains(reasons(plan.Blocked), string(NameCollision)) {
			t.Errorf("a name that nothing has collides:\n%s%s", plan.Text(), listing(f.files(t)))
		}
		return string(plan.Blocked[0].Reason)
	}
	request.Column, request.NewName = request.NewName, request.Column
	if _, now = checkRename(t, db, f, request, now); now == nil {
		return "renamed"
	}
	if !maps.EqualFunc(was, now, func(a, b result) bool { return slices.Equal(a.columns, b.columns) }) {
		t.Errorf("%+v did not bring back the columns %v:\n%s", request, was, listing(f.files(t)))
	}
	return "renamed and back"
}
