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

func take(t *testing.T, root, target string) *Seat {
	t.Helper()
	s, err := Take(t.Context(), root, target)
	must(t, err)
	t.Cleanup(func() { must(t, s.Leave()) })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNoSeat(t *testing.T, root string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if s, err := Take(ctx, root, "dev"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestGuestsComeOnlyWhileTheHostIsAnnounced(t *testing.T) {
	root := t.TempDir()
	host := take(t, root, "dev")
	wantNoSeat(t, root)

	announced := Host{Address: "127.0.0.1:7233", Holder: "moult dev", Lasting: true}
	must(t, host.Announce(announced))
	guest := take(t, root, "dev")
	if host.Host != nil || guest.Host == nil || *guest.Host != announced {
		t.Fatalf("host %+v, guest %+v", host, guest)
	}
	must(t, guest.Leave())
	must(t, host.Withdraw())
	wantNoSeat(t, root)
}

func TestADeadHostsRecordMisleadsNobody(t *testing.T) {
	root := t.TempDir()
	dead := take(t, root, "dev")
	must(t, dead.Announce(Host{Address: "127.0.0.1:7233"}))
	must(t, dead.Leave())
	if next := take(t, root, "dev"); next.Host != nil {
		t.Fatalf("became a guest of %+v", next.Host)
	}
	wantNoSeat(t, root)
}

func TestEachTargetHasASeatInsideTheProject(t *testing.T) {
	root := t.TempDir()
	for _, target := range []string{"dev", "..", "../../up", "a/b", "a b"} {
		s := take(t, root, target)
		if s.Host != nil || filepath.Dir(s.Dir) != filepath.Join(root, ".moult", "temporal") {
			t.Errorf("%q: %+v", target, s)
		}
	}
	ignored, err := os.ReadFile(filepath.Join(root, ".moult", ".gitignore"))
	if err != nil || strings.TrimSpace(string(ignored)) != "*" {
		t.Errorf(".gitignore is %q: %v", ignored, err)
	}
}
