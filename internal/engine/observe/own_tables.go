package observe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

func isOwn(name string) bool { return strings.HasPrefix(strings.ToLower(name), model.ReservedPrefix) }

var catalogNames = regexp.MustCompile(
	`(?i)\b(information_schema|pg_catalog|pg_(class|tables|views|attribute|indexes|stat_(user|all)_tables)|` +
		`duckdb_(tables|views|columns)|pragma_table_info|sqlite_master|sys\.(tables|objects|columns))\b|^\s*show\b`)

// IsCatalog reports whether some SQL names the warehouse's catalog.
func IsCatalog(sql string) bool { return catalogNames.MatchString(sql) }

// nameColumns gives, for each view of a catalog, the column that has a table's name.
var nameColumns = map[string]string{
	"information_schema.tables": "table_name", "information_schema.columns": "table_name",
	"information_schema.views": "table_name", "information_schema.table_constraints": "table_name",
	"information_schema.table_privileges": "table_name", "information_schema.role_table_grants": "table_name",
	"sys.tables": "name", "sys.objects": "name",
	"pg_class": "relname", "pg_tables": "tablename", "pg_views": "viewname", "pg_indexes": "tablename",
	"pg_stat_user_tables": "relname", "pg_stat_all_tables": "relname",
	"duckdb_tables": "table_name", "duckdb_columns": "table_name", "duckdb_views": "view_name",
	"sqlite_master": "tbl_name",
}

// withoutOwnTables has a query read each view of the catalog through a filter, so that it neither lists nor counts
// moult's own tables and their columns.
func withoutOwnTables(query string, syntax parse.Dialect) string {
	uses, err := parse.Tables(query, syntax)
	if err != nil {
		return query
	}
	for _, use := range slices.Backward(uses) {
		if len(use.Name) == 0 || len(use.Qualifiers) > 0 {
			continue
		}
		last := use.Name[len(use.Name)-1]
		column := nameColumns[strings.ToLower(last.Name)]
		if column == "" && len(use.Name) > 1 {
			column = nameColumns[strings.ToLower(use.Name[len(use.Name)-2].Name+"."+last.Name)]
		}
		if column == "" {
			continue
		}
		filtered := fmt.Sprintf("(SELECT * FROM %s WHERE LOWER(LEFT(%s, %d)) <> '%s')",
			use.Text(query), column, len(model.ReservedPrefix), model.ReservedPrefix)
		query = query[:use.Start] + filtered + AliasUnlessGiven(use, syntax) + query[use.End:]
	}
	return query
}

// AliasUnlessGiven is what must follow a subquery that takes a table's place.
func AliasUnlessGiven(use parse.TableUse, syntax parse.Dialect) string {
	if name := use.Name[len(use.Name)-1]; !use.HasAlias {
		return " AS " + syntax.Quote(syntax.Stored(name.Name, name.Quoted))
	}
	return ""
}
