package refactor

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/sql/parse"
)

// mention is the old name as a word in a setting or an argument.
type mention struct {
	in   jinja.Str
	span parse.Span
	// under is the innermost key above the string, and "" for a key itself and in no mapping.
	under string
	isKey bool
	at    location
}

// mapStrings copies a value with each string replaced, in the order of descend.
func mapStrings(v jinja.Value, context mention, replace func(mention) jinja.Value) jinja.Value {
	switch v := v.(type) {
	case jinja.Str:
		context.in = v
		return replace(context)
	case *jinja.List, *jinja.Tuple:
		list := jinja.NewList()
		for _, item := range manifest.Elements(v) {
			list.Append(mapStrings(item, context, replace))
		}
		return list
	case *jinja.Dict:
		dict := &jinja.Dict{}
		for key, item := range v.All() {
			mapped := mapStrings(key, mention{isKey: true}, replace)
			_ = dict.Put(mapped, mapStrings(item, mention{under: manifest.Text(key)}, replace)) // it was a key before
		}
		return dict
	}
	return v
}

// mentionsIn finds the old name in a value, and where each mention is written: in a template, or in the YAML
// that written gives. That may be nil, and is called only if needed.
func (r *dbtRenaming) mentionsIn(v jinja.Value, written func() (*document, *pyyaml.Node)) (found []mention) {
	mapStrings(v, mention{}, func(m mention) jinja.Value {
		for _, m.span = range r.findOld(m.in.String()) {
			m.at = r.w.spelling(m.in, m.span)
			found = append(found, m)
		}
		return m.in
	})
	if len(found) == 0 || written == nil {
		return found
	}
	if places := r.placesIn(written()); len(places) == len(found) {
		for i := range found {
			found[i].at = places[i]
		}
	}
	return found
}

// placesIn finds the old name in the scalars of a YAML value.
func (r *dbtRenaming) placesIn(d *document, value *pyyaml.Node) (places []location) {
	for n := range descend(value) {
		if _, isText := n.Scalar.(jinja.Str); !isText {
			continue
		}
		for _, span := range r.findOld(scalarSpan(n).Text(d.Text)) {
			places = append(places, location{d.File, parse.Span{Start: n.Start + span.Start, End: n.Start + span.End}})
		}
	}
	return places
}

// withRenamed copies a value with the chosen mentions renamed.
func (r *dbtRenaming) withRenamed(v jinja.Value, chosen []bool) jinja.Value {
	return mapStrings(v, mention{}, func(m mention) jinja.Value {
		var splices []splice
		text := m.in.String()
		for _, span := range r.findOld(text) {
			if chosen[0] {
				splices = append(splices, splice{span, r.respell(span.Text(text))})
			}
			chosen = chosen[1:]
		}
		return jinja.ValueOf(spliced(text, splices))
	})
}

// respell gives the new name for a mention. One in the stored case may stand in quotes, so that case stays.
func (r *dbtRenaming) respell(old string) string {
	if old == r.from.stored {
		return r.to.stored
	}
	return r.to.String()
}

// isColumn reports whether a mention is a column's name, if its string is read as SQL.
func (r *dbtRenaming) isColumn(m mention) bool {
	text := m.in.String()
	tokens, _ := parse.Lex(text, r.dialect) // what it cannot read has no name
	i := slices.IndexFunc(tokens, func(t parse.Token) bool { return t.Contains(m.span) })
	return m.span.End-m.span.Start == len(text) || i >= 0 && r.isOldName(text, tokens, i)
}

// isOldName reports whether a token is the old name, and no function's.
func (r *dbtRenaming) isOldName(sql string, tokens []parse.Token, i int) bool {
	return tokens[i].IsName() && r.dialect.NameKey(tokens[i].Ident(sql, r.dialect)) == r.from.key &&
		(i+1 == len(tokens) || tokens[i+1].Key != "(")
}

// settle renames a mention for a node, or notes that the node needs it kept.
func (r *dbtRenaming) settle(n *manifest.Node, at location, renames bool, clause string) {
	if !renames {
		if at.file != nil {
			r.claim(n, at, false)
		}
		return
	}
	edit := fileEdit{at.file, splice{at.Span, r.respell(at.Text(at.file.Text))}, Site{Clause: clause, Resolved: true}}
	edit.site.Kind = Reference
	if d := r.w.document(at.file.Path); d != nil {
		edit.site.Kind = YAML
		for whole := range descend(d.root) {
			if scalarSpan(whole) == at.Span {
				edit.text = yamlScalar(edit.text)
			}
		}
	}
	r.apply(n, edit)
}

// isOwn reports whether a node's mention is written where it may be edited.
func (r *dbtRenaming) isOwn(n *manifest.Node, at location) bool {
	return at.file != nil && (r.w.document(at.file.Path) != nil || r.w.mayEdit(n, at))
}

// choices lists the subsets of so many mentions, the smallest first. Of many it has only none, each alone, and all.
func choices(mentions int) (all [][]bool) {
	const few = 4
	if mentions <= few {
		masks := make([]uint, 1<<mentions)
		for i := range masks {
			masks[i] = uint(i)
		}
		slices.SortStableFunc(masks, func(a, b uint) int { return bits.OnesCount(a) - bits.OnesCount(b) })
		for _, mask := range masks {
			chosen := make([]bool, mentions)
			for i := range chosen {
				chosen[i] = mask>>i&1 == 1
			}
			all = append(all, chosen)
		}
	} else {
		for alone := -1; alone < mentions; alone++ {
			if all = append(all, make([]bool, mentions)); alone >= 0 {
				all[alone+1][alone] = true
			}
		}
		all = append(all, slices.Repeat([]bool{true}, mentions))
	}
	return all
}

// derivedFrom reports whether got is want with the new name for the old one, wherever in a word that stands.
func (r *dbtRenaming) derivedFrom(want, got string) bool {
	lower := strings.ToLower
	return strings.ReplaceAll(lower(got), lower(r.to.stored), lower(r.from.stored)) ==
		strings.ReplaceAll(lower(want), lower(r.to.stored), lower(r.from.stored))
}
