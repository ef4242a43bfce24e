package render

import (
	"fmt"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// response is dbt's AdapterResponse.
type response struct{ message, code, rowsAffected jinja.Value }

func (r *response) String() string   { return printed(jinja.ValueOf(r.message)) }
func (r *response) TypeName() string { return "AdapterResponse" }

// Attr implements jinja.Object.
func (r *response) Attr(name string) (jinja.Value, bool) {
	fields := jinja.Vars{"_message": r.message, "code": r.code, "rows_affected": r.rowsAffected, "query_id": nil}
	return fields.Attr(name)
}

func (s *session) responseTo(sql string, rows model.Rows) *response {
	if s.r.adapter.Type() == "duckdb" {
		return &response{message: "OK"}
	}
	_, verb := firstWord(sql, 0)
	if verb = strings.ToUpper(verb); verb == "WITH" {
		verb = "SELECT"
	}
	count := rows.Affected
	if count <= 0 && len(rows.Columns) > 0 {
		count = int64(len(rows.Values))
	}
	if count < 0 {
		return &response{verb, verb, -1}
	}
	return &response{fmt.Sprint(verb, " ", count), verb, int(count)}
}

func emptyTable() *pylib.Table { return pylib.NewTable(model.Rows{}) }

// query runs sql. It keeps at most limit rows of the result, or all if limit is negative.
func (s *session) query(sql jinja.Value, fetch bool, limit int) (*response, *pylib.Table, error) {
	text, err := jinja.ToStr(sql)
	if err != nil {
		return nil, nil, err
	}
	if strings.TrimSpace(text.String()) == "" {
		return &response{message: "OK"}, emptyTable(), nil
	}
	s.trace.RanQueries = true
	rows, err := s.run.Catalog.Run(s.ctx, text.String())
	if err != nil {
		return nil, nil, err
	}
	answer := s.responseTo(text.String(), rows)
	if !fetch {
		return answer, emptyTable(), nil
	}
	if limit >= 0 {
		rows.Values = rows.Values[:min(limit, len(rows.Values))]
	}
	table := s.newTable(rows)
	s.trace.fetched(rowsOf(table))
	return answer, table, nil
}

var zonedTimestamps = map[string]schema.Type{
	"TIMESTAMP": {Kind: schema.TimestampTZ}, "BIGNUMERIC": {Kind: schema.Decimal},
}

func (s *session) newTable(rows model.Rows) (table *pylib.Table) {
	switch s.r.adapter.Type() {
	case "bigquery", "databricks":
		table = pylib.NewTableWith(rows, func(name string) schema.Type {
			return schema.ParseTypeWith(name, zonedTimestamps)
		})
	default:
		table = pylib.NewTable(rows)
	}
	if log := s.run.Log; log != nil {
		table.Print = func(text string) { log(Print, strings.TrimSuffix(text, "\n")) }
	}
	return table
}

func rowsOf(table jinja.Value) []jinja.Value {
	rows, _ := jinja.Items(table)
	return rows
}

func (s *session) runQuery(c *jinja.Call) (jinja.Value, error) {
	var sql jinja.Value
	if err := c.Bind("sql", &sql); err != nil {
		return nil, err
	}
	if !s.execute {
		return jinja.NewUndefined("the result of run_query while `execute` is false"), nil
	}
	_, table, err := s.query(sql, true, -1)
	return table, err
}

// adapterExecute is adapter.execute and adapter.add_query.
func (s *session) adapterExecute(c *jinja.Call) (jinja.Value, error) {
	var sql, bindings jinja.Value
	var fetch, ignored bool
	limit := -1
	if err := c.Bind("sql", &sql, "auto_begin?", &ignored, "fetch?", &fetch, "limit?", &limit,
		"bindings?", &bindings, "abridge_sql_log?", &ignored); err != nil {
		return nil, err
	}
	if !s.execute {
		return jinja.NewTuple("", emptyTable()), nil
	}
	if jinja.Truth(bindings) {
		return nil, failf("moult does not take bindings for a query").hinting("Write the values into the SQL.")
	}
	answer, table, err := s.query(sql, fetch, limit)
	return jinja.NewTuple(answer, table), err
}

// statement runs the body of its call block. While parsing it does not even render that body.
func (s *session) statement(c *jinja.Call) (jinja.Value, error) {
	var name, caller jinja.Value
	var fetch, autoBegin bool
	language := "sql"
	if err := c.Bind("name?", &name, "fetch_result?", &fetch, "auto_begin?", &autoBegin, "language?", &language,
		"caller?", &caller); err != nil || !s.execute {
		return "", err
	}
	if caller == nil {
		return nil, failf("statement needs a body").hinting("Write {% call statement('name') %} ... {% endcall %}.")
	}
	if language != "sql" {
		return nil, failf("moult cannot run a statement in the language %q", language).
			hinting("Build this node with dbt.")
	}
	sql, err := c.Invoke(caller, nil)
	if err != nil {
		return nil, err
	}
	answer, table, err := s.query(sql, fetch, -1)
	if err == nil && name != nil {
		s.store(printed(name), answer, table)
	}
	return "", err
}

func (s *session) noopStatement(c *jinja.Call) (jinja.Value, error) {
	var name, table, caller jinja.Value
	answer := &response{}
	if err := c.Bind("name?", &name, "message?", &answer.message, "code?", &answer.code,
		"rows_affected?", &answer.rowsAffected, "res?", &table, "caller?", &caller); err != nil {
		return nil, err
	}
	if caller != nil {
		if _, err := c.Invoke(caller, nil); err != nil {
			return nil, err
		}
	}
	if name != nil {
		s.store(printed(name), answer, table)
	}
	return "", nil
}

func (s *session) store(name string, answer, table jinja.Value) {
	if table == nil {
		table = emptyTable()
	}
	data := jinja.NewList()
	for _, row := range rowsOf(table) {
		cells, _ := jinja.Items(row)
		data.Append(jinja.NewTuple(cells...))
	}
	result := &jinja.Dict{}
	result.Set("response", answer)
	result.Set("data", data)
	result.Set("table", table)
	if s.results == nil {
		s.results = map[string]*jinja.Dict{}
	}
	s.results[name] = result
}

func (s *session) storeResult(c *jinja.Call) (jinja.Value, error) {
	var name string
	var answer, table jinja.Value
	if err := c.Bind("name", &name, "response", &answer, "agate_table?", &table); err != nil {
		return nil, err
	}
	s.store(name, answer, table)
	return "", nil
}

func (s *session) storeRawResult(c *jinja.Call) (jinja.Value, error) {
	var name string
	var table jinja.Value
	answer := &response{}
	if err := c.Bind("name", &name, "message?", &answer.message, "code?", &answer.code,
		"rows_affected?", &answer.rowsAffected, "agate_table?", &table); err != nil {
		return nil, err
	}
	s.store(name, answer, table)
	return "", nil
}

func (s *session) loadResult(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	if err := c.Bind("name", &key); err != nil {
		return nil, err
	}
	name := printed(key)
	result, stored := s.results[name]
	switch {
	case !stored:
		return nil, nil
	case result == nil:
		return nil, failf("the result of the statement %q has been loaded before", name).
			hinting("Load it once, into a variable.")
	case name != "main":
		s.results[name] = nil
	}
	return result, nil
}
