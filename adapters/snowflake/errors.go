package snowflake

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
)

const (
	internalError  = 603
	tooManyWaiters = 625
	doesNotExist   = 2003
	cannotPerform  = 2043
	sessionGone    = 390111
	sessionExpired = 390112
	tokenExpired   = 390114
)

var transientNumbers = []int{
	internalError, tooManyWaiters, sessionGone, sessionExpired, tokenExpired,
	gosnowflake.ErrCodeServiceUnavailable, gosnowflake.ErrFailedToPostQuery, gosnowflake.ErrFailedToRenewSession,
	gosnowflake.ErrFailedToGetChunk,
}

var (
	errorPlace = regexp.MustCompile(`\bline (\d+) at position (\d+)`)
	// The driver wraps the error of an Exec in another with the same number.
	errorPrefix = regexp.MustCompile(`^(\d{6}( \(\w+\))?: )+`)
	// Snowflake documents no number for the victim of a deadlock.
	deadlock = regexp.MustCompile(`(?is)abort.*deadlock|deadlock.*abort`)
)

func driverError(err error) *gosnowflake.SnowflakeError {
	failure, _ := errors.AsType[*gosnowflake.SnowflakeError](err)
	return failure
}

func classify(err error, statement string) *adapters.Error {
	cause := driverError(err)
	if cause == nil {
		return nil
	}
	message := errorPrefix.ReplaceAllString(cause.Error(), "")
	failure := &adapters.Error{
		Message:   fmt.Sprintf("%s (error %06d)", strings.ReplaceAll(message, "\n", " "), cause.Number),
		Transient: slices.Contains(transientNumbers, cause.Number) || deadlock.MatchString(message),
		Offset:    -1,
	}
	if place := errorPlace.FindStringSubmatch(message); place != nil {
		failure.Offset = cloud.Offset(statement, cloud.Number(place[1]), cloud.Number(place[2]))
	}
	return failure
}

// isMissing recognises the error for an object that is not there, or may not be seen.
func isMissing(err error) bool {
	cause := driverError(err)
	return cause != nil && (cause.Number == doesNotExist || cause.Number == cannotPerform)
}
