package databricks

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	dbsql "github.com/databricks/databricks-sql-go"
	"github.com/databricks/databricks-sql-go/auth/oauth/u2m"
	"github.com/rs/zerolog"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
)

const (
	// startTimeout is how long a stopped warehouse or cluster may take to start.
	startTimeout   = 15 * time.Minute
	browserTimeout = 2 * time.Minute
	tokenTimeout   = 15 * time.Second
)

// The driver would log failed statements, and their values, to the terminal.
var quietDriver = sync.OnceFunc(func() {
	if os.Getenv("DATABRICKS_LOG_LEVEL") == "" {
		zerolog.SetGlobalLevel(zerolog.Disabled)
	}
})

type pool struct {
	db                 *sql.DB
	target             target
	exempt             cloud.Exemptions
	separateViewGrants bool
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	t, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	quietDriver()
	path, _, _ := strings.Cut(t.path, "?")
	transport := &transport{base: cloud.Transport(), path: "/" + strings.TrimPrefix(path, "/")}
	options := []dbsql.ConnOption{
		dbsql.WithServerHostname(t.scheme + "://" + t.host), dbsql.WithPort(t.port), dbsql.WithHTTPPath(t.path),
		dbsql.WithInitialNamespace(t.catalog, ""),
		dbsql.WithUserAgentEntry("moult"), dbsql.WithCloudFetch(false), dbsql.WithTransport(transport),
		dbsql.WithAccessToken(t.token),
	}
	switch {
	case t.browser:
		browser, err := u2m.NewAuthenticator(t.host, browserTimeout)
		if err != nil {
			return nil, diag.WarehouseUnreachable.Errorf("cannot sign in to %s with a browser: %v", t.host, err)
		}
		options = append(options, dbsql.WithAuthenticator(browser))
	case t.clientID != "":
		transport.base = &oauth2.Transport{Base: transport.base, Source: servicePrincipal(t)}
	}
	connector, err := dbsql.NewConnector(options...)
	if err != nil {
		return nil, err
	}
	separate, err := cloud.SeparateViewGrants(settings)
	if err != nil {
		return nil, err
	}
	p := &pool{
		db: cloud.OpenDB(inUTC{connector}), target: t,
		exempt: cloud.Exemptions(settings.Values[cloud.ExemptKey]), separateViewGrants: separate,
	}
	return cloud.Tried(ctx, cloud.Leased(p.db, p.session, tickets{cloud.Tickets(newDialect(), p.session)}))
}

// inUTC sets the time zone by the one way that warehouses and clusters share.
type inUTC struct{ driver.Connector }

func (c inUTC) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, "SET TIME ZONE 'UTC'", nil); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func servicePrincipal(t target) oauth2.TokenSource {
	config := clientcredentials.Config{
		ClientID: t.clientID, ClientSecret: t.clientSecret, Scopes: []string{"all-apis"},
		TokenURL: t.origin() + "/oidc/v1/token", AuthStyle: oauth2.AuthStyleInHeader,
	}
	client := &http.Client{Transport: cloud.Transport(), Timeout: tokenTimeout}
	return config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, client))
}

// session waits for compute that is starting, and for nothing else.
func (p *pool) session(ctx context.Context) (*session, error) {
	s := &session{id: lease.NewID(), exempt: p.exempt, separateViewGrants: p.separateViewGrants}
	sessions := &standard.Driver{Classify: classify, Value: plainValue, Reset: s.reset}
	for deadline := time.Now().Add(startTimeout); ; {
		var err error
		cause := cloud.Opening(ctx, func(ctx context.Context) { s.Conn, err = sessions.Connect(ctx, p.db) })
		switch {
		case err == nil:
			return s, nil
		case ctx.Err() != nil:
			return nil, standard.Cancelled(ctx)
		case cause != nil:
			return nil, p.unreachable(cause)
		case !isBusy(err) || time.Now().After(deadline):
			return nil, err
		}
	}
}

func (p *pool) unreachable(cause error) error {
	t := p.target
	reason := cloud.Masked(cause.Error(), t.token, t.clientSecret)
	denied, _ := errors.AsType[*oauth2.RetrieveError](cause)
	if _, refused := errors.AsType[cloud.RefusedError](cause); refused || denied != nil &&
		denied.Response.StatusCode < http.StatusInternalServerError {
		return diag.WarehouseUnreachable.Errorf("Databricks at %s refused the connection: %s", t.host, reason).
			WithHint("Check http_path, that the token or secret is valid, and that its owner may use that warehouse or cluster.")
	}
	return standard.Transient("cannot reach Databricks at %s: %s", t.host, reason)
}

// transport lets only statements through. The driver has no option that turns its
// telemetry off, but sends none unless a flag that it fetches says so.
type transport struct {
	base http.RoundTripper
	path string
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != t.path {
		return cloud.Answer(request, "{}"), nil
	}
	response, err := t.base.RoundTrip(request)
	cloud.Watch(request, response, err)
	if err != nil || slices.Contains([]int{http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable},
		response.StatusCode) {
		return response, err
	}
	// Given such a reply, the driver has net/http write a complaint to the terminal.
	_ = response.Body.Close()
	return nil, fmt.Errorf("unexpected HTTP status %s %s", response.Status, response.Header.Get("X-Databricks-Reason-Phrase"))
}
