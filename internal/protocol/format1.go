package protocol

import (
	"bytes"
	"encoding/json"
)

// UnmarshalJSON also reads a task of format 1, whose kind implies its activities.
func (t *Task) UnmarshalJSON(data []byte) error {
	type fields Task
	if err := json.Unmarshal(data, (*fields)(t)); err != nil {
		return err
	}
	switch {
	case t.Activities != nil || t.Outcome != "":
	case t.Kind == MoveTask:
		t.Activities = []string{MoveModel}
	case t.Kind == RenameTask:
		t.Activities = []string{InspectColumns, RenameColumns, RecordRenames}
	case t.Materialized == "incremental":
		t.Activities = []string{ApplyDelta}
	default:
		t.Activities = []string{BuildModel}
	}
	return nil
}

// UnmarshalJSON also reads format 1, in which the activities of a rename return a bare list.
func (r *Result) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &r.Renames)
	}
	type fields Result
	return json.Unmarshal(data, (*fields)(r))
}
