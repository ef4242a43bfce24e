package audit

import (
	"context"
	"regexp"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

var number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// acceptedValues spells an audit's values in the type of its column. Left to itself,
// a warehouse may convert the column instead, and find that '1.6' is 2.
func (a Auditor) acceptedValues(ctx context.Context, audit model.Audit, scope Scope) ([]string, error) {
	if audit.Written == nil {
		return audit.Values, nil
	}
	empty, err := a.Query(ctx, "SELECT t."+a.Dialect.Syntax().Quote(audit.Column)+" FROM "+scope.Delta+" AS t WHERE 1 = 0")
	if err != nil || len(empty.Columns) == 0 {
		return audit.Values, err // without the column's type, the values stay as written
	}
	var literals []string
	for _, text := range audit.Written {
		if literal, possible := a.literal(text, a.Dialect.ParseType(empty.Columns[0].Type)); possible {
			literals = append(literals, literal)
		}
	}
	return literals, nil
}

// literal spells text as a value of a type, unless no value of the type can equal it.
func (a Auditor) literal(text string, t schema.Type) (literal string, possible bool) {
	switch t.Kind {
	case schema.Integer, schema.Decimal:
		// A cast would round 1.5 to a value that the column can hold.
		return text, number.MatchString(text)
	case schema.Float:
		if number.MatchString(text) {
			return "CAST(" + text + " AS " + a.Dialect.SpellType(t) + ")", true
		}
		return a.Dialect.Syntax().QuoteString(text), notFinite.MatchString(text)
	case schema.Boolean:
		value, known := booleans[strings.ToLower(text)]
		return a.Dialect.Literal(value, t), known
	}
	// Every warehouse reads a string as the date, time, UUID or enum that it is compared with.
	return a.Dialect.Syntax().QuoteString(text), true
}

var notFinite = regexp.MustCompile(`(?i)^(nan|[-+]?inf(inity)?)$`)

var booleans = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true,
	"false": false, "f": false, "no": false, "n": false, "0": false,
}
