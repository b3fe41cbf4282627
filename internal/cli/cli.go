// Package cli is the command line: flags, commands and exit statuses.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/report/doctor"
)

const program = "gpu-textfile-collector"

// The exit statuses.
const (
	exitOK       = 0
	exitFailed   = 1
	exitUsage    = 2
	exitDegraded = 3
)

// Backends holds the constructor of each back end, by name.
type Backends map[string]func(worker.Target) backend.Backend

// Main runs the program and returns its exit status.
func Main(args []string, backends Backends) int {
	// A cycle mostly waits, and calls that block get threads of their own. More processors
	// would only spin and collect garbage, on cores that belong to the GPUs' jobs.
	runtime.GOMAXPROCS(1)
	if len(args) == 1 && args[0] == worker.Command {
		return report(worker.Serve(func(s worker.Target) backend.Backend { return backends[s.Name](s) }), exitFailed)
	}
	version.Version = cmp.Or(version.Version, "devel")
	o, err := parse(args, backends)
	if err != nil {
		return report(err, exitUsage)
	}
	if o.command == "metrics" {
		_, err := fmt.Print(collector.Catalogue())
		return report(err, exitFailed)
	}
	if o.Source.Name == "demo" {
		cleanup, err := o.useDemoHost()
		if err != nil {
			return report(err, exitFailed)
		}
		defer cleanup()
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	log := promslog.New(&promslog.Config{Level: o.logLevel, Format: o.logFormat})
	return o.run(ctx, log)
}

func (o *options) run(ctx context.Context, log *slog.Logger) int {
	switch o.command {
	case "doctor":
		if problems := doctor.Run(ctx, os.Stdout, o.Config, log); problems > 0 {
			return exitFailed
		}
		return exitOK
	case "where":
		return report(where(o.Config), exitFailed)
	case "clean":
		return report(clean(o.Config), exitFailed)
	default:
		return o.collect(ctx, log)
	}
}

// report prints an error, and returns the status for it.
func report(err error, status int) int {
	if err == nil {
		return exitOK
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	return status
}

// useDemoHost points the state and the host paths at a folder of the demo's own.
func (o *options) useDemoHost() (cleanup func(), err error) {
	cleanup = func() {}
	dir := filepath.Join(o.StateDir, "demo")
	if !o.given["state.directory"] || o.command != "collect" {
		if dir, err = os.MkdirTemp("", program+"-demo"); err != nil {
			return nil, fmt.Errorf("cannot make a folder for the demo host: %w", err)
		}
		cleanup = func() { _ = os.RemoveAll(dir) }
	}
	o.StateDir = dir
	o.setRoot(filepath.Join(dir, "rootfs"))
	return cleanup, nil
}
