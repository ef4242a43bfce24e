package simulation

import (
	"reflect"
	"slices"
)

func newModel(r role, materialized string, of ...meaning) model {
	m := model{role: r, name: modelNames[r][0], materialized: materialized, uniqueKey: []meaning{id}, cursor: day}
	for _, each := range append([]meaning{day, id, shipped}, of...) {
		c := column{meaning: each}
		if r != child {
			c.name = columnNames[each][0]
		}
		m.columns = append(m.columns, c)
	}
	return m
}

func withChild(w *world, st step) *model {
	w.project[parent].lookback = pick(st, "lookback", 0, 3, 7)
	w.project[middle] = model{role: middle, name: modelNames[middle][0], star: true}
	w.project[middle].materialized = pick(st, "middle", w.middleKinds()...)
	w.project[child] = newModel(child, incremental, measures...)
	if st.chance("keyless child", 40) {
		w.project[child].uniqueKey = nil
	}
	return &w.project[child]
}

func (w *world) middleKinds() []string {
	if w.project[parent].dbt {
		return []string{view, plainTable, ephemeral}
	}
	return []string{view, plainTable}
}

// shapes are the graphs that a history starts with. Without one it has only the parent.
var shapes = []*action{
	{"one model with a key", 4, func(*world, step) bool { return true }},
	{"one model without a key", 4, func(w *world, st step) bool {
		w.project[parent].uniqueKey, w.project[parent].strategy = nil, pick(st, "strategy", "", "append")
		return true
	}},
	{"totals", 2, func(w *world, st step) bool {
		w.project[parent].period = pick(st, "period", "day", "week")
		return true
	}},
	{"a snapshot", 3, func(w *world, st step) bool {
		w.project[parent].materialized, w.project[parent].byTimestamp = snapshot, st.chance("timestamp", 50)
		return true
	}},
	{"a snapshot beside the model", 1, func(w *world, st step) bool {
		w.project[sibling] = newModel(sibling, snapshot, "a", "c")
		w.project[sibling].byTimestamp = st.chance("timestamp", 50)
		return true
	}},
	{"a child of rows", 3, func(w *world, st step) bool {
		withChild(w, st).star = st.chance("star", 50)
		return true
	}},
	{"a child of totals", 2, func(w *world, st step) bool {
		withChild(w, st).period = pick(st, "period", "day", "week")
		return true
	}},
}

// onModel is an edit of one model: the first, in an order of the step's choosing, whose file it changes.
func onModel(name string, weight int, edit func(m *model, w *world, st step)) *action {
	return &action{name, weight, func(w *world, st step) bool {
		order := []role{parent, child, sibling}
		if st.chance("not the parent", 35) {
			slices.Reverse(order)
		}
		for _, r := range order {
			if edited := w.project.clone(); edited[r].exists() {
				edit(&edited[r], w, st)
				if !reflect.DeepEqual(edited.files(), w.project.files()) {
					w.project = edited
					return true
				}
			}
		}
		return false
	}}
}

// other picks an option that differs from the present one.
func other[T comparable](st step, present T, options ...T) T {
	return pick(st, "other", slices.DeleteFunc(slices.Clone(options), func(option T) bool { return option == present })...)
}

// settingEdits are the edits that also vary a project before its first build.
var settingEdits = []*action{
	onModel("key widened", 2, func(m *model, _ *world, _ step) { m.uniqueKey = []meaning{id, day} }),
	onModel("key removed", 2, func(m *model, _ *world, _ step) { m.uniqueKey, m.replaceKey = nil, "" }),
	onModel("replace_key", 2, func(m *model, _ *world, st step) {
		m.uniqueKey, m.strategy, m.replaceKey = nil, "", other(st, m.replaceKey, id, day)
	}),
	onModel("strategy", 3, func(m *model, _ *world, st step) {
		m.strategy = other(st, m.strategy, "", "merge", "append")
	}),
	onModel("cursor", 3, func(m *model, _ *world, st step) { m.cursor = other(st, m.cursor, day, shipped, id, "") }),
	onModel("cursor_grain", 2, func(m *model, _ *world, st step) { m.grain = other(st, m.grain, "", "day", "week") }),
	onModel("cursor_inputs", 1, func(m *model, _ *world, _ step) { m.cursorInputs = !m.cursorInputs }),
	onModel("lookback", 3, func(m *model, _ *world, st step) { m.lookback = other(st, m.lookback, 0, 1, 3, 7) }),
	onModel("microbatch", 3, func(m *model, _ *world, st step) { m.batchSize = other(st, m.batchSize, 0, 1, 3, 7) }),
	onModel("replay_on_change", 3, func(m *model, _ *world, st step) {
		m.replay = other(st, m.replay, "", "bounded", "full")
	}),
	onModel("on_schema_change", 2, func(m *model, _ *world, st step) {
		m.onSchemaChange = other(st, m.onSchemaChange, "", "append_new_columns", "sync_all_columns")
	}),
	onModel("column of now()", 1, func(m *model, _ *world, _ step) { m.stamped = !m.stamped }),
}

var snapshotEdits = []*action{
	onModel("snapshot strategy", 6, func(m *model, _ *world, st step) {
		m.byTimestamp, m.checked = !m.byTimestamp, pick(st, "checked", meaning(""), "a")
	}),
	onModel("snapshot's deletes", 4, func(m *model, _ *world, _ step) { m.hardDeletes = !m.hardDeletes }),
	onModel("valid_to_current", 3, func(m *model, _ *world, _ step) { m.farEnd = !m.farEnd }),
}

var keyEdits = append([]*action{
	onModel("key narrowed or set", 4, func(m *model, _ *world, st step) {
		if m.uniqueKey = []meaning{id}; st.chance("by day", 15) {
			m.uniqueKey = []meaning{day}
		}
		if m.appends() {
			m.strategy = "merge"
		}
	}),
	onModel("key retyped", 2, func(m *model, _ *world, st step) {
		if c := &m.columns[m.index(id)]; m.role != child {
			c.cast = other(st, c.cast, "", "BIGINT", "DECIMAL(10,1)", "TEXT")
		}
	}),
}, settingEdits...)

// onMeasure is an edit of one of a model's measures.
func onMeasure(name string, weight int, edit func(m *model, c *column, st step)) *action {
	return onModel(name, weight, func(m *model, _ *world, st step) {
		if i := m.index(pick(st, "measure", m.measures()...)); i >= 0 && !m.star {
			edit(m, &m.columns[i], st)
		}
	})
}

func (m model) measures() []meaning {
	return slices.DeleteFunc(slices.Clone(measures), func(of meaning) bool { return m.index(of) < 0 })
}

// freeName is a name for a meaning that no column of the model has, or empty.
func (m model) freeName(st step, of meaning) string {
	return pick(st, "name", slices.DeleteFunc(slices.Clone(columnNames[of]), func(name string) bool {
		_, taken := m.named(name)
		return taken
	})...)
}

// rename gives a column a free name, and gives back the column and its old name.
func (m *model) rename(w *world, st step) (c *column, old string) {
	now := w.project.resolved(m.role)
	of := pick(st, "measure", now.measures()...)
	if st.chance("key or cursor", 20) {
		of = pick(st, "column", id, day, shipped)
	}
	name := now.freeName(st, of)
	if m.star || name == "" {
		return &column{}, ""
	}
	c = &m.columns[m.index(of)]
	c.name, c.migrateFrom = name, ""
	return c, now.nameOf(of)
}

func (m *model) changeFilter(st step) { m.filtered = other(st, m.filtered, 0, 5, 7, 998, 999) }

// shift gives one measure the name of another. That one takes the first one's in a swap, and else a free name.
func (m *model) shift(w *world, st step, swap bool) {
	now := w.project.resolved(m.role)
	first := pick(st, "measure", now.measures()...)
	second := other(st, first, now.measures()...)
	name := now.nameOf(first)
	if !swap {
		name = now.freeName(st, second)
	}
	if second != "" && name != "" {
		a, b := &m.columns[m.index(first)], &m.columns[m.index(second)]
		a.name, a.migrateFrom, b.name, b.migrateFrom = now.nameOf(second), "", name, ""
	}
}

var columnEdits = []*action{
	onModel("column added or returned", 4, func(m *model, _ *world, st step) {
		absent := slices.DeleteFunc(slices.Clone(measures), func(of meaning) bool { return m.index(of) >= 0 })
		if of := pick(st, "measure", absent...); of != "" && m.freeName(st, of) != "" {
			c := column{meaning: of, name: columnNames[of][0]}
			if _, taken := m.named(c.name); taken || st.chance("another name", 20) {
				c.name = m.freeName(st, of)
			}
			m.columns = append(m.columns, c)
		}
	}),
	onModel("column of NULLs added or filled", 2, func(m *model, _ *world, _ step) {
		if i := m.index("d"); i >= 0 {
			m.columns[i].blank = false
		} else if _, taken := m.named(columnNames["d"][0]); !taken {
			m.columns = append(m.columns, column{meaning: "d", name: columnNames["d"][0], blank: true})
		}
	}),
	onMeasure("column dropped", 4, func(m *model, c *column, _ step) {
		if i := m.index(c.meaning); len(m.measures()) > 1 {
			m.columns = slices.Delete(m.columns, i, i+1)
		}
	}),
	onMeasure("column retyped", 2, func(m *model, c *column, st step) {
		if m.role != child {
			c.cast = other(st, c.cast, "", "BIGINT", "TEXT")
		}
	}),
	onMeasure("expression changed", 4, func(m *model, c *column, st step) {
		if m.role != child {
			c.offset = other(st, c.offset, 0, 10000, 20000)
		}
	}),
	onModel("filter changed", 2, func(m *model, _ *world, st step) { m.changeFilter(st) }),
	onModel("column renamed", 4, func(m *model, w *world, st step) { m.rename(w, st) }),
	onModel("column renamed among other changes", 3, func(m *model, w *world, st step) {
		if _, old := m.rename(w, st); old != "" {
			m.changeFilter(st)
		}
	}),
	onModel("column renamed by declaration", 4, func(m *model, w *world, st step) {
		c, old := m.rename(w, st)
		if c.migrateFrom = old; old != "" && st.chance("other changes", 60) {
			m.changeFilter(st)
		}
	}),
	onModel("column split in two", 2, func(m *model, w *world, st step) {
		if c, _ := m.rename(w, st); c.meaning.isMeasure() {
			c.migrateFrom = isNew
			m.changeFilter(st)
		}
	}),
	onModel("declarations removed", 2, func(m *model, _ *world, _ step) { m.undeclare() }),
	onModel("columns swapped", 2, func(m *model, w *world, st step) { m.shift(w, st, true) }),
	onModel("columns chained", 2, func(m *model, w *world, st step) { m.shift(w, st, false) }),
}

func (m *model) undeclare() {
	m.migrateFrom = ""
	for i := range m.columns {
		m.columns[i].migrateFrom = ""
	}
}

var modelEdits = []*action{
	onModel("materialized", 4, func(m *model, w *world, st step) {
		kinds := []string{incremental, plainTable, view}
		if m.period == "" && (m.role != parent || !w.project[child].exists()) {
			kinds = append(kinds, snapshot)
		}
		if m.materialized != incremental && st.chance("back", 60) {
			kinds = kinds[:1]
		}
		m.materialized = other(st, m.materialized, kinds...)
	}),
	onModel("file renamed", 3, func(m *model, w *world, st step) {
		// Without a record of moult's, a renamed file that is also edited is like any new one.
		if name := other(st, m.name, modelNames[m.role]...); name != "" && (w.adopted || !w.startedByDbt) {
			m.name, m.migrateFrom = name, ""
		}
	}),
	onModel("model moved by declaration", 3, func(m *model, _ *world, st step) {
		if name := other(st, m.name, modelNames[m.role]...); name != "" {
			m.name, m.migrateFrom = name, m.name
		}
	}),
	onModel("failing audit", 3, func(m *model, w *world, st step) {
		if rows := w.source.rows; len(rows) > 0 {
			m.forbidden = pick(st, "row", rows[max(0, len(rows)-3):]...).day
			if c := &m.columns[m.index(m.measures()[0])]; m.role != child && st.chance("bad expression", 60) {
				c.offset = other(st, c.offset, 0, 10000, 20000)
			}
		}
	}),
	onModel("rejected query", 2, func(m *model, _ *world, _ step) { m.rejected = true }),
}

var middleEdit = &action{"middle materialized", 3, func(w *world, st step) bool {
	m := &w.project[middle]
	m.materialized = other(st, m.materialized, w.middleKinds()...)
	return m.exists()
}}

// checkouts are what the user does with the project's past.
var checkouts = []*action{
	{"revert", 3, func(w *world, _ step) bool { return w.checkOut(len(w.commits) - 2) }},
	{"branch switch", 3, func(w *world, st step) bool {
		var serials []int
		for _, c := range w.commits[:max(len(w.commits)-1, 0)] {
			serials = append(serials, c.serial)
		}
		return w.checkOut(slices.Index(serials, pick(st, "commit", serials...)))
	}},
}

// lateDeclaration has something to do only where a column has been split.
var lateDeclaration = onModel("late declaration", 1, func(m *model, w *world, _ step) { w.declareRenames(m, false) })
