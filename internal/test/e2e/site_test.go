package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// patience bounds each wait for something that must happen. It measures nothing.
func patience() time.Duration {
	if long {
		return 30 * time.Minute
	}
	return 3 * time.Minute
}

// site is a project's folder and its warehouse, for tests that a script cannot
// express: those with signals, or several processes.
type site struct {
	t       testing.TB
	dir     string
	program string
	env     []string
	db      client
}

// newSite writes the files of a txtar archive, and runs its comment as SQL.
func newSite(t testing.TB, archive string) *site {
	t.Helper()
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "shop"), program: plainName, env: environment(t.TempDir())}
	s.db = duckClient{filepath.Join(s.dir, "warehouse.duckdb")}
	s.write("moult.yaml", "name: shop\n")
	s.load(archive)
	return s
}

// newPostgresSite is newSite on an empty database.
func newPostgresSite(t *testing.T, dsn, archive string) *site {
	t.Helper()
	s := newSite(t, "").with("WAREHOUSE_DSN=" + dsn)
	s.db = newPostgresClient(t, dsn)
	s.write("moult.yaml", "name: shop\ntargets:\n  dev: {"+postgresTarget+", schema: main}\n")
	s.load(archive)
	return s
}

func (s *site) load(archive string) {
	s.t.Helper()
	parsed := txtar.Parse([]byte(archive))
	for _, file := range parsed.Files {
		s.write(file.Name, string(file.Data))
	}
	if statements := strings.TrimSpace(string(parsed.Comment)); statements != "" {
		s.sql(statements)
	}
}

func (s *site) write(name, text string) {
	s.t.Helper()
	writeFile(s.t, filepath.Join(s.dir, name), text)
}

func (s *site) edit(name, old, replacement string) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	if s.must(err); !strings.Contains(string(text), old) {
		s.t.Fatalf("%s does not hold %q", name, old)
	}
	s.write(name, strings.ReplaceAll(string(text), old, replacement))
}

// with is the same site with more variables.
func (s *site) with(variables ...string) *site {
	other := *s
	other.env = slices.Concat(s.env, variables)
	return &other
}

// rigged is the same site, run by the moult that faults can be put in.
func (s *site) rigged(variables ...string) *site {
	other := s.with(variables...)
	other.program = riggedName
	return other
}

// copy is a second checkout of the project, on the same warehouse.
func (s *site) copy() *site {
	s.t.Helper()
	other := *s
	other.dir = filepath.Join(s.t.TempDir(), "copy")
	s.must(os.CopyFS(filepath.Join(other.dir, "models"), os.DirFS(filepath.Join(s.dir, "models"))))
	settings, err := os.ReadFile(filepath.Join(s.dir, "moult.yaml"))
	s.must(err)
	other.write("moult.yaml", string(settings))
	if duck, ok := s.db.(duckClient); ok {
		other.write("moult.yaml", fmt.Sprintf("name: shop\ntargets:\n  dev: {adapter: duckdb, path: %q}\n", duck.path))
	}
	return &other
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) sql(statements string) {
	s.t.Helper()
	s.must(s.db.exec(statements))
}

func (s *site) query(query string) string {
	s.t.Helper()
	got, err := s.db.rows(query)
	s.must(err)
	return got
}

func (s *site) rows(query, want string) {
	s.t.Helper()
	if got := s.query(query); got != want {
		s.t.Fatalf("%s\n got %q\nwant %q", query, got, want)
	}
}

// eventually polls until a condition holds.
func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience()); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("still waiting until %s", what)
		}
	}
}

// run runs moult to its end, which must be with this exit status.
func (s *site) run(status int, args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(status)
}

func (s *site) start(args ...string) *process {
	s.t.Helper()
	return s.spawn(filepath.Join(binDir, s.program), args...)
}

func (s *site) spawn(program string, args ...string) *process {
	s.t.Helper()
	return s.launch(program, args, func(p *process) error {
		p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
		return p.cmd.Start()
	})
}

// launch watches a process that start connects to its input and output, and starts.
func (s *site) launch(program string, args []string, start func(*process) error) *process {
	s.t.Helper()
	p := &process{site: s, cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = s.dir, s.env
	s.must(start(p))
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.done)
	}()
	s.t.Cleanup(func() {
		p.kill()
		if s.t.Failed() {
			output := p.output()
			s.t.Logf("%s %s:\n%s", filepath.Base(program), strings.Join(args, " "), output[max(len(output)-3000, 0):])
		}
	})
	return p
}

type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	done           chan struct{}
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// killed is the status of a process that a signal ended.
const killed = -1

func (p *process) status() int {
	p.site.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience()):
		p.site.t.Fatalf("%v does not end", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(status int) *process {
	p.site.t.Helper()
	if got := p.status(); got != status {
		p.site.t.Fatalf("%v: exit status %d, want %d", p.cmd.Args[1:], got, status)
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.site.t.Helper()
	p.site.must(p.cmd.Process.Signal(signal))
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
}

// says waits for output that matches, and returns the pattern's last group.
func (p *process) says(pattern string) string {
	p.site.t.Helper()
	compiled := regexp.MustCompile("(?m)" + pattern)
	var match []string
	p.site.eventually("the output matches "+pattern, func() bool {
		ended := p.ended()
		if match = compiled.FindStringSubmatch(p.output()); match == nil && ended {
			p.site.t.Fatalf("%v ended with no match for %s", p.cmd.Args[1:], pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) neverSaid(text string) {
	p.site.t.Helper()
	if strings.Contains(p.output(), text) {
		p.site.t.Fatalf("%v said %q", p.cmd.Args[1:], text)
	}
}

func (p *process) buildID() string { return p.says(`^(?:Starting|Resuming) build (\S+)`) }

// document holds the parts of --json that the tests read.
type document struct {
	RunID  string `json:"run_id"`
	Status string
	Models []struct {
		Name, Status string
		Rows         int
	}
	Running []struct {
		Summary string
		Done    int `json:"batches_done"`
	}
	Runs []struct {
		RunID            string `json:"run_id"`
		Status, Schedule string
	}
	Schedules []struct {
		Name   string
		Paused bool
	}
}

func (p *process) json() (d document) {
	p.site.t.Helper()
	p.site.must(json.Unmarshal([]byte(p.stdout.String()), &d))
	return d
}

// statuses is "name:status" for each model, sorted.
func (d document) statuses() string {
	var all []string
	for _, m := range d.Models {
		all = append(all, m.Name+":"+m.Status)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
