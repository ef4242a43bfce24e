package refactor

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// equivalence says what may differ between the expected SQL and a template's. Names inside a query always may,
// if each reference still finds the same column.
type equivalence struct {
	// namesMatter requires the same names of the outputs.
	namesMatter bool
	// labelsFollow lets a string that is a whole entry of a select list have the new name, and stringsFollow any.
	labelsFollow, stringsFollow bool
}

// difference is a place in the expected SQL, and what the template would do there.
type difference struct {
	offset int
	what   string
	// aliases holds the starts of the aliases that have the new name, and were expected to have the old one.
	aliases []int
}

// lexed is SQL with its tokens.
type lexed struct {
	sql    string
	tokens []parse.Token
}

func lex(sql string, d parse.Dialect) lexed {
	tokens, _ := parse.Lex(sql, d) // what it cannot read is a token too
	return lexed{sql, tokens}
}

func (l lexed) text(i int) string {
	if i >= len(l.tokens) {
		return "nothing"
	}
	return l.tokens[i].Text(l.sql)
}

func (l lexed) key(i int) string {
	if i < 0 || i >= len(l.tokens) {
		return ""
	}
	return l.tokens[i].Key
}

// name gives the key of a name, and "" for any other token.
func (l lexed) name(i int, d parse.Dialect) string {
	if !l.tokens[i].IsName() {
		return ""
	}
	return d.NameKey(l.tokens[i].Ident(l.sql, d))
}

// index gives the number of the token at an offset.
func (l lexed) index(offset int) int {
	i, _ := slices.BinarySearchFunc(l.tokens, offset, func(t parse.Token, start int) int { return t.Start - start })
	return i
}

// isLabel reports whether a token is a whole entry of a select list, with an alias.
func (l lexed) isLabel(i int) bool {
	return (l.key(i-1) == "," || l.key(i-1) == "SELECT") && l.key(i+1) == "AS"
}

// namesObject reports whether a token names an index or a constraint, which no query reads.
func (l lexed) namesObject(i int) bool {
	return slices.Contains([]string{"INDEX", "CONSTRAINT"}, l.key(i-1)) ||
		l.key(i-1) == "EXISTS" && l.key(i-4) == "INDEX"
}

// compare gives the first difference that matters, or nil.
func (r *dbtRenaming) compare(wantSQL, gotSQL string, rules equivalence) *difference {
	if wantSQL == gotSQL {
		return nil
	}
	want, got, d := lex(wantSQL, r.dialect), lex(gotSQL, r.dialect), r.dialect
	differs := func(i int) *difference {
		found := &difference{offset: len(wantSQL),
			what: fmt.Sprintf("have %s in place of %s", got.text(i), want.text(i))}
		if i < len(want.tokens) {
			found.offset = want.tokens[i].Start
		}
		return found
	}
	var names []int
	for i := range max(len(want.tokens), len(got.tokens)) {
		switch {
		case i == len(want.tokens) || i == len(got.tokens):
			return differs(i)
		case want.text(i) == got.text(i), want.name(i, d) != "" && want.name(i, d) == got.name(i, d):
		case r.derivedFrom(want.text(i), got.text(i)) && (want.namesObject(i) ||
			want.tokens[i].Kind == parse.String && (rules.stringsFollow || rules.labelsFollow && want.isLabel(i))):
		case want.tokens[i].IsName() && got.tokens[i].IsName() && len(want.tokens) == len(got.tokens):
			names = append(names, i)
		default:
			return differs(i)
		}
	}
	if len(names) == 0 {
		return nil
	}
	wanted, bound := r.shapeOf(want), r.shapeOf(got)
	if wanted == nil || bound == nil {
		return differs(names[0])
	}
	if wanted.equals(bound, names, rules.namesMatter) {
		return nil
	}
	found := differs(names[0])
	for _, i := range names {
		if wanted.aliases[i] && want.name(i, d) == r.from.key && got.name(i, d) == r.to.key {
			found.aliases = append(found.aliases, want.tokens[i].Start)
		}
	}
	return found
}

// bindAfter binds SQL to the tables as the rename leaves them. It gives nil if the SQL is no query.
func (r *dbtRenaming) bindAfter(sql string) *bind.Binding {
	query, rendered := r.w.Read(sql)
	tables := map[int]*bind.Table{}
	for _, reference := range rendered.References {
		table := r.graph.Table(query.Inputs[reference.Input])
		if tables[reference.Start] = table; r.tables[table] != nil {
			tables[reference.Start] = r.tables[table]
		}
	}
	binding, _ := bind.Bind(sql, r.dialect, func(node *parse.Table) *bind.Table { return tables[node.Start] })
	return binding
}

// shape is what a query's names mean, in terms of its tokens' numbers and so without the names themselves.
type shape struct {
	refs []boundRef
	// aliases and resolved hold the tokens that name a column, and those that read one.
	aliases, resolved map[int]bool
	outputs           []string
	// readsNames means that the columns' names decide what the query computes.
	readsNames bool
}

type boundRef struct {
	token, rivals, source, position, item int
	// assumed is the key of a column that has no position.
	assumed string
}

func (r *dbtRenaming) shapeOf(l lexed) *shape {
	binding := r.bindAfter(l.sql)
	if binding == nil {
		return nil
	}
	s, v := &shape{aliases: map[int]bool{}, resolved: map[int]bool{}}, newView(binding, nil, nil)
	for _, ref := range binding.Refs {
		bound := boundRef{token: l.index(ref.Name.Start), rivals: len(ref.Rivals), source: -1}
		if c := ref.Column; c != nil {
			for c = v.values(c); c.Source == nil && c.Item == nil && len(c.From) > 0; {
				c = v.values(c.From[0])
			}
			if s.resolved[bound.token], bound.source = true, v.sources[c.Source]; c.Item != nil {
				bound.item = l.index(c.Item.Start)
			} else if c.Source != nil {
				bound.position = slices.Index(c.Source.Columns, c)
			}
			if c.Assumed {
				bound.assumed = r.dialect.Key(c.Name)
			}
		}
		s.refs = append(s.refs, bound)
	}
	scopes := slices.Clone(binding.Output.Scopes)
	for _, source := range binding.Sources {
		if scopes = append(scopes, source.Scope); source.Inner != nil {
			scopes = append(scopes, source.Inner.Scopes...)
		}
	}
	for _, scope := range scopes {
		for _, c := range scope.Output.Columns {
			if c.Item != nil && c.Item.Alias.Present() {
				s.aliases[l.index(c.Item.Alias.Start)] = true
			}
		}
	}
	for _, c := range binding.Output.Columns {
		s.outputs = append(s.outputs, r.dialect.Key(c.Name))
	}
	s.readsNames = slices.ContainsFunc(binding.Implicit, func(use *bind.Implicit) bool { return use.Kind != bind.Star })
	return s
}

// equals reports whether two queries, whose tokens differ only in some names, compute the same.
func (s *shape) equals(other *shape, names []int, namesMatter bool) bool {
	return !s.readsNames && slices.Equal(s.refs, other.refs) && len(s.outputs) == len(other.outputs) &&
		(!namesMatter || slices.Equal(s.outputs, other.outputs)) &&
		!slices.ContainsFunc(names, func(i int) bool { return !s.aliases[i] && !s.resolved[i] })
}
