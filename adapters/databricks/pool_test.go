package databricks

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
)

type keys = map[string]string

func withoutVariables(t *testing.T) {
	for _, name := range []string{"HOST", "HTTP_PATH", "TOKEN", "CLIENT_ID", "CLIENT_SECRET"} {
		t.Setenv("DATABRICKS_"+name, "")
	}
}

func TestSettings(t *testing.T) {
	withoutVariables(t)
	want := target{scheme: "https", host: "dbc.example", port: 443, path: "/sql/1?o=7", catalog: "main", token: "s3cret"}
	for _, settings := range []adapters.Settings{
		{Values: keys{"dsn": "token:s3cret@dbc.example:443/sql/1?o=7&catalog=main"}},
		{Values: keys{"host": "https://dbc.example/", "http_path": "/sql/1?o=7", "token": "s3cret"}, Database: "main"},
	} {
		if got, err := parseSettings(settings); got != want || err != nil {
			t.Errorf("%v: got %+v and %v", settings, got, err)
		}
	}
	for _, values := range []keys{
		{}, {"dsn": "token:s3cret/x@dbc.example/sql"}, {"dsn": "token:s3cret%@dbc.example/sql"},
		{"dsn": "http://token:s3cret@dbc.example/sql"},
		{"dsn": "dbc.example/sql"}, {"dsn": "dbc.example/sql", "client_secret": "s3cret"},
		{"dsn": "token:s3cret@dbc.example/sql", "auth": "browser"},
	} {
		_, err := parseSettings(adapters.Settings{Values: values})
		if adaptertest.WantDiagnostic(t, err, diag.WarehouseSetting); strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the secret shows in %v", err)
		}
	}
}

func TestOpenFailsAtOnce(t *testing.T) {
	withoutVariables(t)
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); r.URL.Path == "/oidc/v1/token" && secret == "right" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(`{"access_token": "issued", "token_type": "Bearer"}`))
			return
		}
		if r.URL.Path == "/sql" {
			seen = append(seen, r.Header.Get("Authorization"))
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	try := func(values keys) error {
		values["host"], values["http_path"] = server.URL, "/sql"
		_, err := open(t.Context(), adapters.Settings{Values: values})
		return err
	}
	for _, values := range []keys{{"token": "personal"}, {"client_id": "robot", "client_secret": "right"}, {"client_id": "robot", "client_secret": "wrong"}} {
		adaptertest.WantDiagnostic(t, try(values), diag.WarehouseUnreachable, "401")
	}
	server.Close()
	if got := strings.Join(seen, ", "); got != "Bearer personal, Bearer issued" {
		t.Errorf("the warehouse was shown %s", got)
	}
	if err := try(keys{"token": "personal"}); !adapters.Transient(err) {
		t.Errorf("a closed port gave %v, want a transient error", err)
	}
}

func TestRetryableErrors(t *testing.T) {
	for text, want := range map[string]bool{
		"[DELTA_CONCURRENT_APPEND.WITHOUT_HINT] Files were added":                    true,
		"[DELTA_METADATA_CHANGED] The metadata has been changed":                     true,
		"request error after 1 attempt(s): unexpected HTTP status 502 Bad Gateway":   true,
		"[DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE] Cannot merge":      false,
		"[CAST_INVALID_INPUT] The value 'unexpected HTTP status 503' cannot be cast": false,
	} {
		if got := classify(errors.New(text), ""); got.Transient != want {
			t.Errorf("%s: transient %t", text, got.Transient)
		}
	}
}
