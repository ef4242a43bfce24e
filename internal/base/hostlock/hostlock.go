// Package hostlock decides which process runs a target's embedded Temporal server, and
// lets the others find it. Two servers on one SQLite file would both start, and
// one would hang. The locks are the kernel's, so a killed process leaves none.
package hostlock

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	pollEvery = 20 * time.Millisecond
	// clientGrace is how long a host that is done waits for the commands that use it.
	clientGrace = 3 * time.Second
)

// Host describes the process that runs the server.
type Host struct {
	Address string `json:"address"`
	// UI is a link that signs in to the web UI.
	UI string `json:"ui,omitempty"`
	// Holder names the process to a user.
	Holder string `json:"holder"`
	// LongRunning is set by `moult dev`, whose worker takes other commands' builds.
	LongRunning bool `json:"lasting,omitempty"`
}

// Lock is a process's hold on a target's server: exclusive for the host, and shared for a client.
type Lock struct {
	// Dir holds the server's files.
	Dir string
	// Host is nil for the process that is to run the server.
	Host *Host
	file *flock.Flock
}

// Acquire makes this process the host or, if another host has announced itself, a client of that host.
func Acquire(ctx context.Context, root, target string) (*Lock, error) {
	dir, err := prepare(root, target)
	if err != nil {
		return nil, err
	}
	for {
		if l, err := tryHost(dir); l != nil || err != nil {
			return l, err
		}
		if l, err := tryClient(dir); l != nil || err != nil {
			return l, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

func prepare(root, target string) (string, error) {
	dir := filepath.Join(root, ".moult", "temporal", "target-"+url.QueryEscape(target))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// The folder holds the server's key and every build's history, and may have been made open to all.
	if err := os.Chmod(filepath.Join(root, ".moult"), 0o700); err != nil {
		return "", err
	}
	ignore := filepath.Join(root, ".moult", ".gitignore")
	if _, err := os.Stat(ignore); errors.Is(err, fs.ErrNotExist) {
		return dir, os.WriteFile(ignore, []byte("*\n"), 0o600)
	}
	return dir, nil
}

func recordPath(dir string) string { return filepath.Join(dir, "host.json") }

func clientLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "guests.lock")) }

func tryHost(dir string) (*Lock, error) {
	lock := flock.New(filepath.Join(dir, "host.lock"))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	// A host that was killed left its record.
	if err := os.RemoveAll(recordPath(dir)); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Lock{Dir: dir, file: lock}, nil
}

func tryClient(dir string) (*Lock, error) {
	lock := clientLock(dir)
	if ok, err := lock.TryRLock(); !ok {
		return nil, err
	}
	var host Host
	if record, err := os.ReadFile(recordPath(dir)); err != nil || json.Unmarshal(record, &host) != nil {
		// The host is still starting, or is about to stop.
		return nil, lock.Unlock()
	}
	return &Lock{Dir: dir, Host: &host, file: lock}, nil
}

// Announce lets clients in.
func (l *Lock) Announce(host Host) error {
	record, err := json.Marshal(host)
	if err != nil {
		return err
	}
	return os.WriteFile(recordPath(l.Dir), record, 0o600)
}

// Withdraw lets no more clients in, and waits briefly for the connected ones.
func (l *Lock) Withdraw() error {
	if err := os.RemoveAll(recordPath(l.Dir)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), clientGrace)
	defer cancel()
	clients := clientLock(l.Dir)
	_, _ = clients.TryLockContext(ctx, pollEvery) // a client that stays longer loses its connection
	return clients.Unlock()
}

// Release gives the lock up.
func (l *Lock) Release() error { return l.file.Unlock() }
