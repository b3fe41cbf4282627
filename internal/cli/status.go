package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/status"
	"gpu-textfile-collector/internal/report/text"
)

const (
	watchEvery = 2 * time.Second
	// A workload's watts are a mean since the previous reading. Over less than shortestMean the
	// card's counter is too coarse, and over more than longestMean the mean is out of date.
	shortestMean = time.Second
	longestMean  = 30 * time.Second
	// staleState is the age of a state from which on no service is assumed to run.
	staleState = 10 * time.Minute
)

func statusCommand() *command {
	s := &statusRun{}
	return &command{
		name: "status", summary: "Show each GPU's health and load, and who is on it.",
		details:  "It changes nothing. Energy and idle time are the service's, which takes root to read.",
		examples: []string{"status", "status --watch", "status --format=json"},
		general:  []string{"backend", "backend.timeout", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			c.Flag("watch", "Show it again every 2 seconds, until Ctrl-C.").Short('w').BoolVar(&s.watch)
			c.Flag("format", "text or json.").Default("text").HintOptions("text", "json").EnumVar(&s.format, "text", "json")
		},
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			err := s.run(ctx, o, log)
			if s.watch && errors.Is(err, context.Canceled) {
				return exitOK
			}
			return report(err, exitFailed)
		},
	}
}

type statusRun struct {
	watch  bool
	format string
	looked bool
}

func (s *statusRun) run(ctx context.Context, o *options, log *slog.Logger) error {
	// Only profiling shows the load of a MIG instance. DCGM cannot give it in a single reading.
	profiling := slices.DeleteFunc(slices.Clone(o.Collectors), func(c collector.Collector) bool {
		return c.Name != "profiling" || o.Target.Name == "dcgm"
	})
	o.judgeOnce() // also with --watch: an open driver would block the reset that the screen advises
	o.useServiceData()
	o.Collectors = append(o.Collectors, profiling...)
	runner := cycle.New(o.Config, log)
	defer runner.Close()

	show := s.print
	if s.watch && s.format == "text" && drawable(unix.Stdout) {
		show = redraw
	}
	for {
		r, err := s.look(ctx, o, runner)
		if err == nil {
			err = show(r)
		}
		if err == nil && s.watch {
			err = pause(ctx, watchEvery)
		}
		if err != nil || !s.watch {
			return err
		}
	}
}

// look takes a reading at least shortestMean after the previous one, be it the service's or its own.
func (s *statusRun) look(ctx context.Context, o *options, runner *cycle.Runner) (*status.Report, error) {
	savedAt := o.savedState().Uptime
	stateAge := host.Uptime() + o.ClockOffset - savedAt
	hasService := savedAt > 0 && stateAge < staleState
	hasRecentReading := s.looked || (savedAt > 0 && stateAge <= longestMean)

	view, _ := runner.LookAfter(ctx, shortestMean)
	if view == nil {
		return nil, ctx.Err()
	}
	s.looked = true
	r := status.Of(view, hasService)
	needsWatts := len(r.Workloads) > 0 && !view.Snapshot.Degraded()
	if needsWatts && !hasRecentReading {
		return s.look(ctx, o, runner)
	}
	return r, nil
}

func (s *statusRun) print(r *status.Report) error {
	if s.format == "json" {
		return text.WriteJSON(os.Stdout, r)
	}
	screen := outputScreen()
	screen.Rows = 0 // it may scroll
	lines := r.Lines(screen)
	if s.watch {
		lines = append(lines, "")
	}
	_, err := fmt.Println(strings.Join(lines, "\n"))
	return err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
