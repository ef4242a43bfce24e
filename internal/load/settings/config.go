// Package settings reads moult.yaml, the MOULT_* variables and the flags into the
// settings of one target. In a dbt project it adds them to what the profile says.
package settings

import (
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

// Config is a project's settings, with one target chosen.
type Config struct {
	model.Settings
	Adapter      adapters.Adapter
	Temporal     Temporal
	OtherTargets []OtherTarget

	// File is the settings file, or dbt_project.yml.
	File *textfile.File
	// ModelPaths are folders relative to Root, with slashes.
	ModelPaths []string
	// Defaults holds header keys, for the project to check.
	Defaults []header.Entry
	// Temporary, if set, is a folder that the command removes when it ends. It holds the file that stands in for
	// a dbt profile's in-memory database.
	Temporary string

	vars       map[string]header.Entry
	connection map[string]setting
	// database is the target's key as it was set.
	database string
	// profileSQL holds what a dbt profile has DuckDB run before init_sql, and refused what it asks for in vain.
	profileSQL []string
	refused    diag.List
}

// OtherTarget is a target that is not in use. It has only its name and its place.
type OtherTarget struct {
	model.Target
	Adapter adapters.Adapter
}

// Temporal says where builds run. With no Address the embedded server is used.
type Temporal struct {
	Address   string
	Namespace string
	TaskQueue string
}
