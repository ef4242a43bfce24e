// Package refactor plans edits to a project's files: the rename of a column or of
// a model. It writes nothing. Each edited query is bound again, and a plan is
// given only if every name in it still means what it meant.
package refactor

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/model"
)

// Request says which column to follow, and how far.
type Request struct {
	Model string `json:"model"`
	// Column and NewName are written as in SQL: bare, or in double quotes.
	Column  string `json:"column"`
	NewName string `json:"new_name"`
	// FollowStars passes the rename through stars, which otherwise block it.
	FollowStars bool `json:"follow_stars"`
	// KeepDownstreamNames ends the rename in the direct readers, with `new AS old`.
	KeepDownstreamNames bool `json:"keep_downstream_names"`
}

// StoredColumns gives an input's columns in the warehouse, or nil. It may be nil itself.
type StoredColumns func(model.Input) []string

// Place is a stretch of a file. It counts code points, a byte order mark included in
// Start and End. Line and Col start at 1, and End is exclusive.
type Place struct {
	Path  string `json:"path"`
	Line  int    `json:"line"`
	Col   int    `json:"col"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// SiteKind is what a site does with the column.
type SiteKind string

// The kinds of site.
const (
	Definition SiteKind = "definition"
	Reference  SiteKind = "reference"
	Alias      SiteKind = "alias"
	YAML       SiteKind = "yaml"
)

// Site is one place where the column is written.
type Site struct {
	Model string `json:"model"`
	Place
	// Clause is the part of the query, or the header key, that it stands in.
	Clause string   `json:"clause"`
	Kind   SiteKind `json:"kind"`
	// Resolved is false where the name may be another column's.
	Resolved   bool   `json:"resolved"`
	Text       string `json:"text"`
	NeedsAlias bool   `json:"needs_alias"`
	// LineText is the text around the place, and starts at the column LineTextCol.
	LineText    string `json:"line_text"`
	LineTextCol int    `json:"line_text_col"`
}

// Reason is why a place blocks a rename.
type Reason string

// The reasons.
const (
	SelectStar          Reason = "select_star"
	ColumnsExpression   Reason = "columns_expression"
	UnionByName         Reason = "union_by_name"
	OpaqueRelation      Reason = "opaque_relation"
	UnresolvedReference Reason = "unresolved_reference"
	YAMLMention         Reason = "yaml_mention"
	NoDefinition        Reason = "no_definition"
	JoinUsing           Reason = "join_using"
	Unparsed            Reason = "unparsed"
	Contract            Reason = "contract"
	WholeRow            Reason = "whole_row"
	Pivot               Reason = "pivot"
	UnnamedColumn       Reason = "unnamed_column"
	SharedDeclaration   Reason = "shared_declaration"
	SeedColumn          Reason = "seed_column"
	NameCollision       Reason = "name_collision"
	SharedMacro         Reason = "shared_macro"
	InPackage           Reason = "package"
	TemplateText        Reason = "template_text"
	UnrenderedBranch    Reason = "unrendered_branch"
	TestArgument        Reason = "test_argument"
	Hook                Reason = "hook"
	SnapshotColumn      Reason = "snapshot_column"
)

// Blocker is a place that a rename cannot see through or must not change.
type Blocker struct {
	Reason Reason `json:"reason"`
	Model  string `json:"model"`
	diag.Pos
	Message string `json:"message"`
	// Forceable means that the rest can be renamed while this place is left alone.
	Forceable bool `json:"forceable"`
}

// References is every place where a column is written, and every place that hides it.
type References struct {
	Model   string    `json:"model"`
	Column  string    `json:"column"`
	Sites   []Site    `json:"sites"`
	Blocked []Blocker `json:"blocked"`
	// Models names the column's model and all that read the column.
	Models []string `json:"models"`
}

// Forceable reports whether each blocker can be left alone.
func (r *References) Forceable() bool {
	return !slices.ContainsFunc(r.Blocked, func(b Blocker) bool { return !b.Forceable })
}

// Edit replaces a stretch of a file as it is now.
type Edit struct {
	Place
	OldText string `json:"old_text"`
	NewText string `json:"new_text"`
}

// File is a file's text after the edits, with the hash of its bytes before them.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Hash    string `json:"file_hash"`
}

// Rewrite is a set of edits, and what they make of the files.
type Rewrite struct {
	Edits   []Edit          `json:"edits"`
	Files   []File          `json:"files"`
	Changes []filetx.Change `json:"-"`
}

// Plan is the rename of a column. Its edits leave the blocked places alone, and
// there are none unless every blocker is forceable.
type Plan struct {
	References
	NewName string `json:"new_name"`
	Rewrite
	// Migrations names the models that declare the rename, and so keep their history.
	Migrations []string `json:"migrations"`
	// Notices tells of places that may name the column and that no build reads.
	Notices diag.List `json:"-"`
}

// Refusal says why the plan must not be applied, or is nil. It is a diag.Diagnostic.
func (p *Plan) Refusal(force bool) error {
	switch first := slices.IndexFunc(p.Blocked, func(b Blocker) bool { return !b.Forceable }); {
	case first >= 0 && p.Blocked[first].Reason == NameCollision:
		return diag.NameCollides.Errorf("%s.%s cannot be named %s, so nothing was written", p.Model, p.Column,
			p.NewName).
			WithHint("Choose another name, or rename the other column first. --force does not override this.")
	case first >= 0 && p.Blocked[first].Reason == NoDefinition:
		return diag.RenameBlocked.Errorf("%s has no column %s, so nothing was written", p.Model, p.Column)
	case first >= 0:
		return diag.RenameBlocked.Errorf("%s.%s cannot be renamed in its own model (%s), so nothing was written",
			p.Model, p.Column, p.Blocked[first].Reason).
			WithHint("Mend that place first. --force does not help, as the readers would get a name that does not " +
				"exist.")
	case len(p.Blocked) == 0 || force:
		return nil
	}
	hint := "Mend them, or pass --force to rename the rest and leave them to you."
	if slices.ContainsFunc(p.Blocked, func(b Blocker) bool { return b.Reason == SelectStar }) {
		hint += " --follow-stars passes the rename through stars."
	}
	return diag.RenameBlocked.Errorf("the rename has %s, so nothing was written",
		diag.Count(len(p.Blocked), "blocker")).
		WithHint("%s", hint)
}
