// Package settings reads moult.yaml, the MOULT_* variables and the flags into the
// settings of one target.
package settings

import (
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/sql/secret"
)

// Config is a project's settings, with one target chosen.
type Config struct {
	// Root is the absolute path of the project's folder.
	Root string
	Name string
	// Named is false when Name is only the folder's name.
	Named     bool
	Retention Retention
	Target    Target
	Temporal  Temporal
	// Secrets is what the environment gives to the target's connection and variables.
	Secrets *secret.Set
	// OtherTargets has only the names, adapters and places of the targets that are not in use.
	OtherTargets []Target

	// File is the settings file.
	File *textfile.File
	// ModelPaths are folders relative to Root, with slashes.
	ModelPaths    []string
	SchemaFolders bool
	// Defaults holds header keys, for the project to check.
	Defaults []header.Entry

	vars       map[string]header.Entry
	connection map[string]setting
	// database is the target's key as it was set.
	database string
}

// Retention is how long the janitor lets things live.
type Retention struct {
	Archives     time.Duration
	OldNameViews time.Duration
}

// Target is a place to build in.
type Target struct {
	Name    string
	Adapter adapters.Adapter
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

// Temporal says where builds run. With no Address the embedded server is used.
type Temporal struct {
	Address   string
	Namespace string
	TaskQueue string
}
