package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gpu-textfile-collector/backend/demo"
	"gpu-textfile-collector/internal/cycle"
)

// useDemoHost points the state, the data and the host paths at a folder of the demo's own.
// Under --state.directory that folder stays, so that the host carries on from run to run.
func (o *options) useDemoHost() (cleanup func(), err error) {
	needsPast := slices.Contains([]string{collectName, "status", "check", "events", "acknowledge", "usage"}, o.command.name)
	cleanup = func() {}
	dir := filepath.Join(o.StateDir, "demo")
	if !o.given["state.directory"] || !needsPast {
		if dir, err = os.MkdirTemp("", program+"-demo"); err != nil {
			return nil, fmt.Errorf("cannot make a folder for the demo host: %w", err)
		}
		cleanup = func() { _ = os.RemoveAll(dir) }
	}
	o.StateDir, o.DataDir = dir, filepath.Join(dir, "data")
	o.setRoot(filepath.Join(dir, "rootfs"))

	host := demo.New(string(o.Root))
	if _, lived := host.Lived(); !lived && needsPast {
		err = o.liveDemoPast(host)
	} else {
		err = host.Open()
	}
	if err != nil {
		cleanup()
		return nil, fmt.Errorf("cannot set up the demo host in %s: %w", dir, err)
	}
	o.ClockOffset, _ = host.Lived()
	return cleanup, nil
}

// liveDemoPast runs the cycles of the hours before now, for the counters, events and records.
func (o *options) liveDemoPast(host *demo.Backend) error {
	// What an interrupted run or an earlier boot left would overlap with them.
	for _, path := range []string{string(o.Root), o.DataDir, filepath.Join(o.StateDir, "state.json")} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	cfg := o.Config
	cfg.Output, cfg.KeepOpen, cfg.Interval, cfg.Service = cycle.Output{}, true, time.Minute, false
	cfg.KeepOpenWhileBusy = false
	runner := cycle.New(cfg, slog.New(slog.DiscardHandler))
	defer runner.Close()
	return runner.Relive(ctx, func(cycle func(offset, ago time.Duration) error) error { return host.Live(o.StateDir, cycle) })
}
