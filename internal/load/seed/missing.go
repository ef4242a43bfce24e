package seed

import (
	"regexp"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Names of types that have no Kind of their own.
var (
	textTypeName       = regexp.MustCompile(`(?i)^[a-z ]*(char|character|varying|text)2? *(\(\w+\))?$`)
	structuredTypeName = regexp.MustCompile(`(?i)^(uuid|uniqueidentifier|time|timetz|interval|jsonb?)\b`)
)

// isText reports whether a declared type is text, as CHAR(2) and NVARCHAR are too.
func isText(t schema.Type) bool {
	return t.Kind == schema.Text || t.Kind == schema.Other && textTypeName.MatchString(t.Text)
}

// isNullWord reports whether text is what programs export for a missing number or date.
func isNullWord(text string) bool {
	switch text {
	case "NULL", "null", "Null", `\N`, "NA", "N/A", "n/a", "#N/A":
		return true
	}
	return false
}

// isNullIn is isNullWord for a column of some type. NA may be a value of an enum
// or a domain, so there it is left to the warehouse.
func isNullIn(t schema.Type, text string) bool {
	switch text {
	case "NA", "N/A", "n/a":
		return t.Kind != schema.Other || structuredTypeName.MatchString(t.Text)
	}
	return isNullWord(text)
}

// hasEmptyText reports whether a row of blanks counts as data, because a value in it is quoted. A "" in a column
// where it would be NULL shows an empty row instead, from a program that quotes every cell.
func hasEmptyText(columns []model.SeedColumn, fields []field) bool {
	found := false
	for _, column := range columns {
		if column.Field >= len(fields) {
			return false
		}
		if f := fields[column.Field]; f.quoted && f.text == "" && !column.Verbatim {
			return false
		} else if f.quoted {
			found = true
		}
	}
	return found
}

// revised reports whether version 1 of model.SeedRules read a cell differently: as NULL, or trimmed.
func (c *columnStats) revised(value *field) bool {
	switch {
	case c.declared == nil:
		return false
	case c.Verbatim && value.quoted && value.text == "":
		return true
	case c.declared.Kind != schema.Other:
		return false
	}
	text := value.trimmed()
	return isNullWord(text) && (c.Verbatim || !isNullIn(*c.declared, text)) || c.Verbatim && text != value.text
}
