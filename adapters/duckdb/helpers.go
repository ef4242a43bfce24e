package duckdb

// A session spins while one of DuckDB's own threads has its task. Where sessions already
// fill the processors, that wastes a tenth of a build of small models. There the engine
// has no threads of its own, and these take their place beside a statement that lasts.

/*
#include <stdint.h>

void *duckdb_create_task_state(void *database);
uint64_t duckdb_execute_n_tasks_state(void *state, uint64_t most);
void duckdb_destroy_task_state(void *state);
*/
import "C"

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"sync"
	"time"
	"unsafe"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

const (
	// helpAfter is how long a statement works alone.
	helpAfter = 25 * time.Millisecond
	// Helpers poll, so that none has to be woken inside DuckDB to stop.
	pollPause = time.Millisecond
)

// helpers work on an engine's tasks. A nil *helpers leaves that to DuckDB.
type helpers struct {
	database unsafe.Pointer
	size     int

	mu               sync.Mutex
	lasting, working int
	ended            sync.WaitGroup
}

// replaceThreads gives nil unless there are as many sessions as threads, and init_sql has left those alone.
func replaceThreads(ctx context.Context, c *standard.Conn, connector *driver.Connector, sessions int) (*helpers, error) {
	rows, err := c.Query(ctx, "SELECT CAST(current_setting('threads') AS BIGINT), current_setting('external_threads') = 1")
	threads := int(adapters.Int(rows.First()))
	if err != nil || threads < 2 || threads > sessions || rows.Values[0][1] != true {
		return nil, err
	}
	if _, err := c.Exec(ctx, fmt.Sprint("SET GLOBAL external_threads = ", threads)); err != nil {
		return nil, err
	}
	return &helpers{database: reflect.ValueOf(connector).Elem().FieldByName("db").FieldByName("Ptr").UnsafePointer(), size: threads - 1}, nil
}

// watch is called as a statement starts, and its result when that has ended.
func (h *helpers) watch() (end func()) {
	if h == nil {
		return func() {}
	}
	called := make(chan struct{})
	timer := time.AfterFunc(helpAfter, func() {
		defer close(called)
		h.addLasting(1)
	})
	return func() {
		if !timer.Stop() {
			<-called
			h.addLasting(-1)
		}
	}
}

func (h *helpers) addLasting(statements int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.lasting += statements; h.lasting > 0 && h.working < h.size; h.working++ {
		h.ended.Go(h.work)
	}
}

func (h *helpers) work() {
	state := C.duckdb_create_task_state(h.database)
	defer C.duckdb_destroy_task_state(state)
	for h.stays() {
		if C.duckdb_execute_n_tasks_state(state, 1) == 0 {
			time.Sleep(pollPause)
		}
	}
}

// stays tells a helper whether to go on, and counts it out if not.
func (h *helpers) stays() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lasting == 0 {
		h.working--
	}
	return h.lasting > 0
}

// dismiss follows the last statement. It gives DuckDB its threads back for the closing checkpoint.
func (h *helpers) dismiss(db *sql.DB) {
	if h != nil {
		h.ended.Wait()
		_, _ = db.Exec("SET GLOBAL external_threads = 1") // one thread can close it too
	}
}
