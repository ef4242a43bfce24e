package dbt

import (
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// isExternal reports whether a node has dbt-duckdb's materialization that writes a file.
func (p *Project) isExternal(n *manifest.Node) bool {
	return p.Adapter.Type() == "duckdb" && textAt(n.Config, "materialized") == "external"
}

// readExternal has the model built as a view of its query. A hook in the same transaction then copies the rows to the
// file, and points the view at that. Its readers are so planned with the types that the file gives.
func (c configurer) readExternal() {
	for _, key := range []string{"plugin", "glue_register"} {
		if jinja.Truth(c.get(key)) {
			c.refuse(key, "%s has %s, and moult runs no plugins", c.m.Name, key)
		}
	}
	c.runFirstAfter("materialized", "{{ dbt.moult_export(this, config) }}")
}
