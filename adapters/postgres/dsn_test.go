package postgres

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAPasswordIsReadWholeOrRefused(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"@", "/", "?", "#", ":", ",", "=", "&", "[", "]", "word", "5432", "127.0.0.1",
		"?user=", "?host=", "://"})
	rapid.Check(t, func(t *rapid.T) {
		password := "a" + strings.Join(rapid.SliceOfN(pieces, 1, 7).Draw(t, "password"), "")
		tail := rapid.SampledFrom([]string{"", "/shop", ":6000/shop?sslmode=disable"}).Draw(t, "tail")
		for _, written := range []string{password, url.QueryEscape(password)} {
			config, err := parseSettings(target("dsn", "postgres://moult:"+written+"@server.invalid"+tail))
			switch {
			case err != nil && written == url.QueryEscape(password):
				t.Fatalf("%s is refused", written)
			case err == nil && (config.Password != password || config.Host != "server.invalid"):
				t.Fatalf("%s gives the host %s and the password %s", written, config.Host, config.Password)
			}
		}
	})
}

func TestAPasswordOutsideItsPlaceIsRefused(t *testing.T) {
	for _, dsn := range []string{
		"postgres://moult:hunter7@127.0.0.1:1/tail9x@127.0.0.1:2/shop",
		"postgres://moult:hunter7@first,tail9x@127.0.0.1/shop",
		"postgres://127.0.0.1?password=hunter7@tail9x",
		"host=127.0.0.1 dbname=postgres://moult:hunter7@tail9x/shop",
	} {
		_, err := parseSettings(target("dsn", dsn))
		if err == nil || strings.Contains(err.Error(), "hunter7") || strings.Contains(err.Error(), "tail9x") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}
