package artifact

import (
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// CatalogTable is the table or view of a node or a source, as the warehouse describes it.
type CatalogTable struct {
	Node                   *manifest.Node
	Database, Schema, Name string
	// Type is the warehouse's word, such as BASE TABLE or VIEW.
	Type           string
	Comment, Owner string
	Columns        []CatalogColumn
}

// CatalogColumn is a stored column.
type CatalogColumn struct{ Name, Type, Comment string }

// WriteCatalog writes catalog.json. The failures say what could not be described.
func WriteCatalog(dir string, inv *manifest.Invocation, info Info, tables []CatalogTable, failures []string) error {
	nodes, sources := &jinja.Dict{}, &jinja.Dict{}
	for _, table := range tables {
		columns := &jinja.Dict{}
		for i, c := range table.Columns {
			columns.Set(c.Name, manifest.NewDict("type", c.Type, "index", i+1, "name", c.Name,
				"comment", orNull(c.Comment)))
		}
		into := nodes
		if table.Node.Type == manifest.Source {
			into = sources
		}
		into.Set(table.Node.UniqueID, manifest.NewDict(
			"metadata", manifest.NewDict("type", table.Type, "schema", table.Schema, "name", table.Name,
				"database", orNull(table.Database), "comment", orNull(table.Comment), "owner", orNull(table.Owner)),
			"columns", columns,
			"stats", manifest.NewDict("has_stats", manifest.NewDict("id", "has_stats", "label", "Has Stats?",
				"value", false, "include", false, "description", "Whether the table has statistics")),
			"unique_id", table.Node.UniqueID))
	}
	var errors jinja.Value
	if len(failures) > 0 {
		errors = masked(jinja.ValueOf(failures), info.masker().Replace)
	}
	return writeJSON(dir, CatalogFile, manifest.NewDict("metadata", metadata("catalog/v1", inv, info),
		"nodes", nodes, "sources", sources, "errors", errors))
}
