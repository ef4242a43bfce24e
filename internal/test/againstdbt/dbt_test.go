package againstdbt

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// nodeResult is how a node has ended, in dbt's terms.
type nodeResult struct {
	ID, Status, Message string
	Failures            int64
}

// tool runs a dbt command in a project's folder.
type tool func(t *testing.T, dir string, args []string) []nodeResult

// startDbt keeps one Python process for all commands, as importing dbt takes seconds.
func startDbt(t *testing.T) tool {
	path, err := exec.LookPath("dbt")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("dbt is not on PATH: pip install dbt-core dbt-duckdb dbt-postgres")
	}
	check(t, err)
	path, err = filepath.EvalSymlinks(path)
	check(t, err)
	python, err := exec.LookPath(filepath.Join(filepath.Dir(path), "python"))
	if err != nil {
		python = "python3"
	}
	cmd := exec.Command(python, filepath.Join("testdata", "serve_dbt.py"))
	cmd.Env = append(os.Environ(), "DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false")
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		check(t, in.Close())
		check(t, cmd.Wait())
	})
	answers := json.NewDecoder(out)
	return func(t *testing.T, dir string, args []string) []nodeResult {
		check(t, json.NewEncoder(in).Encode(map[string]any{"Dir": dir, "Args": args}))
		var answer struct {
			Error string
			Nodes []nodeResult
		}
		if check(t, answers.Decode(&answer)); answer.Error != "" {
			t.Fatalf("dbt %v: %s", args, answer.Error)
		}
		return answer.Nodes
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
