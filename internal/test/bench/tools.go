package main

import (
	"fmt"
	"strings"
)

// The tools' names.
const (
	bare  = "bare"
	moult = "moult"
	// moultOnDbt is moult on the project in dbt's form.
	moultOnDbt = "moult-dbt"
	dbt1       = "dbt1"
	dbt2       = "dbt2"
	sqlmesh    = "sqlmesh"
	sqlbuild   = "sqlbuild"
)

var peers = []string{dbt1, dbt2, sqlmesh, sqlbuild}

const (
	warehouseFile = "warehouse.duckdb"
	stateFolder   = "state"
	bareScript    = "build.sql"
)

// tool is one way to build a project. All but the bare statements get two connections.
type tool struct {
	name string
	// packages come from PyPI, and hold the script.
	packages []string
	script   string
	// program and env are set by installing it.
	program string
	env     []string

	// Each command is arguments for the program, and is empty if the tool has none such.
	compile, build, buildAgain string
	// idle finds that no model has changed since the last build. If that left a state
	// file, it compares with a copy in stateFolder.
	idle, state string

	schema   string
	settings func(sources []string) map[string]string
	// source and ref are formats for what a query reads.
	source, ref string
	file        func(model) (path, text string)
}

// model is a query in a tool's own spelling. It may take a WHERE clause.
type model struct {
	name, query string
	kind        kind
	inputs      []string
}

type kind string

// An incremental model has the key id and the cursor ds.
const (
	view        kind = "view"
	table       kind = "table"
	incremental kind = "incremental"
)

func (m model) path() string { return "models/" + m.name + ".sql" }

func (m model) ifIncremental(text string) string {
	if m.kind == incremental {
		return text
	}
	return ""
}

func allTools() []*tool {
	return []*tool{
		bareTool(), moultTool(), dbtTool(moultOnDbt, ""),
		// Installing dbt 1.12 downloads a binary from GitHub, and no later dbt 2 has a wheel.
		dbtTool(dbt1, "", "dbt-core==1.11.17", "dbt-duckdb==1.12.0"),
		dbtTool(dbt2, " --no-version-check", "dbt-core==2.0.0a4", "duckdb==2.0.1"),
		sqlmeshTool(), sqlbuildTool(),
	}
}

func bareTool() *tool {
	return &tool{
		name: bare, build: scriptCommand + " " + warehouseFile + " " + bareScript,
		schema: "main", source: "raw.%s", ref: "%s",
		settings: func([]string) map[string]string { return map[string]string{} },
		file: func(m model) (string, string) {
			object := "TABLE"
			if m.kind == view {
				object = "VIEW"
			}
			return bareScript, fmt.Sprintf("CREATE OR REPLACE %s %s AS %s%s", object, m.name, m.query, statementEnd)
		},
	}
}

func moultTool() *tool {
	return &tool{
		name: moult, compile: "compile", build: "build", buildAgain: "build", idle: "build state:modified+",
		schema: "main", source: `__source("%s")`, ref: `__ref("%s")`,
		settings: func(sources []string) map[string]string {
			return map[string]string{
				"moult.yaml":      moultTarget("adapter: duckdb, path: " + warehouseFile + ", install_extensions: false"),
				"sources/raw.yml": "sources:\n" + each("  - {name: %s, schema: raw}\n", sources),
			}
		},
		file: func(m model) (string, string) {
			return m.path(), fmt.Sprintf("MODEL (materialized %s%s);\n%s", m.kind,
				m.ifIncremental(", unique_key id, cursor ds"), m.query)
		},
	}
}

func moultTarget(keys string) string { return "targets:\n  dev: {" + keys + ", concurrency: 2}\n" }

func dbtTool(name, flags string, packages ...string) *tool {
	return &tool{
		name: name, packages: packages, script: "dbt",
		compile: "compile" + flags, build: "run" + flags, buildAgain: "run" + flags,
		idle: "run --select state:modified+ --state " + stateFolder + flags, state: "target/manifest.json",
		schema: "main", source: "{{ source('raw', '%s') }}", ref: "{{ ref('%s') }}",
		settings: func(sources []string) map[string]string {
			return map[string]string{
				"dbt_project.yml": "name: bench\nprofile: bench\nflags:\n  send_anonymous_usage_stats: false\n",
				"profiles.yml": "bench:\n  target: dev\n  outputs:\n    dev:\n      type: duckdb\n      path: " +
					warehouseFile +
					"\n      threads: 2\n      settings: {autoinstall_known_extensions: false}\n",
				"models/sources.yml": "version: 2\nsources:\n  - name: raw\n    tables:\n" + each("      - name: %s\n",
					sources),
			}
		},
		file: func(m model) (string, string) {
			return m.path(), fmt.Sprintf("{{ config(materialized='%s'%s) }}\n%s%s", m.kind,
				m.ifIncremental(", unique_key='id'"), m.query,
				m.ifIncremental("{% if is_incremental() %}WHERE ds >= (SELECT max(ds) FROM {{ this }}){% endif %}\n"))
		},
	}
}

func sqlmeshTool() *tool {
	kinds := map[kind]string{view: "VIEW", table: "FULL", incremental: "INCREMENTAL_BY_TIME_RANGE (time_column ds)"}
	return &tool{
		name: sqlmesh, packages: []string{"sqlmesh==0.236.4"}, script: "sqlmesh",
		// It has no compile: info loads every model and does no more. A second run finds no interval due.
		compile: "info --skip-connection", build: "plan --auto-apply --no-prompts", idle: "run",
		schema: "m", source: "raw.%s", ref: "m.%s",
		settings: func(sources []string) map[string]string {
			return map[string]string{
				"config.yaml": "disable_anonymized_analytics: true\nmodel_defaults: {dialect: duckdb, start: '" +
					firstDay + "'}\n" +
					"gateways:\n  local:\n    connection:\n      type: duckdb\n      database: " + warehouseFile +
					"\n      concurrent_tasks: 2\n      connector_config: {autoinstall_known_extensions: false}\n",
				"external_models.yaml": each("- name: raw.%s\n  columns: {"+each("%s: INT, ", valueColumns())+
					"id: INT, ds: DATE}\n", sources),
			}
		},
		file: func(m model) (string, string) {
			return m.path(), fmt.Sprintf("MODEL (name m.%s, kind %s);\n%s%s", m.name, kinds[m.kind], m.query,
				m.ifIncremental("WHERE ds BETWEEN @start_date AND @end_date\n"))
		},
	}
}

func sqlbuildTool() *tool {
	return &tool{
		name: sqlbuild, packages: []string{"sqlbuild==0.183.0"}, script: "sqb",
		// It cannot select what has changed, so its plan stands for a run with nothing to do.
		compile: "compile", build: "build", buildAgain: "build", idle: "plan",
		schema: "main", source: `__source("%s")`, ref: `__ref("%s")`,
		settings: func(sources []string) map[string]string {
			return map[string]string{
				"sqlbuild_project.toml": `name = "bench"
adapter = "duckdb"
default_target = "dev"
connections.local = {database = "` + warehouseFile + `", settings = {autoinstall_known_extensions = false}}
targets.dev = {connection = "local", schema = "main", concurrency = 2}
`,
				"sources/raw.yml": "sources:\n" + each("  - {name: %s, schema: raw, description: Generated}\n", sources),
			}
		},
		file: func(m model) (string, string) {
			return m.path(), fmt.Sprintf("MODEL (description \"Generated\", materialized %s%s);\n%s", m.kind, m.ifIncremental(
				", incremental_strategy delete_insert, unique_key [id], cursor ds, cursor_type timestamp, cursor_grain day,"+
					" cursor_inputs ("+each("%s ds, ", m.inputs)+")"), m.query)
		},
	}
}

// each fills a format with every name in turn.
func each(format string, names []string) string {
	var all strings.Builder
	for _, name := range names {
		fmt.Fprintf(&all, format, name)
	}
	return all.String()
}
