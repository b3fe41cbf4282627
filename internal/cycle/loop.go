package cycle

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"gpu-textfile-collector/internal/read/host"
)

// hostWorkLimit is how long a cycle may take, not counting the driver, before it counts as stuck.
const hostWorkLimit = time.Minute

// StaleAfter is the age beyond which a loop's metrics show that it is stuck.
func (c *Config) StaleAfter() time.Duration { return 2*c.Interval + c.Timeout + 10*time.Second }

// Loop runs a cycle every Interval until the context ends. Under systemd it reports that it
// is ready, and feeds the watchdog for as long as cycles end on time.
func (r *Runner) Loop(ctx context.Context) {
	var due atomic.Int64
	expectCycle := func() { due.Store(int64(host.Uptime() + r.Interval + r.Timeout + hostWorkLimit)) }
	expectCycle()
	notify(daemon.SdNotifyReady)
	defer notify(daemon.SdNotifyStopping)
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 {
		go every(ctx, limit/3, func() {
			if host.Uptime() < time.Duration(due.Load()) {
				notify(daemon.SdNotifyWatchdog)
			}
		})
	}
	every(ctx, r.Interval, func() {
		r.Run(ctx)
		expectCycle()
	})
}

// notify does nothing outside systemd. Inside, systemd's own time-outs deal with a lost message.
func notify(message string) { _, _ = daemon.SdNotify(false, message) }

// every calls f now and then at each tick. Ticks that pass during a call collapse into one.
func every(ctx context.Context, period time.Duration, f func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		f()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
