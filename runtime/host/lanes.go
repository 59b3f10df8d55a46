package host

import "sync"

// The most input that may wait or run at once. Beyond either, serve stops reading until there is room.
const (
	maxPending      = 1024
	maxPendingBytes = 32 << 20
)

// Lanes run jobs in order within a key, and different keys side by side. A key has a goroutine only while it has work.
// One goroutine adds the jobs.
type lanes struct {
	since *sync.WaitGroup // the jobs since the last mark, and that mark

	mu             sync.Mutex
	room           sync.Cond
	waiting        map[string][]job // has every key that is at work
	pending, bytes int
}

type job struct {
	run   func()
	size  int
	group *sync.WaitGroup
}

func newLanes() *lanes {
	l := &lanes{since: new(sync.WaitGroup), waiting: map[string][]job{}}
	l.room.L = &l.mu
	return l
}

// add queues run under key, once there is room.
func (l *lanes) add(key string, size int, run func()) {
	l.since.Add(1)
	j := job{run, size, l.since}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reserve(size)
	if queue, busy := l.waiting[key]; busy {
		l.waiting[key] = append(queue, j)
		return
	}
	l.waiting[key] = nil
	go l.work(key, j)
}

// mark runs fn beside all lanes, with a channel that is closed when the jobs and marks before it are done.
func (l *lanes) mark(size int, fn func(earlier <-chan struct{})) {
	l.mu.Lock()
	l.reserve(size)
	l.mu.Unlock()
	before, done := l.since, make(chan struct{})
	l.since = new(sync.WaitGroup)
	l.since.Go(func() { fn(done) })
	l.since.Go(func() {
		before.Wait()
		close(done)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.release(size)
	})
}

func (l *lanes) wait() { l.since.Wait() }

// events returns how many jobs wait or run.
func (l *lanes) events() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := len(l.waiting)
	for _, queue := range l.waiting {
		n += len(queue)
	}
	return n
}

func (l *lanes) reserve(size int) {
	for l.pending > 0 && (l.pending >= maxPending || l.bytes+size > maxPendingBytes) {
		l.room.Wait()
	}
	l.pending++
	l.bytes += size
}

func (l *lanes) release(size int) {
	l.pending--
	l.bytes -= size
	l.room.Signal()
}

func (l *lanes) work(key string, j job) {
	for more := true; more; {
		j.run()
		group := j.group
		l.mu.Lock()
		l.release(j.size)
		queue := l.waiting[key]
		if more = len(queue) > 0; more {
			j, queue[0], l.waiting[key] = queue[0], job{}, queue[1:]
		} else {
			delete(l.waiting, key)
		}
		l.mu.Unlock()
		group.Done()
	}
}
