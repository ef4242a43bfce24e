package model

import (
	"time"

	"github.com/moult/moult/internal/sql/schema"
)

// Conventions are the points on which a model may follow dbt's meaning, and not moult's own.
type Conventions struct {
	// AlwaysBuilt has an unchanged view or seed built again, as another tool may have replaced it.
	AlwaysBuilt bool `json:"always_built,omitempty"`
	// FailsAlone has a mistake in the model's files fail only its branch of a build.
	FailsAlone bool `json:"fails_alone,omitempty"`
	// LooseKeys lets a unique_key repeat, and a NULL in it match nothing unless NullKeysMatch is set.
	LooseKeys     bool `json:"loose_keys,omitempty"`
	NullKeysMatch bool `json:"null_keys_match,omitempty"`
	// LooseColumns lets Columns describe what the query lacks, and leaves repeated names to the warehouse.
	LooseColumns bool `json:"loose_columns,omitempty"`
	// SharesTables means that a relation without a record is this model's, as built by another tool.
	SharesTables bool `json:"shares_tables,omitempty"`
	// StaysPut means that the relation's name comes from the command or the environment, so that the model's
	// table under another name is not to be moved here.
	StaysPut bool `json:"stays_put,omitempty"`
	// DeclaresInMeta has messages spell moult's own keys as they stand under a YAML entry's meta.
	DeclaresInMeta bool `json:"declares_in_meta,omitempty"`
}

// SettingsPlace says, for a message, where the model's keys are written.
func (m *Model) SettingsPlace() string {
	if m.Conventions.DeclaresInMeta {
		return "the model's YAML entry"
	}
	return "the header"
}

// Setting spells one of moult's own keys, and where it goes, for a message.
func (m *Model) Setting(key, value string) string {
	if m.Conventions.DeclaresInMeta {
		return "`meta: {moult: {" + key + ": " + value + "}}` in the config of " + m.Name
	}
	return "`" + key + " " + value + "` in the header of " + m.Path
}

// PriorBuild is another tool's last build of a model. Its Query may be the full query or the delta.
type PriorBuild struct {
	// Relation is where it was built, which a changed alias, schema or file name has made another than the model's.
	Relation schema.Relation
	// Certain is false if the query may only have been compiled. Materialized is then empty, unless it is the model's.
	Certain      bool
	Materialized Materialization
	Query        Query
	At           time.Time
}

// Comments are the descriptions that are stored in the warehouse.
type Comments struct {
	Relation *string           `json:"relation,omitempty"`
	Columns  map[string]string `json:"columns,omitempty"`
}
