// Package settings reads moult.yaml, the MOULT_* variables and the flags into the
// settings of one target.
package settings

import (
	"github.com/moult/moult/adapters"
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

	// File is the settings file.
	File *textfile.File
	// ModelPaths are folders relative to Root, with slashes.
	ModelPaths []string
	// Defaults holds header keys, for the project to check.
	Defaults []header.Entry

	vars       map[string]header.Entry
	connection map[string]setting
	// database is the target's key as it was set.
	database string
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
