package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
)

// failure turns the driver's error, if there is one, into an *adapters.Error.
func failure(ctx context.Context, err error, statement string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return standard.Cancelled(ctx)
	}
	result := &adapters.Error{Offset: -1, Statement: statement, Cause: err}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		result.Message, result.Transient = "the connection to PostgreSQL was lost: "+err.Error(), true
		return result
	}
	result.Message, result.Transient = server.Message, isTransient(server)
	if server.Code == lockNotAvailable {
		result.Message += "\nAnother session is using the table. The target's lock_timeout says how long to wait for it."
	}
	for _, more := range []string{server.Detail, server.Hint} {
		// The server's advice to CASCADE would cost the user their views.
		if more != "" && !strings.Contains(more, "CASCADE") {
			result.Message += "\n" + more
		}
	}
	// The server counts characters, from 1.
	position := int32(0)
	for offset := range statement + " " {
		if position++; position == server.Position {
			result.Offset = offset
		}
	}
	return result
}

const (
	lockNotAvailable = "55P03"
	stillDependedOn  = "2BP01"
)

func isTransient(server *pgconn.PgError) bool {
	switch server.Code {
	case "40001", "40P01", lockNotAvailable, // serialization, deadlock
		"53300", "57P01", "57P02", "57P03", // too many sessions; shutting down or starting
		"25P03", "57P05": // idle for too long
		return true
	case "XX000":
		// Another session changed the catalog under this statement.
		return slices.ContainsFunc([]string{"concurrently", "cache lookup failed", "could not open relation with OID"},
			func(words string) bool { return strings.Contains(server.Message, words) })
	}
	// 08P01 is a statement that the protocol cannot carry, such as one with a $1.
	return strings.HasPrefix(server.Code, "08") && server.Code != "08P01"
}

// sqlState is the server's code for an error, or "".
func sqlState(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

// isRefusal reports whether the server understood a statement and would never run it.
func isRefusal(err error) bool { return sqlState(err) != "" && !adapters.Transient(err) }

func connectFailure(ctx context.Context, config *pgconn.Config, err error) error {
	if ctx.Err() != nil {
		return standard.Cancelled(ctx)
	}
	where := fmt.Sprintf("PostgreSQL at %s:%d", config.Host, config.Port)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && !isTransient(server) {
		return diag.WarehouseUnreachable.Errorf("%s refused the connection: %s", where, server.Message).
			WithHint("Check the target's user, password and database.")
	}
	// The driver tries each address, with and without TLS, and the last try says most.
	tries := strings.Split(cause(err).Error(), "\n")
	reason := tries[len(tries)-1]
	if strings.Contains(reason, "refused TLS") || strings.Contains(reason, "x509:") {
		return diag.WarehouseUnreachable.Errorf("cannot connect safely to %s: %s", where, reason).
			WithHint("Check the target's sslmode, and sslrootcert in its dsn.")
	}
	return standard.Transient("cannot reach %s: %s", where, reason)
}

func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// blocked explains the error of a statement that a function, a key or the like stopped.
func blocked(err error) error {
	// 0A000 is how the server refuses to change the type of a column that something uses.
	if code := sqlState(err); code == stillDependedOn || code == "0A000" && strings.Contains(err.Error(), "cannot alter") {
		return diag.ObjectInTheWay.Errorf("%v", err).
			WithHint("Nothing was changed. Remove that object, build, and create it again.")
	}
	return err
}

// isObstacle reports whether err says that a view or another object is in the way.
func isObstacle(err error) bool {
	list, _ := diag.Of(err)
	return len(list) > 0
}
