package sqlserver

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

var sqlDriver = &standard.Driver{Classify: classify, Type: typeName, Value: value}

var transientErrors = []int32{
	1204, 1205, 1222, 3960, // locks, a deadlock, a snapshot conflict
	233, 596, 6005, 10053, 10054, 10060, // the session was ended
	10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920, // Azure is busy, or moving the database
}

func classify(err error, _ string) *adapters.Error {
	failure := &adapters.Error{Offset: -1}
	if stream, ok := errors.AsType[mssql.StreamError](err); ok {
		failure.Message, failure.Transient = stream.Error(), true
		return failure
	}
	all := serverErrors(err)
	if len(all) == 0 {
		return nil
	}
	// The server ends a session with an error of this class.
	const fatal = 20
	failure.Message = strings.Join(standard.Map(all,
		func(e mssql.Error) string { return fmt.Sprintf("%s (error %d)", e.Message, e.Number) }), "\n")
	failure.Transient = slices.ContainsFunc(all,
		func(e mssql.Error) bool { return e.Class >= fatal || slices.Contains(transientErrors, e.Number) })
	return failure
}

func serverErrors(err error) []mssql.Error {
	server, ok := errors.AsType[mssql.Error](err)
	if ok && len(server.All) == 0 {
		return []mssql.Error{server}
	}
	return server.All
}

func hasNumber(err error, numbers ...int32) bool {
	return slices.ContainsFunc(serverErrors(err), func(e mssql.Error) bool { return slices.Contains(numbers, e.Number) })
}

// blocked explains the error of a change that a schema-bound view, a computed column or the like stopped.
func blocked(err error) error {
	if hasNumber(err, 3726, 3729, 5074, 15336) {
		return diag.ObjectInTheWay.Errorf("%v", err).
			WithHint("Nothing was changed. Remove what depends on it, build, and create that again.")
	}
	return err
}

func typeName(column *sql.ColumnType) string {
	name := strings.ToLower(column.DatabaseTypeName())
	if precision, scale, ok := column.DecimalSize(); ok && name == "decimal" {
		return fmt.Sprintf("decimal(%d,%d)", precision, scale)
	}
	return name
}

func value(v any, t schema.Type) any {
	switch v := v.(type) {
	case []byte:
		var id mssql.UniqueIdentifier
		switch {
		case t.Kind == schema.Decimal || strings.HasSuffix(t.Text, "money"):
			return json.Number(v)
		case t.Text == "uniqueidentifier" && id.Scan(v) == nil:
			return id.String()
		}
	case time.Time:
		if t.Text == "time" {
			return v.Format("15:04:05.9999999")
		}
	}
	return v
}
