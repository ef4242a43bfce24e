package pylib

import (
	"errors"
	"time"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// The bodies in this file are being written.

func Modules(now func() time.Time) jinja.Object   { return jinja.Vars{} }
func DateTime(t time.Time, aware bool) jinja.Value { return t }
func Date(t time.Time) jinja.Value                 { return t }
func TimeOf(v jinja.Value) (time.Time, bool)       { t, ok := v.(time.Time); return t, ok }

type Table struct{}

func NewTable(rows model.Rows) *Table           { return &Table{} }
func ToJSON(v jinja.Value) ([]byte, error)      { s, err := jinja.JSON(v, false); return []byte(s), err }
func FromJSON(text string) (jinja.Value, error) { return nil, errors.ErrUnsupported }
