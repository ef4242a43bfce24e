package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// role is a model's place in the graph, which it keeps under any name:
//
//	raw -> parent -> middle -> child
//	raw -> sibling
type role int

const (
	parent role = iota
	middle
	child
	sibling
	roles
)

// modelNames and columnNames hold the names that the user chooses from.
var (
	modelNames = [roles][]string{
		parent: {"orders", "fact", "sales"}, middle: {"stg"}, child: {"report", "mart"}, sibling: {"versions"},
	}
	columnNames = map[meaning][]string{
		id: {"id", "order_id"}, day: {"day", "placed"}, shipped: {"shipped", "sent"},
		"a": {"amount", "revenue", "gross"}, "b": {"cost", "fee", "charge"},
		"c": {"units", "pieces"}, "d": {"weight", "mass"},
	}
)

// The values of materialized.
const (
	incremental = "incremental"
	snapshot    = "snapshot"
	plainTable  = "table"
	view        = "view"
)

// isNew is the migrate_from of a column or model that has no former name.
const isNew = "[]"

type column struct {
	meaning meaning
	// name is empty where the child passes on the parent's name. input is the column that it reads.
	name, input string
	migrateFrom string
	// offset is added to the value, and cast is the type that it then gets.
	offset int
	cast   string
	// blank gives NULLs of another type in place of the value.
	blank bool
}

// model is what the user means a model to be. Its file is rendered from that.
type model struct {
	role role
	// dbt has the model written in dbt's form.
	dbt                             bool
	name, migrateFrom, materialized string
	onSchemaChange                  string

	columns []column
	// period makes the query one of totals by day or by week.
	period string
	star   bool
	// stamped adds a column of now(), filtered leaves an id out, and rejected reads a column that does not exist.
	stamped, rejected bool
	filtered          int
	// forbidden is a day on which an audit fails.
	forbidden value

	strategy            string
	uniqueKey           []meaning
	replaceKey, cursor  meaning
	grain, replay       string
	lookback, batchSize int
	cursorInputs        bool

	// A snapshot goes by its day if byTimestamp is set, and else checks one column, or all if that is empty.
	byTimestamp, hardDeletes, farEnd bool
	checked                          meaning
}

func (m model) exists() bool { return m.name != "" }
func (m model) keepsHistory() bool {
	return m.materialized == incremental || m.materialized == snapshot
}
func (m model) appends() bool   { return m.strategy == "append" }
func (m model) isStamped() bool { return m.stamped }

func (m model) index(of meaning) int {
	return slices.IndexFunc(m.columns, func(c column) bool { return c.meaning == of })
}

func (m model) nameOf(of meaning) string {
	if i := m.index(of); i >= 0 {
		return m.columns[i].name
	}
	return ""
}

func (m model) named(name string) (column, bool) {
	if i := slices.IndexFunc(m.columns, func(c column) bool { return c.name == name }); i >= 0 {
		return m.columns[i], true
	}
	return column{}, false
}

// rowKey is what names a row: the unique_key, or else what the query groups by.
func (m model) rowKey() []meaning {
	if m.period != "" {
		return []meaning{day}
	}
	return m.uniqueKey
}

// span is a number of days in the cursor's own units. Ids grow faster than days do.
func (m model) span(days int) int {
	if m.cursor == id {
		return 5 * days
	}
	return days
}

func (m model) extent(days int) string {
	switch {
	case m.cursor == id:
		return fmt.Sprint(m.span(days))
	case days == 7:
		return "1w"
	}
	return fmt.Sprint(days, "d")
}

// replayDays is the span of a bounded replay.
const replayDays = 4

// project is all the models, as one commit has them.
type project [roles]model

func (p project) clone() project {
	for i := range p {
		p[i].columns = slices.Clone(p[i].columns)
	}
	return p
}

// resolved is a model as its file has it: with its input's present names, and only the keys that go together.
func (p project) resolved(r role) model {
	m := p[r]
	m.columns, m.dbt = nil, p[parent].dbt
	for _, c := range p[r].columns {
		if c.input = string(c.meaning); r == child {
			c.input = p[parent].nameOf(c.meaning)
		}
		if c.name == "" || m.star {
			c.name = c.input
		}
		if !m.keepsHistory() || c.migrateFrom == c.name {
			c.migrateFrom = ""
		}
		if _, taken := m.named(c.name); c.input != "" && !taken &&
			(m.period == "" || c.meaning == day || c.meaning.isMeasure()) {
			m.columns = append(m.columns, c)
		}
	}
	if m.period != "" {
		m.cursor, m.cursorInputs, m.replaceKey = day, true, ""
		if m.uniqueKey != nil {
			m.uniqueKey = []meaning{day}
		}
		if m.appends() {
			m.strategy = ""
		}
		if m.period == "week" {
			m.grain = "week"
		}
	}
	if m = m.withFittingKeys(); m.dbt {
		return m.withDbtKeys()
	}
	return m
}

func (m model) withFittingKeys() model {
	switch {
	case m.materialized != incremental:
		m.strategy, m.replaceKey, m.cursor, m.replay = "", "", "", ""
	case m.appends():
		m.uniqueKey, m.replaceKey, m.lookback = nil, "", 0
	case m.uniqueKey != nil:
		m.replaceKey = ""
	case m.replaceKey != "":
		m.strategy, m.cursorInputs = "", false
	default:
		m.strategy, m.cursor = "", cmp.Or(m.cursor, day)
	}
	if m.cursor == "" {
		m.lookback, m.batchSize, m.cursorInputs = 0, 0, false
		if m.replay == "bounded" {
			m.replay = ""
		}
	}
	if m.cursor == "" || m.cursor == id {
		m.grain = ""
	}
	if m.materialized == snapshot {
		m.stamped = false
		if m.uniqueKey == nil {
			m.uniqueKey = []meaning{id}
		}
		if m.index(m.checked) < 0 {
			m.checked = ""
		}
	}
	if !m.keepsHistory() {
		m.uniqueKey, m.onSchemaChange = nil, ""
	}
	return m
}

// query renders a model's query over an input.
func (m model) query(input string, p project) string { return m.queryWith(input, p, "", m.item) }

// queryWith is query with some text after its conditions, and another way to spell its items.
func (m model) queryWith(input string, p project, filter string, item func(column) string) string {
	inputName := func(of meaning) string {
		if m.role == child {
			return p[parent].nameOf(of)
		}
		return string(of)
	}
	var list, conditions []string
	for _, c := range m.columns {
		list = append(list, item(c))
	}
	if m.star {
		list = []string{"*"}
	} else if m.stamped {
		list = append(list, "now() AS "+stampColumn)
	}
	if m.filtered > 0 {
		conditions = append(conditions, fmt.Sprintf("CAST(%s AS DECIMAL(10,1)) <> %d", inputName(id), m.filtered))
	}
	if m.rejected {
		conditions = append(conditions, "no_such_column = 1")
	}
	if conditions == nil && filter != "" {
		conditions = []string{"TRUE"}
	}
	rest := ""
	if conditions != nil {
		rest = " WHERE " + strings.Join(conditions, " AND ") + filter
	}
	if m.period != "" {
		list, rest = append(list, "9000 + count(*) AS n"), rest+" GROUP BY 1"
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + input + rest
}

func (m model) item(c column) string {
	if text := m.expression(c); text != c.name {
		return text + " AS " + c.name
	}
	return c.name
}

func (m model) expression(c column) string {
	if c.blank {
		return "CAST(NULL AS TEXT)"
	}
	text := c.input
	if m.period == "week" && c.meaning == day {
		text = "CAST(date_trunc('week', " + text + ") AS DATE)"
	} else if m.period != "" && c.meaning != day {
		text = "max(" + text + ")"
	}
	if c.offset > 0 {
		text = fmt.Sprint(text, " + ", c.offset)
	}
	if c.cast != "" {
		text = "CAST(" + text + " AS " + c.cast + ")"
	}
	return text
}

// input names the table or view that a model reads.
func (p project) input(r role) string {
	if r == child && p[middle].materialized == ephemeral {
		return p[parent].name
	}
	if r == middle || r == child {
		return p[r-1].name
	}
	return "raw"
}
