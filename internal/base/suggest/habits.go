package suggest

import (
	"slices"
	"strings"
)

// habit is what to do about a key that dbt or SQLMesh has and moult does not.
type habit struct {
	// keys are the other tools' names, with spaces between them.
	keys string
	// beside is a key of moult's that tells in which kind of group the advice holds.
	beside string
	advice string
}

const (
	inSettings = "targets"
	inTarget   = "schema_prefix"
	inHeader   = "materialized"
	inEntry    = "config"
	inColumn   = "nullable"
	inAudit    = "severity"
	inSource   = "expression"
	inSeed     = "delimiter"
	inDocument = "seeds"
)

var habits = []habit{
	{"profile outputs gateways", inSettings, "Connections go under `targets`, as in targets: {dev: {adapter: duckdb}}."},
	{"target default_gateway", inSettings, "Call it default_target."},
	{"models model_defaults", inSettings,
		"Keys for every model go under `defaults`, as in defaults: {materialized: view}. Set the others in each model's header."},
	{"type", inTarget, "Call it adapter."},
	{"threads concurrent_tasks", inTarget, "Call it concurrency."},
	{"dataset", inTarget, "Call it schema."},
	{"host port user password pass dbname sslmode server", "dsn",
		"Put the whole connection in `dsn`, as in dsn: ${WAREHOUSE_DSN}."},

	{"name alias", inHeader, "A model and its table are named by the file. To rename a table that has history, use `moult mv`."},
	{"kind", inHeader, "Write materialized with view, table, incremental or snapshot."},
	{"grain grains primary_key", inHeader, "Call it unique_key."},
	{"event_time time_column", inHeader, "Call it cursor."},
	{"begin start", inHeader, "A first build loads all that the query gives. Filter the query to start later."},
	{"strategy", inHeader, "Call it snapshot_strategy or incremental_strategy."},
	{"check_cols", inHeader, "Call it check_columns; [*] checks all."},
	{"hard_deletes", inHeader, "Write invalidate_hard_deletes true."},
	{"target_schema", inHeader, "Call it schema."},
	{"snapshot_meta_column_names", inHeader, "Set valid_from_column and valid_to_column."},
	{"incremental_predicates", inHeader, "Set cursor and lookback, and moult writes the filter."},
	{"full_refresh", inHeader, "Remove it: --full-refresh archives the old table, and `moult restore` brings it back."},
	{"pre_hook post_hook pre-hook post-hook grants", inHeader,
		"moult runs no hooks. Grants and indexes outlive a rebuild, and `moult query` runs any other statement."},
	{"cron", inHeader, "Schedules belong to builds: see `moult schedule`."},
	{"tests data_tests", inHeader, "Call it audits."},

	{"tests data_tests", inColumn, "Call it audits, as in audits: [not_null, unique]."},
	{"constraints", inColumn, "Use nullable: false, or audits: [not_null, unique]."},
	{"config arguments", inAudit, "Write its keys directly under the audit, as in not_null: {severity: warn}."},
	{"tests data_tests", inEntry, `Put a model's checks under config, as in audits: [expression: {sql: "total >= 0"}].`},
	{"versions", inEntry, "Each version is a file with its own `version` key, such as orders_v2.sql."},
	{
		"tables", inSource, "Each table is a source of its own, as in - {name: orders, schema: raw}. " +
			"A query reads it with __source(\"orders\").",
	},
	{"identifier", inSource, "Call it table."},
	{"config", inSeed, "Write a seed's keys directly in its entry, and its types as columns: [{name: zip, data_type: VARCHAR}]."},
	{"column_types", inSeed, "Write columns: [{name: zip, data_type: VARCHAR}]."},
	{"snapshots", inDocument, "A snapshot is a model: put its query under models/, with materialized snapshot."},
}

// Key says what to write in place of a key that its group does not have.
func Key(typed string, known []string) string {
	typed = strings.ToLower(strings.TrimPrefix(typed, "+"))
	for _, h := range habits {
		if slices.Contains(known, h.beside) && slices.Contains(strings.Fields(h.keys), typed) {
			return h.advice
		}
	}
	return Hint(typed, known, "Remove it. The keys here are "+strings.Join(known, ", ")+".")
}

var foreignValues = map[string]string{
	"materialized ephemeral":         "Use view.",
	"materialized materialized_view": "Use table, which every build refreshes.",
	"materialized full":              "Use table.",
	"incremental_strategy insert_overwrite": "Use delete_insert with a cursor and no key, which replaces the window, " +
		"or with replace_key.",
	"incremental_strategy microbatch": "Set incremental_mode to microbatch, with cursor and batch_size.",
}

// Value says what to write in place of a key's value that is not among its choices, or gives "".
func Value(key, typed string, choices []string) string {
	if advice, ok := foreignValues[strings.ToLower(key+" "+typed)]; ok {
		return advice
	}
	return Hint(typed, choices, "")
}
