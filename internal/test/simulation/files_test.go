package simulation

import (
	"fmt"
	"strings"
)

// stampColumn holds now(), and is left out of every comparison.
const stampColumn = "loaded_at"

// files renders the project by path, in moult's own form unless its parent has dbt's. The settings name no target.
func (p project) files() map[string]string {
	if p[parent].dbt {
		return p.dbtFiles()
	}
	files := map[string]string{
		"moult.yaml":      "name: shop\nretention: {archives: 0d}\n",
		"sources/raw.yml": "sources:\n  - name: raw\n",
	}
	for r := range roles {
		if !p[r].exists() {
			continue
		}
		m, input := p.resolved(r), "ref('"+p.input(r)+"')"
		if p.input(r) == "raw" {
			input = `__source("raw")`
		}
		files["models/"+m.name+".sql"] = "MODEL (" + m.header(p.input(r)) + ");\n" + m.query(input, p) + "\n"
	}
	return files
}

func (m model) header(input string) string {
	keys := []string{"materialized " + m.materialized}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			keys = append(keys, fmt.Sprintf(format, args...))
		}
	}
	var key, declarations []string
	for _, of := range m.uniqueKey {
		key = append(key, m.nameOf(of))
	}
	for _, c := range m.columns {
		if c.migrateFrom != "" {
			declarations = append(declarations, c.name+" (migrate_from "+c.migrateFrom+")")
		}
	}
	add(m.migrateFrom != "", "migrate_from %s", m.migrateFrom)
	add(m.strategy != "", "incremental_strategy %s", m.strategy)
	add(key != nil, "unique_key [%s]", strings.Join(key, ", "))
	add(m.replaceKey != "", "replace_key %s", m.nameOf(m.replaceKey))
	add(m.cursor != "", "cursor %s", m.nameOf(m.cursor))
	add(m.grain != "", "cursor_grain %s", m.grain)
	if m.cursorInputs {
		add(true, "cursor_inputs (%s %s)", input, m.columns[m.index(m.cursor)].input)
	}
	add(m.lookback > 0, "lookback %s", m.extent(m.lookback))
	add(m.batchSize > 0, "incremental_mode microbatch, batch_size %s", m.extent(m.batchSize))
	add(m.replay == "full", "replay_on_change full")
	add(m.replay == "bounded", "replay_on_change bounded-%s", m.extent(replayDays))
	if m.materialized == snapshot {
		add(m.byTimestamp, "updated_at %s", m.nameOf(day))
		add(!m.byTimestamp && m.checked == "", "check_columns [*]")
		add(!m.byTimestamp && m.checked != "", "check_columns [%s]", m.nameOf(m.checked))
		add(m.hardDeletes, "invalidate_hard_deletes true")
		add(m.farEnd, "valid_to_current '9999-12-31'")
	}
	add(m.onSchemaChange != "", "on_schema_change %s", m.onSchemaChange)
	add(!m.forbidden.null(), `audits [expression (sql "%s <> %s")]`, m.nameOf(day), m.forbidden.literal())
	add(declarations != nil, "columns (%s)", strings.Join(declarations, ", "))
	return strings.Join(keys, ", ")
}
