package refactor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// followHooks edits a node's hooks, or the on-run-start or on-run-end that it is.
func (r *dbtRenaming) followHooks(n *manifest.Node) {
	if n.Type == manifest.Operation {
		r.followHook(n, manifest.Hook{SQL: n.RawCode, Pos: n.Pos}, jinja.ValueOf(n.RawCode))
	}
	settings := slices.Concat(manifest.Elements(n.Setting("pre-hook")), manifest.Elements(n.Setting("post-hook")))
	for i, hook := range slices.Concat(n.PreHooks, n.PostHooks) {
		r.followHook(n, hook, manifest.Lookup(settings[i], "sql"))
	}
}

func (r *dbtRenaming) followHook(n *manifest.Node, hook manifest.Hook, text jinja.Value) {
	mentions := r.mentionsIn(text, func() (*document, *pyyaml.Node) {
		if d := r.w.document(hook.Pos.Path); d != nil {
			for scalar := range descend(d.at(hook.Pos)) {
				if strings.TrimSpace(textOf(scalar)) == strings.TrimSpace(hook.SQL) {
					return d, scalar
				}
			}
		}
		return nil, nil
	})
	chosen := make([]bool, len(mentions))
	if n.Type == manifest.Operation || r.isRenamed(n) || r.seen[n] || len(mentions) > 0 {
		if chosen = r.chooseInHook(n, hook, mentions); chosen == nil {
			return
		}
	}
	for i, m := range mentions {
		r.settle(n, m.at, chosen[i], "hook")
	}
}

// chooseInHook finds the mentions whose rename gives the expected statements, in a full build and in a delta.
func (r *dbtRenaming) chooseInHook(n *manifest.Node, hook manifest.Hook, mentions []mention) []bool {
	render := func(text string, catalog func() *recorder) (sql string, err error) {
		for _, delta := range []bool{false, true} {
			c := catalog()
			c.Catalog, c.into = r.graph.NewCatalog(), &rendering{}
			got, err := r.w.InspectHook(r.w.ctx, n, manifest.Hook{SQL: text, Pos: hook.Pos}, delta, c)
			if sql += got.Rendered.SQL + "\n;"; err != nil {
				return "", err
			}
			for _, asked := range c.into.queries {
				sql += asked.sql + "\n;"
			}
		}
		return sql, nil
	}
	before, err := render(hook.SQL, func() *recorder { return &recorder{} })
	if err != nil && len(mentions) == 0 {
		return nil
	}
	want, known := r.rewriteScript(n, before)
	if err != nil || !known {
		r.block(Hook, n, hook.Pos, "moult cannot tell whether %s in this hook is the column. Pass --force, and edit "+
			"it by hand",
			r.from)
		return nil
	}
	if want == before {
		return make([]bool, len(mentions))
	}
	for _, chosen := range choices(len(mentions)) {
		got, err := render(manifest.Text(r.withRenamed(jinja.ValueOf(hook.SQL), chosen)), func() *recorder {
			return r.catalogAfter(nil)
		})
		own := !slices.ContainsFunc(mentions, func(m mention) bool { return !r.isOwn(n, m.at) })
		if err == nil && (own || !slices.Contains(chosen, true)) && r.compare(want, got, equivalence{}) == nil {
			return chosen
		}
	}
	r.block(Hook, n, hook.Pos, "this hook reads %s, and a macro or a variable spells the name. Pass the name to it "+
		"as an "+
		"argument", r.from)
	return nil
}

// rewriteScript renames the column in any statements. It reports false if a name may or may not be the column's.
func (r *dbtRenaming) rewriteScript(n *manifest.Node, sql string) (string, bool) {
	if r.findOld(sql) == nil {
		return sql, true
	}
	var splices []splice
	for tokens := lex(sql, r.dialect).tokens; len(tokens) > 0; {
		end := slices.IndexFunc(tokens, func(t parse.Token) bool { return t.Key == ";" })
		if end < 0 {
			end = len(tokens)
		}
		own, known := r.rewriteStatement(n, lexed{sql, tokens[:end]})
		if !known {
			return sql, false
		}
		splices, tokens = append(splices, own...), tokens[min(end+1, len(tokens)):]
	}
	return spliced(sql, splices), true
}

// rewriteStatement binds a query, also at the end of an INSERT or a CREATE. In any other statement, a name is
// the column's if all the tables are renamed ones.
func (r *dbtRenaming) rewriteStatement(n *manifest.Node, l lexed) (splices []splice, known bool) {
	for i, token := range l.tokens {
		if r.isOldName(l.sql, l.tokens, i) {
			splices = append(splices, splice{token.Span, r.to.sql(token.Kind == parse.QuotedName)})
		}
	}
	firstRenamed, others := r.tablesIn(l)
	if len(splices) == 0 || firstRenamed < 0 {
		return nil, true
	}
	start := slices.IndexFunc(l.tokens, func(t parse.Token) bool { return t.Key == "SELECT" || t.Key == "WITH" })
	if start < 0 || start > firstRenamed || start > 0 && l.key(0) != "INSERT" && l.key(0) != "CREATE" {
		return splices, !others
	}
	end := l.tokens[len(l.tokens)-1].End
	if l.key(start-1) == "(" && l.key(len(l.tokens)-1) == ")" {
		end = l.tokens[len(l.tokens)-1].Start
	}
	text := strings.Repeat(" ", l.tokens[start].Start) + l.sql[l.tokens[start].Start:end]
	binding, err := r.graph.Bind(r.w.Read(text))
	if err != nil {
		return splices, !others
	}
	q := r.newQuery(&model.Model{Name: n.Name + " hook"}, text, l.tokens[start].Start, binding)
	splices = q.rewrite()
	return splices, len(q.obstacles) == 0 && (l.key(0) != "CREATE" || !q.renamesOutput())
}

var beforeTable = strings.Fields("FROM JOIN INTO UPDATE TABLE USING REFERENCES")

// tablesIn gives the first token that names a renamed model, or -1, and whether the statement has other tables.
func (r *dbtRenaming) tablesIn(l lexed) (firstRenamed int, others bool) {
	firstRenamed = -1
	for i := 0; i < len(l.tokens); i++ {
		start, renamed := i, false
		expected := slices.Contains(beforeTable, l.key(i-1))
		var parts []parse.Ident
		for ; i < len(l.tokens) && l.tokens[i].IsName(); i += 2 {
			parts = append(parts, l.tokens[i].Ident(l.sql, r.dialect))
			if relation, ok := model.RelationOf(parts, r.dialect); ok &&
				(len(parts) > 1 || expected || l.key(i-1) == "ON") {
				m := r.w.modelNamed(relation)
				renamed = renamed || m != nil && r.renamed[m.Name]
			}
			if l.key(i+1) != "." {
				break
			}
		}
		if renamed && firstRenamed < 0 {
			firstRenamed = start
		}
		others = others || expected && len(parts) > 0 && !renamed && !r.isOldName(l.sql, l.tokens, start)
	}
	return firstRenamed, others
}

// modelNamed gives the model at a relation, which without a schema is in the target's.
func (w *Dbt) modelNamed(relation schema.Relation) *model.Model {
	relation.Schema = cmp.Or(relation.Schema, w.Settings.Target.Schema)
	return w.ModelAt(relation)
}
