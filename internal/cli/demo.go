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

// useDemoHost points the state, the data and the host paths at a directory that only the demo
// uses. With --state.directory that directory is kept, so the simulation continues in the next run.
func (o *options) useDemoHost() (cleanup func(), err error) {
	needsPast := slices.Contains([]string{collectName, "status", "check", "events", "acknowledge", "usage", "report", "export"}, o.command.name)
	cleanup = func() {}
	dir := filepath.Join(o.StateDir, "demo")
	if !o.given["state.directory"] || !needsPast {
		dir, err = os.MkdirTemp("", program+"-demo")
		if err != nil {
			return nil, fmt.Errorf("cannot create a directory for the demo host: %w", err)
		}
		cleanup = func() { _ = os.RemoveAll(dir) }
	}
	o.StateDir = dir
	o.DataDir = filepath.Join(dir, "data")
	o.setRoot(filepath.Join(dir, "rootfs"))

	host := demo.New(string(o.Root))
	if _, hasPast := host.Lived(); !hasPast && needsPast {
		err = o.simulateDemoPast(host)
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

// simulateDemoPast runs the cycles of the last few hours, to fill the counters, events and records.
func (o *options) simulateDemoPast(host *demo.Backend) error {
	// Data from an interrupted run or an earlier boot would overlap with those cycles.
	for _, path := range []string{string(o.Root), o.DataDir, filepath.Join(o.StateDir, "state.json")} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if o.Fold.Usage {
		if err := demo.WriteHistory(o.DataDir, time.Now()); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	cfg := o.Config
	cfg.Output = cycle.Output{}
	cfg.KeepOpen = true
	cfg.Interval = time.Minute
	cfg.Service = false
	cfg.KeepOpenWhileBusy = false
	runner := cycle.New(cfg, slog.New(slog.DiscardHandler))
	defer runner.Close()
	return runner.Relive(ctx, func(cycle func(offset, ago time.Duration) error) error { return host.Live(o.StateDir, cycle) })
}
