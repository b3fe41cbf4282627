package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/write/state"
	"gpu-textfile-collector/internal/write/textfile"
	"gpu-textfile-collector/internal/write/web"
)

// collect runs one cycle or the loop.
func (o *options) collect(ctx context.Context, log *slog.Logger) int {
	loop, stopServing := context.WithCancelCause(ctx)
	defer stopServing(nil)
	if o.serving() {
		server, err := web.Start(o.web, log, stopServing)
		if err != nil {
			return report(err, exitFailed)
		}
		defer server.Close()
		o.Output.Serve = server.Set
	}
	runner := cycle.New(o.Config, log)
	defer runner.Close()

	if o.Interval == 0 {
		return map[cycle.Outcome]int{cycle.Healthy: exitOK, cycle.Degraded: exitDegraded, cycle.Unpublished: exitFailed}[runner.Run(ctx)]
	}
	if runner.Loop(loop); ctx.Err() == nil {
		return report(context.Cause(loop), exitFailed)
	}
	return exitOK
}

// folder returns the output folder without changing the state.
func folder(cfg cycle.Config) (current, remembered string, err error) {
	st, _ := state.Peek(cfg.StateDir, cfg.Root.BootID()) // without a state, the folder is detected afresh
	remembered = st.Folder.Path
	current, err = cfg.Folder(&st)
	return current, remembered, err
}

func where(cfg cycle.Config) error {
	dir, _, err := folder(cfg)
	if dir != "" {
		fmt.Println(dir)
	}
	return err
}

// clean removes our files from the folder in use and from one that was detected earlier.
func clean(cfg cycle.Config) error {
	current, remembered, _ := folder(cfg) // no folder, no files
	var errs []error
	for _, dir := range []string{current, remembered} {
		if dir != "" {
			errs = append(errs, textfile.Remove(dir))
		}
	}
	return errors.Join(errs...)
}
