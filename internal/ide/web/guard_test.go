package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moult/moult/internal/base/diag"
)

func TestTokens(t *testing.T) {
	s := newSite(t, Tokens{Read: "look", Write: "touch"})
	save := files(put("models/a.sql", "SELECT 1", ""))
	for _, wrong := range []string{"", "Bearer", "Bearer ", "Bearer loo", "Basic touch", "touch"} {
		s.expect(http.StatusUnauthorized, "GET", customerID, nil, "Authorization", wrong)
		s.expect(http.StatusUnauthorized, "PUT", "/api/files", save, "Authorization", wrong)
	}
	s.expect(http.StatusOK, "GET", customerID, nil, "Authorization", "Bearer look", "Host", "models.test")
	s.expect(http.StatusOK, "POST", "/api/rename/plan", renaming("id"), "Authorization", "bearer look")
	s.expect(http.StatusForbidden, "POST", "/api/rename/apply", renaming("id"), "Authorization", "Bearer look")
	s.expect(http.StatusForbidden, "PUT", "/api/files", save, "Authorization", "Bearer look")
	s.expect(http.StatusOK, "PUT", "/api/files", save, "Authorization", "Bearer touch")
	// A token that is not set is not an empty one.
	serve(t, s.root, Tokens{Read: "look"}).expect(http.StatusUnauthorized, "PUT", "/api/files", save, "Authorization", "Bearer ")
}

// Only the headers differ: every request goes to the test's own server.
func TestWithoutTokensOtherSitesAreRefused(t *testing.T) {
	s := newSite(t, Tokens{})
	port := s.URL[strings.LastIndexByte(s.URL, ':'):]
	for _, host := range []string{"other.test" + port, "localhost.other.test", "127.0.0.1.other.test" + port} {
		s.expect(http.StatusForbidden, "GET", customerID, nil, "Host", host)
		s.expect(http.StatusForbidden, "GET", "/", nil, "Host", host)
	}
	for _, origin := range []string{"http://other.test" + port, "null", "http://localhost:1", "http://127.0.0.1"} {
		s.expect(http.StatusForbidden, "POST", "/api/rename/plan", renaming("id"), "Origin", origin)
	}
	for _, own := range []string{"localhost", "127.0.0.1", "[::1]"} {
		s.expect(http.StatusOK, "POST", "/api/rename/plan", renaming("id"), "Host", own+port, "Origin", "http://"+own+port)
	}
}

// These addresses are refused by their text, before any socket is made.
func TestWithoutTokensItListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "3000"} {
		if _, err := Listen(address, Tokens{}); err == nil || diag.From(err, "")[0].Code != diag.ServeRefused {
			t.Errorf("%s: got %v", address, err)
		}
	}
	listener, err := Listen("127.0.0.1:0", Tokens{})
	must(t, err)
	if _, err := Listen(listener.Addr().String(), Tokens{}); err == nil || !strings.Contains(err.Error(), "--addr") {
		t.Errorf("a port in use: got %v", err)
	}
	must(t, listener.Close())
}

func TestPathsStayAmongTheProjectsFiles(t *testing.T) {
	s, outside := newSite(t, Tokens{}), t.TempDir()
	const text = "SELECT customer_id FROM customers"
	must(t, os.WriteFile(filepath.Join(outside, "a.sql"), []byte(text), 0o666))
	for link, target := range map[string]string{
		"models/out": outside, "metrics/settings.yml": "../moult.yaml", "metrics/dangling.yml": filepath.Join(outside, "new.yml"),
	} {
		must(t, os.MkdirAll(filepath.Dir(s.path(link)), 0o777))
		must(t, os.Symlink(target, s.path(link)))
	}
	for _, path := range []string{
		"moult.yaml", "a.sql", "models/../moult.yaml", "../a.sql", filepath.Join(outside, "a.sql"), "models/a.txt", "models/.hidden/a.sql",
		"models//a.sql", `models/..\a.sql`, "seeds/a.csv", "metrics/a.sql", "models_old/a.sql",
		"models/out/a.sql", "models/out/new.sql", "metrics/settings.yml", "metrics/dangling.yml",
	} {
		s.expect(http.StatusForbidden, "GET", "/api/file?path="+url.QueryEscape(path), nil)
		s.expect(http.StatusForbidden, "PUT", "/api/files", files(put("models/fine.sql", "", ""), put(path, "", "")))
	}
	s.expect(http.StatusForbidden, "POST", "/api/rename/plan", renaming("id"))
	if entries, err := os.ReadDir(outside); err != nil || len(entries) != 1 {
		t.Errorf("the other folder holds %v: %v", entries, err)
	}
	for _, path := range []string{"models/fine.sql", "models/a.yml", "sources/a.yaml", "schemas/a.sql", "metrics/a.yml", "contracts/a.yml"} {
		s.expect(http.StatusOK, "PUT", "/api/files", files(put(path, "", "")))
	}
}

func TestABuildWithoutTheBundleSaysHowToAddIt(t *testing.T) {
	page, err := fs.ReadFile(assets, "assets/unbundled.html")
	must(t, err)
	answer := httptest.NewRecorder()
	pageHandler(fstest.MapFS{"assets/unbundled.html": {Data: page}}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
	if answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), "go generate ./internal/ide/web") {
		t.Errorf("status %d: %s", answer.Code, answer.Body)
	}
}
