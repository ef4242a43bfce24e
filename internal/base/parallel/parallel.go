// Package parallel spreads work that needs only a processor over all of them.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for each item, and returns when all calls have.
func Each[T any](items []T, work func(T)) {
	Times(len(items), func(i int) { work(items[i]) })
}

// Times calls work for each number below n. The caller is one of the workers.
func Times(n int, work func(int)) {
	var taken atomic.Int64
	drain := func() {
		for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
			work(i - 1)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		others.Go(drain)
	}
	drain()
	others.Wait()
}
