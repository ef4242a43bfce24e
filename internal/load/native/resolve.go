package native

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// maxQueryErrors bounds what is said of one query.
const maxQueryErrors = 50

// resolver turns SQL into a Query: it finds what the text reads, and cuts holes there.
type resolver struct {
	project *Project
	sql     string
	// tokens are sql's; resolve finds them if they are not given.
	tokens []parse.Token
	// model is the model whose query this is, if any, and reader names it in messages.
	model  *model.Model
	reader string
	// adHoc marks statements that a user typed, and inSource a source's expression.
	adHoc, inSource, hasCursor bool
	// place locates a span of sql.
	place func(parse.Span) diag.Pos
	// Only a model's query has a sourceMap, and a start that is not 0.
	sourceMap model.SourceMap
	start     int

	query      model.Query
	inputUses  []inputUse
	edits      []model.Edit
	references []Reference
	literals   []string
	parseError error
	diags      diag.List
}

// inputUse is one place that reads an input.
type inputUse struct {
	Reference
	input model.Input
	// use is nil outside a FROM clause.
	use *parse.TableUse
}

func (r *resolver) fail(span parse.Span, d diag.Diagnostic) {
	if len(r.diags) < maxQueryErrors || !r.diags.HasErrors() && d.Severity == diag.Error {
		r.diags.Add(d.At(r.place(span)))
	}
}

func (r *resolver) resolve() model.Query {
	if r.tokens == nil {
		r.tokens, _ = parse.Lex(r.sql, r.project.syntax) // TablesOf gives the same error
	}
	uses, err := parse.TablesOf(r.sql, r.tokens, r.project.syntax)
	r.parseError, r.query.Unparsed, r.query.Opaque = err, err != nil, err != nil
	tables := make(map[int]parse.TableUse, len(uses))
	for _, use := range uses {
		tables[use.Start] = use
	}
	for _, c := range r.calls(tables) {
		switch use, inFrom := tables[c.Start]; c.function {
		case "__VAR":
			r.variable(c)
		case "__CURSOR_START", "__CURSOR_END":
			r.cursorBound(c)
		default:
			delete(tables, c.Start)
			if input, logical, ok := r.target(c); ok {
				s := inputUse{Reference: Reference{Span: c.Span, Name: c.arguments[0].Span, Call: true, Alias: logical},
					input: input}
				if inFrom {
					s.use = &use
				}
				r.inputUses = append(r.inputUses, s)
			}
		}
	}
	for i, use := range uses {
		if _, left := tables[use.Start]; left {
			r.plainName(&uses[i])
		}
	}
	slices.SortFunc(r.inputUses, func(a, b inputUse) int { return a.Start - b.Start })
	r.editInputUses()
	model.Rendered{SQL: r.sql, Map: r.sourceMap}.Cut(&r.query, r.start, r.edits, r.plain)
	return r.query
}

// plainName handles a table that is named without a call.
func (r *resolver) plainName(use *parse.TableUse) {
	p := r.project
	relation, named := model.RelationOf(use.Name, p.syntax)
	if use.Call || !named || r.sql[use.Start] == '\'' || r.inSource {
		r.query.Opaque = true
		return
	}
	s := inputUse{
		Reference: Reference{Span: use.Span, Name: use.Span, Alias: relation.Name}, use: use,
		input: model.Input{Kind: model.ExternalInput, Name: relation.String(), Relation: relation, SQL: r.plain(use.Span)},
	}
	if m := r.modelAt(relation); m != nil {
		if !r.mayRead(m, use.Span) {
			return
		}
		s.input = p.inputOf(m)
	} else if r.model != nil {
		r.checkQualifiedName(relation, use.Span)
	}
	r.inputUses = append(r.inputUses, s)
}

// modelAt gives the model that a plain name means: the one of that name, or the
// one that is stored there. A model's own table is left for checkQualifiedName.
func (r *resolver) modelAt(written schema.Relation) *model.Model {
	p := r.project
	if m := p.Find(written.String()); m != nil {
		// In quotes, another case may name another table.
		sameCase := func(name string) bool {
			return p.syntax.Key(p.syntax.Stored(name, false)) == p.syntax.Key(written.String())
		}
		if (sameCase(m.Name) || sameCase(m.Family())) && (!r.adHoc || m.Version == nil || sameCase(m.Name)) {
			return m
		}
	}
	if m := p.ModelAt(written); m != nil && m != r.model && !m.Disabled && !r.adHoc {
		return m
	}
	return nil
}

// editInputUses lists the inputs and makes the edit of each use.
func (r *resolver) editInputUses() {
	syntax := r.project.syntax
	type identity struct {
		kind model.InputKind
		name string
	}
	inputs, aliases := map[identity]int{}, map[string]int{}
	for _, s := range r.inputUses {
		if s.use != nil && !s.use.HasAlias {
			aliases[syntax.Key(s.Alias)]++
		}
	}
	var qualifiers map[string][]int
	if len(aliases) > 0 {
		qualifiers = r.qualifiers()
	}
	for _, s := range r.inputUses {
		id := identity{s.input.Kind, syntax.Key(s.input.Name)}
		if _, known := inputs[id]; !known {
			inputs[id], r.query.Inputs = len(r.query.Inputs), append(r.query.Inputs, s.input)
		}
		s.Input = inputs[id]
		r.query.Opaque = r.query.Opaque || s.input.Relation.IsZero()
		part := model.Part{Hole: model.InputHole, Input: s.Input}
		switch {
		case s.use == nil:
			part.Hole, s.Alias = model.NameHole, ""
		case s.use.HasAlias:
			s.Alias = ""
		default:
			s.Alias, part.PathAlias = r.alias(s, aliases, qualifiers)
			qualifier := model.Part{Text: syntax.Quote(s.Alias)}
			if part.PathAlias {
				qualifier.Hole, qualifier.Input, qualifier.PathAlias = model.QualifierHole, s.Input, true
			}
			for _, span := range append(s.use.Qualifiers, r.schemaQualifiers(s, qualifiers)...) {
				r.edits = append(r.edits, model.Edit{Span: span, Part: qualifier})
			}
			if r.takesAlias(s) {
				part.Alias = qualifier.Text
			}
		}
		r.edits = append(r.edits, model.Edit{Span: s.Span, Part: part.Filled(s.input, syntax)})
		r.references = append(r.references, s.Reference)
	}
}

// takesAlias is false where a typed statement may not be a query, as in DELETE FROM.
func (r *resolver) takesAlias(s inputUse) bool {
	return !r.query.Unparsed || !r.adHoc || s.input.Relation.IsZero()
}

// qualifiers gives, for the key of each name that a dot follows, the indexes of its tokens.
func (r *resolver) qualifiers() map[string][]int {
	found := map[string][]int{}
	for i := 1; i < len(r.tokens); i++ {
		if name := r.tokens[i-1]; r.tokens[i].Key == "." && name.IsName() {
			key := r.project.syntax.NameKey(name.Ident(r.sql, r.project.syntax))
			found[key] = append(found[key], i-1)
		}
	}
	return found
}

// alias picks the name that qualifies the columns of a table with no alias of its own.
func (r *resolver) alias(s inputUse, aliases map[string]int, qualifiers map[string][]int) (alias string, isPath bool) {
	syntax := r.project.syntax
	logical := s.Alias
	if s.input.Kind == model.SourceInput {
		logical = syntax.Stored(logical, false)
	}
	physical := s.input.Relation.Name
	switch {
	case s.Call && qualifiers[syntax.Key(logical)] == nil && qualifiers[syntax.Key(physical)] != nil:
		return physical, false
	case len(s.use.Qualifiers) > 0 && aliases[syntax.Key(logical)] > 1 &&
		!slices.ContainsFunc(qualifiers[syntax.Key(logical)], r.startsName):
		// a.orders.id and b.orders.id need two names once their schemas are cut off.
		return strings.Join(s.input.Relation.Parts(), "_"), true
	}
	return logical, false
}

func (r *resolver) startsName(token int) bool { return token == 0 || r.tokens[token-1].Key != "." }

// schemaQualifiers finds main.orders in main.orders.id where the table is ref('orders').
func (r *resolver) schemaQualifiers(s inputUse, qualifiers map[string][]int) []parse.Span {
	if !s.Call {
		return nil
	}
	syntax := r.project.syntax
	var spans []parse.Span
	for _, i := range qualifiers[syntax.Key(s.Alias)] {
		if i >= 2 && !r.startsName(i) && r.startsName(i-2) && r.tokens[i-2].IsName() &&
			syntax.NameKey(r.tokens[i-2].Ident(r.sql, syntax)) == syntax.Key(s.input.Relation.Schema) {
			spans = append(spans, parse.Span{Start: r.tokens[i-2].Start, End: r.tokens[i].End})
		}
	}
	return spans
}

// plain gives a span's text as every warehouse reads it: with Unix line ends, and
// with a space for each unusual blank between tokens.
func (r *resolver) plain(span parse.Span) string {
	text := span.Text(r.sql)
	if !strings.ContainsFunc(text, isUnusualBlank) {
		return textfile.UnixLines(text)
	}
	next, _ := slices.BinarySearchFunc(r.tokens, span.Start,
		func(token parse.Token, start int) int { return token.Start - start })
	var out strings.Builder
	for offset, char := range text {
		for offset += span.Start; next < len(r.tokens) && r.tokens[next].End <= offset; {
			next++
		}
		if inToken := next < len(r.tokens) && r.tokens[next].Start <= offset; !inToken && isUnusualBlank(char) {
			char = ' '
		}
		out.WriteRune(char)
	}
	return textfile.UnixLines(out.String())
}

func isUnusualBlank(r rune) bool {
	return r == '\v' || r == '\f' || r >= utf8.RuneSelf &&
		(unicode.IsSpace(r) || r == '\u200b' || r == '\u2060' || r == '\ufeff')
}
