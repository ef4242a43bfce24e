package duckdb

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

var sqlDriver = &standard.Driver{Classify: classify, Value: value}

// classify reads an error as errors_as_json writes it, where the place is a number
// and not an echo of the statement.
func classify(err error, statement string) *adapters.Error {
	var cause *driver.Error
	if !errors.As(err, &cause) {
		return nil
	}
	failure := &adapters.Error{Offset: -1}
	var detail struct {
		Type     string `json:"exception_type"`
		Message  string `json:"exception_message"`
		Position string `json:"position"`
		Location string `json:"location"`
	}
	if start := strings.Index(cause.Msg, `{"exception_`); start >= 0 &&
		json.Unmarshal([]byte(cause.Msg[start:]), &detail) == nil {
		failure.Message = detail.Type + " Error: " + strings.TrimSpace(detail.Message)
		// A place of no length lies in the text of a stored view.
		inView := strings.HasSuffix(detail.Location, ",0]") && detail.Type != "Parser"
		if offset, err := strconv.Atoi(detail.Position); err == nil && !inView && offset <= len(statement) {
			failure.Offset = offset
		}
	} else {
		failure.Message, _, _ = strings.Cut(cause.Msg, "\n\nLINE ")
	}
	failure.Transient = isConflict(failure) || cause.Type == driver.ErrorTypeConnection ||
		cause.Type == driver.ErrorTypeNetwork ||
		passingTrouble.MatchString(failure.Message)
	return failure
}

// passingTrouble matches what a catalog server, an object store or MotherDuck
// reports, through an extension, when it is busy or out of reach.
var passingTrouble = regexp.MustCompile(`database is locked|Exceeded the maximum retry count|Connection refused|` +
	`server closed the connection|terminating connection|\(HTTP (429|50[0234])\b|\b(UNAVAILABLE|DEADLINE_EXCEEDED), RPC`)

func isConflict(err error) bool {
	message := strings.ToLower(err.Error())
	return strings.HasPrefix(message, "transaction") && strings.Contains(message, "conflict")
}

func value(v any, t schema.Type) any {
	if t.Text == "JSON" {
		return jsonText(v)
	}
	switch v := v.(type) {
	case driver.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return json.Number(new(big.Rat).SetFrac(v.Value, unit).FloatString(int(v.Scale)))
	case driver.Interval:
		return intervalText(v)
	case driver.UUID:
		return v.String()
	case driver.Union:
		return value(v.Value, schema.Type{})
	case driver.OrderedMap:
		entries, values := map[string]any{}, v.Values()
		for i, key := range v.Keys() {
			entries[fmt.Sprint(value(key, schema.Type{}))] = value(values[i], schema.Type{})
		}
		return entries
	case []byte:
		if t.Text == "UUID" {
			return value(driver.UUID(v), t)
		}
	case time.Time:
		switch t.Text {
		case "TIME":
			return v.Format("15:04:05.999999999")
		case "TIMETZ":
			return v.Format("15:04:05.999999999-07:00")
		}
	case []any:
		var element schema.Type
		if t.Element != nil {
			element = *t.Element
		}
		return standard.Map(v, func(item any) any { return value(item, element) })
	case map[string]any:
		types := map[string]schema.Type{}
		for _, field := range t.Fields {
			types[field.Name] = field.Type
		}
		for name, field := range v {
			v[name] = value(field, types[name])
		}
	}
	return v
}

// jsonText undoes the driver's decoding of a JSON value.
func jsonText(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// intervalText writes an interval as DuckDB prints it.
func intervalText(v driver.Interval) string {
	var parts []string
	for _, part := range []struct {
		count int32
		unit  string
	}{{v.Months / 12, "year"}, {v.Months % 12, "month"}, {v.Days, "day"}} {
		switch part.count {
		case 0:
		case 1, -1:
			parts = append(parts, fmt.Sprint(part.count, " ", part.unit))
		default:
			parts = append(parts, fmt.Sprint(part.count, " ", part.unit, "s"))
		}
	}
	if v.Micros != 0 || len(parts) == 0 {
		sign, micros := "", v.Micros
		if micros < 0 {
			sign, micros = "-", -micros
		}
		const hour = int64(time.Hour / time.Microsecond)
		parts = append(parts, fmt.Sprintf("%s%02d:%s", sign, micros/hour, time.UnixMicro(micros%hour).UTC().
			Format("04:05.999999")))
	}
	return strings.Join(parts, " ")
}
