package simulation

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	deleteInsert = "delete+insert"
	ephemeral    = "ephemeral"
	// spelledByMacro and namedByVariable are the measures whose select items come from outside the model's file.
	spelledByMacro, namedByVariable meaning = "b", "c"
)

// withDbtKeys puts a model's keys in dbt's terms: the cursor is a filter, and any key may name a group.
func (m model) withDbtKeys() model {
	m.grain, m.batchSize, m.cursorInputs = "", 0, false
	if m.cursor == id {
		m.cursor = shipped
	}
	if m.replay == "bounded" {
		m.replay = ""
	}
	if m.period == "week" {
		m.lookback = m.lookback / 7 * 7
	}
	if m.materialized == incremental && m.uniqueKey == nil && !m.appends() {
		m.strategy, m.uniqueKey, m.replaceKey = deleteInsert, []meaning{cmp.Or(m.replaceKey, m.cursor)}, ""
	}
	if m.materialized == snapshot {
		m.onSchemaChange = ""
	}
	return m
}

// dbtFiles renders the project in dbt's form, by path. The profile is not among them.
func (p project) dbtFiles() map[string]string {
	files := map[string]string{
		"moult.yaml":         "dbt: true\nretention: {archives: 0d}\n",
		"macros/named.sql":   "{% macro named(value, name) %}{{ value }} AS {{ name }}{% endmacro %}\n",
		"models/sources.yml": "sources:\n  - {name: till, schema: " + homeSchema + ", tables: [{name: raw}]}\n",
	}
	var variables []string
	for r := range roles {
		if !p[r].exists() {
			continue
		}
		m, folder := p.resolved(r), "models"
		text := "{{ config(" + m.dbtConfig() + ") }}\n" + m.template(p) + "\n"
		if m.materialized == snapshot {
			folder, text = "snapshots", "{% snapshot "+m.name+" %}\n"+text+"{% endsnapshot %}\n"
		}
		files[folder+"/"+m.name+".sql"] = text
		if entry := m.dbtEntry(); entry != "" {
			files[folder+"/"+m.name+".yml"] = folder + ":\n  - name: " + m.name + "\n" + entry
		}
		if name := m.nameOf(namedByVariable); name != "" && !m.star {
			variables = append(variables, m.variable()+": "+name)
		}
	}
	files["dbt_project.yml"] = "name: shop\nprofile: shop\nvars: {" + strings.Join(variables, ", ") + "}\n"
	return files
}

func (m model) variable() string { return "name_in_" + modelNames[m.role][0] }

// template is the model's query, with its filter and with some items that are not spelled out.
func (m model) template(p project) string {
	input := "{{ ref('" + p[max(m.role-1, 0)].name + "') }}"
	if p.input(m.role) == "raw" {
		input = "{{ source('till', 'raw') }}"
	}
	filter := ""
	if m.cursor != "" {
		comparison := ">="
		if m.appends() {
			comparison = ">"
		}
		c := m.columns[m.index(m.cursor)]
		filter = fmt.Sprintf(" {%% if is_incremental() %%}AND %s %s "+
			"(SELECT coalesce(max(own.%s), DATE '2000-01-01') - %d FROM {{ this }} AS own){%% endif %%}",
			c.input, comparison, c.name, m.lookback)
	}
	return m.queryWith(input, p, filter, func(c column) string {
		switch c.meaning {
		case spelledByMacro:
			return fmt.Sprintf("{{ named(%q, %q) }}", m.expression(c), c.name)
		case namedByVariable:
			return m.expression(c) + " AS {{ var('" + m.variable() + "') }}"
		}
		return m.item(c)
	})
}

func (m model) dbtConfig() string {
	var keys, key []string
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			keys = append(keys, fmt.Sprintf(format, args...))
		}
	}
	for _, of := range m.uniqueKey {
		key = append(key, "'"+m.nameOf(of)+"'")
	}
	add(m.materialized != snapshot, "materialized='%s'", m.materialized)
	add(m.strategy != "", "incremental_strategy='%s'", m.strategy)
	add(len(key) == 1, "unique_key=%s", strings.Join(key, ""))
	add(len(key) > 1, "unique_key=[%s]", strings.Join(key, ", "))
	add(m.onSchemaChange != "", "on_schema_change='%s'", m.onSchemaChange)
	if m.materialized == snapshot {
		add(m.byTimestamp, "strategy='timestamp', updated_at='%s'", m.nameOf(day))
		add(!m.byTimestamp && m.checked == "", "strategy='check', check_cols='all'")
		add(!m.byTimestamp && m.checked != "", "strategy='check', check_cols=['%s']", m.nameOf(m.checked))
		add(m.hardDeletes, "hard_deletes='invalidate'")
		add(m.farEnd, `dbt_valid_to_current="DATE '9999-12-31'"`)
		add(true, "snapshot_meta_column_names={'dbt_valid_from': '%s', 'dbt_valid_to': '%s'}", validFrom, validTo)
	}
	// The hook fails the write if the table has the forbidden day.
	add(!m.forbidden.null(), `post_hook="SELECT CAST('x' || CAST(%[1]s AS TEXT) AS INT) FROM {{ this }} WHERE %[1]s = %s"`,
		m.nameOf(day), m.forbidden.literal())
	return strings.Join(keys, ", ")
}

// dbtEntry is the rest of the model's YAML entry, which holds moult's own keys, or is empty.
func (m model) dbtEntry() (entry string) {
	var keys []string
	if m.migrateFrom != "" {
		keys = append(keys, "migrate_from: "+m.migrateFrom)
	}
	if m.replay != "" {
		keys = append(keys, "replay_on_change: "+m.replay)
	}
	if keys != nil {
		entry = "    config: {meta: {moult: {" + strings.Join(keys, ", ") + "}}}\n"
	}
	heading := "    columns:\n"
	for _, c := range m.columns {
		if c.migrateFrom != "" {
			entry += fmt.Sprintf("%s      - {name: %s, config: {meta: {moult: {migrate_from: %s}}}}\n",
				heading, c.name, c.migrateFrom)
			heading = ""
		}
	}
	return entry
}
