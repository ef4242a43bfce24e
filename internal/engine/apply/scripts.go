package apply

import (
	"context"
	"regexp"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/script"
)

// userScripts runs a user's own statements in one attempt's session, and knows what they have done there.
type userScripts struct {
	model.Catalog
	tracker script.Tracker
	// gaveRows is set once SQL may have been made of a value from the warehouse.
	gaveRows bool
	// settings holds the statements that have changed a setting outside the write's transaction.
	settings []string
	// These say what has run already, for planning a model late, and has not been rolled back.
	ranFirstHooks, ranHeader bool
}

func newUserScripts(catalog model.Catalog, syntax parse.Dialect) *userScripts {
	return &userScripts{Catalog: catalog, tracker: script.Tracker{Syntax: syntax}}
}

// statementFunc decides how one statement is run, if at all.
type statementFunc func(ctx context.Context, text string, statement script.Statement, run func() error) error

// watch gives a catalog whose statements each pass through a function on their way to another catalog.
func (u *userScripts) watch(catalog model.Catalog, each statementFunc) *watchedCatalog {
	return &watchedCatalog{Catalog: catalog, scripts: u, each: each}
}

type watchedCatalog struct {
	model.Catalog
	scripts *userScripts
	// each may be nil.
	each statementFunc
	// ran is set by any statement, and lasting by one that may outlive the session. Even a query may call a
	// function that writes.
	ran, lasting bool
	// session holds the statements that have changed only the session.
	session []string
	// refused is set if a statement has failed for being in a transaction.
	refused bool
}

func (c *watchedCatalog) Run(ctx context.Context, sql string) (rows model.Rows, err error) {
	for _, text := range adapters.SplitScript(sql, c.scripts.tracker.Syntax) {
		statement := c.scripts.tracker.Classify(text)
		if statement.Effect == script.Transaction {
			continue
		}
		if c.ran = true; statement.Effect == script.Session {
			c.session = append(c.session, text)
		} else {
			c.lasting = true
		}
		run := func() (err error) {
			rows, err = c.Catalog.Run(ctx, text)
			c.scripts.gaveRows = c.scripts.gaveRows || len(rows.Values) > 0
			return err
		}
		if rows = (model.Rows{}); c.each == nil {
			err = run()
		} else {
			err = c.each(ctx, text, statement, run)
		}
		if err != nil {
			c.refused = refusesTransaction(ctx, err) || (statement.Alone && adapters.Rejection(ctx, err) != nil)
			return model.Rows{}, err
		}
	}
	return rows, nil
}

var aboutTransaction = regexp.MustCompile(`(?i)inside a transaction|transaction (block|termination|local)|` +
	`single transaction|TransactionContext Error`)

// refusesTransaction reports whether a statement might succeed outside a transaction.
func refusesTransaction(ctx context.Context, err error) bool {
	failure := adapters.Rejection(ctx, err)
	return failure != nil && aboutTransaction.MatchString(failure.Message) && !aborted.MatchString(failure.Message)
}

var aborted = regexp.MustCompile(`(?i)transaction is aborted`)

// withholdMessages moves the warehouse's words to where a row may stand, as they may quote SQL that has one in it.
func withholdMessages(err error) error {
	found, ok := diag.Of(err)
	if !ok || Transient(err) {
		return err
	}
	found = slices.Clone(found)
	for i, d := range found {
		if slices.Contains([]diag.Code{diag.StatementFailed, diag.HookFailed, diag.QueryRejected}, d.Code) {
			found[i] = plan.WithMessageAsRows(d)
		}
	}
	return found
}
