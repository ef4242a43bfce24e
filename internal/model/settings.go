package model

import (
	"strings"
	"time"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/secret"
)

// Settings is what a project says about itself and the target in use, whichever loader read it.
type Settings struct {
	// Root is the absolute path of the project's folder, and Path that of its settings file from there.
	Root, Path string
	Name       string
	// Named is false when Name is only the folder's name.
	Named bool
	// SchemaFolders means that a model's name may start with its schema, as in silver.customers.
	SchemaFolders bool
	Retention     Retention
	Target        Target
	Warehouse     Warehouse
	// Syntax quotes and compares names as the target's warehouse does.
	Syntax parse.Dialect
	// Secrets is what the environment gives to the target's connection and variables.
	Secrets *secret.Set
	Seeds   SeedReader
}

// Home is the target's own schema, as a relation without a name.
func (s *Settings) Home() schema.Relation {
	return schema.Relation{Database: s.Target.Database, Schema: s.Target.Schema}
}

// Warehouse is what the checks on models must know of the target's adapter.
type Warehouse struct {
	Name string
	// MaxNameBytes is 0 where names have no limit.
	MaxNameBytes                   int
	Transactions, TransactionalDDL bool
}

// Retention is how long the janitor lets things live.
type Retention struct {
	Archives     time.Duration
	OldNameViews time.Duration
}

// Target is a place to build in.
type Target struct {
	Name string
	// Database and Schema are in the spelling that the warehouse stores.
	Database string
	Schema   string
	// SchemaPrefix goes before a schema that a model or its folder names.
	SchemaPrefix           string
	Concurrency            int
	MissingMigrationOrigin MissingOrigin
	// OwnDatabase is the database that the connection opens, where a schema of the
	// same name must be told from it.
	OwnDatabase string
}

// DatabaseOf gives the database that a relation in a schema must name, which is often none.
func (t Target) DatabaseOf(schema string) string {
	if t.Database == "" && strings.EqualFold(schema, t.OwnDatabase) {
		return t.OwnDatabase
	}
	return t.Database
}

// MissingOrigin says what a declared rename does when neither column is stored. It is
// empty where the target does not say.
type MissingOrigin string

// The values of missing_migration_origin.
const (
	OriginAllow   MissingOrigin = "allow"
	OriginConfirm MissingOrigin = "require_confirmation"
	OriginDeny    MissingOrigin = "deny"
)
