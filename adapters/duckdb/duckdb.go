// Package duckdb is the adapter for a DuckDB file. The adapters for DuckLake and
// MotherDuck attach other databases to the same engine.
package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
)

const defaultPath = "warehouse.duckdb"

// Adapter is the adapter duckdb.
var Adapter = adapters.Adapter{
	Name:          "duckdb",
	Dialect:       fileDialect(),
	Keys:          append([]string{"path"}, EngineKeys...),
	DefaultSchema: "main",
	OwnDatabase:   ownDatabase,
	Open:          openFile,
}

func fileDialect() *Dialect {
	d := &Dialect{}
	*d = Embedded(d)
	return d
}

// ownDatabase is the name that DuckDB gives the file's catalog in any client.
func ownDatabase(values map[string]string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(cmp.Or(values["path"], defaultPath)), "."), ".")
	if slices.Contains([]string{"main", "temp", "system", "memory", ""}, strings.ToLower(name)) {
		return name + "_db"
	}
	return name
}

// remote matches what DuckDB would take for a service, a URL or no file at all.
var remote = regexp.MustCompile(`^(:memory:|[a-zA-Z][a-zA-Z0-9]+:)`)

func openFile(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
	path := cmp.Or(settings.Values["path"], defaultPath)
	if scheme := remote.FindString(path); scheme != "" {
		return nil, diag.WarehouseSetting.Errorf("the path of a duckdb target must be a file, but it starts with %q", scheme).
			WithHint("Name a file, such as %s. For md: and ducklake: there are the adapters motherduck and ducklake.",
				defaultPath)
	}
	path = Absolute(settings.Root, path)
	database := Database{Name: cmp.Or(settings.Database, ownDatabase(settings.Values)), File: path, Source: path}
	// Files in this format stay readable by DuckDB 1.5.
	database.Options = []string{"TYPE duckdb", "STORAGE_VERSION 'v1.5.0'"}

	_, err := os.Stat(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && settings.ReadOnly:
		return OpenEmpty(ctx, settings, database.Name)
	case missing:
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, unreadable(path, err)
		}
	default:
		database.Options = database.Options[:1]
	}
	return Open(ctx, settings, database)
}

// Absolute gives one spelling for all paths that lead to a file, which need not exist yet.
func Absolute(root, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(Absolute(root, folder), filepath.Base(path))
	}
	return path
}

func unreadable(path string, cause error) diag.Diagnostic {
	return diag.WarehouseUnreadable.Errorf("cannot open the DuckDB database %s: %v", path, cause).
		WithHint("The file was not changed. Check the target's path and the file's permissions, or put a backup in its place.")
}

// The holder file says who has a database open for writing. DuckDB's own error
// gives only the process id, which also shows whether the file is out of date.
func holderFile(path string) string { return path + ".holder" }

func announceHolder(path, holder string) {
	// Without the file, the message is only less helpful.
	_ = os.WriteFile(holderFile(path), fmt.Appendf(nil, "%d %s", os.Getpid(), holder), 0o666)
}

var lockHolder = regexp.MustCompile(`held in (.*) \(PID (\d+)\)`)

func isLocked(err error) bool {
	return strings.Contains(err.Error(), "Could not set lock") || strings.Contains(err.Error(), "used by another process")
}

func locked(path string, cause error) error {
	holder := "another process"
	if found := lockHolder.FindStringSubmatch(cause.Error()); found != nil {
		holder = filepath.Base(found[1])
		note, _ := os.ReadFile(holderFile(path))
		if announced, ok := strings.CutPrefix(string(note), found[2]+" "); ok {
			holder = announced
		}
		holder += " (process " + found[2] + ")"
	}
	return diag.WarehouseLocked.Errorf("the DuckDB database %s is locked: it is held by %s", path, holder).
		WithHint("A DuckDB file has one writing process. Let that one finish, or close it, and run the command again.")
}
