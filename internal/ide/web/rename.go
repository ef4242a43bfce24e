package web

import (
	"maps"
	"net/http"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/native"
)

// renameBody is the body of plan and of apply.
type renameBody struct {
	refactor.Request
	Force  bool              `json:"force"`
	Hashes map[string]string `json:"hashes"`
}

// loadFor compiles the project, as far as it can be, for a request about a column.
func (r *request) loadFor(model, column string) (*native.Project, diag.List, error) {
	if model == "" || column == "" {
		return nil, nil, refuse(http.StatusBadRequest, "model and column are both needed")
	}
	p, found := native.Load(r.config)
	if _, err := p.Lookup(model); err != nil {
		return nil, nil, refusal{error: err, status: http.StatusNotFound}
	}
	return p, found, nil
}

func references(r *request) (any, error) {
	wanted := refactor.Request{Model: r.param("model"), Column: r.param("column"),
		FollowStars: r.param("follow_stars") == "true"}
	p, _, err := r.loadFor(wanted.Model, wanted.Column)
	if err != nil {
		return nil, err
	}
	return refactor.Find(p, r.warehouse.Columns, wanted)
}

func (r *request) plan(wanted refactor.Request) (*refactor.Plan, error) {
	if wanted.NewName == "" {
		return nil, refuse(http.StatusBadRequest, "new_name is needed")
	}
	p, found, err := r.loadFor(wanted.Model, wanted.Column)
	if err != nil {
		return nil, err
	}
	// A file with an error may hide a reader.
	if err := found.Err(); err != nil {
		return nil, err
	}
	plan, err := refactor.Rename(p, r.warehouse.Columns, wanted)
	if err != nil {
		return nil, err
	}
	for _, file := range plan.Files {
		if err := checkPath(r.config, file.Path); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func planRename(r *request) (any, error) {
	var body renameBody
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	return r.plan(body.Request)
}

func applyRename(r *request) (any, error) {
	var body renameBody
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	// The hashes come first: after another's rename the column is gone, and that is a conflict.
	for _, path := range slices.Sorted(maps.Keys(body.Hashes)) {
		data, err := r.bytesOf(path)
		if err != nil {
			return nil, err
		}
		if data == nil || filetx.Hash(data) != body.Hashes[path] {
			return nil, diag.FileChanged.Errorf("the file changed since the plan, so nothing was written").
				At(diag.Pos{Path: path})
		}
	}
	plan, err := r.plan(body.Request)
	if err != nil {
		return nil, err
	}
	if err := plan.Refusal(body.Force); err != nil {
		return nil, refusal{err, http.StatusUnprocessableEntity, plan.Blocked}
	}
	for _, file := range plan.Files {
		if body.Hashes[file.Path] != file.Hash {
			return nil, diag.FileChanged.Errorf("the rename edits this file, and the request has no hash for it, " +
				"so nothing was written").
				At(diag.Pos{Path: file.Path}).WithHint("Plan again, and send each file_hash in hashes.")
		}
	}
	return r.write(plan.Changes)
}
