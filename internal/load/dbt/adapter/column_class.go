package adapter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
)

// columnClass is api.Column.
type columnClass struct{ *Adapter }

// Call makes a column.
func (class columnClass) Call(call *jinja.Call) (jinja.Value, error) {
	c := &column{adapter: class.Adapter}
	return c, call.Bind("column", &c.name, "dtype", &c.dtype, "char_size?", &c.charSize,
		"numeric_precision?", &c.precision, "numeric_scale?", &c.scale)
}

func (class columnClass) Attr(name string) (jinja.Value, bool) {
	var method jinja.Func
	switch name {
	case "TYPE_LABELS":
		return class.typeLabels, true
	case "translate_type":
		method = func(call *jinja.Call) (jinja.Value, error) {
			var dtype jinja.Str
			if err := call.Bind("dtype", &dtype); err != nil {
				return nil, err
			}
			if label, ok := class.typeLabels[strings.ToUpper(dtype.String())]; ok {
				return label, nil
			}
			return dtype, nil
		}
	case "create":
		method = func(call *jinja.Call) (jinja.Value, error) {
			c := &column{adapter: class.Adapter}
			err := call.Bind("name", &c.name, "label_or_dtype", &c.dtype)
			if label, ok := class.typeLabels[strings.ToUpper(c.dtype)]; ok {
				c.dtype = label
			}
			return c, err
		}
	case "from_description":
		method = func(call *jinja.Call) (jinja.Value, error) {
			var columnName, dataType string
			if err := call.Bind("name", &columnName, "raw_data_type", &dataType); err != nil {
				return nil, err
			}
			return class.describedColumn(columnName, dataType)
		}
	case "string_type":
		method = func(call *jinja.Call) (jinja.Value, error) {
			var size int
			err := call.Bind("size", &size)
			return class.stringType(size), err
		}
	case "numeric_type":
		method = func(call *jinja.Call) (jinja.Value, error) {
			var dtype string
			var precision, scale jinja.Value
			err := call.Bind("dtype", &dtype, "precision", &precision, "scale", &scale)
			if class.syntax == parse.BigQuery {
				return dtype, err // BigQuery refuses a precision in a cast
			}
			return numericType(dtype, precision, scale), err
		}
	}
	return method, method != nil
}

func (a *Adapter) stringType(size int) string {
	switch a.syntax {
	case parse.BigQuery, parse.Databricks:
		return "string"
	case parse.TSQL:
		return "varchar(" + tsqlSize(size) + ")"
	}
	return "character varying(" + strconv.Itoa(size) + ")"
}

func tsqlSize(size int) string {
	if size < 0 {
		return "max"
	}
	return strconv.Itoa(size)
}

func numericType(dtype string, precision, scale jinja.Value) string {
	if precision == nil || scale == nil {
		return dtype
	}
	return fmt.Sprintf("%s(%v,%v)", dtype, precision, scale)
}

// describedColumn reads one number in brackets as a size, and two as a precision and a scale.
func (a *Adapter) describedColumn(name, dataType string) (*column, error) {
	dtype, rest, hasSizes := strings.Cut(dataType, "(")
	c := &column{adapter: a, name: name, dtype: dtype}
	if !hasSizes {
		return c, nil
	}
	inside, _, _ := strings.Cut(rest, ")")
	var sizes []int
	for text := range strings.SplitSeq(inside, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(text))
		if a.syntax == parse.TSQL && strings.EqualFold(text, "max") {
			size = -1
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the type %q: %q is not an integer", dataType, text)
		}
		sizes = append(sizes, size)
	}
	switch len(sizes) {
	case 1:
		c.charSize = sizes[0]
	case 2:
		c.precision, c.scale = sizes[0], sizes[1]
	}
	return c, nil
}
