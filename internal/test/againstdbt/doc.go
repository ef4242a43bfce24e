// Package againstdbt compares moult with dbt, on DuckDB and PostgreSQL. Each tool builds its own copy of a project,
// step by step, and all that the steps leave behind must be the same. Then the tools take turns on a third copy.
//
// A project is a txtar archive in testdata. It is also a Go template, between <% and %>, which is filled in for each
// step with .Step (from 1), .Postgres and .DuckDB. Three of its files are for the test:
//
//   - command has the step's dbt command. The first step without a command ends the project.
//   - sources.sql runs before the command.
//   - on_purpose has a line "fact = value" for each fact in which moult must differ from dbt. In the value, a
//     semicolon separates rows.
package againstdbt
