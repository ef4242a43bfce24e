package state

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/moult/moult/internal/model"
)

// Owner is the project and environment that made a relation.
type Owner struct {
	Project string `json:"project"`
	// Named is false if Project is only a folder's name, which other folders may have too.
	Named bool `json:"named,omitempty"`
	// Folder is a hash of the folder's path. It is stored for an unnamed project only,
	// and format 1 lacks it.
	Folder string `json:"folder,omitempty"`
	// FolderName is not stored: by it, a project that has just been named recognises its relations.
	FolderName string `json:"-"`

	// Target, with its Schema and SchemaPrefix, is the environment. Format 1 has no Schema.
	Target       string `json:"target"`
	Schema       string `json:"schema,omitempty"`
	SchemaPrefix string `json:"schema_prefix,omitempty"`
}

// OwnerOf is who a project's relations belong to.
func OwnerOf(cfg *model.Settings) Owner {
	syntax, path := cfg.Syntax, sha256.Sum256([]byte(cfg.Root))
	return Owner{
		Project: cfg.Name, Named: cfg.Named, Folder: fmt.Sprintf("%x", path[:8]), FolderName: filepath.Base(cfg.Root),
		Target: cfg.Target.Name, Schema: syntax.Key(cfg.Target.Schema), SchemaPrefix: syntax.Key(cfg.Target.SchemaPrefix),
	}
}

// MarshalJSON leaves out a named project's folder, so that all of its clones write the same records.
func (o Owner) MarshalJSON() ([]byte, error) {
	if o.Named {
		o.Folder = ""
	}
	type plain Owner
	return json.Marshal(plain(o))
}

// Admits reports whether another owner may build o's relations without --adopt.
func (o Owner) Admits(other Owner) bool { return o.SameProject(other) && o.SameEnvironment(other) }

// SameProject reports whether other has o's name, or has been given a name in o's folder.
func (o Owner) SameProject(other Owner) bool {
	switch {
	case o.Project == other.Project:
		return true
	case o.Named:
		return false
	case o.Folder == "":
		return o.Project == other.FolderName
	}
	return o.Folder == other.Folder
}

// SameEnvironment compares the targets, and their schemas as far as both owners have them.
func (o Owner) SameEnvironment(other Owner) bool {
	unknown := o.Schema == "" || other.Schema == ""
	return o.Target == other.Target && (unknown || (o.Schema == other.Schema && o.SchemaPrefix == other.SchemaPrefix))
}

// Is reports whether other is surely o, so that a relation of o's with no model in other's
// project may count as orphaned. Two folders of one name may be two projects.
func (o Owner) Is(other Owner) bool {
	return o.Admits(other) && (other.Named || (o.Folder != "" && o.Folder == other.Folder))
}
