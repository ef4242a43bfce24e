package render

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

var notInName = regexp.MustCompile(`[^\pL\pN_]`)

// WithFixtures renders a model for a unit test: each input, and `this`, is a CTE with its fixture's query.
// missing is the first input that the model reads and that has no fixture.
func (r *Renderer) WithFixtures(
	ctx context.Context, n *manifest.Node, fixtures map[*manifest.Node]string, run Run,
) (compiled Compiled, missing *manifest.Node, err error) {
	var ctes []jinja.Str
	relations, taken := map[*manifest.Node]*adapter.Relation{}, map[string]bool{}
	run.Relation = func(input *manifest.Node, _ *adapter.Relation) jinja.Value {
		if relations[input] != nil {
			return relations[input]
		}
		sql, given := fixtures[input]
		if !given {
			missing = cmp.Or(missing, input)
		}
		name := input.Alias
		if input.Type == manifest.Source {
			name = input.SourceName + "__" + input.Name
		}
		name = notInName.ReplaceAllString(name, "_")
		for taken[strings.ToLower(name)] {
			name += "_"
		}
		taken[strings.ToLower(name)], relations[input] = true, r.adapter.CTE(name)
		ctes = appendCTE(ctes, relations[input], plain(sql))
		return relations[input]
	}
	run.Extra = jinja.Vars{"this": nil}
	if _, given := fixtures[n]; given {
		run.Extra["this"] = run.Relation(n, nil)
	}
	s := r.newExecution(ctx, n, run, anyNode)
	defer s.close()
	sql, err := s.renderNode()
	if err == nil && len(ctes) > 0 {
		sql, err = withCTEs(sql, ctes)
	}
	return Compiled{SQL: sql, Header: textAt(s.config(), "sql_header"), Trace: s.trace.Trace}, missing, err
}
