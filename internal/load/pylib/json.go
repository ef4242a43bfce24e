package pylib

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// These bound a value that holds itself, or the same list many times over.
const (
	maxJSONDepth  = 1000
	maxJSONValues = 20_000_000
)

// ToJSON writes v as json.dumps does, with keys in their order. Dates and times are in ISO form, decimals are floats,
// sets and rows are lists, and any other value that JSON lacks is the text that it prints as.
func ToJSON(v jinja.Value) ([]byte, error) {
	budget := maxJSONValues
	plain, err := forJSON(jinja.ValueOf(v), 0, &budget)
	if err != nil {
		return nil, err
	}
	out, err := jinja.JSON(plain, false)
	return []byte(out), err
}

func forJSON(v jinja.Value, depth int, budget *int) (jinja.Value, error) {
	if *budget--; depth > maxJSONDepth || *budget < 0 {
		return nil, errors.New("the value holds itself, or is too large for JSON")
	}
	switch v := v.(type) {
	case nil, bool, int, *big.Int, float64, jinja.Str:
		return v, nil
	case decimal:
		return v.float(), nil
	case dateTime:
		return strings.Replace(v.String(), " ", "T", 1), nil
	case *jinja.Dict:
		out := &jinja.Dict{}
		for key, item := range v.All() {
			item, err := forJSON(item, depth+1, budget)
			if err != nil {
				return nil, err
			}
			if _, isTime := TimeOf(key); isTime {
				key = text(key)
			}
			if err := out.Put(key, item); err != nil {
				return nil, err
			}
		}
		return out, nil
	case jinja.Sequence, *jinja.Set:
		items, err := jinja.Items(v)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = forJSON(items[i], depth+1, budget)
		}
		return jinja.NewList(items...), err
	}
	return jinja.ToStr(v)
}

// FromJSON reads text as json.loads does, except that it refuses NaN and Infinity.
func FromJSON(text string) (jinja.Value, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return nextJSON(decoder), nil
}

// nextJSON reads a value from text that is known to be valid.
func nextJSON(decoder *json.Decoder) jinja.Value {
	token, _ := decoder.Token()
	switch token {
	case json.Delim('['):
		list := jinja.NewList()
		for decoder.More() {
			list.Append(nextJSON(decoder))
		}
		_, _ = decoder.Token()
		return list
	case json.Delim('{'):
		dict := &jinja.Dict{}
		for decoder.More() {
			key := text(nextJSON(decoder))
			dict.Set(key, nextJSON(decoder))
		}
		_, _ = decoder.Token()
		return dict
	}
	if number, ok := token.(json.Number); ok {
		if n, ok := new(big.Int).SetString(string(number), 10); ok {
			return jinja.ValueOf(n)
		}
		f, _ := strconv.ParseFloat(string(number), 64) // infinite if it is out of range
		return f
	}
	return jinja.ValueOf(token)
}
