package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/refactor"
)

const maxBody = 32 << 20

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status  int
	blocked []refactor.Blocker
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{error: diag.BadRequest.Errorf(format, args...), status: status}
}

// statuses holds the status of each diagnostic that is not a 422.
var statuses = map[diag.Code]int{
	diag.BadRequest:    http.StatusBadRequest,
	diag.BadRename:     http.StatusBadRequest,
	diag.FileChanged:   http.StatusConflict,
	diag.WriteFailed:   http.StatusInternalServerError,
	diag.CommandFailed: http.StatusInternalServerError,
}

type failure struct {
	Error       string             `json:"error"`
	Diagnostics diag.List          `json:"diagnostics"`
	Blocked     []refactor.Blocker `json:"blocked"`
}

func respond(w http.ResponseWriter, answer any, err error) {
	status := http.StatusOK
	if err != nil {
		found := diag.From(err, diag.CommandFailed)
		refused, _ := errors.AsType[refusal](err)
		status = cmp.Or(refused.status, statuses[found[0].Code], http.StatusUnprocessableEntity)
		answer = failure{sentences(found), found, append([]refactor.Blocker{}, refused.blocked...)}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the client has gone
}

// sentences puts the first errors of a list in words.
func sentences(found diag.List) string {
	const most = 5
	var lines []string
	for _, d := range found {
		if d.Severity != diag.Error || len(lines) == most {
			continue
		}
		line := d.Message
		if d.Path != "" {
			line = fmt.Sprint(d.Pos, ": ", line)
		}
		if d.Hint != "" {
			line += ". " + d.Hint
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/api/") }

func (s *server) find(w http.ResponseWriter, r *http.Request) (route, error) {
	methods := s.routes[r.URL.Path]
	found, known := methods[r.Method]
	switch {
	case methods == nil:
		return found, refuse(http.StatusNotFound, "there is no route %s", r.URL.Path)
	case !known:
		allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		w.Header().Set("Allow", allowed)
		return found, refuse(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, allowed)
	}
	return found, nil
}

// bufferBody reads the whole body, and puts it back for decode.
func bufferBody(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d MiB", maxBody>>20)
	case err != nil:
		return refuse(http.StatusBadRequest, "the body could not be read: %v", err)
	case !utf8.Valid(body): // the decoder would replace the bytes without a word
		return refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

func (r *request) decode(into any) error {
	decoder := json.NewDecoder(r.Body)
	err := decoder.Decode(into)
	if wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); isType {
		field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return refuse(http.StatusBadRequest, "%s cannot be a JSON %s", cmp.Or(field, "the body"), wrong.Value)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "the body is not JSON: %v", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return refuse(http.StatusBadRequest, "the body goes on after its JSON object")
	}
	return nil
}

func (r *request) param(name string) string { return r.URL.Query().Get(name) }
