package bigquery

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/bigquery"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
)

var (
	rateLimits  = []string{"rateLimitExceeded", "jobRateLimitExceeded"}
	serverFault = []string{"backendError", "internalError", "jobBackendError", "jobInternalError", "tableUnavailable"}
	// These come as invalidQuery, like a mistake in the SQL.
	lostRace   = regexp.MustCompile(`(?i)due to concurrent update|too many DML statements outstanding|transaction is aborted due to concurrent`)
	errorPlace = regexp.MustCompile(`at \[(\d+):(\d+)\]`)
)

// reply is what BigQuery answered to a call, or what a job ended with.
type reply struct {
	status          int
	reason, message string
}

func replyOf(err error) (r reply, answered bool) {
	if job, ok := errors.AsType[*bigquery.Error](err); ok {
		return reply{reason: job.Reason, message: job.Message}, true
	}
	if call, ok := errors.AsType[*googleapi.Error](err); ok {
		r = reply{status: call.Code, message: call.Message}
		if len(call.Errors) > 0 {
			r.reason = call.Errors[0].Reason
		}
		if r.message == "" {
			r.message = http.StatusText(call.Code)
		}
		return r, true
	}
	if token, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return reply{status: token.Response.StatusCode, message: token.Error()}, true
	}
	if token, ok := errors.AsType[*auth.Error](err); ok && token.Response != nil {
		return reply{status: token.Response.StatusCode, message: token.Error()}, true
	}
	return reply{message: err.Error()}, false
}

// failure turns the client's error, if there is one, into an *adapters.Error.
func failure(ctx context.Context, err error, statement string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return standard.Cancelled(ctx)
	}
	r, answered := replyOf(err)
	found := &adapters.Error{Message: strings.TrimSpace(r.message), Offset: -1, Statement: statement, Cause: err}
	found.Transient = r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented ||
		r.status == http.StatusTooManyRequests ||
		slices.Contains(rateLimits, r.reason) || slices.Contains(serverFault, r.reason) || lostRace.MatchString(r.message) ||
		!answered && standard.IsConnectionLoss(err)
	if place := errorPlace.FindStringSubmatch(r.message); place != nil {
		found.Offset = cloud.Offset(statement, cloud.Number(place[1]), cloud.Number(place[2])-1)
	}
	return found
}

func hasStatus(err error, statuses ...int) bool {
	call, ok := errors.AsType[*googleapi.Error](err)
	return ok && slices.Contains(statuses, call.Code)
}

func isMissing(err error) bool { return hasStatus(err, http.StatusNotFound) }

// isRateLimit recognises a job that has ended, with no effect, because a table took too many updates.
func isRateLimit(err error) bool {
	job, ok := errors.AsType[*bigquery.Error](err)
	return ok && (slices.Contains(rateLimits, job.Reason) || strings.Contains(job.Message, "Exceeded rate limits"))
}

// raced recognises a CREATE ... IF NOT EXISTS that met another's.
func raced(err error) bool {
	r, _ := replyOf(err)
	return r.reason == "duplicate" || strings.Contains(r.message, "Already Exists")
}
