// Package bigquery is the adapter for BigQuery.
package bigquery

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/bigquery"
	"golang.org/x/oauth2"
	rest "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/option"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Adapter is the adapter bigquery.
var Adapter = adapters.Adapter{
	Name:    "bigquery",
	Dialect: newDialect(),
	Keys: []string{"project", "location", "credentials", "credentials_file", "token", "impersonate",
		"maximum_bytes_billed", "endpoint"},
	Open: open,
}

const (
	openTimeout = 8 * time.Second
	cloudScope  = "https://www.googleapis.com/auth/cloud-platform"
)

type pool struct {
	client *bigquery.Client
	// service reaches what the client has no method for.
	service *rest.Service
	// project holds the datasets of relations that name none. The client's runs the jobs.
	project  string
	maxBytes int64
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	values := settings.Values
	billed := cmp.Or(values["project"], settings.Database)
	if billed == "" {
		return nil, diag.WarehouseSetting.Errorf("the bigquery target names no project").
			WithHint("Set project to the id of a Google Cloud project.")
	}
	maxBytes, err := strconv.ParseInt(cmp.Or(values["maximum_bytes_billed"], "0"), 10, 64)
	if err != nil || maxBytes < 0 {
		return nil, diag.WarehouseSetting.Errorf("maximum_bytes_billed of the bigquery target must be a number of bytes")
	}
	// The credentials go on using this context to refresh themselves.
	lasting := context.WithoutCancel(ctx)
	options, err := clientOptions(lasting, settings)
	if err != nil {
		return nil, err
	}
	p := &pool{project: cmp.Or(settings.Database, billed), maxBytes: maxBytes}
	if p.client, err = bigquery.NewClient(lasting, billed, options...); err == nil {
		p.service, err = rest.NewService(lasting, options...)
	}
	if err != nil {
		return nil, noCredentials(err)
	}
	p.client.Location = values["location"]
	if err := p.try(ctx); err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

func noCredentials(err error) error {
	return diag.WarehouseSetting.Errorf("the bigquery target has no usable credentials: %v", err).
		WithHint("Set credentials_file, or run `gcloud auth application-default login`.")
}

func (p *pool) try(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	_, err := p.dryRun(bounded, "SELECT 1")
	if err = failure(ctx, err, ""); err == nil || ctx.Err() != nil {
		return err
	}
	if adapters.Transient(err) {
		return standard.Transient("cannot reach BigQuery: %v", err)
	}
	return diag.WarehouseUnreachable.Errorf("BigQuery refused the connection: %v", err).
		WithHint("Check project and the credentials, and that their owner has the role BigQuery Job User there.")
}

var credentialTypes = []option.CredentialsType{option.ServiceAccount, option.AuthorizedUser, option.ExternalAccount,
	option.ImpersonatedServiceAccount}

// clientOptions leaves the client to find the machine's default credentials only
// if the target gives none and has no endpoint on this machine.
func clientOptions(ctx context.Context, settings adapters.Settings) (options []option.ClientOption, err error) {
	values := settings.Values
	endpoint, err := url.Parse(values["endpoint"])
	local := err == nil && cloud.IsLoopback(endpoint.Hostname())
	if err != nil || values["endpoint"] != "" && endpoint.Scheme != "https" && !local {
		return nil, diag.WarehouseSetting.Errorf("the endpoint of the bigquery target must be an https address").
			WithHint("Leave it out, unless you use a private or regional endpoint.")
	}
	credentials, err := cloud.Secret(settings, "credentials")
	if err != nil {
		return nil, err
	}
	switch token := values["token"]; {
	case len(credentials) > 0 && token != "":
		return nil, diag.WarehouseSetting.Errorf("the bigquery target has both credentials and a token").
			WithHint("Keep one of them.")
	case len(credentials) > 0:
		var file struct{ Type option.CredentialsType }
		if json.Unmarshal(credentials, &file) != nil || !slices.Contains(credentialTypes, file.Type) {
			return nil, diag.WarehouseSetting.Errorf("the credentials of the bigquery target are no Google credentials file").
				WithHint("Give the JSON of a service account's key, or of a workload identity configuration.")
		}
		options = append(options, option.WithAuthCredentialsJSON(file.Type, credentials))
	case token != "":
		options = append(options, option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})))
	case local:
		options = append(options, option.WithoutAuthentication())
	}
	if account := values["impersonate"]; account != "" {
		source, err := impersonate.CredentialsTokenSource(ctx, impersonate.CredentialsConfig{TargetPrincipal: account,
			Scopes: []string{cloudScope}}, options...)
		if err != nil {
			return nil, noCredentials(err)
		}
		options = []option.ClientOption{option.WithTokenSource(source)}
	}
	if values["endpoint"] != "" {
		options = append(options, option.WithEndpoint(endpoint.Scheme+"://"+endpoint.Host+"/bigquery/v2/"))
	}
	return append(options, option.WithUserAgent("moult"), option.WithTelemetryDisabled()), nil
}

// Connect implements adapters.Pool. BigQuery needs no session: each statement is a job.
func (p *pool) Connect(context.Context) (adapters.Conn, error) {
	return lease.Guard(&session{pool: p, id: lease.NewID(), seenWhole: map[schema.Relation]bool{}}, tickets{p}), nil
}

// Close implements adapters.Pool.
func (p *pool) Close() error { return p.client.Close() }
