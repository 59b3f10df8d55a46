package host

import (
	"context"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/config"
)

// A reloader keeps a runtime on the latest good config.
type reloader struct {
	rt     *runtime.Runtime
	log    *slog.Logger
	read   func() (config.File, error)
	adjust func(runtime.Config) (runtime.Config, error)
	state  atomic.Pointer[configState] // status must not wait for a reload

	mu   sync.Mutex
	good runtime.Config
}

type configState struct {
	LoadedAt time.Time `json:"loadedAt"`
	Error    string    `json:"error,omitempty"` // why the file as it is now is not in force
	warnings []string
}

func (r *reloader) follow(ctx context.Context, watcher *config.Watcher) {
	for watcher.Wait(ctx) {
		r.reload(context.WithoutCancel(ctx), false)
	}
}

func (r *reloader) onSignal(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			r.reload(context.WithoutCancel(ctx), true)
		case <-ctx.Done():
			return
		}
	}
}

// reload reads the config and applies it. Unless it is forced, it leaves the hooks alone if the config means what it did.
func (r *reloader) reload(ctx context.Context, forced bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := r.read()
	var cfg runtime.Config
	if err == nil {
		cfg, err = r.adjust(file.Config)
	}
	changed := forced || !reflect.DeepEqual(cfg, r.good)
	if err == nil && changed {
		err = r.rt.Reload(ctx, cfg)
	}
	state := *r.state.Load()
	if err != nil {
		repeated := state.Error == err.Error()
		state.Error = err.Error()
		if r.state.Store(&state); forced || !repeated {
			r.log.Error("the config is not reloaded, and the old one stays in force", "error", err)
		}
		return
	}
	if r.accept(cfg, file.Warnings); changed || state.Error != "" {
		r.log.Info("the config is reloaded")
	}
}

func (r *reloader) accept(cfg runtime.Config, warnings []string) {
	r.good = cfg
	before := r.state.Swap(&configState{LoadedAt: time.Now().UTC(), warnings: warnings})
	for _, warning := range warnings {
		if before == nil || !slices.Contains(before.warnings, warning) {
			r.log.Warn("hook config", "detail", warning)
		}
	}
}

// again loads the hooks under the last good config.
func (r *reloader) again(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.rt.Reload(ctx, r.good)
	if err != nil {
		r.log.Error("the hooks are not reloaded, and the old ones stay in force", "error", err)
	}
	return err
}
