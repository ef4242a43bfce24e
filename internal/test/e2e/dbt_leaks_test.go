package e2e

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// Each node but salted, spliced and late fails or talks in a way of its own.
const markedDbtProject = `
CREATE TABLE people (id INT, name TEXT); INSERT INTO people VALUES (1, 'rowmark_a'), (2, 'rowmark_a');
-- macros/first.sql --
{% macro first(from='people') %}
{{ return(run_query('select max(name) from ' ~ from)[0][0] if execute else '') }}
{% endmacro %}
-- models/salted.sql --
{{ config(materialized='incremental', sql_header="select 'header " ~ env_var('SALT') ~ "';") }}
select md5(name || 'before {{ env_var("SALT") }} after') as name, md5('{{ env_var("SALT") }}') as alone,
    md5('x{{ var("pepper", "") }}') as peppered
from people
-- models/spliced.sql --
{{ config(materialized='table') }}
-- The newest is {{ first() }}.
select id, name || '-tested' as name, '{{ env_var("SALT") }}!' as salt from people
where name = '{{ first() }}' or name = '{{ first() | replace("_a", "_b") }}'
-- models/late.sql --
{{ config(materialized='incremental') }}
select md5('{{ first(ref("spliced")) }}') as late_name
-- models/talks.sql --
{% do log(first() ~ '-logged', info=true) %}{% do exceptions.warn(first() ~ '-warned') %}
select 1 as n
-- models/raises.sql --
{% if execute %}{{ exceptions.raise_compiler_error(first() ~ '-raised') }}{% endif %}
-- models/unbound.sql --
select {{ first() }}_unbound from people
-- models/unbound_late.sql --
select {{ first(ref('talks') ~ ', people') }}_late from people
-- models/bad_query.sql --
{% do run_query("select cast(name || '-query' as int) from people") %}
select 1 as n
-- models/bad_hook.sql --
{{ config(post_hook="select cast(name || '-hook{{ env_var('SALT') }}' as int) from people") }}
select 1 as n
-- models/spliced_hook.sql --
{{ config(post_hook="delete from {{ first() }}_table") }}
select 1 as n
-- models/properties.yml --
models:
  - name: spliced
    columns:
      - name: name
        data_tests: [{unique: {config: {severity: warn}}}]
-- tests/crashes.sql --
select * from people where cast(name || '-crash' as int) > 0
-- tests/spliced_test.sql --
select {{ first() }}_test from people
`

func TestNoRowOrSecretLeavesADbtProject(t *testing.T) {
	onDbtSites(t, markedDbtProject, func(t *testing.T, s *site) {
		s = s.with("SALT=envmark-salt")
		failInEachWay := func(args ...string) {
			build := s.run(1, append([]string{"build"}, args...)...)
			for _, row := range strings.Fields(`-tested -logged -warned -raised _unbound _late -query -hook${SALT} _table
				-crash _test`) {
				build.says(regexp.QuoteMeta("rowmark_a" + row))
			}
			s.unmarked("moult build", secretMark, build.output())
		}
		// Only a worker in the same process can be given --vars outside the history.
		failInEachWay("--vars", "{pepper: envmark-pepper}")
		s.rows("SELECT count(*) FROM salted WHERE name = md5('rowmark_abefore envmark-salt after') "+
			"AND peppered = md5('xenvmark-pepper')", "2")

		dev := s.start("dev", "--verbose")
		dev.says("Serving")
		failInEachWay()
		s.unmarked("the log", anyMark, dev.signal(syscall.SIGTERM).exits(0).output())
		s.checkStoredMarks("has 1 failure")

		// A killed build leaves its plan, with the SQL that it has rendered, where only its own role can read it.
		if _, isPostgres := s.db.(postgresClient); isPostgres {
			s.sql("ALTER DEFAULT PRIVILEGES IN SCHEMA main GRANT SELECT ON TABLES TO PUBLIC")
		}
		s.rigged(`KILL_AFTER=^INSERT INTO .*"late"`).run(killed, "build", "+late")
		s.unmarked("the stored plan", anyMark, s.storedPlan())
		equal(t, strings.Contains(s.storedPlan(), "md5"), false)
		const private = "FROM information_schema.tables WHERE starts_with(table_name, '_moult_plan_')"
		if _, isPostgres := s.db.(postgresClient); isPostgres {
			s.rows("SELECT has_table_privilege('analyst', table_name, 'SELECT') "+private, "false")
		}
		s.run(0, "build", "+late").says("resuming")
		s.rows("SELECT count(*) "+private, "0")
	})
}
