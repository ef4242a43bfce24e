package postgres

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

var timeLayouts = map[uint32]string{
	pgtype.DateOID:        time.DateOnly,
	pgtype.TimestampOID:   time.DateTime,
	pgtype.TimestamptzOID: time.DateTime + "-07",
}

// decode reads a value from the server's text. What Go has no value for, such as
// the date infinity, stays text.
func decode(oid uint32, text string) any {
	var value any
	var err error
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.NameOID:
		return text
	case pgtype.BoolOID:
		return text == "t"
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		value, err = strconv.ParseInt(text, 10, 64)
	case pgtype.Float4OID, pgtype.Float8OID:
		value, err = strconv.ParseFloat(text, 64)
	case pgtype.NumericOID:
		if !json.Valid([]byte(text)) {
			return text
		}
		return json.Number(text)
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		var moment time.Time
		moment, err = parseTime(oid, text)
		value = moment.UTC()
	case pgtype.ByteaOID:
		value, err = hex.DecodeString(strings.TrimPrefix(text, `\x`))
	default:
		return decodeArray(oid, text)
	}
	if err != nil {
		return text
	}
	return value
}

// parseTime keeps the offset of a time with a zone, which may have minutes and seconds.
func parseTime(oid uint32, text string) (moment time.Time, err error) {
	for _, rest := range []string{"", ":00", ":00:00"} {
		if moment, err = time.ParseInLocation(timeLayouts[oid]+rest, text, time.UTC); err == nil {
			break
		}
	}
	return moment, err
}

// read is decode for a value of one of the session's results.
func (s *session) read(oid uint32, text string) any {
	if oid == pgtype.TimestamptzOID && s.pool.keepsOffsets {
		if moment, err := parseTime(oid, text); err == nil {
			return moment
		}
	}
	return decode(oid, text)
}

// A pgtype.Map serves one goroutine at a time.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

func decodeArray(oid uint32, text string) any {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	known, ok := types.TypeForOID(oid)
	if !ok {
		return text
	}
	codec, ok := known.Codec.(*pgtype.ArrayCodec)
	var array pgtype.Array[pgtype.Text]
	if !ok || types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &array) != nil {
		return text
	}
	items := make([]any, len(array.Elements))
	for i, element := range array.Elements {
		if element.Valid {
			items[i] = decode(codec.ElementType.OID, element.String)
		}
	}
	for i := len(array.Dims) - 1; i > 0; i-- {
		var nested []any
		for row := range slices.Chunk(items, int(array.Dims[i].Length)) {
			nested = append(nested, row)
		}
		items = nested
	}
	return items
}

// texts reads a value that is an array of text.
func texts(value any) []string {
	items, _ := value.([]any)
	return standard.Map(items, adapters.Text)
}
