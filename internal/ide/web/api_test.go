package web

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/refactor"
)

const customerID = "/api/rename/references?model=customers&column=customer_id"

func renaming(to string) object {
	return object{"model": "customers", "column": "customer_id", "new_name": to}
}

// planned gives the body that applies a rename.
func (s site) planned(body object) object {
	hashes := object{}
	for _, file := range s.expect(http.StatusOK, "POST", "/api/rename/plan", body).Files {
		hashes[file.Path] = file.Hash
	}
	body["hashes"] = hashes
	return body
}

func TestReferencesCountCodePoints(t *testing.T) {
	found := newSite(t, Tokens{}).expect(http.StatusOK, "GET", customerID, nil)
	var got []string
	for _, site := range found.Sites {
		content := []rune(map[string]string{customersPath: customersSQL, reportPath: reportSQL}[site.Path])
		got = append(got, fmt.Sprintf("%s %d:%d %s %s %s", site.Model, site.Line, site.Col, site.Kind, site.Clause, string(content[site.Start:site.End])))
	}
	want := []string{"customers 2:13 definition select customer_id", "report 1:21 reference select customer_id", "report 2:7 reference where customer_id"}
	if !slices.Equal(got, want) || !slices.Equal(found.Models, []string{"customers", "report"}) || found.Blocked == nil {
		t.Errorf("got %q in %v, blocked by %v", got, found.Models, found.Blocked)
	}
}

func TestPlanWritesNothingAndApplyWritesThePlan(t *testing.T) {
	s := newSite(t, Tokens{})
	renamed := strings.ReplaceAll(reportSQL, "customer_id", "id")
	plan := s.expect(http.StatusOK, "POST", "/api/rename/plan", renaming("id"))
	if want := (refactor.File{Path: reportPath, Content: renamed, Hash: hash(reportSQL)}); len(plan.Edits) != 3 || plan.Files[1] != want {
		t.Errorf("the plan has %v and %v", plan.Edits, plan.Files)
	}
	s.holds(reportPath, reportSQL)
	written := s.expect(http.StatusOK, "POST", "/api/rename/apply", s.planned(renaming("id")))
	if s.holds(reportPath, renamed); len(written.Files) != 2 || written.Files[1].Hash != hash(renamed) {
		t.Errorf("the answer has %v", written.Files)
	}
}

func TestApplyNeedsTheFilesOfThePlan(t *testing.T) {
	s := newSite(t, Tokens{})
	s.expect(http.StatusConflict, "POST", "/api/rename/apply", renaming("id"))
	body := s.planned(renaming("id"))
	s.write(reportPath, reportSQL+"-- later\n")
	s.expect(http.StatusConflict, "POST", "/api/rename/apply", body)
	s.write(reportPath, reportSQL)
	s.write("models/newcomer.sql", "SELECT customer_id FROM customers")
	s.expect(http.StatusConflict, "POST", "/api/rename/apply", body)
	s.holds(customersPath, customersSQL)
}

// The second server stands for another process, which only the file lock keeps out.
func TestOfManyAppliesAtOnceOneWins(t *testing.T) {
	first := newSite(t, Tokens{})
	servers := []site{first, serve(t, first.root, Tokens{})}
	var bodies []object
	for i := range 8 {
		bodies = append(bodies, first.planned(renaming(fmt.Sprint("id", i/2))))
	}
	statuses := make([]int, len(bodies))
	var calls sync.WaitGroup
	for i, body := range bodies {
		calls.Go(func() { statuses[i] = servers[i%2].call("POST", "/api/rename/apply", body).status })
	}
	calls.Wait()
	winner := fmt.Sprint("id", slices.Index(statuses, http.StatusOK)/2)
	if slices.Sort(statuses); !slices.Equal(statuses, []int{200, 409, 409, 409, 409, 409, 409, 409}) {
		t.Errorf("the statuses are %v", statuses)
	}
	first.holds(customersPath, strings.ReplaceAll(customersSQL, "customer_id", winner))
	first.holds(reportPath, strings.ReplaceAll(reportSQL, "customer_id", winner))
}

func TestBlockersNeedForceAndACollisionIsFinal(t *testing.T) {
	s := newSite(t, Tokens{})
	s.write("models/starred.sql", "\nSELECT * FROM customers")
	collision := s.planned(renaming("name"))
	collision["force"] = true
	if got := s.expect(http.StatusUnprocessableEntity, "POST", "/api/rename/apply", collision); got.Blocked[0].Reason != refactor.NameCollision {
		t.Errorf("blocked by %v", got.Blocked)
	}
	body := s.planned(renaming("id"))
	blocked := s.expect(http.StatusUnprocessableEntity, "POST", "/api/rename/apply", body).Blocked
	if len(blocked) != 1 || fmt.Sprintln(blocked[0].Reason, blocked[0].Model, blocked[0].Path, blocked[0].Line) != "select_star starred models/starred.sql 2\n" {
		t.Errorf("blocked by %v", blocked)
	}
	s.holds(customersPath, customersSQL)
	body["force"] = true
	s.expect(http.StatusOK, "POST", "/api/rename/apply", body)
	s.holds(customersPath, strings.ReplaceAll(customersSQL, "customer_id", "id"))
}

func TestAProjectWithErrorsIsSearchedButNotRenamed(t *testing.T) {
	s := newSite(t, Tokens{})
	s.write("models/broken.sql", "MODEL (materialized;\nSELECT customer_id FROM customers")
	s.write("models/empty.sql", "")
	s.write("models/loop.sql", "SELECT customer_id FROM customers, ref('loop')")
	s.expect(http.StatusOK, "GET", customerID, nil)
	for _, model := range []string{"broken", "empty", "loop"} {
		s.expect(http.StatusOK, "GET", "/api/rename/references?column=customer_id&model="+model, nil)
		s.expect(http.StatusOK, "GET", "/api/columns?line=1&col=9&path=models/"+model+".sql", nil)
		s.expect(http.StatusOK, "GET", "/api/lineage?column=customer_id&model="+model, nil)
	}
	if got := s.expect(http.StatusUnprocessableEntity, "POST", "/api/rename/plan", renaming("id")); !strings.Contains(got.Error, "models/broken.sql:1") {
		t.Errorf("the error is %q", got.Error)
	}
}

func TestTheWarehouseSettlesAReferenceAndIsLetGo(t *testing.T) {
	s := newSite(t, Tokens{})
	s.write("models/visited.sql", "SELECT name FROM customers WHERE EXISTS (SELECT 1 FROM visits WHERE visitor = customer_id)")
	if got := s.expect(http.StatusOK, "GET", customerID, nil); len(got.Blocked) != 1 || got.Sites[3].Resolved {
		t.Errorf("got %+v", got.References)
	}
	db, err := sql.Open("duckdb", s.path("warehouse.duckdb"))
	must(t, err)
	_, err = db.Exec("CREATE TABLE visits (visitor INT)")
	must(t, err)
	must(t, db.Close())
	if got := s.expect(http.StatusOK, "GET", customerID, nil); len(got.Blocked) != 0 || !got.Sites[3].Resolved {
		t.Errorf("got %+v", got.References)
	}
}

func TestFilesAreSavedAllOrNone(t *testing.T) {
	s := newSite(t, Tokens{})
	created, edited := put("models/new/a.sql", "SELECT 1", ""), put(customersPath, "SELECT 2", hash(customersSQL))
	s.expect(http.StatusConflict, "PUT", "/api/files", files(created, edited, put(reportPath, "", hash("other"))))
	s.expect(http.StatusConflict, "PUT", "/api/files", files(edited, put(reportPath, "", "")))
	s.expect(http.StatusBadRequest, "PUT", "/api/files", files(edited, edited))
	s.expect(http.StatusBadRequest, "PUT", "/api/files", files(object{"path": customersPath, "expected_hash": hash(customersSQL)}))
	must(t, os.Chmod(s.path(reportPath), 0o444))
	s.expect(http.StatusUnprocessableEntity, "PUT", "/api/files", files(edited, put(reportPath, "", hash(reportSQL))))
	s.holds(customersPath, customersSQL)
	s.expect(http.StatusOK, "PUT", "/api/files", files(created, edited))
	s.holds("models/new/a.sql", "SELECT 1")
	s.holds(customersPath, "SELECT 2")
}

func TestAFileKeepsItsEncoding(t *testing.T) {
	s := newSite(t, Tokens{})
	utf16 := func(ascii string) string { return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }
	s.write(reportPath, utf16("SELECT customer_id FROM customers"))
	s.write("models/old.sql", "\ufeffSELECT customer_id FROM customers -- é")
	s.expect(http.StatusOK, "POST", "/api/rename/apply", s.planned(renaming("id")))
	s.holds("models/old.sql", "\ufeffSELECT id FROM customers -- é")
	content := s.expect(http.StatusOK, "GET", "/api/file?path="+reportPath, nil).Content
	s.expect(http.StatusOK, "PUT", "/api/files", files(put(reportPath, content+" c", hash(utf16("SELECT id FROM customers")))))
	s.holds(reportPath, utf16("SELECT id FROM customers c"))
}

func TestAFileInAnotherEncodingIsNeitherShownNorRewritten(t *testing.T) {
	s := newSite(t, Tokens{})
	const legacy = "SELECT customer_id FROM customers -- caf\xe9"
	s.write(reportPath, legacy)
	s.expect(http.StatusUnprocessableEntity, "GET", "/api/file?path="+reportPath, nil)
	s.expect(http.StatusUnprocessableEntity, "POST", "/api/rename/plan", renaming("id"))
	s.holds(reportPath, legacy)
}

func TestBadRequests(t *testing.T) {
	s := newSite(t, Tokens{})
	for _, body := range []any{
		"", "{", "[]", "null", `{"model": 1}`, `{"model": "customers", "column": "customer_id", "new_name": "id"} {}`,
		"{\"model\": \"customers\", \"column\": \"customer_id\", \"new_name\": \"\xff\"}",
		renaming(""), renaming(" "), renaming("a\nb"), renaming("CUSTOMER_ID"),
	} {
		s.expect(http.StatusBadRequest, "POST", "/api/rename/plan", body)
		s.expect(http.StatusBadRequest, "POST", "/api/rename/apply", body)
	}
	s.expect(http.StatusBadRequest, "GET", "/api/rename/references?model=customers", nil)
	s.expect(http.StatusBadRequest, "GET", "/api/columns?line=0&col=1&path="+reportPath, nil)
	s.expect(http.StatusBadRequest, "PUT", "/api/files", files())
	s.expect(http.StatusNotFound, "GET", "/api/rename/references?model=nobody&column=id", nil)
	s.expect(http.StatusNotFound, "POST", "/api/rename/plan", object{"model": "nobody", "column": "a", "new_name": "b"})
	s.expect(http.StatusNotFound, "GET", "/api/file?path=models/none.sql", nil)
	s.expect(http.StatusNotFound, "GET", "/api/nothing", nil)
	s.expect(http.StatusMethodNotAllowed, "GET", "/api/rename/apply", nil)
	s.expect(http.StatusRequestEntityTooLarge, "PUT", "/api/files", strings.Repeat(" ", maxBody+1))
}

func TestColumnsAtTheCursor(t *testing.T) {
	s := newSite(t, Tokens{})
	s.write("models/last.sql", "MODEL (indexes [n]);\nSELECT customer_id AS n, r.clef FROM report r")
	for place, want := range map[string]string{
		"report.sql&line=1&col=21": "[{customers customer_id} {report customer_id}]",
		"report.sql&line=1&col=20": "[]",
		"report.sql&line=9&col=99": "[]",
		"last.sql&line=1&col=17":   "[{last n}]",
		"last.sql&line=2&col=19":   "[{customers customer_id} {report customer_id}]",
		"last.sql&line=2&col=23":   "[{last n}]",
		"last.sql&line=2&col=26":   "[{report clef} {last clef}]",
	} {
		if got := fmt.Sprint(s.expect(http.StatusOK, "GET", "/api/columns?path=models/"+place, nil).Columns); got != want {
			t.Errorf("%s: got %s, want %s", place, got, want)
		}
	}
}

func TestCheckAndCompletionsKnowTheColumns(t *testing.T) {
	s := newSite(t, Tokens{})
	body := files(put(customersPath, "SELECT 1 AS customer_no", ""))
	body["open"] = []string{reportPath}
	found := s.expect(http.StatusOK, "POST", "/api/check", body).Diagnostics
	if len(found) == 0 || found[0].Code != diag.UnboundColumn || found[0].String() != reportPath+":1:21" || !strings.Contains(found[0].Hint, "customer_no") {
		t.Errorf("got %v", found)
	}
	s.holds(customersPath, customersSQL)
	if got := s.expect(http.StatusOK, "GET", "/api/completions?path="+reportPath, nil).Completions; fmt.Sprint(got) != "[{customers table 0} {customer_id customers 1} {name customers 1}]" {
		t.Errorf("got %v", got)
	}
}
