package selector

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

func needsState(method, file string) error {
	return diag.BadSelector.Errorf("the selector %s needs the %s of an earlier run", method, file).
		WithHint("Name the folder that holds it with --state.")
}

func (s *selection) byState(value string) (predicate, error) {
	state := s.request.State
	aspect, partial := aspects[strings.TrimPrefix(value, "modified.")]
	partial = partial && strings.HasPrefix(value, "modified.")
	whole := value == "modified" || value == "unmodified"
	switch {
	case !partial && !whole && value != "new" && value != "old":
		return nil, badChoice("state selector", value, "new", "old", "modified", "unmodified", "modified.body",
			"modified.configs", "modified.relation", "modified.persisted_descriptions", "modified.macros",
			"modified.contract")
	case state == nil && whole && s.request.Modified != nil:
		return s.byWarehouse(value == "modified")
	case state == nil || state.Nodes == nil:
		return nil, needsState("state:"+value, artifact.ManifestFile)
	case !partial && !whole:
		return func(n *manifest.Node) bool { return (state.Nodes[n.UniqueID] == nil) == (value == "new") }, nil
	}
	if s.changes == nil {
		s.changes = compare(s.m, state)
	}
	if whole {
		if aspect = anyAspect; s.byVariables == nil {
			s.byVariables = s.changedByVariables()
		}
	}
	if aspect&contract != 0 && !s.checkedContracts {
		s.checkedContracts = true
		if err := s.checkContracts(); err != nil {
			return nil, err
		}
	}
	return func(n *manifest.Node) bool {
		changed := s.changes.of(n)&aspect != 0 || (whole && s.byVariables[n])
		if whole && oneOf(n, manifest.Exposure, manifest.Source) && state.Nodes[n.UniqueID] == nil {
			changed = false // dbt counts these as new, and not as modified
		}
		return changed != (value == "unmodified")
	}, nil
}

func (s *selection) byWarehouse(wanted bool) (predicate, error) {
	modified := map[*manifest.Node]bool{}
	for _, n := range s.m.Nodes {
		if oneOf(n, manifest.Model, manifest.Seed, manifest.Snapshot) {
			var err error
			if modified[n], err = s.request.Modified(n); err != nil {
				return nil, err
			}
		}
	}
	return func(n *manifest.Node) bool { return modified[n] == wanted }, nil
}

func (s *selection) byResult(status string) (predicate, error) {
	state := s.request.State
	if state == nil || state.Run == nil {
		return nil, needsState("result:"+status, artifact.RunResultsFile)
	}
	return func(n *manifest.Node) bool {
		result, ran := state.Run.Results[n.UniqueID]
		return ran && result.Status == status
	}, nil
}

func (s *selection) bySourceStatus(value string) (predicate, error) {
	state := s.request.State
	if value != "fresher" {
		return nil, badChoice("source status", value, "fresher")
	}
	if state == nil || state.Sources == nil {
		return nil, needsState("source_status:fresher", artifact.SourcesFile)
	}
	present, err := artifact.ReadSources(cmp.Or(s.request.TargetDir, filepath.Join(s.request.Root, "target")))
	if err != nil {
		return nil, err
	}
	if present == nil {
		return nil, diag.BadSelector.Errorf("source_status:fresher needs to know how fresh the sources are now").
			WithHint("Run `moult source freshness` first.")
	}
	return func(n *manifest.Node) bool {
		loaded, checked := present[n.UniqueID]
		earlier, known := state.Sources[n.UniqueID]
		return checked && (!known || loaded.After(earlier))
	}, nil
}
