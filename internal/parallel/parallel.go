// Package parallel spreads independent work over the cores. It imports only the standard library.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns fn of each item, in the items' order.
func Map[T, R any](items []T, fn func(T) R) []R {
	results := make([]R, len(items))
	each(len(items), func(i int) { results[i] = fn(items[i]) })
	return results
}

// Each calls fn for each item, and returns when all calls have.
func Each[T any](items []T, fn func(T)) { each(len(items), func(i int) { fn(items[i]) }) }

func each(n int, fn func(int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				fn(i)
			}
		})
	}
	workers.Wait()
}
