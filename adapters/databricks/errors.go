package databricks

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	dbsqlerr "github.com/databricks/databricks-sql-go/errors"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
)

var (
	// errorClass is the name that Spark puts before a message: [UNRESOLVED_COLUMN.WITH_SUGGESTION].
	errorClass = regexp.MustCompile(`\[([A-Z][A-Z0-9_]+)(?:\.[A-Z0-9_]+)?\] `)
	errorPlace = regexp.MustCompile(`\bline (\d+),? pos (\d+)`)
	// errorEcho starts a copy of the statement, of its plan, or a stack trace.
	errorEcho    = regexp.MustCompile(`;\n|\s*== SQL|\n\s+at `)
	driverPrefix = regexp.MustCompile(`^(databricks: \w+ error: |failed to execute query: |unexpected operation state \w+: |Error running query: |(\[[\w.]+\] )?(\w+\.)+\w+(Exception|Error): )+`)
	serverFault  = regexp.MustCompile(`HTTP status (429|5\d\d)|operation state (CANCELED|CLOSED)_STATE|Invalid OperationHandle`)
)

// concurrentWrite is the SQLSTATE of a Delta commit that lost to another.
const concurrentWrite = "2D521"

func classify(err error, statement string) *adapters.Error {
	text := err.Error()
	failure := &adapters.Error{Message: strings.TrimSpace(driverPrefix.ReplaceAllString(text, "")), Offset: -1}
	if class := errorClass.FindString(text); !strings.Contains(failure.Message, class) {
		failure.Message = class + failure.Message
	}
	if at := errorEcho.FindStringIndex(failure.Message); at != nil {
		failure.Message = failure.Message[:at[0]]
	}
	if place := errorPlace.FindStringSubmatch(text); place != nil {
		failure.Offset = cloud.Offset(statement, cloud.Number(place[1]), cloud.Number(place[2]))
	}
	var state string
	if execution, ok := errors.AsType[dbsqlerr.DBExecutionError](err); ok {
		state = execution.SqlState()
	}
	class := classOf(failure)
	failure.Transient = state == concurrentWrite || strings.HasPrefix(state, "08") ||
		strings.HasPrefix(class, "DELTA_CONCURRENT_") || class == "DELTA_METADATA_CHANGED" ||
		class == "DELTA_PROTOCOL_CHANGED" ||
		class == "" && (isBusy(err) || standard.IsConnectionLoss(err) || serverFault.MatchString(text))
	return failure
}

func classOf(err error) string {
	if failure := adapters.AsError(err); failure != nil {
		if class := errorClass.FindStringSubmatch(failure.Message); class != nil {
			return class[1]
		}
	}
	return ""
}

// isBusy recognises the replies 429 and 503, which compute gives while it starts.
func isBusy(err error) bool {
	failure, ok := errors.AsType[dbsqlerr.DBError](err)
	return ok && failure.IsRetryable()
}

func isMissing(err error) bool {
	return slices.Contains([]string{"TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND"}, classOf(err))
}

// raced recognises a CREATE ... IF NOT EXISTS that met another's.
func raced(err error) bool {
	class := classOf(err)
	return strings.HasPrefix(class, "DELTA_") && adapters.Transient(err) || strings.HasSuffix(class, "_ALREADY_EXISTS") ||
		class == "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION"
}
