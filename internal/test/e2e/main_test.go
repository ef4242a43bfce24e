package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	_ "time/tzdata"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/all"
	"github.com/moult/moult/starter"
	"github.com/moult/moult/worker/embedded"
)

// The test binary is moult too, when it is run under one of these names. Building
// a second binary would cost another link, and on a cold cache would outlast the
// time that `go test` gives a package.
const (
	plainName = "moult"
	// riggedName has no transactions if NO_TRANSACTIONS is set. After the first
	// statement that matches the pattern in KILL_AFTER it dies by SIGKILL, and after
	// that of FAIL_AFTER it loses a connection. ONLY_SINCE holds the kill back until
	// a statement has matched it. RENAME_CAUTION is its warehouse's warning about renames.
	riggedName = "moult-rigged"
)

// binDir holds both, as links.
var binDir string

var long = os.Getenv("MOULT_TEST_LONG") != ""

func TestMain(m *testing.M) {
	parts := starter.Parts{Adapters: all.Adapters(), StartServer: embedded.Start}
	for i, adapter := range parts.Adapters {
		parts.Adapters[i] = adaptertest.WithoutDownloads(adapter)
	}
	switch filepath.Base(os.Args[0]) {
	case plainName:
		os.Exit(starter.Main(parts))
	case riggedName:
		for i, adapter := range parts.Adapters {
			parts.Adapters[i] = adaptertest.Wrapped(adapter, rig)
		}
		os.Exit(starter.Main(parts))
	}
	if err := install(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

func install() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	plain, err := filepath.Abs(cmp.Or(os.Getenv("MOULT_BINARY"), self))
	if err != nil {
		return err
	}
	if binDir, err = os.MkdirTemp("", "moult-e2e-"); err != nil {
		return err
	}
	for name, binary := range map[string]string{plainName: plain, riggedName: self} {
		if err := os.Symlink(binary, filepath.Join(binDir, name)); err != nil {
			return err
		}
	}
	// Many tests wait for timeouts, so more run at once than there are cores.
	return flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
}

func rig(w adapters.Warehouse) adapters.Warehouse {
	if os.Getenv("NO_TRANSACTIONS") != "" {
		w = adaptertest.WithoutTransactions(w)
	}
	if caution := os.Getenv("RENAME_CAUTION"); caution != "" {
		w.Dialect = cautiousDialect{w.Dialect, caution}
	}
	if pattern := os.Getenv("KILL_AFTER"); pattern != "" {
		fatal, arming := regexp.MustCompile(pattern), regexp.MustCompile(os.Getenv("ONLY_SINCE"))
		var armed atomic.Bool
		faults := &adaptertest.Faults{After: func(_ int, statement string) {
			if arming.MatchString(statement) {
				armed.Store(true)
			}
			if armed.Load() && fatal.MatchString(statement) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}}
		w = faults.Wrap(w)
	}
	if pattern := os.Getenv("FAIL_AFTER"); pattern != "" {
		last, faults := regexp.MustCompile(pattern), &adaptertest.Faults{}
		faults.After = func(n int, statement string) {
			if faults.At == 0 && last.MatchString(statement) {
				faults.At = n + 1
			}
		}
		w = faults.Wrap(w)
	}
	return w
}

type cautiousDialect struct {
	adapters.Dialect
	caution string
}

func (d cautiousDialect) Capabilities() adapters.Capabilities {
	can := d.Dialect.Capabilities()
	can.RenameCaution = d.caution
	return can
}

// environment is all that moult gets, so that a developer's own Temporal settings
// cannot send a test to a real server.
func environment(home string) []string {
	return []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"NO_COLOR=1",
	}
}

// need finds a program. In CI a missing one is a failure.
func need(t *testing.T, program, how string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is not on PATH: %s", program, how)
	} else if err != nil {
		t.Skipf("%s is not on PATH: %s", program, how)
	}
	return path
}
