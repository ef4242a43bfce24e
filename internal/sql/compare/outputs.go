package compare

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// output is a column that the warehouse reported for a query.
type output struct {
	name     string
	stored   string       // the name that the model's table has for it now
	column   *bind.Column // nil if binding could not place it
	id       identity
	partner  *output // its counterpart in the other query
	resolved bool    // by a partner or by a declaration
}

// bindOutputs finds the column behind each reported name. The warehouse makes up
// names for unnamed and repeated columns; these are matched in order.
func (v *version) bindOutputs() []*output {
	byName, unnamed := v.outputsByName()
	outputs := make([]*output, len(v.outputs))
	var unplaced []*output
	for i, name := range v.outputs {
		key := v.dialect.Key(name)
		if outputs[i] = (&output{name: name, stored: name, column: byName[key]}); outputs[i].column == nil {
			unplaced = append(unplaced, outputs[i])
		}
		delete(byName, key)
	}
	aligned := slices.EqualFunc(unplaced, unnamed, func(o *output, column *bind.Column) bool {
		return strings.HasPrefix(v.dialect.Key(o.name), v.dialect.Key(column.Name))
	})
	for i, o := range unplaced {
		if v.Output.Open() {
			o.column = v.Output.Column(o.name, v.dialect)
		} else if aligned {
			o.column = unnamed[i]
		}
	}
	for _, o := range outputs {
		if o.column != nil {
			o.id = v.identify(o.column)
		}
	}
	return outputs
}

// outputsByName separates the columns that keep their names from the columns that the warehouse
// will name. After a second id, which becomes id_1, the warehouse also renames a column called id_1.
func (v *version) outputsByName() (byName map[string]*bind.Column, unnamed []*bind.Column) {
	byName = map[string]*bind.Column{}
	var repeated []string
	for _, column := range v.Output.Columns {
		key := v.dialect.Key(column.Name)
		displaced := slices.ContainsFunc(repeated, func(name string) bool {
			number, extends := strings.CutPrefix(key, name)
			return extends && strings.Trim(number, "_0123456789") == ""
		})
		switch {
		case key == "" || displaced:
			unnamed = append(unnamed, column)
		case byName[key] != nil:
			unnamed, repeated = append(unnamed, column), append(repeated, key)
		default:
			byName[key] = column
		}
	}
	return byName, unnamed
}

// fromUpstream reports whether an output may come and go with an input's columns, the query unchanged.
func (o *output) fromUpstream() bool {
	return o.column == nil || o.column.Assumed || o.column.Root().Stored
}

// repeatsAName reports whether two columns of the query, or of a subquery that it passes
// on, have one name. An edit can then change which of them the warehouse renumbers.
func (v *version) repeatsAName() bool {
	relations := []*bind.Relation{v.Output}
	for _, scope := range v.namingScopes() {
		for _, source := range scope.Sources {
			relations = append(relations, &source.Relation)
		}
	}
	return slices.ContainsFunc(relations, v.hasNamesakes)
}

func (v *version) hasNamesakes(relation *bind.Relation) bool {
	seen := map[string]bool{}
	for _, column := range relation.Columns {
		key := v.dialect.Key(column.Name)
		if seen[key] {
			return true
		}
		seen[key] = key != ""
	}
	return false
}

// accountsFor reports whether each output has a column behind it, or may have come through a star.
func (v *version) accountsFor(outputs []*output) bool {
	return !slices.ContainsFunc(outputs, func(o *output) bool { return o.column == nil }) ||
		slices.ContainsFunc(v.Implicit, func(use *bind.Implicit) bool { return use.Kind == bind.Star })
}

// match pairs the outputs of two queries by what they hold.
type match struct {
	before, after          *version
	dialect                parse.Dialect
	oldOutputs, newOutputs []*output
	newByName              map[string]*output
	declared               map[*output]bool
	// complete is false if a name now holds something else, or a column has no certain partner.
	complete bool
}

func matchOutputs(before, after *version, e Edit) *match {
	m := &match{
		before: before, after: after, dialect: e.Dialect,
		oldOutputs: before.bindOutputs(), newOutputs: after.bindOutputs(),
		newByName: map[string]*output{}, declared: map[*output]bool{}, complete: true,
	}
	for _, o := range m.oldOutputs {
		o.stored = renamed(o.name, e.Applied, e.Dialect)
	}
	for _, o := range m.newOutputs {
		m.newByName[e.Dialect.Key(o.name)] = o
	}
	m.pairDeclared(e.Declared)
	m.pairByName(func(o *output) string {
		if o.column == nil || e.Dialect.Key(o.column.Name) != e.Dialect.Key(o.name) {
			return o.name
		}
		return before.nameAfterRenames(o.column)
	})
	m.pairByName(func(o *output) string { return o.stored })
	m.resolveKeptNames()
	m.pairByIdentity()
	m.complete = m.complete && before.accountsFor(m.oldOutputs) && after.accountsFor(m.newOutputs)
	return m
}

func (m *match) named(name string) *output { return m.newByName[m.dialect.Key(name)] }

func pair(old, now *output) {
	old.partner, now.partner, old.resolved, now.resolved = now, old, true, true
}

func (m *match) pairDeclared(declared []Rename) {
	for _, rename := range declared {
		now := m.named(rename.To)
		i := slices.IndexFunc(m.oldOutputs, func(o *output) bool {
			return m.dialect.Key(o.stored) == m.dialect.Key(rename.From)
		})
		if now != nil {
			m.declared[now] = true
		}
		if i >= 0 && now != nil {
			pair(m.oldOutputs[i], now)
			m.declared[m.oldOutputs[i]] = true
			m.complete = m.complete && m.oldOutputs[i].id == now.id
		}
	}
}

// pairByName pairs each old output with the new output of the expected name, if both hold the same values.
func (m *match) pairByName(expected func(*output) string) {
	for _, old := range m.oldOutputs {
		if now := m.named(expected(old)); now != nil && !old.resolved && !now.resolved && old.id == now.id && old.id != 0 {
			pair(old, now)
		}
	}
}

// resolveKeptNames deals with names that both queries have and that hold different
// things. They stay as they are, so two columns that swap names are not renamed.
func (m *match) resolveKeptNames() {
	for _, old := range m.oldOutputs {
		if now := m.named(old.stored); now != nil && !old.resolved && !now.resolved {
			old.resolved, now.resolved = true, true
			m.complete = m.complete && (old.column == nil || now.column == nil || m.movedUpstream(old, now))
		}
	}
}

// movedUpstream reports whether a name means another column because the inputs
// changed, and not because the query now outputs its old column under another name.
func (m *match) movedUpstream(old, now *output) bool {
	holds := func(id identity) func(*output) bool { return func(o *output) bool { return o.id == id } }
	return old.fromUpstream() && now.fromUpstream() &&
		!slices.ContainsFunc(m.newOutputs, holds(old.id)) && !slices.ContainsFunc(m.oldOutputs, holds(now.id))
}

func (m *match) pairByIdentity() {
	group := func(outputs []*output) map[identity][]*output {
		groups := map[identity][]*output{}
		for _, o := range outputs {
			if !o.resolved && o.id != 0 {
				groups[o.id] = append(groups[o.id], o)
			}
		}
		return groups
	}
	removed, added := group(m.oldOutputs), group(m.newOutputs)
	for id, olds := range removed {
		if news := added[id]; len(olds) == 1 && len(news) == 1 && !m.declared[news[0]] {
			pair(olds[0], news[0])
		} else if len(news) > 0 {
			m.complete = false
		}
	}
	for _, o := range slices.Concat(m.oldOutputs, m.newOutputs) {
		m.complete = m.complete && (o.resolved || o.fromUpstream())
	}
}

// renames lists the pairs whose names differ, each after the pair that frees its new name.
// Those whose new name is never freed are left out.
func (m *match) renames() (ordered []Rename) {
	taken := map[string]bool{}
	var pending []Rename
	for _, old := range m.oldOutputs {
		taken[m.dialect.Key(old.stored)] = !m.declared[old]
		if now := old.partner; now != nil && !m.declared[now] && m.dialect.Key(old.stored) != m.dialect.Key(now.name) {
			pending = append(pending, Rename{From: old.stored, To: now.name})
		}
	}
	for progress := true; progress; {
		waiting := len(pending)
		pending = slices.DeleteFunc(pending, func(rename Rename) bool {
			if taken[m.dialect.Key(rename.To)] {
				return false
			}
			taken[m.dialect.Key(rename.From)], taken[m.dialect.Key(rename.To)] = false, true
			ordered = append(ordered, rename)
			return true
		})
		progress = len(pending) < waiting
	}
	return ordered
}
