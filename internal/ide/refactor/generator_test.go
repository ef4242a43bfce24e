package refactor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator writes models whose columns, aliases and lambdas share a few names, so
// that a rename often meets a namesake, a capture or a collision.
type generator struct {
	*rand.Rand
	// relations holds the models so far, and the CTEs of the query that is being written.
	relations []relation
	serial    int
}

type relation struct {
	from    string
	columns []string
}

var sharedNames = strings.Fields("a b c d e f")

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) unique(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, g.serial)
}

// values gives a query with rows of small numbers, which often join.
func (g *generator) values() string {
	var items, rows []string
	for i, at := range g.Perm(len(sharedNames))[:3] {
		items = append(items, fmt.Sprintf("col%d AS %s", i, sharedNames[at]))
	}
	for range 4 {
		rows = append(rows, fmt.Sprintf("(%d, %d, %d)", g.IntN(4), g.IntN(4), g.IntN(4)))
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM (VALUES " + strings.Join(rows, ", ") + ")"
}

// from gives a FROM clause and the ways to name its columns.
func (g *generator) from(depth int) (clause string, names []string) {
	var seen []string
	for i := range pick(g, 1, 1, 2, 2, 3) {
		r := pick(g, g.relations...)
		if depth > 0 && g.chance(15) {
			r.from, r.columns = g.selection(depth-1, nil)
			r.from = "(" + r.from + ")"
		}
		alias := g.unique("t")
		table, own := r.from+" AS "+alias, alias+"."+pick(g, r.columns...)
		shared := slices.DeleteFunc(slices.Clone(r.columns), func(column string) bool {
			return !slices.Contains(seen, column)
		})
		switch join := pick(g, " JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "); {
		case i == 0:
			clause = table
		case len(shared) > 0 && g.chance(45):
			clause += join + table + " USING (" + strings.Join(shared[:1+g.IntN(len(shared))], ", ") + ")"
		case len(shared) > 0 && g.chance(10):
			clause += " NATURAL JOIN " + table
		default:
			clause += join + table + " ON " + own + " = " + pick(g, names...)
		}
		for _, column := range r.columns {
			names = append(names, column, alias+"."+column)
		}
		seen = append(seen, r.columns...)
	}
	return clause, names
}

func (g *generator) expression(depth int, names []string) string {
	switch name := pick(g, names...); g.IntN(10) {
	case 0:
		return "-" + name
	case 1:
		return name + " + " + pick(g, names...)
	case 2:
		parameter := pick(g, sharedNames...)
		return fmt.Sprintf("list_transform([1], %[1]s -> %[1]s + %s)[1]", parameter, name)
	case 3:
		return "struct_pack(" + name + ")." + lastPart(name)
	case 4:
		if depth > 0 {
			from, inner := g.from(0)
			return "(SELECT max(" + pick(g, inner...) + ") FROM " + from + " WHERE " + pick(g,
				inner...) + " <= " + name + ")"
		}
	}
	return pick(g, names...)
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (g *generator) star(names []string) (item string, outputs []string) {
	qualified := names[1+2*g.IntN(len(names)/2)]
	prefix, column := pick(g, "", strings.TrimSuffix(qualified, lastPart(qualified))), lastPart(qualified)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && !slices.Contains(outputs, lastPart(name)) {
			outputs = append(outputs, lastPart(name))
		}
	}
	others := slices.DeleteFunc(slices.Clone(outputs), func(name string) bool { return name == column })
	switch alias := g.unique("n"); g.IntN(6) {
	case 0:
		if len(others) > 0 {
			return prefix + "* EXCLUDE (" + column + ")", others
		}
	case 1:
		return prefix + "* REPLACE (" + g.expression(0, names) + " AS " + column + ")", outputs
	case 2:
		return prefix + "* RENAME (" + column + " AS " + alias + ")", append(others, alias)
	}
	return prefix + "*", outputs
}

// selection gives a SELECT and its columns, which are as many as like's if that is given.
func (g *generator) selection(depth int, like []string) (query string, outputs []string) {
	from, names := g.from(depth)
	var items []string
	grouped, count := g.chance(20), 2+g.IntN(2)
	if like != nil {
		count = len(like)
	} else if !grouped && g.chance(25) {
		item, columns := g.star(names)
		items, outputs, count = []string{item}, columns, g.IntN(2)
	}
	for i := range count {
		item, alias := g.expression(depth, names), pick(g, sharedNames...)
		if grouped && i > 0 {
			item = "sum(" + pick(g, names...) + ")"
		}
		if slices.Contains(outputs, alias) {
			alias = g.unique("n")
		}
		if slices.Contains(names, item) && !slices.Contains(outputs, lastPart(item)) && g.chance(75) {
			alias = lastPart(item)
		} else {
			item += pick(g, " AS ", " AS ", " ") + alias
		}
		items, outputs = append(items, item), append(outputs, alias)
	}
	visible := slices.Concat(names, outputs)
	query = "SELECT " + pick(g, "", "", "", "DISTINCT ") + strings.Join(items, ", ") + " FROM " + from
	if g.chance(35) {
		query += " WHERE " + g.expression(depth, visible) + " > 0"
	}
	switch {
	case grouped:
		query += " GROUP BY " + pick(g, "1", "ALL", outputs[0])
		if g.chance(50) {
			query += " HAVING " + pick(g, pick(g, outputs...), "sum("+pick(g, visible...)+")") + " > 1"
		}
	case g.chance(20):
		query += " QUALIFY rank() OVER (ORDER BY " + pick(g, visible...) + ") < 3"
	case g.chance(25) && like == nil:
		query += " ORDER BY " + pick(g, visible...) + pick(g, "", " + 0")
		for i := range outputs {
			query += fmt.Sprint(", ", i+1)
		}
		query = "(" + query + " LIMIT 3)"
	}
	return query, outputs
}

// query gives a model's query, which DuckDB may well refuse.
func (g *generator) query() string {
	models := len(g.relations)
	defer func() { g.relations = g.relations[:models] }()
	var ctes []string
	for range pick(g, 0, 0, 1, 2) {
		name := g.unique("w")
		query, columns := g.selection(1, nil)
		ctes = append(ctes, name+" AS ("+query+")")
		g.relations = append(g.relations, relation{name, columns}, relation{name, columns})
	}
	query, columns := g.selection(1, nil)
	if g.chance(20) {
		other, _ := g.selection(0, columns)
		query += pick(g, " UNION ALL ", " UNION ", " EXCEPT ", " UNION ALL BY NAME ") + other
	}
	if ctes == nil {
		return query
	}
	return "WITH " + strings.Join(ctes, ", ") + " " + query
}
