package cloud

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
)

const (
	dialTimeout  = 5 * time.Second
	idleSessions = 32
	// idleTimeout ends a pooled session before the warehouse would.
	idleTimeout = 5 * time.Minute
)

// Transport is Go's usual one, but gives up on a host within seconds.
func Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.MaxIdleConnsPerHost = idleSessions
	return transport
}

// OpenDB keeps sessions for their next user, since opening one takes up to a second.
func OpenDB(connector driver.Connector) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(idleSessions)
	db.SetConnMaxIdleTime(idleTimeout)
	return db
}

// Tried returns a pool if a session can be opened on it, and otherwise closes the pool.
func Tried(ctx context.Context, p adapters.Pool) (adapters.Pool, error) {
	c, err := p.Connect(ctx)
	if err == nil {
		err = c.Close()
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

type giveUpKey struct{}

// Opening runs connect with a context that Watch can end, since a driver would go
// on trying a host for minutes. The cause is why it was ended, or nil.
func Opening(ctx context.Context, connect func(context.Context)) (cause error) {
	opening, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	connect(context.WithValue(opening, giveUpKey{}, giveUp))
	return context.Cause(opening)
}

// RefusedError is a reply which says that the request itself is wrong.
type RefusedError struct{ Status string }

func (e RefusedError) Error() string { return e.Status }

// Watch ends the Opening that a request is a part of, if the host was not reached or refused it.
func Watch(request *http.Request, response *http.Response, err error) {
	giveUp, opening := request.Context().Value(giveUpKey{}).(context.CancelCauseFunc)
	switch {
	case !opening:
	case err != nil:
		giveUp(err)
	case response.StatusCode/100 == 4 && response.StatusCode != http.StatusTooManyRequests:
		giveUp(RefusedError{response.Status})
	}
}

// Answer is a reply that a transport gives without sending the request.
func Answer(request *http.Request, body string) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body)), Request: request}
}
