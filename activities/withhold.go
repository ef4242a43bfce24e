package activities

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
)

// publish makes diagnostics fit for Temporal: they are few and short, and quote no secret and no row.
func (a *Activities) publish(ctx context.Context, s *session, found diag.List) diag.List {
	return a.withhold(ctx, s, bounded(s.config.Secrets.RedactAll(found)))
}

// withhold takes the rows out of diagnostics, in place. The whole form of each goes
// to whoever follows the build, under a key.
func (a *Activities) withhold(ctx context.Context, s *session, found diag.List) diag.List {
	var whole diag.List
	for i, d := range found {
		public := withoutRows(d)
		if public == d {
			continue
		}
		d.Withheld = rand.Text()
		public.Withheld, public.Hint = d.Withheld, strings.TrimSpace(public.Hint+"\n"+withheldHint(d, s.planned()))
		found[i] = public
		whole.Add(d)
	}
	switch {
	case whole == nil:
	case a.source.Withheld != nil:
		a.source.Withheld(whole)
	case s.attached.Load() && s.warehouse.Pool != nil:
		_ = s.withheld().Add(ctx, whole, s.relationsOf(whole)) // the hint then says where to look
	}
	return found
}

func (s *session) withheld() apply.Withheld {
	return apply.Withheld{Warehouse: s.warehouse, Home: s.config.Home(), BuildID: s.buildID}
}

func withheldHint(d diag.Diagnostic, planned bool) string {
	command := "moult build " + d.Model
	switch {
	case !planned:
		command = "moult plan " + d.Model
	case d.Code == diag.AuditFailed && d.Severity != diag.Error:
		command = "moult audit " + d.Model
	}
	return fmt.Sprintf("Values are left out here. `%s` shows them, given the warehouse's credentials.",
		strings.TrimSpace(command))
}

// withheldError shows only its diagnostics, and is retried if its cause is.
type withheldError struct {
	public diag.List
	cause  error
}

func (e withheldError) Error() string   { return e.public.Error() }
func (e withheldError) Unwrap() []error { return []error{e.public, e.cause} }

// withholdError is publish for the error of a session's work.
func (a *Activities) withholdError(ctx context.Context, s *session, err error) error {
	if err == nil || s.config == nil {
		return err
	}
	found, isDiagnostic := diag.Of(err)
	switch {
	case isDiagnostic:
	case adapters.AsError(err) != nil && !adapters.Transient(err) && s.warehouse.Pool != nil && ctx.Err() == nil:
		found = diag.List{diag.StatementFailed.Errorf("a statement failed: %v", err)}
	default:
		found = diag.List{diag.CommandFailed.Errorf("%s", conflictingKey.ReplaceAllString(err.Error(), "key …"))}
	}
	return withheldError{a.publish(ctx, s, found), err}
}
