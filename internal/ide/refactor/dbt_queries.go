package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// expectation is the SQL that a variant must render to after the edits.
type expectation struct {
	before *rendering
	// splices turn the SQL of before into it.
	splices []splice
	// queries holds what the template must ask the warehouse.
	queries []string
	// guesses holds the choices among the strings that are in no SQL.
	guesses [][]bool
}

func (e *expectation) sql() string { return spliced(e.before.Rendered.SQL, e.splices) }

// rewriteNode edits the template of a model, a snapshot, a singular test or an analysis. It reports false, and
// edits nothing, if the node has a blocker.
func (r *dbtRenaming) rewriteNode(n *manifest.Node) bool {
	m, blocked := r.modelFor(n), len(r.blocked)
	if b, refused := r.refused[n]; refused && (m != r.subject || r.naming == aroundQuery) {
		r.blocked = append(r.blocked, b)
		return false
	}
	var edits []fileEdit
	var expected []*expectation
	renames := false
	for _, before := range r.w.variants(n) {
		q := r.queryOf(before)
		if q == nil {
			break
		}
		e, own, renamesHere := r.rewriteVariant(q, before)
		switch edits, expected = append(edits, own...), append(expected, e); {
		case len(r.blocked) > blocked:
		case before.delta && renamesHere != renames:
			r.block(TemplateText, n, n.Pos, "%s would have the column under one name in a full build, and under the "+
				"other in an incremental one. Give it an alias in both", m.Name)
		case !before.delta && renamesHere && m.Materialized != model.Test:
			r.markRenamed(m) // before its delta, which reads the table
			fallthrough
		default:
			renames = renamesHere
		}
	}
	if len(r.blocked) > blocked {
		delete(r.renamed, m.Name)
		if m.Materialized != model.Test {
			delete(r.tables, r.table(m))
		}
		return false
	}
	for _, edit := range edits {
		r.apply(n, edit)
	}
	if renames && m.Materialized == model.Test {
		r.followSetting(n, "fail_calc", true)
	}
	r.expected = append(r.expected, expected...)
	return true
}

// queryOf binds a rendering. It gives nil for one that cannot be read, and blocks unless that does not matter.
func (r *dbtRenaming) queryOf(before *rendering) *query {
	n, m, err := before.node, r.modelFor(before.node), before.err
	var binding *bind.Binding
	if err == nil {
		binding, err = r.graph.Bind(before.Query, before.Rendered)
	}
	if err == nil {
		q := r.newQuery(m, before.Rendered.SQL, 0, binding)
		q.follows, q.lowerCase = r.follows[before.variant], !strings.Contains(q.text, "SELECT")
		return q
	}
	isEmpty := before.err == nil && len(lex(before.Rendered.SQL, r.dialect).tokens) == 0
	if m.Materialized != model.Test && !isEmpty || r.findOld(n.RawCode+" "+before.Rendered.SQL) != nil {
		found := diag.From(err, diag.BadQuery)[0]
		r.block(Unparsed, n, n.Pos, "%s could not be read, so its uses of the column are unknown: %s", m.Name,
			found.Message)
	}
	return nil
}

func (r *dbtRenaming) rewriteVariant(q *query, before *rendering) (e *expectation, edits []fileEdit, renames bool) {
	n, wraps := before.node, q.model == r.subject && r.naming == aroundQuery
	switch output := q.binding.Output.Column(r.from.stored, r.dialect); {
	case wraps:
	case q.model == r.subject && r.naming == atStar:
		q.defineInStar(output)
	case q.model == r.subject:
		q.define()
	case r.KeepDownstreamNames && q.model.Materialized != model.Test || r.isOtherVersion(n):
		q.keepNames()
	}
	e, renames = r.expect(q, before), q.renamesOutput()
	if q.model.Materialized != model.Test {
		r.checkUnnamedOutputs(q, e.splices)
	}
	r.collectObstacles(q, before)
	for _, s := range e.splices {
		if s.text == s.Text(q.text) {
			continue
		}
		edit, placed := r.place(before, s)
		if !placed {
			r.checkUnplaced(before, s, slices.Contains(q.naming, s) && q.model == r.subject)
			continue
		}
		edit.site = Site{Kind: Reference, Clause: string(parse.InSelect), Resolved: true}
		for _, site := range q.sites {
			if site.span == s.Span || site.Kind == Definition && slices.Contains(q.naming, s) {
				edit.site = site.Site
			}
		}
		edits = append(edits, edit)
	}
	if wraps {
		return e, append(edits, r.wrap(q, e)...), true
	}
	return e, edits, renames
}

// isOtherVersion reports whether a node is another version of the column's model, and so must keep its names.
func (r *dbtRenaming) isOtherVersion(n *manifest.Node) bool {
	return n.Type == manifest.Model && n.Version != nil && n.Name == r.w.Node(r.subject).Name
}

func (r *dbtRenaming) expect(q *query, before *rendering) *expectation {
	for start := range q.follows {
		alias := parse.Span{Start: start, End: start + len(firstToken(q.text[start:], r.dialect))}
		q.naming = append(q.naming, splice{alias, r.to.sql(!isWordCharacter(rune(q.text[start])))})
	}
	e := &expectation{before: before, splices: q.rewrite()}
	for _, asked := range before.queries {
		sql, known := r.rewriteScript(before.node, asked.sql)
		if e.queries = append(e.queries, sql); !known {
			r.block(TemplateText, before.node, before.node.Pos,
				"%s runs a statement while it renders, and %s in it may "+
					"be this column. Qualify it", q.model.Name, r.from)
		}
	}
	return e
}

func firstToken(sql string, d parse.Dialect) string {
	tokens, _ := parse.Lex(sql, d) // it was parsed
	return tokens[0].Text(sql)
}

func (r *dbtRenaming) collectObstacles(q *query, before *rendering) {
	for _, o := range q.obstacles {
		r.block(o.reason, before.node, r.w.positionOf(before, o.span.Start), "%s", o.message)
	}
}

// wrap renames the column in a SELECT around the model's whole query.
func (r *dbtRenaming) wrap(q *query, e *expectation) []fileEdit {
	n := e.before.node
	list, why := r.wrappingList(q)
	t := r.w.templateOf(n)
	if t == nil {
		why = "it has no SQL file"
	}
	if why != "" {
		r.block(TemplateText, n, n.Pos, "no edit of one word renames %s in %s, and no SELECT around its query can, "+
			"since %s. Select the column by name", r.from, q.model.Name, why)
		return nil
	}
	nl := t.Newline()
	opening, closing := q.keyword("SELECT ")+list+q.keyword(" FROM (")+nl, nl+q.keyword(") AS ")+"renamed"
	e.splices = slices.Concat([]splice{insertion(0, opening)}, e.splices, []splice{insertion(len(q.text), closing)})
	end := len(strings.TrimRight(t.Text[:t.body.End], " \t\r\n"))
	site := Site{Kind: Definition, Clause: string(parse.InSelect), Resolved: true, NeedsAlias: true}
	return []fileEdit{{t.File, insertion(t.queryStart(), opening), site},
		{file: t.File, splice: insertion(end, closing)}}
}

// wrappingList gives the select list for wrap, or why there is none.
func (r *dbtRenaming) wrappingList(q *query) (list, why string) {
	output, alias := q.binding.Output, r.from.sql(false)+q.keyword(" AS ")+r.to.sql(false)
	switch c := output.Column(r.from.stored, r.dialect); {
	case c == nil || c.Assumed:
		return "", "its columns are not known"
	case q.renamesOutput():
		return "", "it reads the column from its own table"
	case r.dialect == parse.DuckDB || r.dialect == parse.Snowflake:
		return q.keyword("* RENAME (") + alias + ")", ""
	case r.dialect == parse.TSQL && len(q.binding.Query.With) > 0:
		return "", "the warehouse allows no WITH in a subquery"
	}
	var items []string
	for _, c := range output.Columns {
		if output.Open() || c.Name == "" || output.Column(c.Name, r.dialect) != c {
			return "", "not all of its columns have a name that is known"
		}
		item := storedName(c.Name, r.dialect).sql(false)
		if r.from.is(c.Name) {
			item = alias
		}
		items = append(items, item)
	}
	return strings.Join(items, ", "), ""
}
