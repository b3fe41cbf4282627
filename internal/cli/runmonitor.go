package cli

import (
	"context"
	"sync/atomic"
	"time"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/report/run"
)

// driverWait is how long a driver that does not answer may delay the command's start, and run's exit.
const driverWait = 5 * time.Second

// A monitor reads the GPUs in the background while a command runs.
type monitor struct {
	follower *cycle.Follower
	report   *run.Report
	// onGPU is set if the last reading showed a process of the command.
	onGPU atomic.Bool

	// Closing stop asks for a last reading, after which done is closed. giveUp ends a reading.
	stop, done chan struct{}
	giveUp     context.CancelFunc
}

// startMonitor returns after the first reading, from which the energy counts.
func startMonitor(follower *cycle.Follower, report *run.Report) *monitor {
	ctx, giveUp := context.WithCancel(context.Background())
	m := &monitor{follower: follower, report: report, stop: make(chan struct{}), done: make(chan struct{}), giveUp: giveUp}
	started := make(chan struct{})
	go func() {
		defer close(m.done)
		m.read(ctx)
		close(started)
		m.loop(ctx)
	}()
	select {
	case <-started:
	case <-time.After(driverWait):
	}
	return m
}

func (m *monitor) loop(ctx context.Context) {
	for isLast := false; !isLast && ctx.Err() == nil; {
		select {
		case <-m.stop:
			isLast = true
		case <-time.After(m.follower.Pause()):
		}
		m.read(ctx)
	}
}

func (m *monitor) read(ctx context.Context) {
	view := m.follower.Read(ctx)
	if view == nil {
		m.report.Unanswered = true
		return
	}
	m.onGPU.Store(run.IsOnGPU(view))
	m.report.AddReading(view)
	m.report.AddRecords(m.follower.TakeFinished())
}

// finish takes a last reading, and returns the whole report.
func (m *monitor) finish() *run.Report {
	close(m.stop)
	defer time.AfterFunc(driverWait, m.giveUp).Stop()
	<-m.done
	m.report.AddRecords(m.follower.Unfinished())
	m.report.AddEvents(m.follower.Events())
	return m.report
}
