// Package databricks is the adapter for Delta tables on a Databricks SQL warehouse or cluster.
package databricks

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/secret"
)

// Adapter is the adapter databricks.
var Adapter = adapters.Adapter{
	Name:    "databricks",
	Dialect: newDialect(),
	Keys: []string{"dsn", "host", "http_path", "token", "client_id", "client_secret", "auth", cloud.ExemptKey,
		cloud.ViewGrantsKey},
	Open: open,
}

// target is where to connect, and as whom.
type target struct {
	scheme, host string
	port         int
	path         string
	catalog      string

	token, clientID, clientSecret string
	browser                       bool
}

func (t target) origin() string {
	return t.scheme + "://" + net.JoinHostPort(t.host, strconv.Itoa(t.port))
}

// parseSettings prefers a key to that part of the dsn, and both to the variables
// that Databricks' own tools read.
func parseSettings(settings adapters.Settings) (target, error) {
	values := settings.Values
	dsn, dsnErr := parseAddress(values["dsn"])
	server, hostErr := parseAddress(cmp.Or(values["host"], values["dsn"], os.Getenv("DATABRICKS_HOST")))
	if dsnErr != nil || hostErr != nil || strings.Contains(dsn.Path+dsn.Fragment, "@") ||
		secret.PasswordSpills(values["dsn"]) {
		// The parser's error quotes the dsn, and so the token.
		return target{}, diag.WarehouseSetting.Errorf("the host or dsn of the databricks target cannot be read").
			WithHint("Write host as a name such as dbc-1a2b.cloud.databricks.com, or dsn as token:TOKEN@HOST/HTTP_PATH.")
	}
	query := dsn.Query()
	password, _ := dsn.User.Password()
	if workspace := query.Get("o"); workspace != "" {
		dsn.Path += "?o=" + workspace
	}
	t := target{
		scheme: server.Scheme, host: server.Hostname(), port: cmp.Or(cloud.Number(server.Port()), 443),
		path:         cmp.Or(values["http_path"], dsn.Path, os.Getenv("DATABRICKS_HTTP_PATH")),
		catalog:      cmp.Or(settings.Database, query.Get("catalog")),
		token:        cmp.Or(values["token"], password),
		clientID:     cmp.Or(values["client_id"], query.Get("clientID")),
		clientSecret: cmp.Or(values["client_secret"], query.Get("clientSecret")),
		browser:      values["auth"] == "browser",
	}
	if t.token+t.clientID+t.clientSecret+values["auth"] == "" {
		if t.token = os.Getenv("DATABRICKS_TOKEN"); t.token == "" {
			t.clientID, t.clientSecret = os.Getenv("DATABRICKS_CLIENT_ID"), os.Getenv("DATABRICKS_CLIENT_SECRET")
		}
	}
	return t, t.check(values["auth"])
}

func parseAddress(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	return url.Parse(text)
}

func (t target) check(auth string) error {
	ways := 0
	for _, given := range []bool{t.token != "", t.clientID+t.clientSecret != "", t.browser} {
		if given {
			ways++
		}
	}
	switch {
	case t.host == "" || t.path == "":
		return diag.WarehouseSetting.Errorf("the databricks target needs host and http_path").
			WithHint("Both are under Connection details of the SQL warehouse or cluster.")
	case t.scheme != "https" && (t.scheme != "http" || !cloud.IsLoopback(t.host)):
		return diag.WarehouseSetting.Errorf("the host of the databricks target must be reached by https").
			WithHint("Leave the scheme out. Plain http would show the token to the network.")
	case auth != "" && !t.browser:
		return diag.WarehouseSetting.Errorf("auth of the databricks target can only be browser").
			WithHint("Leave it out to sign in with token, or with client_id and client_secret.")
	case ways != 1 || (t.clientID == "") != (t.clientSecret == ""):
		return diag.WarehouseSetting.Errorf("the databricks target needs exactly one way to sign in").
			WithHint("Set `token: ${DATABRICKS_TOKEN}`, or client_id and client_secret of a service principal, " +
				"or `auth: browser`.")
	}
	return nil
}
