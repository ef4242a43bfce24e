package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// EngineKeys are the target keys that Open reads.
var EngineKeys = []string{"memory_limit", "threads", "install_extensions", "extension_directory", "init_sql"}

const inMemory = ":memory:"

// lockWait is how long Open waits for a file that another process holds.
var lockWait = 5 * time.Second

// Database is something that DuckDB can attach.
type Database struct {
	// Name is the catalog's name in SQL.
	Name string
	// Source and Options are the arguments of ATTACH.
	Source  string
	Options []string
	// NamesItself means that ATTACH takes neither a name nor READ_ONLY.
	NamesItself bool
	// File is the local file that DuckDB locks. Without one, other processes may
	// write at the same time, and leases keep them apart.
	File string
	// Fence, if set, makes the open transactions that have written a table fail to commit.
	Fence func(ctx context.Context, c adapters.Conn, table schema.Relation) error
	// Extension is loaded, and Setup run, before the database is attached.
	Extension string
	Setup     []string
	// Secrets are taken out of every error.
	Secrets []string
}

// engine is a DuckDB in memory with one database attached. A file's lock keeps
// only other processes out, so all pools of this one share an engine.
//
// Attaching, unlike opening the file itself, takes any path, and replays a log
// whose entries need a default database to bind in.
type engine struct {
	db       *sql.DB
	database Database
	readOnly bool
	locks    locks
	users    int
	// zoneName is the time zone of a new session. zone is set only where sessions are as dbt's.
	zoneName string
	zone     *time.Location
	// shapes holds the making of each table that StandIn has asked for.
	shapes sync.Map
}

var engines = struct {
	sync.Mutex
	bySource map[string]*engine
}{bySource: map[string]*engine{}}

var errOpenForReading = errors.New("this process has it open for reading")

// Open attaches a database, or joins the engine that has it attached.
func Open(ctx context.Context, settings adapters.Settings, database Database) (adapters.Pool, error) {
	for deadline := time.Now().Add(lockWait); ; {
		e, err := join(ctx, settings, database)
		switch {
		case err == nil:
			return &pool{engine: e, schema: settings.Schema}, nil
		case !errors.Is(err, errOpenForReading) && !isLocked(err):
			return nil, err
		case time.Now().After(deadline) && isLocked(err):
			return nil, locked(database.File, err)
		case time.Now().After(deadline):
			return nil, standard.Transient("cannot write to the database %s: %v", database.Name, err)
		}
		if err := standard.Sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// OpenEmpty stands in for a database that does not exist yet.
func OpenEmpty(ctx context.Context, settings adapters.Settings, name string) (adapters.Pool, error) {
	settings.ReadOnly = false
	e, err := start(ctx, settings, Database{Name: name, Source: inMemory})
	if err != nil {
		return nil, err
	}
	e.users = 1
	return &pool{engine: e}, nil
}

func join(ctx context.Context, settings adapters.Settings, database Database) (e *engine, err error) {
	engines.Lock()
	defer engines.Unlock()
	if e = engines.bySource[database.Source]; e == nil {
		if e, err = start(ctx, settings, database); err != nil {
			return nil, err
		}
		engines.bySource[database.Source] = e
	}
	if e.readOnly && !settings.ReadOnly {
		return nil, errOpenForReading
	}
	e.users++
	if !settings.ReadOnly && database.File != "" && settings.Holder != "" {
		announceHolder(database.File, settings.Holder)
	}
	return e, nil
}

// leave closes the engine, and so frees the file, when its last user has gone.
func (e *engine) leave() error {
	engines.Lock()
	defer engines.Unlock()
	if e.users--; e.users > 0 {
		return nil
	}
	delete(engines.bySource, e.database.Source)
	if !e.readOnly && e.database.File != "" {
		_ = os.Remove(holderFile(e.database.File))
	}
	return e.db.Close()
}
