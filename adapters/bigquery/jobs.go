package bigquery

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
)

const (
	// callTimeout bounds one call, which the client would repeat for ever.
	callTimeout   = 2 * time.Minute
	cancelTimeout = 10 * time.Second
	// A table takes five updates in ten seconds, so the pauses before this one outlast the limit.
	longestBackOff = 32 * time.Second
	// longestQuery is a little under BigQuery's limit, towards which parameters do not count.
	longestQuery   = 1_000_000
	longestLiteral = 10_000
)

// call makes one call to the API, with a timeout.
func call[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return do(ctx)
}

func (p *pool) query(text string) *bigquery.Query {
	text, parameters := withParameters(text)
	q := p.client.Query(text)
	q.Parameters, q.MaxBytesBilled = parameters, p.maxBytes
	q.ConnectionProperties = []*bigquery.ConnectionProperty{{Key: "time_zone", Value: "UTC"}}
	return q
}

// withParameters takes the long strings out of a statement that is too long.
func withParameters(statement string) (string, []bigquery.QueryParameter) {
	if len(statement) <= longestQuery {
		return statement, nil
	}
	tokens, _ := parse.Lex(statement, syntax)
	var parameters []bigquery.QueryParameter
	for _, token := range slices.Backward(tokens) {
		literal := statement[token.Start:token.End]
		if len(literal) < longestLiteral || literal[0] != '\'' {
			continue
		}
		// Only a literal that moult wrote is sure to be read here as BigQuery would.
		if value := unescaper.Replace(literal[1 : len(literal)-1]); syntax.QuoteString(value) == literal {
			name := "moult_" + strconv.Itoa(len(parameters))
			parameters = append(parameters, bigquery.QueryParameter{Name: name, Value: value})
			statement = statement[:token.Start] + "@" + name + statement[token.End:]
		}
	}
	return statement, parameters
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\r`, "\r")

func (p *pool) dryRun(ctx context.Context, text string) (bigquery.Schema, error) {
	q := p.query(text)
	q.DryRun = true
	job, err := call(ctx, q.Run)
	if err != nil {
		return nil, err
	}
	return queryStatistics(job).Schema, job.LastStatus().Err()
}

func queryStatistics(job *bigquery.Job) *bigquery.QueryStatistics {
	if statistics := job.LastStatus().Statistics; statistics != nil {
		if details, ok := statistics.Details.(*bigquery.QueryStatistics); ok {
			return details
		}
	}
	return &bigquery.QueryStatistics{}
}

func jobPrefix(session string) string { return "moult_" + session + "_" }

// run starts a job and waits for its end. The job's id is ours, so a start that is
// sent twice makes one job, and a fence can find it.
func (s *session) run(
	ctx context.Context, start func(ctx context.Context, id string) (*bigquery.Job, error),
) (*bigquery.Job, error) {
	s.jobs++
	id := jobPrefix(s.id) + strconv.Itoa(s.jobs)
	find := func(ctx context.Context) (*bigquery.Job, error) { return s.client.JobFromID(ctx, id) }
	job, err := start(ctx, id)
	if hasStatus(err, http.StatusConflict) {
		if started, findErr := call(ctx, find); findErr == nil {
			job, err = started, nil
		}
	}
	if err == nil {
		err = await(ctx, job)
	}
	if err == nil {
		return job, job.LastStatus().Err()
	}
	if ctx.Err() != nil {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer cancel()
		if job == nil {
			job, _ = find(stopping)
		}
		if job != nil {
			_ = job.Cancel(stopping)
		}
	}
	return nil, err
}

// await polls, since the client's Wait takes a job that failed at a rate limit for a call to repeat.
func await(ctx context.Context, job *bigquery.Job) error {
	for pause := 100 * time.Millisecond; job.LastStatus() == nil || !job.LastStatus().
		Done(); pause = min(pause*5/4, 2*time.Second) {
		if err := standard.Sleep(ctx, pause); err != nil {
			return err
		}
		if _, err := call(ctx, job.Status); err != nil {
			return err
		}
	}
	return nil
}

// statement runs SQL, again and again while a table's limit on updates stops it.
func (s *session) statement(ctx context.Context, text string) (*bigquery.Job, error) {
	for pause := time.Second; ; pause *= 2 {
		job, err := s.run(ctx, func(ctx context.Context, id string) (*bigquery.Job, error) {
			q := s.query(text)
			q.JobID = id
			return call(ctx, q.Run)
		})
		if !isRateLimit(err) || pause > longestBackOff {
			return job, failure(ctx, err, text)
		}
		if err := standard.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
