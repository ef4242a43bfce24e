// Package manifest is a parsed dbt project as plain data: its packages, macros and nodes. It follows the terms of
// dbt's manifest.json. Once the parser has returned a Manifest, nothing changes it.
package manifest

import (
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/jinja"
)

// Manifest is a project with its installed packages.
type Manifest struct {
	// Packages holds the project itself first.
	Packages []*Package
	// Macros holds those of the packages, without the built-in ones.
	Macros []*Macro
	// Nodes holds every enabled node, sources and exposures too, sorted by unique id.
	Nodes    []*Node
	Disabled []*Node
	ByID     map[string]*Node
	// Latest holds the latest version of each model that has versions, by its unique id without the version.
	Latest map[string]*Node
	// OnRunStart and OnRunEnd hold the operations in the order in which they run.
	OnRunStart, OnRunEnd []*Node
	Docs                 []*Doc
	Groups               []*jinja.Dict
	// Files holds each file that was read, by its path from the project's root. A template is named by that path.
	Files map[string]*textfile.File
}

// Root is the project itself.
func (m *Manifest) Root() *Package { return m.Packages[0] }

// Package is the project or one of its installed packages.
type Package struct {
	Name string
	// Dir is its folder from the project's root, with slashes, and "." for the project.
	Dir string
	// Project is dbt_project.yml, rendered as far as dbt renders it on reading. Vars is its `vars`, not rendered.
	Project, Vars *jinja.Dict
}

// Macro is a macro or a generic test's definition.
type Macro struct {
	// Name has test_ before the name of a test block.
	Name, Package string
	// Path is from the package's folder.
	Path       string
	Definition *jinja.Macro
	// Properties holds what a properties file adds: description, meta, docs, arguments and patch_path. It may be nil.
	Properties *jinja.Dict
}

// UniqueID is the macro's key in manifest.json.
func (m *Macro) UniqueID() string { return "macro." + m.Package + "." + m.Name }

// Doc is a docs block.
type Doc struct{ Name, Package, Path, Contents string }

// ResourceType is the kind of a node, as dbt spells it.
type ResourceType string

// The resource types.
const (
	Model         ResourceType = "model"
	Seed          ResourceType = "seed"
	Snapshot      ResourceType = "snapshot"
	Test          ResourceType = "test"
	UnitTest      ResourceType = "unit_test"
	Analysis      ResourceType = "analysis"
	Operation     ResourceType = "operation"
	Source        ResourceType = "source"
	Exposure      ResourceType = "exposure"
	Metric        ResourceType = "metric"
	SemanticModel ResourceType = "semantic_model"
	SavedQuery    ResourceType = "saved_query"
	Function      ResourceType = "function"
)

// Node is anything in the graph.
type Node struct {
	UniqueID      string
	Type          ResourceType
	Name, Package string
	FQN           []string
	// Path is from the folder of its kind, and OriginalFilePath from its package's folder.
	Path, OriginalFilePath string
	// Pos is where it is defined, from the project's root. PatchPath is dbt's name for its properties file.
	Pos       diag.Pos
	PatchPath string
	// Checksum is the SHA-256 that dbt gives the file, in hex. For a seed beyond 1 MiB it is the file's path.
	Checksum string
	// FileHash and FileSize are the SHA-256 and the length of a seed's bytes as they are.
	FileHash string
	FileSize int64

	// Language is sql or python. Template is nil for a node without SQL. The offsets of a model's, a snapshot's
	// and a singular test's Template are those of its file, so a model's Template starts with the file's
	// leading whitespace, which RawCode lacks.
	Language string
	RawCode  string
	Template *jinja.Template

	// Database, Schema and Alias name its relation, as dbt spells them. A source's Alias is its identifier.
	Database, Schema, Alias string
	// Config is the final config with dbt's defaults, as in manifest.json.
	Config, UnrenderedConfig *jinja.Dict
	// ConfigPlaces holds where each key got its final value.
	ConfigPlaces map[string]diag.Pos
	// PreHooks and PostHooks are the config's pre-hook and post-hook, with their places.
	PreHooks, PostHooks []Hook
	Tags                []string
	Description         string
	Meta                *jinja.Dict
	Columns             []*Column
	// Constraints holds a model's own, each as in manifest.json.
	Constraints []*jinja.Dict

	// Refs and Sources are the calls that parsing saw, and DependsOn the unique ids that they led to.
	Refs      []Ref
	Sources   []SourceRef
	DependsOn []string
	// Functions holds the calls of function.
	Functions []Ref
	// UsesMacros holds the unique ids of the macros that parsing called.
	UsesMacros []string

	// Version and LatestVersion are nil for a model without versions.
	Version, LatestVersion jinja.Value
	Generic                *GenericTest
	// Inputs holds the unique id of each input under a unit test's given, or "" for one that names nothing.
	Inputs []string
	// SourceName is the source that a source table belongs to.
	SourceName string
	// Extra holds the other keys that manifest.json has for this kind of node, such as a source's quoting and
	// freshness, a model's access, an operation's index or a unit test's given and expect.
	Extra *jinja.Dict
}

// Hook is a statement that runs before or after a node is written.
type Hook struct {
	// SQL is a template, and Pos the place of the setting that gave it.
	SQL         string
	Transaction bool
	Pos         diag.Pos
}

// Column is a column's entry in a properties file.
type Column struct {
	Name, Description, DataType string
	// Quote is nil where the entry does not say.
	Quote       *bool
	Tags        []string
	Meta        *jinja.Dict
	Constraints []*jinja.Dict
	// Extra holds the entry's other keys.
	Extra *jinja.Dict
	Pos   diag.Pos
}

// Ref is a call of ref. Package is empty and Version nil unless the call gives them.
type Ref struct {
	Name, Package string
	Version       jinja.Value
	Pos           diag.Pos
}

// SourceRef is a call of source.
type SourceRef struct {
	Source, Table string
	Pos           diag.Pos
}

// GenericTest is what a test in a properties file has beyond a singular one.
type GenericTest struct {
	Name, Namespace string
	// Kwargs is test_metadata.kwargs: the arguments as written, with model and column_name.
	Kwargs *jinja.Dict
	// AttachedNode is the unique id of the tested model, seed or snapshot.
	AttachedNode, ColumnName, FileKeyName string
}
