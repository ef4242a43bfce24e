package render

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// atRunEnd marks a member that only on-run-end has.
func atRunEnd(build member) member {
	return func(s *session) jinja.Value {
		isHook := s.node != nil && s.node.Type == manifest.Operation && slices.Contains(s.node.Tags, "on-run-end")
		if s.execute && (isHook || s.run.Results != nil || s.run.Schemas != nil) {
			return build(s)
		}
		return absent
	}
}

func (s *session) runResults() jinja.Value { return copyOf(jinja.ValueOf(s.run.Results)) }

func (s *session) runSchemas() jinja.Value {
	var names []string
	for _, in := range s.run.Schemas {
		if !slices.Contains(names, in.Schema) {
			names = append(names, in.Schema)
		}
	}
	return jinja.ValueOf(names)
}

func (s *session) runDatabaseSchemas() jinja.Value {
	pairs := jinja.NewList()
	for i, in := range s.run.Schemas {
		if slices.Index(s.run.Schemas, in) == i {
			pairs.Append(jinja.NewTuple(in.Database, in.Schema))
		}
	}
	return pairs
}

func (s *session) selectedResources() jinja.Value {
	s.trace.UsedSelection = true
	return jinja.ValueOf(s.run.Selected)
}
