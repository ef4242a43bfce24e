package snowflake

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
)

// quietDriver keeps the driver from probing cloud metadata addresses, from loading
// a native library out of the temp folder, and from logging errors to the terminal.
// Workload identity asks its own provider, and does not need the probes.
var quietDriver = sync.OnceValue(func() error {
	return errors.Join(os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"), os.Setenv("SF_DISABLE_MINICORE", "true"),
		gosnowflake.GetLogger().SetLogLevel("off"))
})

type pool struct {
	db                 *sql.DB
	config             *gosnowflake.Config
	exempt             cloud.Exemptions
	separateViewGrants bool
}

func open(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	if err := quietDriver(); err != nil {
		return nil, err
	}
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	config.Transporter = transport{cloud.Transport()}
	separate, err := cloud.SeparateViewGrants(settings)
	if err != nil {
		return nil, err
	}
	p := &pool{
		db: cloud.OpenDB(gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, *config)), config: config,
		exempt: cloud.Exemptions(settings.Values[cloud.ExemptKey]), separateViewGrants: separate,
	}
	store := &tickets{Views: cloud.Tickets(newDialect(), p.session)}
	return cloud.Tried(ctx, cloud.Leased(p.db, p.session, store))
}

func (p *pool) session(ctx context.Context) (*session, error) {
	s := &session{exempt: p.exempt, separateViewGrants: p.separateViewGrants}
	s.driver = &standard.Driver{Classify: classify, Type: resultType, Value: plainValue, Reset: s.reset}
	var err error
	cause := cloud.Opening(ctx, func(ctx context.Context) { s.Conn, err = s.driver.Connect(ctx, p.db) })
	_, refused := errors.AsType[cloud.RefusedError](cause)
	switch {
	case err == nil:
		return s, nil
	case ctx.Err() != nil:
		return nil, standard.Cancelled(ctx)
	case cause != nil:
		err = cause
	}
	reason := cloud.Masked(err.Error(), p.config.Password, p.config.Token, p.config.OauthClientSecret)
	if !refused && (cause != nil || adapters.Transient(err)) {
		return nil, standard.Transient("cannot reach Snowflake at %s: %s", p.config.Host, reason)
	}
	return nil, diag.WarehouseUnreachable.Errorf("Snowflake at %s refused the connection: %s", p.config.Host, reason).
		WithHint("Check account, user and the secret, and that the user has the role, the warehouse and the database.")
}

// rowTypeKey holds a *[]columnType that is to receive the columns of a statement's result.
type rowTypeKey struct{}

// transport sends no telemetry, and reads a result's types for Describe: the driver
// does not pass on a timestamp's precision or the parts of a structured type.
type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch path := request.URL.Path; {
	case strings.HasPrefix(path, "/telemetry/"):
		return cloud.Answer(request, success), nil
	case path == "/queries/v1/abort-request" || path == "/session":
		return cloud.Answer(request, t.cleanUp(request)), nil
	}
	response, err := t.base.RoundTrip(request)
	if request.URL.Path == "/session/v1/login-request" || err != nil {
		cloud.Watch(request, response, err)
	}
	types, wanted := request.Context().Value(rowTypeKey{}).(*[]columnType)
	if err != nil || !wanted {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	var reply struct {
		Data struct{ RowType []columnType }
	}
	if json.Unmarshal(body, &reply) == nil && reply.Data.RowType != nil {
		*types = reply.Data.RowType
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

const success = `{"success": true}`

// cleanUp gives a request one try, where the driver would go on for minutes.
func (t transport) cleanUp(request *http.Request) (reply string) {
	ctx, cancel := context.WithTimeout(request.Context(), cleanupTimeout)
	defer cancel()
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return success
	}
	body, err := io.ReadAll(response.Body)
	if errors.Join(err, response.Body.Close()) != nil || response.StatusCode != http.StatusOK {
		return success
	}
	return string(body)
}
