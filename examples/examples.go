// Package examples carries the example projects that `moult init` writes.
package examples

import "embed"

// Files holds the folders shop and dbt_shop. Their parts are named one by one, so that a warehouse
// built there is never embedded.
//
//go:embed shop/moult.yaml shop/README.md shop/.gitignore shop/models shop/seeds
//go:embed dbt_shop/dbt_project.yml dbt_shop/profiles.yml dbt_shop/README.md dbt_shop/.gitignore
//go:embed dbt_shop/macros dbt_shop/models dbt_shop/seeds dbt_shop/snapshots dbt_shop/tests
var Files embed.FS
