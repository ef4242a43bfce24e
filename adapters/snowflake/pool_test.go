package snowflake

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/youmark/pkcs8"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
)

type keys = map[string]string

func TestWaysToSignIn(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(key, []byte("phrase"), nil)
	must(t, err)
	root, text := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})
	must(t, os.WriteFile(filepath.Join(root, "key.p8"), text, 0o600))

	for want, values := range map[gosnowflake.AuthType]keys{
		gosnowflake.AuthTypeSnowflake:       {"password": "s3cret @/:?%+"},
		gosnowflake.AuthTypeJwt:             {"private_key_file": "key.p8", "private_key_passphrase": "phrase"},
		gosnowflake.AuthTypePat:             {"token": "s3cret @/:?%+"},
		gosnowflake.AuthTypeOAuth:           {"token": "s3cret", "authenticator": "oauth"},
		gosnowflake.AuthTypeExternalBrowser: {"authenticator": "externalbrowser"},
		gosnowflake.AuthTypeOAuthClientCredentials: {"client_id": "robot", "client_secret": "s3cret",
			"token_url": "https://idp.example/token"},
		gosnowflake.AuthTypeWorkloadIdentityFederation: {"workload_identity_provider": "OIDC"},
	} {
		values["account"], values["user"], values["role"] = "org-shop", "ann@shop.example", "my role"
		config, err := parseSettings(adapters.Settings{Root: root, Values: values, Database: "lower"})
		must(t, err)
		if config.Authenticator != want || config.Host != "org-shop.snowflakecomputing.com" ||
			config.User != values["user"] ||
			config.Password != values["password"] || config.Token != values["token"] || config.Role != "my role" ||
			config.Database != `"lower"` ||
			want == gosnowflake.AuthTypeJwt && !key.Equal(config.PrivateKey) {
			t.Errorf("%v: got %+v", values, config)
		}
	}
	for _, values := range []keys{
		{}, {"account": "a", "user": "u"}, {"dsn": "u:s3cret%@a"},
		{"dsn": "u:s3cret@host.example:80/db?account=a&protocol=http"},
		{"account": "a", "user": "u", "private_key_file": "s3cret"},
		{"account": "a", "user": "u", "private_key": string(text), "private_key_passphrase": "s3cret"},
	} {
		_, err := parseSettings(adapters.Settings{Root: root, Values: values})
		if adaptertest.WantDiagnostic(t, err, diag.WarehouseSetting); strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the secret shows in %v", err)
		}
	}
}

func TestOpenFailsAtOnce(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"success": false, "code": "390100", "message": "Incorrect username or password was specified."}`))
	}))
	settings := adapters.Settings{Values: keys{"dsn": "u:s3cret@" + server.Listener.Addr().String() +
		"/db?account=a&protocol=http"}}
	_, err := open(t.Context(), settings)
	adaptertest.WantDiagnostic(t, err, diag.WarehouseUnreachable, "Incorrect username")
	server.Close()
	if _, err := open(t.Context(), settings); !adapters.Transient(err) {
		t.Errorf("a closed port gave %v, want a transient error", err)
	}
}

func TestACancelledStatementIsAbortedBeforeItsCallReturns(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		ctx, cancel := context.WithCancel(t.Context())
		var aborts atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch r.URL.Path {
			case "/queries/v1/query-request":
				cancel()
				<-r.Context().Done()
			case "/queries/v1/abort-request":
				aborts.Add(1)
				w.WriteHeader(status)
			}
			_, _ = w.Write([]byte(`{"success": true, "data": {"token": "t"}}`))
		}))
		t.Cleanup(server.Close)
		w := adaptertest.Open(t, Adapter, adapters.Settings{Values: keys{"dsn": "u:p@" +
			server.Listener.Addr().String() + "/db?account=a&protocol=http"}})
		c, err := w.Connect(t.Context())
		must(t, err)
		if _, err := c.Exec(ctx, "DELETE FROM t"); !errors.Is(err, context.Canceled) || aborts.Load() != 1 {
			t.Errorf("status %d: got %v after %d aborts", status, err, aborts.Load())
		}
		must(t, c.Close())
	}
}

func TestErrors(t *testing.T) {
	for number, want := range map[int]bool{tooManyWaiters: true, sessionExpired: true, 904: false, 100090: false} {
		failure := classify(&gosnowflake.SnowflakeError{Number: number, SQLState: "42000",
			Message: "error line 2 at position 3\nwhy"}, "SELECT\né, nowhere")
		if failure.Transient != want || failure.Offset != len("SELECT\né, ") {
			t.Errorf("%d: %+v", number, failure)
		}
	}
}
