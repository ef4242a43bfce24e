package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// quiet keeps every tool off the network, moult on its embedded server, and Python's
// bytecode cached.
var quiet = []string{
	"DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false", "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS=true",
	"PIP_DISABLE_PIP_VERSION_CHECK=1", "TEMPORAL_ADDRESS=", "MOULT_TEMPORAL_ADDRESS=", "PYTHONDONTWRITEBYTECODE=",
}

type installer struct{ cache, python, moult string }

// install makes a tool ready to run, and gives its version.
func (in installer) install(ctx context.Context, t *tool) (version string, err error) {
	switch t.name {
	case bare:
		t.program, err = os.Executable()
		return "moult's DuckDB, one connection", err
	case moult, moultOnDbt:
		return in.installMoult(ctx, t)
	}
	home, version := filepath.Join(in.cache, t.name), strings.Join(t.packages, " ")
	python, marker := filepath.Join(home, "bin", "python"), filepath.Join(home, "installed")
	t.program = filepath.Join(home, "bin", t.script)
	if installed, _ := os.ReadFile(marker); string(installed) != version {
		log.Printf("installing %s", version)
		if _, err := output(ctx, in.python, "-m", "venv", "--clear", home); err != nil {
			return "", err
		}
		if _, err := output(ctx, python, append([]string{"-m", "pip", "install", "--prefer-binary"},
			t.packages...)...); err != nil {
			return "", err
		}
		if err := os.WriteFile(marker, []byte(version), 0o666); err != nil {
			return "", err
		}
	}
	found, err := output(ctx, python, "-c", `import _duckdb, duckdb, sysconfig
print(duckdb.__version__, _duckdb.__file__, "/".join(sysconfig.get_config_vars("LIBDIR", "INSTSONAME")), sep="\n")`)
	if err != nil {
		return "", err
	}
	lines := strings.Split(found, "\n")
	if t.name == dbt2 {
		err = lendDriver(t, home, lines[1], lines[2])
	}
	return t.packages[0] + ", DuckDB " + lines[0], err
}

func (in installer) installMoult(ctx context.Context, t *tool) (version string, err error) {
	if t.program, err = filepath.Abs(in.moult); err == nil && in.moult == "" {
		log.Print("building moult")
		t.program = filepath.Join(in.cache, moult)
		_, err = output(ctx, "go", "build", "-ldflags=-s", "-o", t.program, "github.com/moult/moult")
	}
	if err != nil {
		return "", err
	}
	return output(ctx, t.program, "version")
}

// lendDriver keeps dbt 2 from downloading a DuckDB driver: the Python module is one
// too, in a process that has Python's library loaded.
func lendDriver(t *tool, home, module, pythonLibrary string) error {
	if _, err := os.Stat(pythonLibrary); err != nil || !strings.Contains(pythonLibrary, ".so") {
		return fmt.Errorf("it runs offline only with a Python that has a shared library, and %s is none", pythonLibrary)
	}
	t.env = []string{"ADBC_DRIVER_PATH=" + home, "LD_PRELOAD=" + pythonLibrary}
	manifest := fmt.Sprintf("manifest_version = 1\nname = \"duckdb\"\n[Driver]\nentrypoint = "+
		"\"duckdb_adbc_init\"\nshared = %q\n", module)
	return os.WriteFile(filepath.Join(home, "duckdb.toml"), []byte(manifest), 0o666)
}

func output(ctx context.Context, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Env = append(os.Environ(), quiet...)
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		return "", commandFailed(command, err, complaints.String())
	}
	return strings.TrimSpace(string(printed)), nil
}

func commandFailed(command *exec.Cmd, err error, printed string) error {
	const shown = 2000
	return fmt.Errorf("%s: %w\n%s", command, err, printed[max(len(printed)-shown, 0):])
}
