package plan

import (
	"maps"
	"regexp"
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

var plainWord = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// identical reports whether a table was built from the model's query, with its keys.
func (n *node) identical(r *state.Record) bool {
	def, built := n.def, r.Built
	if built.Materialized != def.Materialized || built.SQL == "" || len(built.Inputs) != len(def.Query.Inputs) {
		return false
	}
	if def.Materialized.KeepsHistory() {
		same := func(names []string, ids ...string) bool {
			stored := built.Columns.NamesOf(ids...)
			return len(stored) == len(names) &&
				!slices.ContainsFunc(names, func(name string) bool { return !n.Naming.Has(stored, name) })
		}
		// A format 1 record of an incremental model has neither keys nor a strategy, and so fails here.
		if built.Strategy != def.Strategy || !same(def.UniqueKey, built.Key...) ||
			!same(def.ReplaceKey, built.ReplaceKey...) ||
			!n.Naming.Same(def.Cursor, append(built.Columns.NamesOf(built.Cursor), "")[0]) {
			return false
		}
	}
	return n.hasQueryOf(built)
}

// hasQueryOf reports whether the model's query is the one that was built, but for its
// formatting and the new names of parents that have moved.
func (n *node) hasQueryOf(built state.Built) bool {
	if len(built.Inputs) != len(n.def.Query.Inputs) {
		return false
	}
	sql := n.def.StableQuery().SQL()
	if sql == built.SQL {
		return true
	}
	syntax, moved := n.Naming.Syntax, map[[2]string]bool{}
	for i, in := range n.def.Query.Inputs {
		then := built.Inputs[i].Relation
		if n.Naming.Key(then) == n.Naming.Key(in.Relation) {
			continue
		}
		if in.Kind != model.ModelInput || !n.nodes[in.Name].wasAt(then) {
			return false
		}
		moved[[2]string{syntax.Key(then.Schema), syntax.Key(in.Relation.Schema)}] = true
		moved[[2]string{syntax.Key(then.Name), syntax.Key(in.Relation.Name)}] = true
	}
	if len(moved) == 0 {
		return n.fingerprint(built.SQL) == n.fingerprint(sql) && sameQuery(built, sql, syntax)
	}
	return slices.EqualFunc(parse.Normalized(built.SQL, syntax), parse.Normalized(sql, syntax),
		func(a, b parse.Token) bool {
			return a.Key == b.Key ||
				(a.IsName() && b.IsName() && moved[[2]string{
					syntax.NameKey(a.Ident(built.SQL, syntax)), syntax.NameKey(b.Ident(sql, syntax)),
				}])
		})
}

// fingerprint is cached, as each new model is compared with each one that is gone.
func (p *planner) fingerprint(sql string) string {
	hash, known := p.fingerprints[sql]
	if !known {
		hash = parse.Fingerprint(sql, p.Naming.Syntax)
		p.fingerprints[sql] = hash
	}
	return hash
}

// wasAt reports whether the model's table is or was stored at a relation.
func (n *node) wasAt(r schema.Relation) bool {
	places := append([]schema.Relation{n.stored.relation}, n.stored.built().Formerly...)
	if n.stored.origin != nil {
		places = append(places, n.stored.origin.relation)
	}
	return n.among(places, r)
}

func (p *planner) among(relations []schema.Relation, r schema.Relation) bool {
	return slices.ContainsFunc(relations, func(other schema.Relation) bool {
		return p.Naming.Key(other) == p.Naming.Key(r)
	})
}

// inputSet holds what a query reads: relations, and the names of sources that are expressions.
type inputSet map[schema.Relation]bool

// anySeed stands for a seed that is new or gone, since a record cannot tell if two are one file.
var anySeed = schema.Relation{Schema: "seed"}

func (s inputSet) within(other inputSet) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(s)), func(r schema.Relation) bool { return !other[r] })
}

func (p *planner) inputKey(name string, r schema.Relation) schema.Relation {
	switch {
	case r.IsZero():
		return schema.Relation{Name: name}
	case r.Schema == "":
		r = p.Home.Sibling(r.Name)
	}
	return p.Naming.Key(r)
}

// readsLike reports whether the model has a table's inputs, give or take a join. A model
// with history is also compared through parents that are new or gone, which may have
// been renamed along with it.
func (n *node) readsLike(built state.Built) bool {
	alike := func(throughParents bool) bool {
		now, then := inputSet{}, inputSet{}
		n.addInputs(now, throughParents, map[string]bool{})
		n.addBuiltInputs(then, built, throughParents, inputSet{})
		return (len(now) == 0) == (len(then) == 0) && (now.within(then) || then.within(now))
	}
	return alike(false) || (n.def.Materialized.KeepsHistory() && alike(true))
}

func (n *node) addInputs(set inputSet, throughNew bool, visited map[string]bool) {
	for _, in := range n.def.Query.Inputs {
		switch parent := n.nodes[in.Name]; {
		case in.Kind != model.ModelInput || !throughNew || parent.stored.table != nil:
			set[n.inputKey(in.Name, in.Relation)] = true
		case parent.def.Materialized == model.Seed:
			set[anySeed] = true
		case !visited[in.Name]:
			visited[in.Name] = true
			parent.addInputs(set, true, visited)
		}
	}
}

// addBuiltInputs has each model that has moved under its present name.
func (p *planner) addBuiltInputs(set inputSet, built state.Built, throughGone bool, visited inputSet) {
	for _, in := range built.Inputs {
		key := p.inputKey(in.Name, in.Relation)
		switch holder, record := p.holders[key], p.Record(key); {
		case holder != nil:
			set[p.Naming.Key(holder.def.Relation)] = true
		case !throughGone || !record.Is(state.Model) || p.standingOf(record) == foreign:
			set[key] = true
		case record.Built.Materialized == model.Seed:
			set[anySeed] = true
		case !visited[key]:
			visited[key] = true
			p.addBuiltInputs(set, record.Built, true, visited)
		}
	}
}

// sharedColumns gives the columns that a table's query had and that are among some names,
// under their present or a former name, and reports whether those are most of either side's.
func (n *node) sharedColumns(built state.Built, names []string) (shared []string, most bool) {
	for _, column := range n.def.Columns {
		if at := slices.IndexFunc(column.MigrateFrom, func(old string) bool {
			return n.Naming.Has(built.Columns.Names(), old)
		}); at >= 0 {
			names = slices.Clone(names)
			if i := slices.IndexFunc(names, func(name string) bool { return n.Naming.Same(name, column.Name) }); i >= 0 {
				names[i] = column.MigrateFrom[at]
			}
		}
	}
	for _, output := range built.Outputs {
		stored, _ := built.Columns.Named(n.Naming, output.Name)
		if slices.ContainsFunc(append([]string{output.Name}, stored.Formerly...), func(name string) bool {
			return n.Naming.Has(names, name)
		}) {
			shared = append(shared, output.Name)
		}
	}
	return shared, 2*len(shared) > min(len(built.Outputs), len(names))
}

// writtenColumns gives the columns that the query's text names. open means that it may
// have others, through a star or because it does not parse.
func (n *node) writtenColumns() (names []string, open bool) {
	binding, err := bind.Bind(n.def.Query.SQL(), n.Naming.Syntax, func(*parse.Table) *bind.Table { return nil })
	if err != nil {
		return nil, true
	}
	for _, column := range binding.Output.Columns {
		names = append(names, column.Name)
	}
	return names, binding.Output.Open()
}
