// Package hostlock settles which process runs a target's embedded Temporal server, and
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
	// guestGrace is how long a host that is done waits for the commands that use it.
	guestGrace = 3 * time.Second
)

// Host describes the process that runs the server.
type Host struct {
	Address string `json:"address"`
	// UI is a link that signs in to the web UI.
	UI string `json:"ui,omitempty"`
	// Holder names the process to a user.
	Holder string `json:"holder"`
	// Lasting is set by `moult dev`, whose worker takes other commands' builds.
	Lasting bool `json:"lasting,omitempty"`
}

// Seat is a process's place at a target's server: the host's, or a guest's.
type Seat struct {
	// Dir holds the server's files.
	Dir string
	// Host is nil for the process that is to run the server.
	Host *Host
	lock *flock.Flock
}

// Take makes this process the host or, if another has announced itself, its guest.
func Take(ctx context.Context, root, target string) (*Seat, error) {
	dir, err := prepare(root, target)
	if err != nil {
		return nil, err
	}
	for {
		if s, err := tryHost(dir); s != nil || err != nil {
			return s, err
		}
		if s, err := tryGuest(dir); s != nil || err != nil {
			return s, err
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

func guestLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "guests.lock")) }

func tryHost(dir string) (*Seat, error) {
	lock := flock.New(filepath.Join(dir, "host.lock"))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	// A host that was killed left its record.
	if err := os.RemoveAll(recordPath(dir)); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Seat{Dir: dir, lock: lock}, nil
}

func tryGuest(dir string) (*Seat, error) {
	lock := guestLock(dir)
	if ok, err := lock.TryRLock(); !ok {
		return nil, err
	}
	var host Host
	if record, err := os.ReadFile(recordPath(dir)); err != nil || json.Unmarshal(record, &host) != nil {
		// The host is still starting, or is about to stop.
		return nil, lock.Unlock()
	}
	return &Seat{Dir: dir, Host: &host, lock: lock}, nil
}

// Announce lets guests in.
func (s *Seat) Announce(host Host) error {
	record, err := json.Marshal(host)
	if err != nil {
		return err
	}
	return os.WriteFile(recordPath(s.Dir), record, 0o600)
}

// Withdraw lets no more guests in, and waits briefly for those who are there.
func (s *Seat) Withdraw() error {
	if err := os.RemoveAll(recordPath(s.Dir)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), guestGrace)
	defer cancel()
	guests := guestLock(s.Dir)
	_, _ = guests.TryLockContext(ctx, pollEvery) // a guest that stays longer loses its connection
	return guests.Unlock()
}

// Leave gives the seat up.
func (s *Seat) Leave() error { return s.lock.Unlock() }
