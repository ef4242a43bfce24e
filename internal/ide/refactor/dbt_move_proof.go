package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// usesOf finds where SQL reads the table of one of the project's models.
func usesOf(o *dbt.Outline, sql string, visit func(*manifest.Node, parse.TableUse)) {
	uses, _ := parse.Tables(sql, o.Syntax()) // the tokens tell enough
	binding, err := bind.Bind(sql, o.Syntax(), nil)
	for _, use := range uses {
		if relation, named := model.RelationOf(use.Name, o.Syntax()); named && o.ModelAt(relation) != nil {
			if err == nil && !use.HasAlias {
				use.Qualifiers = append(slices.Clip(use.Qualifiers), bareQualifiers(binding, use.Start)...)
			}
			visit(o.Node(o.ModelAt(relation)), use)
		}
	}
}

// bareQualifiers finds where a query calls the table at an offset by the last part of its name alone.
func bareQualifiers(binding *bind.Binding, start int) (spans []parse.Span) {
	is := func(source *bind.Source) bool { return source != nil && source.Node.Start == start }
	for _, ref := range binding.Refs {
		if len(ref.Qualifier) == 1 && ref.Column != nil && is(ref.Column.Source) {
			spans = append(spans, ref.Qualifier[0].Span)
		}
	}
	for _, use := range binding.Implicit {
		switch {
		case !is(use.Source):
		case use.Star == nil:
			spans = append(spans, use.Span)
		case len(use.Star.Qualifier) == 1:
			spans = append(spans, use.Star.Qualifier[0].Span)
		}
	}
	return spans
}

// renameQualifiers edits orders in `select orders.id from {{ ref('orders') }}`.
func (v *dbtMover) renameQualifiers(moved, twin *manifest.Node) {
	for _, n := range v.readers() {
		for _, in := range v.w.variants(n) {
			l := lex(in.Rendered.SQL, v.w.Syntax())
			usesOf(v.w.Outline, l.sql, func(read *manifest.Node, use parse.TableUse) {
				for _, qualifier := range use.Qualifiers {
					last := l.tokens[l.index(qualifier.End)-1]
					name := storedName(v.w.Syntax().Stored(twin.Alias, false), v.w.Syntax())
					if name.bare != "" {
						name.bare = twin.Alias
					}
					s := withoutQuotes(l.sql, splice{last.Span, name.sql(last.Kind == parse.QuotedName)})
					if at := v.w.spelling(in.SQL, s.Span); read == moved && moved.Alias != twin.Alias &&
						v.w.mayEdit(n, at) &&
						v.w.scanned(at.file).regionAt(at.Start).kind == dataRegion {
						v.draft.add(at.file, splice{at.Span, s.text})
					}
				}
			})
		}
	}
}

// prove requires that each reader renders to the same SQL but for the table's name, and that the table can be found.
func (v *dbtMover) prove(after *dbt.Outline) error {
	formerly := func(r schema.Relation) schema.Relation {
		for _, n := range v.nodes {
			if after.ModelAt(r) == after.ModelOf(v.twin(after, n)) {
				return v.w.ModelOf(n).Relation
			}
		}
		return r
	}
	for _, n := range v.readers() {
		twin := v.twin(after, n)
		for _, before := range v.w.variants(n) {
			if twin == nil || before.err != nil {
				continue
			}
			got := v.w.render(after, variant{twin, before.delta}, &recorder{earlier: before, formerly: formerly})
			if err := v.compare(before, got, after); err != nil {
				return err
			}
		}
	}
	for _, n := range v.nodes {
		m, edited := v.w.ModelOf(n), after.ModelOf(v.twin(after, n))
		if m.Materialized != dbt.Ephemeral && edited.Materialized != dbt.Ephemeral &&
			!slices.Contains(append(edited.MigrateFrom, edited.Relation), m.Relation) {
			return diag.MoveBlocked.Errorf("%s could not be told where its table is now", v.to).At(m.Place("meta")).
				WithHint("Move its keys under meta.moult from config() to its YAML entry, and keep it in its database.")
		}
		v.noteSettings(n, v.twin(after, n))
	}
	return nil
}

// anonymous gives the splices that put a node's id in the place of each name of its table.
func anonymous(o *dbt.Outline, sql string, id func(*manifest.Node) string) []splice {
	var splices []splice
	usesOf(o, sql, func(n *manifest.Node, use parse.TableUse) {
		for _, span := range append(use.Qualifiers, use.Span) {
			splices = append(splices, splice{span, o.Syntax().Quote(id(n))})
		}
	})
	return inOrder(splices)
}

func (v *dbtMover) compare(before, got *rendering, after *dbt.Outline) error {
	n, d := before.node, v.w.Syntax()
	if got.err != nil {
		return got.err
	}
	splices := anonymous(v.w.Outline, before.Rendered.SQL, func(n *manifest.Node) string {
		if twin := v.twin(after, n); twin != nil {
			return twin.UniqueID
		}
		return n.UniqueID
	})
	want := lex(spliced(before.Rendered.SQL, splices), d)
	have := lex(spliced(got.Rendered.SQL, anonymous(after, got.Rendered.SQL, func(n *manifest.Node) string {
		return n.UniqueID
	})), d)
	offsets := &comparison{splices: splices, starts: spliceStarts(splices)}
	for i := range max(len(want.tokens), len(have.tokens)) {
		if want.text(i) == have.text(i) {
			continue
		}
		pos := n.Pos
		if i < len(want.tokens) {
			pos = v.w.positionOf(before, offsets.oldOffset(want.tokens[i].Start))
		}
		if len(want.tokens) != len(have.tokens) || want.tokens[i].Kind != parse.String || v.guessed[n] {
			return diag.MoveBlocked.Errorf("the SQL of %s would change here in more than the name of %s, so nothing "+
				"was written",
				n.Name, v.from).At(pos).
				WithHint("Read the model with ref('%s') and an alias, and write its name out where it is a value.",
					v.from)
		}
		v.notices.Add(diag.MoveChanges.Warnf("%s makes a value of the table's name, and will have %s in place of %s",
			n.Name, have.text(i), want.text(i)).At(pos))
	}
	return nil
}

// noteSettings warns of what a node gets from its new folder, or loses with the old one.
func (v *dbtMover) noteSettings(n, twin *manifest.Node) {
	var changed []string
	for _, config := range []*jinja.Dict{n.Config, twin.Config} {
		for key := range config.All() {
			name := manifest.Text(key)
			was, _ := jinja.Repr(n.Setting(name)) // loading has refused a value that has none
			now, _ := jinja.Repr(twin.Setting(name))
			if name != "meta" && strings.ReplaceAll(was, v.from, v.to) != strings.ReplaceAll(now, v.from, v.to) &&
				was != now &&
				!slices.Contains(changed, name) {
				changed = append(changed, name)
				v.notices.Add(diag.MoveChanges.Warnf("the %s of %s will be %s, and is %s now", name, v.to, now, was).
					At(n.Pos).WithHint("To keep it, set it in the model's config()."))
			}
		}
	}
}
