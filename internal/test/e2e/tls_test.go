package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"
)

// guarded puts a cluster behind TLS and an API key, as Temporal Cloud is.
func guarded(t *testing.T, c *cluster, key string) *httptest.Server {
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	quiet := log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.address()})
	proxy.Transport, proxy.ErrorLog = transport, quiet
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, quiet
	front.StartTLS()
	t.Cleanup(front.Close)
	return front
}

func testTLSAndAPIKey(t *testing.T, c *cluster) {
	const key = "the-key-5c1d"
	front := guarded(t, c, key)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	trusted := "TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(authority))
	s := newSite(t, ledgerProject).with("MOULT_NAME=guarded", "TEMPORAL_API_KEY="+key,
		"TEMPORAL_ADDRESS="+front.Listener.Addr().String())

	s.run(1, "build").says("M330: .*certificate")
	s = s.with(trusted)
	refused := s.with("TEMPORAL_API_KEY=another-key").run(1, "build")
	refused.says("M330: .*401")
	refused.neverSaid("another-key")

	worker := s.start("worker", "--verbose")
	worker.says("worker started")
	s.run(0, "build", "--verbose").neverSaid(key)
	worker.neverSaid(key)
	s.rows("SELECT entries FROM last", "2")
}
