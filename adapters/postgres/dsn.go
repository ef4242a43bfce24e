package postgres

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/secret"
)

// connectionKeys are libpq's keywords. Each overrides that part of the dsn.
var connectionKeys = []string{"host", "port", "user", "password", "sslmode"}

func parseSettings(settings adapters.Settings) (*pgconn.Config, error) {
	dsn := strings.TrimSpace(settings.Values["dsn"])
	if cmp.Or(dsn, settings.Values["host"], os.Getenv("PGHOST"), os.Getenv("PGSERVICE")) == "" {
		return nil, diag.WarehouseSetting.Errorf("the postgres target names no server").
			WithHint("Set dsn, as in `dsn: ${PROD_DSN}`, or host, user and password.")
	}
	config, err := pgconn.ParseConfig(withOverrides(dsn, settings))
	// The driver's error is not shown, as it quotes the dsn.
	if err != nil || spills(dsn, config) {
		return nil, diag.WarehouseSetting.Errorf("the connection settings of the postgres target cannot be read").
			WithHint("Write the dsn as postgres://user:password@host:5432/database, with any of @ / ? # %% in the password\n" +
				"or a parameter percent-encoded, or give the password under its own key. " +
				"Check port, sslmode and the certificate files too.")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "moult")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelGrace}
	}
	return config, nil
}

func isURL(dsn string) bool {
	return strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://")
}

// spills reports whether a part of a dsn's password would be taken for something
// else, and so come back in an error. A URL of another scheme reads as a keyword.
func spills(dsn string, config *pgconn.Config) bool {
	if strings.Contains(strings.TrimPrefix(config.Host, "@"), "@") || strings.Contains(config.Database, "://") {
		return true
	}
	if !isURL(dsn) {
		keyword, _, _ := strings.Cut(dsn, "=")
		return strings.ContainsAny(keyword, ":/@")
	}
	return secret.PasswordSpillsInLibpq(dsn)
}

var keywordEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func withOverrides(dsn string, settings adapters.Settings) string {
	for _, key := range slices.Concat(connectionKeys, []string{"dbname"}) {
		value := settings.Values[key]
		if key == "dbname" {
			value = settings.Database
		}
		switch escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20"); {
		case value == "":
		case !isURL(dsn):
			dsn += " " + key + "='" + keywordEscaper.Replace(value) + "'"
		case strings.Contains(dsn, "?"):
			dsn += "&" + key + "=" + escaped
		default:
			dsn += "?" + key + "=" + escaped
		}
	}
	return dsn
}
