package embedded

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	plugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/worker"
)

const (
	// The schema does not migrate itself, so its version is part of the file's name.
	storeFile = "temporal-" + schema.Version + "-" + schema.VisibilityVersion + ".db"
	retention = 7 * 24 * time.Hour
	// Reading every page of a larger file would be felt in each command.
	maxCheckedBytes = 8 << 20
)

// store is the server's SQLite file.
type store struct {
	path string
	db   *sql.DB
}

// openStore makes the file ready. One that is unreadable or of another version is
// set aside: it holds only the progress of builds, and the warehouse has the truth.
func openStore(dir string) (*store, diag.List, error) {
	var notices diag.List
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".db" && name != storeFile {
			if err := setAside(filepath.Join(dir, name), "is of another version", &notices); err != nil {
				return nil, notices, err
			}
		}
	}
	s := &store{path: filepath.Join(dir, storeFile)}
	if err := s.open(); err != nil {
		if noSpace.MatchString(err.Error()) {
			return nil, notices, err // the file is sound, and holds the schedules
		}
		if err := setAside(s.path, fmt.Sprintf("cannot be read (%v)", err), &notices); err != nil {
			return nil, notices, err
		}
		if err := s.open(); err != nil {
			return nil, notices, fmt.Errorf("cannot create %s: %w", s.path, err)
		}
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, worker.LocalNamespace, false, nil)
	if err != nil {
		return nil, notices, err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return s, notices, schema.CreateNamespaces(s.config(), namespace)
}

func setAside(path, why string, notices *diag.List) error {
	aside := path + ".set-aside"
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.RemoveAll(aside + suffix); err != nil {
			return err
		}
		if err := os.Rename(path+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	notices.Add(diag.SetAside.Noticef("the local Temporal file %s, and was set aside as %s", why, aside).
		WithHint("No warehouse data is affected. The list of past runs starts empty, and schedules must be created again."))
	return nil
}

// uriPath keeps a ? or # in a folder's name from being read as part of SQLite's URI.
func (s *store) uriPath() string { return (&url.URL{Path: filepath.ToSlash(s.path)}).EscapedPath() }

func (s *store) config() *config.SQL {
	return &config.SQL{
		PluginName:   plugin.PluginName,
		DatabaseName: s.uriPath(),
		// A commit then survives the death of the process. One lost with the power
		// only makes an activity run twice, which each is safe to do.
		ConnectAttributes: map[string]string{
			"mode": "rw", "journal_mode": "wal", "synchronous": "normal", "busy_timeout": "5000",
		},
	}
}

func (s *store) open() (err error) {
	if s.db, err = sql.Open("sqlite", "file:"+s.uriPath()+"?_pragma=journal_mode(wal)&_pragma=synchronous(normal)"); err != nil {
		return err
	}
	var tables int
	err = s.db.QueryRow("SELECT count(*) FROM sqlite_master").Scan(&tables)
	switch {
	case err == nil && tables == 0:
		err = s.create()
	case err == nil:
		err = s.check()
	}
	if err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// create writes the schema in one transaction, so that a kill cannot leave half of it.
func (s *store) create() error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := schema.SetupSchemaOnDB(schemaWriter{tx: tx}); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// schemaWriter is the one method of an AdminDB that writing the schema needs.
type schemaWriter struct {
	sqlplugin.AdminDB
	tx *sql.Tx
}

func (w schemaWriter) Exec(statement string, args ...any) error {
	_, err := w.tx.Exec(statement, args...)
	return err
}

func (s *store) check() error {
	var namespaces int
	if err := s.db.QueryRow("SELECT count(*) FROM namespaces").Scan(&namespaces); err != nil {
		return err
	}
	if info, err := os.Stat(s.path); err != nil || info.Size() > maxCheckedBytes {
		return err
	}
	var verdict string
	if err := s.db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New("it is damaged")
	}
	return nil
}

// close folds the log into the file. Temporal never closes its own connection,
// which is when SQLite would do that.
func (s *store) close() error {
	_, err := s.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	return errors.Join(err, s.db.Close())
}
