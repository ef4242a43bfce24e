// Package artifact writes target/ as dbt does, valid by dbt's schemas, and reads what dbt or moult left there.
// It also writes dbt's structured log events.
package artifact

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// DBTVersion is the version of dbt whose formats these are.
const DBTVersion = "1.11.17"

// The files in target/.
const (
	ManifestFile   = "manifest.json"
	RunResultsFile = "run_results.json"
	CatalogFile    = "catalog.json"
	SourcesFile    = "sources.json"
)

// versionKey in metadata.env tells moult's files from dbt's.
const versionKey = "MOULT_VERSION"

// Info is what the files say beyond the manifest and the invocation.
type Info struct {
	AdapterType string
	// Version is moult's.
	Version string
	// Root is the project's folder.
	Root string
	// Builtins holds the built-in macros.
	Builtins []*jinja.Macro
	// RelationName spells a node's relation. It is asked only about nodes that have one, and from several goroutines.
	RelationName func(*manifest.Node) string
	// Selectors is what selector.Definitions gives. It may be nil.
	Selectors *jinja.Dict
	// Environ is as os.Environ gives it. DBT_ENV_CUSTOM_ENV_ variables go into the metadata, and the values of
	// DBT_ENV_SECRET_ variables are masked in messages and arguments.
	Environ []string
}

// Compiled is a node's rendered SQL. RelationName may be empty, and Info.RelationName then gives it.
type Compiled struct{ SQL, RelationName string }

func (info Info) relationName(n *manifest.Node, compiled map[string]Compiled) jinja.Value {
	if name := compiled[n.UniqueID].RelationName; name != "" {
		return name
	}
	if info.RelationName == nil || !n.HasRelation() {
		return nil
	}
	return orNull(info.RelationName(n))
}

func (info Info) env() *jinja.Dict {
	env := manifest.NewDict(versionKey, info.Version)
	for _, entry := range info.Environ {
		if custom, ok := strings.CutPrefix(entry, "DBT_ENV_CUSTOM_ENV_"); ok {
			name, value, _ := strings.Cut(custom, "=")
			env.Set(name, value)
		}
	}
	return env
}

func (info Info) masker() *strings.Replacer {
	var pairs []string
	for _, entry := range info.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "DBT_ENV_SECRET") && strings.TrimSpace(value) != "" {
			pairs = append(pairs, value, "*****")
		}
	}
	return strings.NewReplacer(pairs...)
}

func metadata(schema string, inv *manifest.Invocation, info Info) *jinja.Dict {
	return manifest.NewDict("dbt_schema_version", "https://schemas.getdbt.com/dbt/"+schema+".json",
		"dbt_version", DBTVersion, "generated_at", timestamp(time.Now()), "invocation_id", inv.ID,
		"invocation_started_at", timestamp(inv.StartedAt), "env", info.env())
}

const (
	naiveLayout = "2006-01-02T15:04:05.000000"
	awareLayout = naiveLayout + "-07:00"
)

func timestamp(t time.Time) string { return t.UTC().Format(naiveLayout) + "Z" }

func orNull(text string) jinja.Value {
	if text == "" {
		return nil
	}
	return text
}

func writeJSON(dir, name string, v jinja.Value) error {
	return replaceFile(filepath.Join(dir, name), appendJSON(nil, v))
}

// replaceFile lets a reader see the old file or the new one, and never a part.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".moult-*")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
