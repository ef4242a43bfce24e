package dbt

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/model"
)

// keptBuilds holds what dbt's artifacts said of its last builds, once moult has written its own over them.
const keptBuilds = ".moult/dbt-builds.json"

// evidence is how well it is known that dbt has run some SQL.
type evidence int

const (
	parsedOnly evidence = iota
	compiledOnly
	// sent means that dbt wrote the node's statements under run/ after it last compiled the node.
	sent
	succeeded
)

// lastBuild is what dbt's artifacts say of one table or view.
type lastBuild struct {
	ID       string `json:"id"`
	Database string `json:"database"`
	Schema   string `json:"schema"`
	Alias    string `json:"alias"`

	Evidence     evidence  `json:"evidence"`
	At           time.Time `json:"at"`
	Materialized string    `json:"materialized"`
	SQL          string    `json:"sql,omitempty"`
	DependsOn    []string  `json:"depends_on,omitempty"`
	// Naming is set for a node with history whose alias is spelled out in the project's files.
	Naming *writtenName `json:"naming,omitempty"`
}

// writtenName is what tells whether a relation was the present target's, and whose it is now.
type writtenName struct {
	CustomSchema string `json:"custom_schema,omitempty"`
	RawCode      string `json:"raw_code"`
}

// betterThan prefers the better evidence, and else the later build. Any run is as good as another.
func (b lastBuild) betterThan(other lastBuild) bool {
	if own, others := min(b.Evidence, sent), min(other.Evidence, sent); own != others {
		return own > others
	}
	return b.At.After(other.At)
}

// lastBuildsIn reads a folder of artifacts. It gives none unless dbt wrote the manifest.
func lastBuildsIn(dir string) (builds []lastBuild, err error) {
	if !isDbts(dir) {
		return nil, nil
	}
	state, err := artifact.ReadState(dir)
	if err != nil {
		return nil, err
	}
	for _, n := range state.Nodes {
		if slices.Contains([]manifest.ResourceType{manifest.Model, manifest.Seed, manifest.Snapshot}, n.Type) &&
			n.Materialized != "ephemeral" {
			builds = append(builds, lastBuildOf(state, n))
		}
	}
	slices.SortFunc(builds, func(a, b lastBuild) int { return strings.Compare(a.ID, b.ID) })
	return builds, nil
}

var writingCommands = []string{"build", "run", "seed", "snapshot", "retry"}

func lastBuildOf(state *artifact.State, n *artifact.StateNode) lastBuild {
	b := lastBuild{
		ID: n.UniqueID, Database: n.Database, Schema: n.Schema, Alias: n.Alias, At: state.GeneratedAt,
		Materialized: n.Materialized, SQL: n.CompiledSQL, DependsOn: n.DependsOn, Naming: writtenNameOf(n),
	}
	var result artifact.RunResult
	if run := state.Run; run != nil && !run.ByMoult && slices.Contains(writingCommands, textAt(run.Args, "which")) {
		result = run.Results[n.UniqueID]
		// `dbt parse` and `dbt ls` leave the results of an earlier run beside a newer manifest.
		if run.InvocationID != state.InvocationID && result.RelationName != n.RelationName {
			result = artifact.RunResult{}
		}
	}
	switch {
	case result.Status == artifact.Success && state.Run.InvocationID == state.InvocationID:
		b.Evidence, b.At = succeeded, result.CompletedAt
	case result.Status == artifact.Success && result.CompiledSQL != "":
		b.Evidence, b.At, b.SQL = sent, result.CompletedAt, result.CompiledSQL
	case result.Status == artifact.Error || b.SQL == "":
		b.SQL = ""
	default:
		b.Evidence = compiledOnly
		if at, ran := sentAt(state.Dir, n.CompiledFrom); ran && at.Before(b.At) {
			b.Evidence, b.At = sent, at
		}
	}
	return b
}

// sentAt is when dbt wrote the statements for a file under compiled/, if the file has not changed since.
func sentAt(dir, compiledFile string) (time.Time, bool) {
	rest, isFile := strings.CutPrefix(compiledFile, "compiled/")
	compiled, compiledErr := os.Stat(filepath.Join(dir, compiledFile))
	run, runErr := os.Stat(filepath.Join(dir, "run", rest))
	if !isFile || compiledErr != nil || runErr != nil {
		return time.Time{}, false
	}
	return run.ModTime(), !run.ModTime().Before(compiled.ModTime())
}

var namingArgument = regexp.MustCompile(`\b(alias|schema|database|target_schema|target_database)\s*=[^=]`)

// writtenNameOf is nil if a variable or a macro may have had a part in the node's name.
func writtenNameOf(n *artifact.StateNode) *writtenName {
	if !model.Materialization(n.Materialized).KeepsHistory() {
		return nil
	}
	fields := n.Fields()
	text := func(section, key string) string {
		values, _ := fields[section].(map[string]any)
		value, _ := values[key].(string)
		return value
	}
	code, _ := fields["raw_code"].(string)
	varies := namingArgument.MatchString(code) && strings.Contains(code, "var(")
	for _, key := range []string{"alias", "schema", "database", "target_schema", "target_database"} {
		varies = varies || strings.Contains(text("unrendered_config", key), "var(")
	}
	versioned := fields["version"] != nil && strings.HasPrefix(n.Alias, n.Name+"_v")
	if varies || datedName.MatchString(n.Schema+"."+strings.TrimPrefix(n.Alias, n.Name)) ||
		(n.Alias != n.Name && n.Alias != text("config", "alias") && !versioned) {
		return nil
	}
	return &writtenName{CustomSchema: text("config", "schema"), RawCode: code}
}

// isDbts reports whether a folder has a manifest that dbt wrote. Its metadata comes first.
func isDbts(dir string) bool {
	file, err := os.Open(filepath.Join(dir, artifact.ManifestFile))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // nothing was written
	head, _ := io.ReadAll(io.LimitReader(file, 16<<10))
	return len(head) > 0 && !bytes.Contains(head, []byte(`"MOULT_VERSION"`))
}

// readKeptBuilds gives nothing if the file is missing.
func (p *Project) readKeptBuilds() (builds []lastBuild, err error) {
	content, err := os.ReadFile(p.abs(keptBuilds))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return builds, json.Unmarshal(content, &builds)
}

// keepDbtsState notes what dbt left in target/, before any of it is written over.
func (p *Project) keepDbtsState() error {
	// Planning has told of artifacts that cannot be read, and those hold nothing to keep.
	fresh, _ := lastBuildsIn(p.TargetDir())
	if len(fresh) == 0 {
		return nil
	}
	earlier, _ := p.readKeptBuilds()
	best, _ := p.bestByRelation(slices.Concat(earlier, fresh))
	content, err := json.Marshal(best)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.abs(keptBuilds)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(p.abs(keptBuilds), content, 0o600)
}

// forgetDbtsState removes what was kept, once moult has built every model.
func (p *Project) forgetDbtsState(built map[string]Result) error {
	if slices.ContainsFunc(p.Models, func(m *model.Model) bool { return built[m.Name].Verdict != model.Succeeded }) {
		return nil
	}
	return os.RemoveAll(p.abs(keptBuilds))
}
