package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// renameReferences renames the model in every query, header and YAML entry.
func (v *mover) renameReferences() {
	for _, m := range allModels(v.project) {
		references := slices.DeleteFunc(slices.Clone(native.OriginOf(m).References),
			func(reference native.Reference) bool {
				input := m.Query.Inputs[reference.Input]
				return input.Kind != model.ModelInput || !v.moves(input.Name)
			})
		if len(references) > 0 {
			binding, _ := v.graph.Binding(m) // without one, the old name stays as an alias
			query := native.OriginOf(m).Query
			v.draft.add(native.OriginOf(m).File,
				v.newReader(native.OriginOf(m).File.Text[:query.End], query.Start, binding).rename(references)...)
		}
		for _, mention := range native.OriginOf(m).Mentions {
			if mention.Kind == native.ConditionMention {
				v.draft.add(mention.File, insideScalar(mention.Entry, v.renameInCondition(mention.Text))...)
			} else if mention.Kind == native.ModelMention && v.moves(mention.Model) {
				v.draft.add(mention.File, splice{mention.Span, scalar(v.renamedText(mention.Text), mention.Node)})
			}
		}
	}
}

func (v *mover) renameInCondition(condition string) []splice {
	const prefix = "SELECT "
	var references []native.Reference
	uses, _ := parse.Tables(prefix+condition, v.project.Syntax()) // what does not parse is guessed
	for _, use := range uses {
		m := modelUsed(v.project, use)
		if m == nil || !v.moves(m.Name) {
			continue
		}
		reference := native.Reference{Span: use.Span, Name: use.Span, Call: use.Call}
		written := use.Name[len(use.Name)-1].Name
		if use.Call {
			reference.Name, written = use.Args[0].Span, use.Args[0].Value
		}
		if !use.HasAlias {
			reference.Alias = v.project.Syntax().Stored(written[strings.LastIndexByte(written, '.')+1:], false)
		}
		references = append(references, reference)
	}
	splices := v.newReader(prefix+condition, 0, nil).rename(references)
	for i := range splices {
		splices[i].Start, splices[i].End = splices[i].Start-len(prefix), splices[i].End-len(prefix)
	}
	return splices
}

// reader is a query that reads the model. It has no binding if it could not be parsed.
type reader struct {
	*mover
	dialect parse.Dialect
	text    string
	tokens  []parse.Token
	binding *bind.Binding
}

func (v *mover) newReader(text string, start int, binding *bind.Binding) reader {
	r := reader{mover: v, dialect: v.project.Syntax(), text: text, binding: binding}
	r.tokens, _ = parse.Lex(strings.Repeat(" ", start)+text[start:], r.dialect) // the tokens before a fault will do
	return r
}

func (r reader) rename(references []native.Reference) (splices []splice) {
	for _, reference := range references {
		parts := r.renamed(r.parts(reference))
		taken := r.hasName(r.dialect.Stored(parts[len(parts)-1], false))
		splices = append(splices, splice{reference.Name, r.spell(reference, parts, taken)})
		if reference.Alias == "" {
			continue
		}
		if written := r.parts(reference); !reference.Call {
			reference.Alias = r.dialect.Stored(written[len(written)-1], false)
		}
		alias, _ := r.renamedStem(reference.Alias)
		qualifiers, known := r.qualifiers(reference)
		if taken || !known {
			alias = reference.Alias
			splices = append(splices, insertion(reference.End, " AS "+r.spellPart(alias)))
		}
		for _, span := range qualifiers {
			splices = append(splices, splice{span, r.spellPart(alias)})
		}
	}
	return inOrder(splices)
}

// parts gives the dotted name that a reference spells.
func (r reader) parts(reference native.Reference) (parts []string) {
	for _, token := range r.tokens {
		if reference.Name.Contains(token.Span) && token.Key != "." {
			value := token.Value(r.text, r.dialect)
			if _, whole := r.renamedStem(value); whole {
				parts = append(parts, value)
			} else {
				parts = append(parts, strings.Split(value, ".")...)
			}
		}
	}
	return parts
}

func (r reader) spell(reference native.Reference, parts []string, taken bool) string {
	written, name := reference.Name.Text(r.text), strings.Join(parts, ".")
	switch mark := written[:1]; {
	case reference.Call && (mark == `"` || mark == "'") && !strings.ContainsAny(name, `'"\`):
		return mark + name + mark
	case reference.Call:
		return r.dialect.QuoteString(name)
	case taken && len(parts) == 1:
		return "ref(" + r.dialect.QuoteString(name) + ")"
	}
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = r.spellPart(part)
	}
	return strings.Join(spelled, ".")
}

// spellPart spells a part of a model's name, which is stored as a bare name is, whatever its characters.
func (r reader) spellPart(part string) string {
	n := storedName(r.dialect.Stored(part, false), r.dialect)
	if n.bare != "" {
		n.bare = part
	}
	return n.sql(false)
}

// count counts the names of a stored spelling whose tokens, by index, meet a condition.
func (r reader) count(stored string, condition func(i int) bool) (n int) {
	for i, token := range r.tokens {
		if token.IsName() && r.dialect.NameKey(token.Ident(r.text, r.dialect)) == r.dialect.Key(stored) &&
			condition(i) {
			n++
		}
	}
	return n
}

// hasName reports whether the query uses a name other than to give or read a column, as for a CTE or an alias.
func (r reader) hasName(stored string) bool {
	harmless := map[int]bool{}
	if r.binding != nil {
		for _, ref := range r.binding.Refs {
			harmless[ref.Name.Start] = ref.Column != nil && ref.Column.Item == nil
		}
		for _, column := range r.binding.Output.Columns {
			harmless[column.Root().NamedBy.Start] = true
		}
	}
	return r.count(stored, func(i int) bool { return !harmless[r.tokens[i].Start] }) > 0
}

// qualifiers finds where a table without an alias qualifies a column. They are known
// if every qualifier of that spelling is bound, and the table is not used as a value.
func (r reader) qualifiers(reference native.Reference) (own []parse.Span, known bool) {
	unexplained := r.count(reference.Alias, func(i int) bool { return i+1 < len(r.tokens) && r.tokens[i+1].Key == "." })
	if r.binding == nil {
		return nil, unexplained == 0
	}
	note := func(qualifier []parse.Ident, source *bind.Source) {
		last := len(qualifier) - 1
		if last < 0 || source == nil {
			return
		}
		if r.dialect.NameKey(qualifier[last]) == r.dialect.Key(reference.Alias) {
			unexplained--
		}
		if source.Node.Start == reference.Start {
			own = append(own, parse.Span{Start: qualifier[0].Start, End: qualifier[last].End})
		}
	}
	for _, ref := range r.binding.Refs {
		if ref.Column != nil {
			note(ref.Qualifier, ref.Column.Source)
		}
	}
	isValue := false
	for _, use := range r.binding.Implicit {
		if use.Star != nil {
			note(use.Star.Qualifier, use.Source)
		} else if use.Source != nil && use.Source.Node.Start == reference.Start {
			isValue = true
		}
	}
	return own, unexplained == 0 && !isValue
}
