package demo

import (
	"fmt"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/jobnotes"
)

const (
	clockFile = "clock.json"
	// pastInterval is the time between the cycles of the past: few enough to be quick, and
	// close enough for energy to be divided.
	pastInterval = 90 * time.Second
)

// A clock is the simulated host's boot clock. It is in a file, since the back end runs in the worker.
type clock struct {
	BootID string
	// Offset is what it is ahead of the real one.
	Offset time.Duration
	// Lived is set once the host's past has been gone through.
	Lived bool
}

func (b *Backend) readClock() (c clock, ok bool) {
	bootID, _ := b.root.BootID()
	err := host.ReadJSON(b.root.Path(clockFile), host.MiB, &c)
	return c, err == nil && c.BootID == bootID
}

// Lived reports whether the host under the root has a past from this boot, and what its boot
// clock is ahead of the real one.
func (b *Backend) Lived() (offset time.Duration, lived bool) {
	c, ok := b.readClock()
	return c.Offset, ok && c.Lived
}

// Live takes a new host through the hours since its boot. At each moment of them it sets the
// clock back by some time, leaves the notes of Slurm's hooks in the state directory, and calls cycle
// with the clock's offset and that time.
func (b *Backend) Live(stateDir string, cycle func(offset, ago time.Duration) error) error {
	if err := b.Open(); err != nil {
		return err
	}
	present, _ := b.readClock()
	const end = age - pastInterval/10
	var last time.Duration
	for t := time.Second; last < end; t = min(t+pastInterval, end) {
		past := clock{BootID: present.BootID, Offset: t - host.Uptime()}
		if err := b.writeJSON(clockFile, past); err != nil {
			return err
		}
		if err := runHooks(stateDir, present.BootID, period{last, t}); err != nil {
			return err
		}
		last = t
		if err := cycle(past.Offset, present.Offset-past.Offset); err != nil {
			return fmt.Errorf("at %v after its boot: %w", t, err)
		}
	}
	present.Lived = true
	return b.writeJSON(clockFile, present)
}

// runHooks does what the prolog and the epilog would have done in a span of time.
func runHooks(stateDir, bootID string, span period) error {
	for _, j := range jobs() {
		note := observed.JobNote{At: j.from, Job: j.id, User: j.user, Account: j.account, Indexes: []int{j.gpu}}
		if j.to != 0 && span.has(j.to) {
			note.At = j.to
			note.End = true
		}
		if span.has(note.At) {
			if _, err := jobnotes.Leave(stateDir, bootID, note); err != nil {
				return err
			}
		}
	}
	return nil
}
