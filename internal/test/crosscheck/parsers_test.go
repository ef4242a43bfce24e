package crosscheck

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	mysql "github.com/xwb1989/sqlparser"

	"github.com/moult/moult/internal/sql/bind"
)

// ourReferences gives the dotted name of each column reference, by the byte where it starts.
func ourReferences(t *testing.T, query string, binding *bind.Binding) map[int]string {
	t.Helper()
	found := map[int]string{}
	for _, ref := range binding.Refs {
		var parts []string
		for _, part := range append(slices.Clip(ref.Qualifier), ref.Name) {
			parts = append(parts, part.Name)
			if written := part.Text(query); strings.Trim(written, `"`) != part.Name {
				t.Errorf("the span of %s covers %s", part.Name, written)
			}
		}
		found[ref.Span().Start] = strings.ToLower(strings.Join(parts, "."))
	}
	return found
}

func duckDBReferences(node any, found map[int]string) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			duckDBReferences(child, found)
		}
	case map[string]any:
		if node["class"] == "COLUMN_REF" {
			var parts []string
			for _, part := range node["column_names"].([]any) {
				parts = append(parts, part.(string))
			}
			found[int(node["query_location"].(float64))] = strings.ToLower(strings.Join(parts, "."))
		}
		for _, child := range node {
			duckDBReferences(child, found)
		}
	}
}

func TestColumnReferencesAgreeWithDuckDBsParser(t *testing.T) {
	tpch, tpcds := tpcSuites(t)
	compared := 0
	for _, s := range []suite{tpch, tpcds} {
		bindAll(t, s, func(t *testing.T, query string, binding *bind.Binding) {
			_, rows, err := s.db.run("SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", query)
			if err != nil {
				t.Fatal(err)
			}
			var tree any
			if err := json.Unmarshal([]byte(rows[0][0]), &tree); err != nil {
				t.Fatal(err)
			}
			theirs := map[int]string{}
			duckDBReferences(tree, theirs)
			if ours := ourReferences(t, query, binding); !reflect.DeepEqual(ours, theirs) {
				t.Errorf("moult:  %v\nDuckDB: %v", ours, theirs)
			}
			compared += len(theirs)
		})
	}
	t.Logf("%d references", compared)
}

// mysqlReferences walks the tree by reflection, since the library's own Walk leaves parts out.
func mysqlReferences(node reflect.Value, found *[]string) {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		if column, ok := node.Interface().(*mysql.ColName); ok && column != nil {
			*found = append(*found, strings.ToLower(strings.TrimPrefix(column.Qualifier.Name.String()+"."+column.Name.String(), ".")))
		} else if !node.IsNil() {
			mysqlReferences(node.Elem(), found)
		}
	case reflect.Slice:
		for i := range node.Len() {
			mysqlReferences(node.Index(i), found)
		}
	case reflect.Struct:
		for i := range node.NumField() {
			if node.Type().Field(i).IsExported() {
				mysqlReferences(node.Field(i), found)
			}
		}
	}
}

func TestColumnReferencesAgreeWithXwb1989Sqlparser(t *testing.T) {
	tpch, tpcds := tpcSuites(t)
	read := 0
	for _, s := range []suite{tpch, tpcds} {
		bindAll(t, s, func(t *testing.T, query string, binding *bind.Binding) {
			// It speaks MySQL, where double quotes make a string, and has no CTEs or windows.
			statement, err := mysql.Parse(strings.ReplaceAll(query, `"`, "`"))
			if err != nil {
				return
			}
			read++
			var ours, theirs []string
			mysqlReferences(reflect.ValueOf(statement), &theirs)
			for _, name := range ourReferences(t, query, binding) {
				ours = append(ours, name)
			}
			slices.Sort(ours)
			if slices.Sort(theirs); !slices.Equal(ours, theirs) {
				t.Errorf("moult:     %v\nsqlparser: %v", ours, theirs)
			}
		})
	}
	if t.Logf("it reads %d queries", read); read < 45 {
		t.Errorf("it read only %d queries", read)
	}
}
