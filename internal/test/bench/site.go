package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// site is one tool's project and its warehouse.
type site struct {
	*tool
	dir, warehouse string
}

// newSite writes a project, in place of the last one, and has load fill its sources.
func (b *bench) newSite(
	ctx context.Context, t *tool, warehouse string, files map[string]string, load []string,
) (*site, error) {
	s := &site{tool: t, dir: filepath.Join(b.work, t.name), warehouse: warehouse}
	if warehouse == warehouseFile {
		s.warehouse = filepath.Join(s.dir, warehouse)
	}
	if err := os.RemoveAll(s.dir); err != nil {
		return nil, err
	}
	for path, text := range files {
		if err := s.write(path, text); err != nil {
			return nil, err
		}
	}
	_, err := s.sql(ctx, append([]string{"CREATE SCHEMA raw"}, load...)...)
	return s, err
}

func (s *site) write(path, text string) error {
	path = filepath.Join(s.dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

func (s *site) keepState() error {
	state, err := os.ReadFile(filepath.Join(s.dir, s.state))
	if err != nil {
		return err
	}
	return s.write(filepath.Join(stateFolder, filepath.Base(s.state)), string(state))
}

// sql gives the rows of the queries among some statements, one to a line.
func (s *site) sql(ctx context.Context, statements ...string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	script := s.dir + ".sql"
	if err := os.WriteFile(script, []byte(strings.Join(statements, statementEnd)), 0o666); err != nil {
		return "", err
	}
	return output(ctx, self, scriptCommand, s.warehouse, script)
}

// check is a query for one row, and that row as the benchmark has worked it out itself.
type check struct{ query, want string }

func (s *site) verify(ctx context.Context, checks ...check) error {
	queries := make([]string, len(checks))
	for i, c := range checks {
		queries[i] = c.query
	}
	rows, err := s.sql(ctx, queries...)
	if err != nil {
		return err
	}
	for _, c := range checks {
		var got string
		if got, rows, _ = strings.Cut(rows, "\n"); got != c.want {
			return fmt.Errorf("it built the wrong rows: %s gives %q, not %q", c.query, got, c.want)
		}
	}
	return nil
}

// run times one whole command, whose output goes to a file, and then checks the warehouse.
func (s *site) run(ctx context.Context, arguments string, checks ...check) (sample, error) {
	log, err := os.Create(s.dir + ".log")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = log.Close() }()
	command := exec.CommandContext(ctx, s.program, strings.Fields(arguments)...)
	command.Dir, command.Stdout, command.Stderr = s.dir, log, log
	command.Env = append(append(os.Environ(), quiet...), s.env...)
	flushDisks()
	began := time.Now()
	if err := command.Run(); err != nil {
		printed, _ := os.ReadFile(log.Name())
		return sample{}, commandFailed(command, err, string(printed))
	}
	taken := sample{
		Seconds:    time.Since(began).Seconds(),
		CPUSeconds: (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(),
		PeakMB:     peakBytes(command.ProcessState) / 1e6,
	}
	if len(checks) == 0 {
		return taken, nil
	}
	return taken, s.verify(ctx, checks...)
}
