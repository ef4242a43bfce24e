package web

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/settings"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a served project.
type site struct {
	*httptest.Server
	t    *testing.T
	root string
}

func serve(t *testing.T, root string, tokens Tokens) site {
	server := httptest.NewServer(New(Options{
		Settings: settings.Request{Dir: root, Adapters: []adapters.Adapter{duckdb.Adapter}},
		Tokens:   tokens,
		OpenWarehouse: func(ctx context.Context, cfg *settings.Config) (adapters.Warehouse, error) {
			options, err := cfg.Connection()
			if err != nil {
				return adapters.Warehouse{}, err
			}
			options.ReadOnly = true
			pool, err := duckdb.Adapter.Open(ctx, options)
			return adapters.Warehouse{Pool: pool, Dialect: duckdb.Adapter.Dialect}, err
		},
		Report: func(diag.List) {},
	}))
	t.Cleanup(server.Close)
	return site{server, t, root}
}

const (
	customersPath = "models/customers.sql"
	reportPath    = "models/report.sql"
	customersSQL  = "-- Größe 𝄞\r\nSELECT 1 AS customer_id, 'Ada' AS name\r\n"
	reportSQL     = "\ufeffSELECT '𝄞' AS clef, customer_id FROM customers\nWHERE customer_id > 0\n"
)

func newSite(t *testing.T, tokens Tokens) site {
	s := serve(t, t.TempDir(), tokens)
	s.write("moult.yaml", "")
	s.write(customersPath, customersSQL)
	s.write(reportPath, reportSQL)
	return s
}

func (s site) path(name string) string { return filepath.Join(s.root, name) }

func (s site) write(name, content string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o666))
}

func (s site) holds(name, want string) {
	s.t.Helper()
	if got, err := os.ReadFile(s.path(name)); string(got) != want {
		s.t.Errorf("%s is %q, want %q (%v)", name, got, want, err)
	}
}

func hash(content string) string { return filetx.Hash([]byte(content)) }

// answer has the fields of every route's answer that the tests read.
type answer struct {
	status int
	refactor.Plan
	Error       string
	Diagnostics diag.List
	Columns     []refactor.Column
	Completions []completion
	Content     string
}

type object = map[string]any

// call sends a string as it is and anything else as JSON. Headers are names and values in turn.
func (s site) call(method, target string, body any, headers ...string) (a answer) {
	s.t.Helper()
	data, err := json.Marshal(body)
	if text, raw := body.(string); raw || body == nil {
		data = []byte(text)
	}
	request, requestErr := http.NewRequestWithContext(s.t.Context(), method, s.URL+target, bytes.NewReader(data))
	if err != nil || requestErr != nil {
		s.t.Error(err, requestErr)
		return a
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := s.Client().Do(request)
	if err != nil {
		s.t.Error(err)
		return a
	}
	defer func() { _ = response.Body.Close() }()
	a.status = response.StatusCode
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil || (a.Error == "") != (a.status == http.StatusOK) {
		s.t.Errorf("%s %s: status %d with the error %q: %v", method, target, a.status, a.Error, err)
	}
	return a
}

func (s site) expect(status int, method, target string, body any, headers ...string) answer {
	s.t.Helper()
	a := s.call(method, target, body, headers...)
	if a.status != status {
		s.t.Errorf("%s %s %.200v %v: status %d, want %d: %s", method, target, body, headers, a.status, status, a.Error)
	}
	return a
}

func put(path, content, expected string) object {
	return object{"path": path, "content": content, "expected_hash": expected}
}

func files(each ...object) object { return object{"files": each} }
