// Package cli is the command line: flags, commands and exit statuses.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/prometheus/common/promslog"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/launch"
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
	// A cycle mostly waits, and blocking calls get threads of their own. More processors would
	// only spin and collect garbage, on cores that the GPUs' jobs need.
	runtime.GOMAXPROCS(1)
	if len(args) == 1 && args[0] == worker.Command {
		return report(worker.Serve(func(s worker.Target) backend.Backend { return backends[s.Name](s) }), exitFailed)
	}
	// Most of what a cycle allocates is in use until its end, so an earlier collection frees little.
	debug.SetGCPercent(200)
	o, err := parse(args, backends)
	if err != nil {
		return reportUsageError(args, err)
	}
	status := o.execute()
	launch.EndBy(o.endSignal)
	return status
}

// execute runs the command that the options name.
func (o *options) execute() int {
	if o.Target.Name == "demo" {
		cleanup, err := o.useDemoHost()
		if err != nil {
			return report(err, exitFailed)
		}
		defer cleanup()
	}

	log := promslog.New(&promslog.Config{Writer: logWriter(), Level: o.logLevel, Format: o.logFormat})
	if o.command.handlesSignals {
		return o.command.run(context.Background(), o, log)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return o.command.run(ctx, o, log)
}

// reportUsageError reports wrong arguments in the way of the command that they name, and returns
// the exit status.
func reportUsageError(args []string, err error) int {
	if c := namedCommand(args); c != nil && c.refuse != nil {
		return c.refuse(err)
	}
	return report(err, exitUsage)
}

// report prints an error and returns the status. For a nil error it returns exitOK.
func report(err error, status int) int {
	if err == nil {
		return exitOK
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
	return status
}
