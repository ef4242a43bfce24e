package refactor

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// query rewrites one bound query. A column is *reached* if the warehouse would
// call it by the new name afterwards, and *held* if it lies behind a blocker, so
// that the references to it are left alone.
type query struct {
	*renaming
	model *model.Model
	// text ends with the query, which begins at start. Spans count its bytes.
	text    string
	start   int
	binding *bind.Binding
	joins   joinIndex
	// callAliases holds, by its start, the stored name that each ref() goes by.
	callAliases map[int]string
	tokens      []parse.Token

	// defined is the column that gets the new name in the column's own model.
	defined *bind.Column
	// follows holds the starts of the aliases that a template spells with the text of a renamed reference.
	follows map[int]bool
	// lowerCase has added keywords in lower case.
	lowerCase bool
	// kept holds the columns that go on under the old name although they read the new one.
	kept map[*bind.Column]bool
	// naming holds the splices that give defined and kept their names.
	naming []splice

	held      map[*bind.Column]bool
	heldItems map[*parse.Item]bool
	// heldSpans are stretches in which no reference is edited.
	heldSpans []parse.Span
	// heldSides holds the columns whose merger by USING or NATURAL is held.
	heldSides map[*bind.Column]bool
	// dissolved holds the joins whose USING becomes ON.
	dissolved map[*usingJoin]bool
	// qualifiers holds what the references that would be captured are given.
	qualifiers map[*bind.Ref]string

	sites     []foundSite
	obstacles []obstacle
}

type obstacle struct {
	reason  Reason
	span    parse.Span
	message string
}

func (r *renaming) newQuery(m *model.Model, text string, start int, binding *bind.Binding) *query {
	return &query{
		renaming: r, model: m, text: text, start: start, binding: binding, joins: indexJoins(binding),
		callAliases: map[int]string{}, kept: map[*bind.Column]bool{}, held: map[*bind.Column]bool{},
		heldItems: map[*parse.Item]bool{}, heldSides: map[*bind.Column]bool{},
		dissolved: map[*usingJoin]bool{}, qualifiers: map[*bind.Ref]string{},
	}
}

func (q *query) block(reason Reason, span parse.Span, format string, args ...any) {
	q.obstacles = append(q.obstacles, obstacle{reason, span, fmt.Sprintf(format, args...)})
}

// nameSource gives the column whose name c has, or nil.
func (q *query) nameSource(c *bind.Column) *bind.Column {
	if side := q.joins.standsFor(c); side != nil {
		return side
	}
	return c.NameFrom
}

func (q *query) reached(c *bind.Column) bool {
	for ; c != nil && q.from.is(c.Name) && !q.kept[c]; c = q.nameSource(c) {
		if q.isDefined(c) || c.Stored && q.tables[c.Source.Table] != nil {
			return true
		}
	}
	return false
}

// isDefined also knows the twin that a recursive CTE's column has inside the CTE.
func (q *query) isDefined(c *bind.Column) bool {
	return c == q.defined || c.NamedBy.Present() &&
		(q.follows[c.NamedBy.Start] || q.defined != nil && c.NamedBy == q.defined.NamedBy)
}

func (q *query) keyword(text string) string {
	if q.lowerCase {
		return strings.ToLower(text)
	}
	return text
}

func (q *query) isHeld(c *bind.Column) bool {
	for ; c != nil; c = q.nameSource(c) {
		merged := c.Source == nil && c.Item == nil &&
			slices.ContainsFunc(c.From, func(side *bind.Column) bool { return q.heldSides[side] })
		if merged || q.held[c] || c.NameFrom != nil && q.heldItems[c.Item] {
			return true
		}
	}
	return false
}

func (q *query) isLeftAlone(ref *bind.Ref) bool {
	return q.isHeld(ref.Column) ||
		slices.ContainsFunc(q.heldSpans, func(span parse.Span) bool { return span.Contains(ref.Name.Span) })
}

// hold keeps a reference, and the output column named after it, from being edited.
func (q *query) hold(ref *bind.Ref) {
	q.heldSpans = append(q.heldSpans, ref.Name.Span)
	if ref.Item != nil {
		q.heldItems[ref.Item] = true
	}
}

// touches reports whether a reference reads, or may read, the column under its old name.
func (q *query) touches(ref *bind.Ref) bool {
	if ref.Column == nil || q.dialect.NameKey(ref.Name) != q.from.key {
		return false
	}
	if !q.from.is(ref.Column.Name) { // DuckDB sorts a union by any branch's name
		return slices.ContainsFunc(ref.Column.From, q.reached)
	}
	return slices.ContainsFunc(ref.Candidates(), q.reached) && !q.readsInputOfDefinition(ref)
}

// renamesOutput reports whether the model's own column changes its name.
func (q *query) renamesOutput() bool {
	return slices.ContainsFunc(q.binding.Output.Columns, func(c *bind.Column) bool {
		return q.reached(c) && !q.isHeld(c)
	})
}

// rewrite finds the sites and the blockers, and gives the edits.
func (q *query) rewrite() []splice {
	q.findObstacles()
	for _, ref := range q.binding.Refs {
		if q.touches(ref) {
			site := Site{Clause: string(ref.Clause), Kind: Reference, Resolved: !q.isUncertain(ref)}
			if ref.Role == bind.Renamed || ref.Item != nil && ref.Item.Alias.Present() {
				site.Kind = Alias
			}
			q.sites = append(q.sites, foundSite{Site: site, span: ref.Name.Span})
		}
	}
	if q.to.stored == "" {
		return q.splices()
	}
	return q.verified()
}

func (q *query) splices() []splice {
	var splices []splice
	for join := range q.dissolved {
		splices = append(splices, q.condition(join))
	}
	for _, ref := range q.binding.Refs {
		if q.dissolved[q.joins.byName[ref.Name.Start]] {
			continue
		}
		written := ref.Name.Text(q.text)
		text := q.qualifiers[ref] + q.nameOf(ref)
		switch {
		case text == written && (q.defined == nil || q.defined.NamedBy != ref.Name || ref.Item == nil):
		case ref.Role == bind.FieldName && q.namesField(ref):
			splices = append(splices, q.keepField(ref, text)...)
		default:
			splices = append(splices, splice{ref.Name.Span, text})
		}
	}
	return inOrder(append(splices, q.naming...))
}

// nameOf spells a reference's name as it will be.
func (q *query) nameOf(ref *bind.Ref) string {
	if q.touches(ref) && !q.isLeftAlone(ref) {
		return q.to.sql(ref.Name.Quoted)
	}
	return ref.Name.Text(q.text)
}

// namesField tells struct_pack(amount) from struct_pack(address.city) and struct_insert(address, ...).
func (q *query) namesField(ref *bind.Ref) bool {
	start := ref.Span().Start
	return q.keyNear(ref.Name.Start, 1) != "." &&
		(q.keyNear(start, -1) != "(" || q.keyNear(start, -2) != "STRUCT_INSERT")
}

// keepField renames an argument that names a struct's field, and keeps the field's name.
func (q *query) keepField(ref *bind.Ref, text string) []splice {
	field := ref.Name.Text(q.text)
	if q.dialect == parse.DuckDB {
		return []splice{insertion(ref.Span().Start, field+" := "), {ref.Name.Span, text}}
	}
	return []splice{{ref.Name.Span, text + " AS " + field}}
}

// after inserts text at the end of something that a word may follow at once: "amount"FROM.
func (q *query) after(end int, text string) splice {
	if next, _ := utf8.DecodeRuneInString(q.text[end:]); isWordCharacter(next) {
		text += " "
	}
	return insertion(end, text)
}

// keyNear gives the Key of the token that lies some steps from the one at an offset.
func (q *query) keyNear(offset, steps int) string {
	if q.tokens == nil {
		q.tokens, _ = parse.Lex(q.text[q.start:], q.dialect) // it was parsed
	}
	at, _ := slices.BinarySearchFunc(q.tokens, offset-q.start, func(t parse.Token, start int) int {
		return t.Start - start
	})
	if at += steps; at < 0 || at >= len(q.tokens) {
		return ""
	}
	return q.tokens[at].Key
}

// qualifier gives the text, with its dot, that singles out a column's table, or "" if none does.
func (q *query) qualifier(c *bind.Column) string {
	for c != nil && c.Source == nil {
		c = q.joins.standsFor(c)
	}
	if c == nil {
		return ""
	}
	text, key := q.sourceName(c.Source)
	for _, other := range c.Source.Scope.Sources {
		if _, otherKey := q.sourceName(other); key == "" || other != c.Source && otherKey == key {
			return ""
		}
	}
	return text + "."
}

func (q *query) sourceName(source *bind.Source) (text, key string) {
	switch node := source.Node; {
	case node.Alias.Present():
		return node.Alias.Text(q.text), q.dialect.NameKey(node.Alias)
	case q.callAliases[node.Start] != "":
		return q.dialect.QuoteIfNeeded(q.callAliases[node.Start]), q.dialect.Key(q.callAliases[node.Start])
	case node.Kind == parse.NamedTable:
		last := node.Name[len(node.Name)-1]
		if text = last.Text(q.text); last.Quoted {
			text = q.dialect.Quote(last.Name)
		}
		return text, q.dialect.NameKey(last)
	}
	return "", ""
}
