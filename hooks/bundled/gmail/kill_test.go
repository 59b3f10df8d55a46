package gmail

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hookgen/hookgen/internal/gmailtest"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/host"
)

// asHost, in the environment, makes the test binary a host with only this hook.
const asHost = "GMAIL_TEST_HOST"

func beHost() {
	topics := new(event.Topics)
	host.Main(runtime.Registry{Topics: topics, Hooks: []runtime.Hook{{Name: "gmail", Code: runtime.Code{
		runtime.New(func(ctx context.Context, env runtime.Env, s Settings) (*Hook, error) { return New(ctx, env, s, topics) }),
	}}}})
}

// bench/gmail is the same drill at full size, with hookd.
func TestKillsLoseNothing(t *testing.T) {
	for _, delivery := range []string{poll, pull, push} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			drill := gmailtest.Drill{Delivery: delivery, Mails: 200, Kills: 6, Largest: 2 << 20, Serve: func(stateDir string) *exec.Cmd {
				cmd := exec.Command(os.Args[0], "serve", "--state-dir", stateDir)
				cmd.Env = append(os.Environ(), asHost+"=1")
				return cmd
			}}
			got, err := drill.Run(ctx, t.TempDir())
			if err != nil || got.Lost > 0 || got.OutOfOrder > 0 || got.Repeats > drill.Kills {
				t.Errorf("%+v: %v", got, err)
			}
		})
	}
}
