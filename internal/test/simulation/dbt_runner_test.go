package simulation

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/moult/moult/adapters/duckdb"
)

// realDbt is one Python process that runs dbt's commands, as each start of dbt takes seconds.
type realDbt struct {
	sync.Mutex
	requests io.Writer
	replies  *bufio.Reader
}

// dbtResult is how one node has ended. The name is empty for a command that failed as a whole.
type dbtResult struct{ Name, Status, Message string }

// findPython gives the interpreter beside the dbt on PATH. It skips the test if there is none, except in CI.
func findPython(t *testing.T) string {
	path, err := exec.LookPath("dbt")
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("dbt is not on PATH")
	}
	return filepath.Join(filepath.Dir(path), "python")
}

func startDbt(t *testing.T) *realDbt {
	process := exec.Command(findPython(t), "testdata/run_dbt.py")
	process.Env = append(os.Environ(), "DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false", "TZ=UTC",
		"PYTHONWARNINGS=ignore")
	process.Stderr = os.Stderr
	requests, err := process.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = requests.Close() // which ends the process
		_ = process.Wait()
	})
	return &realDbt{requests: requests, replies: bufio.NewReader(replies)}
}

// run runs one command on a database, whose file it has to itself meanwhile.
func (d *realDbt) run(db *database, arguments ...string) (results []dbtResult, err error) {
	d.Lock()
	defer d.Unlock()
	db.disconnect()
	arguments = append(arguments, "--project-dir", db.root, "--profiles-dir", db.root, "--log-level", "none",
		"--log-level-file", "none")
	if err := json.NewEncoder(d.requests).Encode(arguments); err != nil {
		return nil, err
	}
	reply, err := d.replies.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(reply, &results)
	}
	if err != nil {
		return nil, err
	}
	return results, db.connect()
}

// turn has dbt run the commands of a turn. The outcome is the first one's.
func (d *realDbt) turn(db *database, c command) (outcome, error) {
	o := outcome{command: c, built: map[string]bool{}, tried: map[string]bool{}}
	for i, verb := range c.byDbt {
		results, err := d.run(db, verb)
		if err != nil {
			return o, err
		}
		for _, result := range results {
			if i == 0 && c.verb == "build" && result.Status != "skipped" {
				o.tried[result.Name], o.built[result.Name] = true, result.Status == "success"
			}
			if i == 0 && result.Status == "error" {
				o.errors = append(o.errors, problem{"dbt", result.Name, result.Message})
			}
		}
	}
	return o, nil
}

// profile is the profiles.yml that leads to the database.
func (db *database) profile() (string, error) {
	output := fmt.Sprintf("type: duckdb, path: %q, keep_open: false, settings: {threads: 1}", db.settings.Values["path"])
	if db.adapter.Name != duckdb.Adapter.Name {
		dsn, err := url.Parse(db.settings.Values["dsn"])
		if err != nil {
			return "", err
		}
		password, _ := dsn.User.Password()
		output = fmt.Sprintf("type: postgres, host: %q, port: %s, user: %q, password: %q, dbname: %q",
			dsn.Hostname(), dsn.Port(), dsn.User.Username(), password, strings.TrimPrefix(dsn.Path, "/"))
	}
	return "shop:\n  target: dev\n  outputs:\n    dev: {" + output + ", schema: " + homeSchema + ", threads: 1}\n", nil
}
