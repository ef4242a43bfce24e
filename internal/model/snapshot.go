package model

import "slices"

// SnapshotSettings are a snapshot's own keys.
type SnapshotSettings struct {
	UpdatedAt    string   `json:"updated_at,omitempty"`
	CheckColumns []string `json:"check_columns,omitempty"`
	CheckAll     bool     `json:"check_all,omitempty"`
	HardDeletes  bool     `json:"hard_deletes,omitempty"`
	ValidFrom    string   `json:"valid_from,omitempty"`
	ValidTo      string   `json:"valid_to,omitempty"`
	// ValidToCurrent is the end of a current version, as SQL spells a time or infinity. If empty, that is NULL.
	ValidToCurrent string `json:"valid_to_current,omitempty"`
	// Stamps is set for a snapshot whose versions have an id, as dbt's have.
	Stamps *VersionStamps `json:"stamps,omitempty"`
}

// VersionStamps says how a snapshot dates and identifies its versions. Its SQL reads the query's columns.
type VersionStamps struct {
	// ID, Updated and Deleted name the added columns. With Deleted, a key that is gone gets a last version.
	ID      string `json:"id"`
	Updated string `json:"updated"`
	Deleted string `json:"deleted,omitempty"`

	IDSQL      string `json:"id_sql"`
	UpdatedSQL string `json:"updated_sql"`
	NowSQL     string `json:"now_sql"`
	// DeletedIDSQL is the id of a last version. It reads the columns of the version before.
	DeletedIDSQL string `json:"deleted_id_sql,omitempty"`
	// OpenEndSQL is the end of a current version, unless that is NULL.
	OpenEndSQL string `json:"open_end_sql,omitempty"`
}

// Added names the columns that the snapshot adds to its query's, in order.
func (s SnapshotSettings) Added() []string {
	names := []string{s.ValidFrom, s.ValidTo}
	if s.Stamps != nil {
		names = []string{s.Stamps.ID, s.Stamps.Updated, s.ValidFrom, s.ValidTo, s.Stamps.Deleted}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Checks reports whether the strategy is check, and not timestamp.
func (s SnapshotSettings) Checks() bool { return s.CheckAll || len(s.CheckColumns) > 0 }

// IsCurrent is the condition that a version is current, given SQL for its valid_to. An
// earlier valid_to_current also marks a current version, until a build has replaced that value.
func (s SnapshotSettings) IsCurrent(validTo string, earlier ...string) string {
	condition := validTo + " IS NULL"
	for _, end := range slices.Compact(append(earlier, s.ValidToCurrent)) {
		if end != "" {
			condition += " OR " + validTo + " = '" + end + "'"
		}
	}
	if s.Stamps != nil && s.Stamps.OpenEndSQL != "" {
		condition += " OR " + validTo + " = (" + s.Stamps.OpenEndSQL + ")"
	}
	return "(" + condition + ")"
}
