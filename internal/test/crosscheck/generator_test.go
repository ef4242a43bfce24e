package crosscheck

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A generated query is a template whose names are slots. An edit fills the same
// template again with some slots changed. Aliases and columns share a few names,
// so that edits often capture, shadow or collide.
type template struct {
	random *rand.Rand
	slots  []slot
}

type slot struct {
	name    string
	isAlias bool
}

var (
	inputNames = []string{"id", "a", "b"}
	aliasNames = []string{"p", "q", "r", "s", "a", "b", "x", "a_1"}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (t *template) chance(percent int) bool { return t.random.IntN(100) < percent }

func (t *template) slot(name string, isAlias bool) string {
	t.slots = append(t.slots, slot{name, isAlias})
	return fmt.Sprintf("<%d>", len(t.slots)-1)
}

func (t *template) ref(names []string) string { return t.slot(pick(t.random, names...), false) }

func (t *template) refersTo(name string) bool { return slices.Contains(t.slots, slot{name: name}) }

func (t *template) expr(names []string) string {
	switch t.random.IntN(14) {
	case 0:
		return "-" + t.ref(names)
	case 1:
		return t.ref(names) + " % 3"
	case 2:
		return t.ref(names) + " + " + t.ref(names)
	case 3:
		return "(SELECT max(x) FROM u WHERE x < " + t.ref(names) + ")"
	case 4:
		return "list_transform([1], p -> p + " + t.ref(names) + ")[1]"
	case 5:
		return "1"
	case 6:
		return pick(t.random, "#1", "sum("+t.ref(names)+") OVER (ORDER BY "+t.ref(names)+")", "alias."+t.ref(names), "length(alias(1))")
	}
	return t.ref(names)
}

// selectFrom gives a SELECT over a FROM clause with the given columns, and its outputs' names.
// Its list stands between braces, with bars between the entries.
func (t *template) selectFrom(from string, inputs []string, star bool) (query string, outputs []string) {
	var items, aliases []string
	visible := func() []string { return slices.Concat(inputs, aliases, aliases) }
	if star {
		outputs = slices.Clone(inputs)
		items = append(items, pick(t.random, "*", "*", "*", "* REPLACE (0 AS "+t.ref(inputs)+")",
			"* RENAME ("+t.ref(inputs)+" AS "+t.slot("s", true)+")", "* EXCLUDE ("+t.ref(inputs)+")"))
	}
	grouped := !star && t.chance(30)
	for i := range t.random.IntN(3) + 2 - 2*len(items) {
		alias, item := pick(t.random, aliasNames...), t.expr(visible())
		if grouped && i > 0 {
			item = pick(t.random, "sum(", "min(") + t.ref(inputs) + ")"
		}
		if slices.Contains(outputs, alias) && t.chance(90) {
			alias = fmt.Sprint("n", len(t.slots))
		}
		if column := pick(t.random, inputs...); !grouped && t.chance(30) && !slices.Contains(outputs, column) {
			alias, item = column, t.slot(column, false)+t.slot("", true)
		} else {
			item += " AS " + t.slot(alias, true)
		}
		items, aliases, outputs = append(items, item), append(aliases, alias), append(outputs, alias)
	}
	query = "SELECT " + pick(t.random, "", "", "", "", "", "DISTINCT ", "DISTINCT ON ("+pick(t.random, "1", t.ref(visible()))+") ") + "{" + strings.Join(items, "|") + "} FROM " + from
	if t.chance(35) {
		query += " WHERE " + t.ref(visible()) + " > 1"
	}
	switch {
	case grouped:
		query += " GROUP BY " + pick(t.random, "1", "ALL", "ALL", t.slot(aliases[0], false))
		if t.chance(50) {
			query += " HAVING " + pick(t.random, t.ref(visible()), "sum("+t.ref(visible())+")") + " > 3"
		}
	case t.chance(25):
		query += " QUALIFY rank() OVER (ORDER BY " + t.ref(visible()) + ") < 4"
	}
	return query, outputs
}

func (t *template) query() string {
	from, inputs := "t", inputNames
	switch t.random.IntN(12) {
	case 0:
		from, inputs = "t "+pick(t.random, "", "FULL")+" JOIN u USING ("+t.slot("id", false)+")", append(slices.Clip(inputs), "x")
	case 1:
		from, inputs = "t NATURAL JOIN u", append(slices.Clip(inputs), "x")
	case 2:
		from, inputs = "t JOIN u ON t."+t.ref(inputs)+" = u.id", []string{"a", "b", "x"}
	}
	query, outputs := t.selectFrom(from, inputs, t.chance(25))
	if t.chance(30) {
		query, inputs = query+pick(t.random, " UNION ALL ", " UNION ALL BY NAME ", " EXCEPT ")+t.secondBranch(query), nil
	}
	for level := 0; level < 2 && t.chance(30); level++ {
		var outer string
		from := pick(t.random, "f", "f", "f", "f NATURAL JOIN u", "f SEMI JOIN f g ON f."+t.ref(outputs)+" > g."+t.ref(outputs),
			"f SEMI JOIN u ON hash(to_json(f)) % 2 = 0")
		outer, outputs = t.selectFrom(from, outputs, t.chance(75))
		query, inputs = "WITH f AS ("+query+") "+outer, nil
	}
	if t.chance(50) {
		names := slices.Concat(outputs, outputs, inputs)
		query += " ORDER BY " + pick(t.random, "1", "ALL", t.ref(names), t.ref(names), t.ref(names), t.ref(names)+" + 0",
			"(SELECT -"+t.ref(names)+")", "COLUMNS('^"+pick(t.random, names...)+"$')", "COLUMNS(*)") + " LIMIT 3"
	}
	return query
}

var slotMark = regexp.MustCompile(`<(\d+)>`)

// secondBranch gives another SELECT, often one that computes what the first does from other rows.
func (t *template) secondBranch(first string) string {
	if t.chance(30) {
		other, _ := t.selectFrom("t", inputNames, false)
		return other
	}
	twin := slotMark.ReplaceAllStringFunc(first, func(mark string) string {
		index, _ := strconv.Atoi(mark[1 : len(mark)-1]) // the pattern matched digits
		s := t.slots[index]
		if s.isAlias && s.name != "" && t.chance(50) {
			s.name = pick(t.random, aliasNames...)
		}
		return t.slot(s.name, s.isAlias)
	})
	twin = strings.Replace(twin, "1 AS", "2 AS", 1)
	return "(" + twin + " ORDER BY ALL LIMIT 2)"
}

// edit gives the slots' names after an upstream rename, and after some aliases were
// renamed with all, some or none of the references that look like them.
func (t *template) edit(upstreamFrom, upstreamTo string) []slot {
	slots := slices.Clone(t.slots)
	follow := func(from, to string, percent int) {
		for i, s := range t.slots {
			if !s.isAlias && s.name == from && t.chance(percent) {
				slots[i].name = to
			}
		}
	}
	if upstreamFrom != "" {
		if follow(upstreamFrom, upstreamTo, pick(t.random, 100, 100, 80)); t.chance(80) {
			return slots
		}
	}
	aliases := []string{"p"}
	for _, s := range t.slots {
		if s.isAlias && s.name != "" {
			aliases = append(aliases, s.name)
		}
	}
	for i, s := range t.slots {
		if s.isAlias && t.chance(40) {
			slots[i].name = pick(t.random, pick(t.random, aliases...), pick(t.random, aliasNames...), fmt.Sprint("new", i))
			if s.name == "" {
				s.name, slots[i].name = t.slots[i-1].name, " AS "+slots[i].name
			}
			follow(s.name, strings.TrimPrefix(slots[i].name, " AS "), pick(t.random, 0, 0, 50, 100))
		}
	}
	return slots
}

// fill writes out a template. With reorder, the last select list is shuffled.
func (t *template) fill(text string, slots []slot, reorder bool) string {
	if reorder {
		start, end := strings.LastIndex(text, "{")+1, strings.LastIndex(text, "}")
		items := strings.Split(text[start:end], "|")
		t.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		text = text[:start] + strings.Join(items, "|") + text[end:]
	}
	pairs := []string{"{", "", "}", "", "|", ", "}
	for i, s := range slots {
		pairs = append(pairs, fmt.Sprintf("<%d>", i), s.name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
