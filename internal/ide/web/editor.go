// Package web is what `moult serve` serves: the HTTP API for reading, saving and
// refactoring a project's files, and the page that uses it. It keeps no state, so
// every request sees the files as they are.
package web

import (
	"context"
	"net/http"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/settings"
)

// Options is what a server needs.
type Options struct {
	// Settings finds the project's settings, which are read again for each request.
	Settings settings.Request
	Tokens   Tokens
	// OpenWarehouse connects for reading. If that fails, a request goes on with no warehouse.
	OpenWarehouse func(context.Context, *settings.Config) (adapters.Warehouse, error)
	// Report takes what no answer holds: the notice of a write that was undone.
	Report func(diag.List)
}

type server struct {
	Options
	routes map[string]map[string]route
	page   http.Handler
	// files keeps requests that read from seeing a part of this server's write.
	files sync.RWMutex
}

// route answers a request with a value for JSON.
type route struct {
	needs  permission
	answer func(*request) (any, error)
}

// request is an HTTP request to the API, with the project's settings.
type request struct {
	*http.Request
	config  *settings.Config
	granted permission
	// writer is set for a route that writes.
	writer *filetx.Writer
	// warehouse connects when it is first asked for columns.
	warehouse *lineage.Warehouse
}

// New makes the handler of the API and the page.
func New(options Options) http.Handler {
	return &server{Options: options, page: pageHandler(assets), routes: map[string]map[string]route{
		"/api/rename/references": {http.MethodGet: {read, references}},
		"/api/rename/plan":       {http.MethodPost: {read, planRename}},
		"/api/rename/apply":      {http.MethodPost: {write, applyRename}},
		"/api/files":             {http.MethodGet: {read, listFiles}, http.MethodPut: {write, saveFiles}},
		"/api/file":              {http.MethodGet: {read, readFile}},
		"/api/check":             {http.MethodPost: {read, check}},
		"/api/columns":           {http.MethodGet: {read, columnsAt}},
		"/api/completions":       {http.MethodGet: {read, completions}},
		"/api/lineage":           {http.MethodGet: {read, columnLineage}},
	}}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protect(w.Header())
	if err := s.Tokens.checkOrigin(r); err != nil {
		respond(w, nil, err)
	} else if isAPI(r) {
		answer, err := s.call(w, r)
		respond(w, answer, err)
	} else {
		s.page.ServeHTTP(w, r)
	}
}

func (s *server) call(w http.ResponseWriter, r *http.Request) (any, error) {
	granted := s.Tokens.permissionOf(r)
	if granted == none {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return nil, refuse(http.StatusUnauthorized, "send the header Authorization: Bearer with a valid token")
	}
	route, err := s.find(w, r)
	if err != nil {
		return nil, err
	}
	if granted < route.needs {
		return nil, refuse(http.StatusForbidden, "the read token cannot write")
	}
	// A slow sender must not hold the lock.
	if err := bufferBody(w, r); err != nil {
		return nil, err
	}
	cfg, found := settings.Load(s.Settings)
	if err := found.Err(); err != nil {
		return nil, err
	}
	req := &request{Request: r, config: cfg, granted: granted}
	req.warehouse = lineage.NewWarehouse(r.Context(), func() (adapters.Warehouse, error) {
		return s.OpenWarehouse(r.Context(), cfg)
	})
	defer req.warehouse.Close()
	if route.needs == write {
		return s.writing(req, route)
	}
	return s.reading(req, route)
}

func (s *server) reading(r *request, route route) (any, error) {
	s.files.RLock()
	defer s.files.RUnlock()
	undone, err := filetx.Recover(r.Context(), r.config.Root)
	if s.Report(undone); err != nil {
		return nil, err
	}
	return route.answer(r)
}

// writing holds the project's lock from before the files are read until they are written.
func (s *server) writing(r *request, route route) (answer any, err error) {
	s.files.Lock()
	defer s.files.Unlock()
	if r.writer, err = filetx.Lock(r.Context(), r.config.Root); err != nil {
		return nil, err
	}
	defer r.writer.Close()
	s.Report(r.writer.Undone)
	return route.answer(r)
}
