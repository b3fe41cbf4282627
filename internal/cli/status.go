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
	// A workload's watts are a mean since the reading before. Over less than shortestMean the
	// card's counter is too coarse, and over more than longestMean they are not those of now.
	shortestMean, longestMean = time.Second, 30 * time.Second
	// staleAccounts is the age of a state at which no service is taken to keep it.
	staleAccounts = 10 * time.Minute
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
			if err := s.run(ctx, o, log); !s.watch || !errors.Is(err, context.Canceled) {
				return report(err, exitFailed)
			}
			return exitOK
		},
	}
}

type statusRun struct {
	watch  bool
	format string
	looked bool
}

func (s *statusRun) run(ctx context.Context, o *options, log *slog.Logger) error {
	// Only profiling tells a MIG instance's load. DCGM gives it to no single reading.
	profiling := slices.DeleteFunc(slices.Clone(o.Collectors), func(c collector.Collector) bool { return c.Name != "profiling" || o.Target.Name == "dcgm" })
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

// look takes a reading that lies a fit time after another: the service's last, or else its own.
func (s *statusRun) look(ctx context.Context, o *options, runner *cycle.Runner) (*status.Report, error) {
	savedAt, now := o.savedState().Uptime, host.Uptime()+o.ClockOffset
	accounts := savedAt > 0 && now-savedAt < staleAccounts
	view, _ := runner.LookAfter(ctx, shortestMean)
	if view == nil {
		return nil, ctx.Err()
	}
	r, first := status.Of(view, accounts), !s.looked
	s.looked = true
	if first && (savedAt == 0 || now-savedAt > longestMean) && len(r.Workloads) > 0 && !view.Snapshot.Degraded() {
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
