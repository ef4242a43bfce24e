package standard

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"time"
)

// Plain turns a driver's value into one of the kinds that adapters.Rows allows.
func Plain(value any) any {
	switch v := value.(type) {
	case nil, bool, int64, float64, string, []byte, json.Number:
		return v
	case time.Time:
		return v.UTC()
	case int, int8, int16, int32:
		return reflect.ValueOf(v).Int()
	case uint, uint8, uint16, uint32, uint64:
		return Plain(new(big.Int).SetUint64(reflect.ValueOf(v).Uint()))
	case *big.Int:
		if v.IsInt64() {
			return v.Int64()
		}
		return json.Number(v.String())
	case float32:
		// By way of its text, 0.1 stays 0.1 and does not become 0.10000000149.
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return wide
	case []any:
		return Map(v, Plain)
	case map[string]any:
		plain := make(map[string]any, len(v))
		for name, field := range v {
			plain[name] = Plain(field)
		}
		return plain
	}
	return fmt.Sprint(value)
}
