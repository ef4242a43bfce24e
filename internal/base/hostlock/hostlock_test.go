package hostlock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func acquire(t *testing.T, root, target string) *Lock {
	t.Helper()
	l, err := Acquire(t.Context(), root, target)
	must(t, err)
	t.Cleanup(func() { must(t, l.Release()) })
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNoLock(t *testing.T, root string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if l, err := Acquire(ctx, root, "dev"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %+v, %v", l, err)
	}
}

func TestClientsComeOnlyWhileTheHostIsAnnounced(t *testing.T) {
	root := t.TempDir()
	host := acquire(t, root, "dev")
	wantNoLock(t, root)

	announced := Host{Address: "127.0.0.1:7233", Holder: "moult dev", LongRunning: true}
	must(t, host.Announce(announced))
	client := acquire(t, root, "dev")
	if host.Host != nil || client.Host == nil || *client.Host != announced {
		t.Fatalf("host %+v, guest %+v", host, client)
	}
	must(t, client.Release())
	must(t, host.Withdraw())
	wantNoLock(t, root)
}

func TestADeadHostsRecordMisleadsNobody(t *testing.T) {
	root := t.TempDir()
	dead := acquire(t, root, "dev")
	must(t, dead.Announce(Host{Address: "127.0.0.1:7233"}))
	must(t, dead.Release())
	if next := acquire(t, root, "dev"); next.Host != nil {
		t.Fatalf("became a guest of %+v", next.Host)
	}
	wantNoLock(t, root)
}

func TestEachTargetHasALockInsideTheProject(t *testing.T) {
	root := t.TempDir()
	for _, target := range []string{"dev", "..", "../../up", "a/b", "a b"} {
		l := acquire(t, root, target)
		if l.Host != nil || filepath.Dir(l.Dir) != filepath.Join(root, ".moult", "temporal") {
			t.Errorf("%q: %+v", target, l)
		}
	}
	ignored, err := os.ReadFile(filepath.Join(root, ".moult", ".gitignore"))
	if err != nil || strings.TrimSpace(string(ignored)) != "*" {
		t.Errorf(".gitignore is %q: %v", ignored, err)
	}
}
