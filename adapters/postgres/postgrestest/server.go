// Package postgrestest runs a throw-away PostgreSQL on loopback for tests.
package postgrestest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// The superuser of every server. Its password is checked.
const (
	User     = "moult"
	Password = "swordfish-7f3a91"
)

var errNotInstalled = errors.New("PostgreSQL 15 or later is not installed: `apt-get install postgresql`, " +
	"`brew install postgresql` or `micromamba install -c conda-forge postgresql`, and put initdb on PATH")

// Server is a PostgreSQL whose time zone has daylight saving, so that code which
// forgets UTC shows.
type Server struct {
	Port int

	binaries, folder string
	exited           chan struct{}
	// leash is a pipe to a shell that removes the server when the pipe closes,
	// which it also does when the test process is killed.
	leash     io.Closer
	sweeper   *exec.Cmd
	databases atomic.Int64
}

var shared = sync.OnceValues(Create)

// Shared gives the one server of this process. A test that stops a server uses New.
func Shared(t testing.TB) *Server {
	t.Helper()
	s, err := shared()
	require(t, err)
	return s
}

// New starts a server for one test.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Create()
	require(t, err)
	t.Cleanup(s.Remove)
	return s
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Database makes an empty database and gives its DSN. It is safe in parallel tests.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name, err := s.CreateDatabase()
	require(t, err)
	t.Cleanup(func() { _ = s.exec("DROP DATABASE " + name + " WITH (FORCE)") })
	return s.DSN(name)
}

// CreateDatabase makes an empty database, which lasts as long as the server, and gives its name.
func (s *Server) CreateDatabase() (string, error) {
	name := fmt.Sprint("test_", s.databases.Add(1))
	return name, s.exec("CREATE DATABASE " + name + " TEMPLATE template0 STRATEGY file_copy")
}

// DSN is the URL of a database, with the password.
func (s *Server) DSN(database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", User, Password, s.Port, database)
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.DSN("postgres"))
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, statement).Close(), conn.Close(ctx))
}

func findBinaries() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		filepath.Join(os.Getenv("CONDA_PREFIX"), "bin"),
	} {
		if found, _ := filepath.Glob(filepath.Join(pattern, "initdb")); len(found) > 0 {
			return filepath.Dir(slices.Max(found)), nil
		}
	}
	return "", errNotInstalled
}

// Create starts a server outside a test. The caller removes it.
func Create() (s *Server, err error) {
	s = &Server{}
	if s.binaries, err = findBinaries(); err != nil {
		return nil, err
	}
	if s.folder, err = os.MkdirTemp(reachableTemp(), "moult-postgres-"); err != nil {
		return nil, err
	}
	for _, step := range []func() error{s.tie, s.initialise, s.choosePort, s.Start} {
		if err := step(); err != nil {
			s.Remove()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) data() string { return filepath.Join(s.folder, "data") }

func (s *Server) command(name string, arguments ...string) *exec.Cmd {
	command := exec.Command(name, arguments...)
	command.Dir = s.folder
	dropRoot(command)
	return command
}

func (s *Server) tie() (err error) {
	if err := handOver(s.folder); err != nil {
		return err
	}
	s.sweeper = s.command("/bin/sh", "-c", `read _; "$0/pg_ctl" stop -m immediate -D "$1/data"; rm -rf "$1"`,
		s.binaries, s.folder)
	if s.leash, err = s.sweeper.StdinPipe(); err != nil {
		return err
	}
	return s.sweeper.Start()
}

// Remove stops the server and deletes its files.
func (s *Server) Remove() {
	if s.leash != nil {
		_ = s.leash.Close()
		_ = s.sweeper.Wait()
	}
	_ = os.RemoveAll(s.folder)
}

func (s *Server) initialise() error {
	passwordFile := filepath.Join(s.folder, "password")
	if err := os.WriteFile(passwordFile, []byte(Password), 0o644); err != nil {
		return err
	}
	// MD5 costs a test nothing, where SCRAM is slow by design.
	output, err := s.command(filepath.Join(s.binaries, "initdb"), "--pgdata", s.data(), "--username", User, "--pwfile",
		passwordFile,
		"--auth", "md5", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) choosePort() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Port = listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

// Start starts a stopped server on its port, and waits until it takes connections.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.folder, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	arguments := []string{"-D", s.data(), "-p", strconv.Itoa(s.Port)}
	for _, setting := range []string{
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "timezone=America/New_York", "max_connections=200",
		"fsync=off", "full_page_writes=off", "shared_buffers=32MB", "autovacuum=off", "jit=off",
	} {
		arguments = append(arguments, "-c", setting)
	}
	process, exited := s.command(filepath.Join(s.binaries, "postgres"), arguments...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.exited = exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for timeout := time.After(time.Minute); s.exec("SELECT 1") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-timeout:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start:\n%s", output)
	}
	return nil
}

// Stop ends the server as a crash would: sessions are cut, and Start recovers from the log.
func (s *Server) Stop() error {
	if output, err := s.command(filepath.Join(s.binaries, "pg_ctl"), "stop", "-m", "immediate", "-W", "-D",
		s.data()).CombinedOutput(); err != nil {
		return fmt.Errorf("pg_ctl: %w\n%s", err, output)
	}
	<-s.exited
	return nil
}
