package artifact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// State is what an earlier command of dbt or moult left in a folder.
type State struct {
	Dir string
	// Origin is that of manifest.json.
	Origin
	// Nodes holds every enabled node by unique id, and Macros each macro's text. Both are nil without manifest.json.
	Nodes  map[string]*StateNode
	Macros map[string]string
	// Vars is what WithVars takes. It is nil unless moult wrote the manifest.
	Vars *jinja.Dict
	// Run is nil without run_results.json. It may be older than the manifest, which every command writes.
	Run *Run
	// Sources holds the latest load of each checked source. It is nil without sources.json.
	Sources map[string]time.Time
}

// Origin says which command wrote a file.
type Origin struct {
	GeneratedAt  time.Time
	InvocationID string
	ByMoult      bool
}

// Run is run_results.json.
type Run struct {
	Origin
	// Args holds the command's flags, and its name under `which`.
	Args *jinja.Dict
	// Results holds each node's result by unique id.
	Results map[string]RunResult
}

// RunResult is how a node ended in an earlier run.
type RunResult struct {
	Status string
	// CompletedAt is zero for a node that did not run.
	CompletedAt               time.Time
	CompiledSQL, RelationName string
}

type fileMetadata struct {
	Schema       string         `json:"dbt_schema_version"`
	GeneratedAt  looseTime      `json:"generated_at"`
	InvocationID string         `json:"invocation_id"`
	Env          map[string]any `json:"env"`
}

func (m fileMetadata) origin() Origin {
	_, byMoult := m.Env[versionKey]
	return Origin{GeneratedAt: time.Time(m.GeneratedAt), InvocationID: m.InvocationID, ByMoult: byMoult}
}

// looseTime also reads a time without a zone, which dbt means as UTC.
type looseTime time.Time

func (t *looseTime) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		parsed, err = time.Parse("2006-01-02T15:04:05", string(text))
	}
	*t = looseTime(parsed)
	return err
}

// ReadState reads those of manifest.json, run_results.json and sources.json that dir holds. If it holds none,
// the error is fs.ErrNotExist. For a file that is not what its name says, the error is a diag.Diagnostic.
func ReadState(dir string) (*State, error) {
	s := &State{Dir: dir}
	var err error
	if s.Sources, err = ReadSources(dir); err != nil {
		return nil, err
	}
	if err := s.readRun(); err != nil {
		return nil, err
	}
	if err := s.readManifest(); err != nil {
		return nil, err
	}
	if s.Nodes == nil && s.Run == nil && s.Sources == nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, ManifestFile), fs.ErrNotExist)
	}
	return s, nil
}

// readJSON reports false for a file that is missing. The metadata is the part of into that holds the file's.
func readJSON(dir, name string, into any, metadata *fileMetadata) (bool, error) {
	path := filepath.Join(dir, name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err == nil && metadata.Schema == "" {
		err = errors.New("it has no metadata.dbt_schema_version")
	}
	if err != nil {
		return false, diag.BadValue.Errorf("%s cannot be read as an artifact of dbt: %v", path, err).
			WithHint("Write it again with dbt or moult, or delete it.")
	}
	return true, nil
}

// ReadSources gives the latest load of each source in sources.json, and nil if dir has no such file.
func ReadSources(dir string) (map[string]time.Time, error) {
	var file struct {
		Metadata fileMetadata
		Results  []struct {
			UniqueID    string     `json:"unique_id"`
			MaxLoadedAt *looseTime `json:"max_loaded_at"`
		}
	}
	if found, err := readJSON(dir, SourcesFile, &file, &file.Metadata); !found {
		return nil, err
	}
	loads := map[string]time.Time{}
	for _, r := range file.Results {
		if r.MaxLoadedAt != nil {
			loads[r.UniqueID] = time.Time(*r.MaxLoadedAt)
		}
	}
	return loads, nil
}

func (s *State) readRun() error {
	var file struct {
		Metadata fileMetadata
		Args     json.RawMessage
		Results  []struct {
			UniqueID     string `json:"unique_id"`
			Status       string
			CompiledCode string `json:"compiled_code"`
			RelationName string `json:"relation_name"`
			Timing       []struct {
				CompletedAt looseTime `json:"completed_at"`
			}
		}
	}
	if found, err := readJSON(s.Dir, RunResultsFile, &file, &file.Metadata); !found {
		return err
	}
	s.Run = &Run{Origin: file.Metadata.origin(), Args: &jinja.Dict{}, Results: map[string]RunResult{}}
	if value, err := pylib.FromJSON(string(file.Args)); err == nil {
		if args, ok := value.(*jinja.Dict); ok {
			s.Run.Args = args
		}
	}
	for _, r := range file.Results {
		result := RunResult{Status: r.Status, CompiledSQL: r.CompiledCode, RelationName: r.RelationName}
		if len(r.Timing) > 0 {
			result.CompletedAt = time.Time(r.Timing[len(r.Timing)-1].CompletedAt)
		}
		s.Run.Results[r.UniqueID] = result
	}
	return nil
}

func (s *State) readManifest() error {
	type nodes = map[string]*StateNode
	var file struct {
		Metadata                                      fileMetadata
		Nodes, Sources, Exposures, Metrics, Functions nodes
		SavedQueries                                  nodes `json:"saved_queries"`
		SemanticModels                                nodes `json:"semantic_models"`
		UnitTests                                     nodes `json:"unit_tests"`
		Macros                                        map[string]struct {
			SQL string `json:"macro_sql"`
		}
	}
	if found, err := readJSON(s.Dir, ManifestFile, &file, &file.Metadata); !found {
		return err
	}
	s.Origin, s.Nodes, s.Macros = file.Metadata.origin(), nodes{}, map[string]string{}
	s.Vars = file.Metadata.vars()
	for _, part := range []nodes{file.Nodes, file.Sources, file.Exposures, file.Metrics, file.Functions,
		file.SavedQueries, file.SemanticModels, file.UnitTests} {
		maps.Copy(s.Nodes, part)
	}
	maps.DeleteFunc(s.Nodes, func(_ string, n *StateNode) bool { return n == nil })
	for id, n := range s.Nodes {
		s.findSQL(id, n)
	}
	for id, macro := range file.Macros {
		s.Macros[id] = macro.SQL
	}
	return nil
}

func (s *State) findSQL(id string, n *StateNode) {
	switch {
	case n.CompiledSQL != "":
		n.CompiledFrom = ManifestFile
	case s.Run != nil && s.Run.Results[id].CompiledSQL != "":
		n.CompiledSQL, n.CompiledFrom = s.Run.Results[id].CompiledSQL, RunResultsFile
	case n.Type != manifest.Seed && section(n.Type) == "nodes":
		path := compiledPath(n.Package, n.OriginalFilePath, n.Path)
		// A node that was never compiled has no file, and one that cannot be read is as good as none.
		if data, err := os.ReadFile(filepath.Join(s.Dir, path)); err == nil {
			if file, err := textfile.Decode(path, data); err == nil {
				n.CompiledSQL, n.CompiledFrom = file.Text, path
			}
		}
	}
}
