package compare

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// Pass is an input's column that an output passes on: as it is, cast or truncated.
type Pass struct {
	// Input is the input's index in the query's Inputs.
	Input  int
	Column string
	// Rounded means that a cast or a truncation on the way may have lowered the value.
	Rounded bool
	// Grain is the unit of the last truncation, such as week, if the call spells it out.
	Grain string
}

// Passes lists the columns of inputs whose values an output passes on.
func (a *Analysis) Passes(output string) []Pass {
	if a == nil {
		return nil
	}
	type visit struct {
		column *bind.Column
		Pass
	}
	var passes []Pass
	seen := map[visit]bool{}
	var follow func(column *bind.Column, pass Pass)
	follow = func(column *bind.Column, pass Pass) {
		if column == nil || seen[visit{column, pass}] {
			return
		}
		seen[visit{column, pass}] = true
		switch {
		case column.Stored && a.inputOf[column.Source.Node] != nil:
			pass.Input, pass.Column = a.position[a.inputOf[column.Source.Node]], column.Name
			passes = append(passes, pass)
		case len(column.From) > 0:
			for _, from := range column.From {
				follow(from, pass)
			}
		case column.Expr != nil:
			a.unwrap(column.Expr, pass, follow)
		}
	}
	follow(a.byName[a.dialect.Key(output)], Pass{})
	return passes
}

var (
	casts = strings.Fields(`CAST TRY_CAST SAFE_CAST CONVERT TRY_CONVERT
		DATE DATETIME TIMESTAMP TO_DATE TO_TIMESTAMP`)
	truncations = strings.Fields(`DATE_TRUNC DATETRUNC DATETIME_TRUNC TIMESTAMP_TRUNC TRUNC TIME_BUCKET DATE_BIN
		DATE_BUCKET TIME_SLICE`)
	grains = strings.Fields("second minute hour day week month quarter year")
)

// unwrap calls follow for each column that an expression passes on through casts, truncations and COALESCE.
func (a *Analysis) unwrap(e parse.Expr, pass Pass, follow func(*bind.Column, Pass)) {
	var operands []parse.Expr
	switch e := parse.Unwrap(e).(type) {
	case *parse.Column:
		if site := a.names[e.Start]; len(site.refs) > 0 && site.end == e.End {
			follow(site.refs[0].Column, pass)
		}
	case *parse.Operation:
		if e.Operator == parse.Cast {
			operands, pass.Rounded = e.Operands, true
		}
	case *parse.Call:
		switch function := e.Function(); {
		case function == "COALESCE":
			operands = e.Args
		case slices.Contains(casts, function) && len(e.Args) == 1:
			operands, pass.Rounded = e.Args, true
		case slices.Contains(truncations, function):
			if operands, pass.Rounded = e.Args, true; pass.Grain == "" && strings.Contains(function, "TRUNC") {
				pass.Grain = a.grainOf(e)
			}
		}
	}
	for _, operand := range operands {
		a.unwrap(operand, pass, follow)
	}
}

// grainOf is the unit that a truncation has as an argument of its own, or "".
func (a *Analysis) grainOf(call *parse.Call) string {
	tokens := a.tokensIn(call.Span)
	// The unit is the first or the last argument.
	for _, i := range []int{2, len(tokens) - 2} {
		if i < 1 || i+1 >= len(tokens) || a.names[tokens[i].Start].refs != nil ||
			!strings.Contains("(,", tokens[i-1].Text(a.sql)) || !strings.Contains(",)", tokens[i+1].Text(a.sql)) {
			continue
		}
		grain := strings.ToLower(tokens[i].Value(a.sql, a.dialect))
		// Elsewhere a week starts on Sunday, or as a session says.
		fromMonday := a.dialect == parse.DuckDB || a.dialect == parse.Postgres || a.dialect == parse.Databricks
		if slices.Contains(grains, grain) && (grain != "week" || fromMonday) {
			return grain
		}
	}
	return ""
}
