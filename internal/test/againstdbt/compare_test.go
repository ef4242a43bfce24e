package againstdbt

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var keep = flag.String("keep-dbt", "", "keep dbt's outcomes in this `folder`, and use them until a project changes")

// shortTurns says where the tools take turns even without MOULT_TEST_LONG.
var shortTurns = []string{"incremental/postgres", "snapshots/duckdb"}

func TestMain(m *testing.M) {
	// DuckDB takes the machine's zone, and reads it once. UTC would hide a session in the wrong zone.
	if err := os.Setenv("TZ", "America/Los_Angeles"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAgainstDbt(t *testing.T) {
	runDbt := startDbt(t)
	paths, err := filepath.Glob("testdata/*.txtar")
	check(t, err)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		for _, warehouse := range []string{"duckdb", "postgres"} {
			steps := readSteps(t, path, warehouse)
			if len(steps) == 0 {
				continue
			}
			t.Run(name+"/"+warehouse, func(t *testing.T) {
				want := reference(t, warehouse, steps, runDbt)
				follow := func(t *testing.T, turns ...tool) {
					c := newCopy(t, warehouse)
					for i, files := range steps {
						compare(t, i+1, c.run(t, files, turns[i%len(turns)]), want[i], files["on_purpose"])
					}
				}
				t.Run("alone", func(t *testing.T) { follow(t, runMoult) })
				// Where moult differs on purpose, dbt would go on from other tables.
				long := os.Getenv("MOULT_TEST_LONG") != ""
				if steps[0]["on_purpose"] == "" && (long || slices.Contains(shortTurns, name+"/"+warehouse)) {
					t.Run("in turns", func(t *testing.T) { follow(t, runDbt, runMoult) })
				}
			})
		}
	}
}

// reference gives the outcome of each step under dbt alone.
func reference(t *testing.T, warehouse string, steps []step, runDbt tool) (outcomes []outcome) {
	sum := sha256.New()
	for _, files := range steps {
		files = maps.Clone(files)
		delete(files, "on_purpose")
		check(t, json.NewEncoder(sum).Encode(files))
	}
	kept := filepath.Join(*keep, fmt.Sprintf("%s-%x.json", warehouse, sum.Sum(nil)[:8]))
	if text, err := os.ReadFile(kept); *keep != "" && err == nil {
		check(t, json.Unmarshal(text, &outcomes))
		return outcomes
	}
	c := newCopy(t, warehouse)
	for _, files := range steps {
		outcomes = append(outcomes, c.run(t, files, runDbt))
	}
	if *keep != "" {
		text, err := json.MarshalIndent(outcomes, "", " ")
		check(t, err)
		check(t, os.WriteFile(kept, text, 0o666))
	}
	return outcomes
}

func compare(t *testing.T, number int, got, dbts outcome, onPurpose string) {
	want := maps.Clone(dbts.Facts)
	for line := range strings.Lines(onPurpose) {
		fact, value, ok := strings.Cut(line, " =")
		if !ok || strings.HasPrefix(line, "#") {
			continue
		}
		if want[fact] = strings.TrimSpace(value); want[fact] == dbts.Facts[fact] {
			t.Errorf("step %d: the %s is listed as a difference, and dbt has the same", number, fact)
		}
	}
	all := maps.Clone(want)
	maps.Copy(all, got.Facts)
	for _, fact := range slices.Sorted(maps.Keys(all)) {
		// A case that dbt cannot run compares nothing, unless its name says that it is meant to fail.
		if dbts.Facts[fact] == "error" && want[fact] == "error" && !strings.Contains(fact, "fails") {
			t.Errorf("step %d: dbt has an error as the %s: %s", number, fact, shortened(dbts.Messages[fact]))
		}
		if got.Facts[fact] != want[fact] {
			t.Errorf("step %d: %s\n got %s %s\nwant %s %s", number, fact,
				cmp.Or(got.Facts[fact], "nothing"), shortened(got.Messages[fact]),
				cmp.Or(want[fact], "nothing"), shortened(dbts.Messages[fact]))
		}
	}
}

func shortened(message string) string {
	words := strings.Fields(message)
	return strings.Join(words[:min(len(words), 40)], " ")
}
