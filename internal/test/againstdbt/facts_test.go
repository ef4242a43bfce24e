package againstdbt

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
)

// outcome is what a step has left behind. A fact has a name such as "rows of dw.orders" or "status of orders".
type outcome struct {
	Facts map[string]string
	// Messages explains the statuses, and is not compared.
	Messages map[string]string
}

// catalogQueries give a relation's name, a kind of fact and a part of that fact. The SQL that reads a relation's rows
// is the fact "rows".
var catalogQueries = map[string]string{
	"duckdb": `
WITH relations AS (
	SELECT table_oid AS id, database_name AS d, schema_name AS s, table_name AS n, 'table' AS kind, comment
	FROM duckdb_tables()
	UNION ALL SELECT view_oid, database_name, schema_name, view_name, 'view', comment
	FROM duckdb_views() WHERE NOT internal
), facts AS (
	SELECT id, 'kind' AS fact, 0 AS place, kind AS part FROM relations
	UNION ALL SELECT id, 'comment', 0, comment FROM relations
	UNION ALL SELECT id, 'rows', 0, format('SELECT row(*COLUMNS(*))::text FROM "{}"."{}"."{}"', d, s, n) FROM relations
	UNION ALL SELECT table_oid, 'columns', column_index, concat_ws(' ', column_name, data_type, comment)
	FROM duckdb_columns()
	UNION ALL SELECT table_oid, 'constraints', 0, constraint_text || constraint_column_names::text
	FROM duckdb_constraints()
	UNION ALL SELECT table_oid, 'indexes', 0, concat(is_unique, replace(expressions::text, '"', '')) FROM duckdb_indexes()
)
SELECT if(d = 'own', '', d || '.') || s || '.' || n, fact, part FROM relations JOIN facts USING (id)
WHERE part <> '' ORDER BY place, part`,
	"postgres": `
WITH relations AS (
	SELECT c.oid AS id, nspname AS s, relname AS n, relkind::text || relpersistence::text AS kind, relacl, relowner
	FROM pg_class c JOIN pg_namespace ns ON ns.oid = relnamespace
	WHERE relkind IN ('r', 'v', 'm') AND nspname !~ '^(pg_|information_schema)'
), facts AS (
	SELECT id, 'kind' AS fact, 0 AS place, kind AS part FROM relations
	UNION ALL SELECT id, 'comment', 0, obj_description(id, 'pg_class') FROM relations
	UNION ALL SELECT id, 'rows', 0, format('SELECT ROW(t.*)::text FROM %I.%I AS t', s, n) FROM relations
	UNION ALL SELECT id, 'grants', 0, grantee::regrole || ' ' || privilege_type FROM relations, aclexplode(relacl)
	WHERE grantee <> relowner
	UNION ALL SELECT id, 'columns', attnum, concat_ws(' ', attname, format_type(atttypid, atttypmod),
		CASE WHEN attnotnull THEN 'not null' END, col_description(id, attnum))
	FROM relations JOIN pg_attribute ON attrelid = id WHERE attnum > 0 AND NOT attisdropped
	UNION ALL SELECT conrelid, 'constraints', 0, pg_get_constraintdef(oid) FROM pg_constraint
	UNION ALL SELECT id, 'indexes', 0, regexp_replace(pg_get_indexdef(indexrelid), 'INDEX .* USING', '')
	FROM relations JOIN pg_index ON indrelid = id
)
SELECT s || '.' || n, fact, part FROM relations JOIN facts USING (id) WHERE part <> '' ORDER BY place, part`,
}

// leftOut matches the sources, moult's records and archives, and what a failed write of dbt's leaves.
var leftOut = regexp.MustCompile(`(^|\.)(raw\.|_moult)|__dbt_(tmp|backup)`)

func (c *workingCopy) observe(t *testing.T, nodes []nodeResult) outcome {
	seen := outcome{Facts: map[string]string{}, Messages: map[string]string{}}
	for _, node := range nodes {
		fact := "status of " + strings.SplitN(node.ID, ".", 3)[2]
		seen.Facts[fact], seen.Messages[fact] = node.Status, node.Message
		if node.Status == "fail" || node.Status == "warn" {
			seen.Facts[fact] += fmt.Sprint(" ", node.Failures)
		}
	}
	parts := map[string][]string{}
	c.connected(t, func(conn adapters.Conn, _ adapters.Dialect) {
		catalog, err := conn.Query(t.Context(), catalogQueries[c.warehouse])
		check(t, err)
		for _, row := range catalog.Values {
			relation, kind, part := adapters.Text(row[0]), adapters.Text(row[1]), adapters.Text(row[2])
			switch fact := kind + " of " + relation; {
			case leftOut.MatchString(relation):
			case kind == "rows":
				parts[fact] = c.rows(t, conn, part)
			default:
				parts[fact] = append(parts[fact], part)
			}
		}
	})
	for fact, list := range parts {
		seen.Facts[fact] = strings.Join(list, "; ")
	}
	maps.Copy(seen.Facts, c.exports(t))
	return seen
}

// exports gives the text of each file that the project has written to its folder out.
func (c *workingCopy) exports(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(c.dir, "out", "*.*s*"))
	check(t, err)
	facts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		facts["text of "+filepath.Base(path)] = strings.ReplaceAll(string(text), "\n", "; ")
	}
	return facts
}

func (c *workingCopy) rows(t *testing.T, conn adapters.Conn, query string) (lines []string) {
	rows, err := conn.Query(t.Context(), query)
	if err != nil {
		return []string{"unreadable"}
	}
	for _, row := range rows.Values {
		lines = append(lines, c.withoutClock(adapters.Text(row[0])))
	}
	slices.Sort(lines)
	return lines
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?`)
	hash      = regexp.MustCompile(`[0-9a-f]{32}`)
)

// withoutClock turns a time from the clock into its step and its hours from UTC, and hides the row's hashes then.
func (c *workingCopy) withoutClock(row string) string {
	steady := timestamp.ReplaceAllStringFunc(row, func(text string) string {
		at, _ := time.Parse(time.DateTime, text) // a time that is none is in no step
		for i, span := range c.spans {
			offset := at.Sub(span[0]).Round(time.Hour)
			if utc := at.Add(-offset); offset.Abs() < 15*time.Hour && !utc.Before(span[0]) && !utc.After(span[1]) {
				return fmt.Sprintf("step %d%+dh", i+1, offset/time.Hour)
			}
		}
		return text
	})
	if steady == row {
		return row
	}
	return hash.ReplaceAllString(steady, "hash")
}
