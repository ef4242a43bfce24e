package artifact

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// object is a JSON object whose members are made as they are written.
type object iter.Seq2[string, jinja.Value]

// encoded is JSON already.
type encoded []byte

// maxDepth ends a value that holds itself.
const maxDepth = 100

// appendJSON encodes without copying, as a manifest has megabytes. It cannot fail: a config may hold any value of
// a template, and one that JSON lacks is written as its text.
func appendJSON(out []byte, v jinja.Value) []byte { return appendValue(out, v, 0) }

func appendValue(out []byte, v jinja.Value, depth int) []byte {
	if depth++; depth > maxDepth {
		v = nil
	}
	switch v := v.(type) {
	case nil, *jinja.Undefined:
		return append(out, "null"...)
	case encoded:
		return append(out, v...)
	case string:
		return appendString(out, v)
	case jinja.Str:
		return appendString(out, v.String())
	case bool:
		return strconv.AppendBool(out, v)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return append(out, "null"...)
		}
	case []string:
		out = append(out, '[')
		for _, item := range v {
			out = append(appendString(out, item), ',')
		}
		return closeWith(out, ']')
	case []jinja.Value:
		out = append(out, '[')
		for _, item := range v {
			out = append(appendValue(out, item, depth), ',')
		}
		return closeWith(out, ']')
	case *jinja.List, *jinja.Tuple:
		return appendValue(out, manifest.Elements(v), depth-1)
	case *jinja.Dict:
		return appendDict(out, v, depth)
	case object:
		return appendObject(out, v, depth)
	}
	if data, err := pylib.ToJSON(v); err == nil {
		return append(out, data...)
	}
	return appendString(out, manifest.Text(v))
}

func appendDict(out []byte, d *jinja.Dict, depth int) []byte {
	out = append(out, '{')
	if d != nil {
		for key, value := range d.All() {
			out = appendMember(out, manifest.Text(key), value, depth)
		}
	}
	return closeWith(out, '}')
}

func appendObject(out []byte, members object, depth int) []byte {
	out = append(out, '{')
	for key, value := range members {
		out = appendMember(out, key, value, depth)
	}
	return closeWith(out, '}')
}

func appendMember(out []byte, key string, v jinja.Value, depth int) []byte {
	return append(appendValue(append(appendString(out, key), ": "...), v, depth), ',')
}

// closeWith puts the bracket in place of the comma after the last item.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}

// appendString writes ASCII alone, as dbt does: its readers open the files in their locale's encoding.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		out = append(out, text[start:i]...)
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r > 0xffff:
			out = fmt.Appendf(out, `\u%04x\u%04x`, 0xd7c0+r>>10, 0xdc00+r&0x3ff)
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
		i += size
		start = i
	}
	return append(append(out, text[start:]...), '"')
}
