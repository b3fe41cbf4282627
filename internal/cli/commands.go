package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/report/doctor"
	"gpu-textfile-collector/internal/write/state"
	"gpu-textfile-collector/internal/write/textfile"
)

// A command is one thing that the program can be asked to do.
type command struct {
	name string
	// summary is its line in the main help, and details is what its own help adds.
	summary, details string
	// examples are command lines without the program's name.
	examples []string
	// define adds its own flags and arguments. All general flags parse with every command.
	define func(*kingpin.CmdClause)
	// general lists the general flags that its help shows, by name or by a prefix that ends in a dot.
	general []string
	// ofService is set if it is about the installed service, and so reads its defaults file.
	ofService bool
	// handlesSignals is set if SIGINT and SIGTERM are not to end its context.
	handlesSignals bool
	// refuse reports wrong flags and returns the exit status, if that is not exitUsage.
	refuse func(error) int
	run    func(context.Context, *options, *slog.Logger) int
}

// commands returns them in the order of the help.
func commands() []*command {
	return []*command{
		statusCommand(), checkCommand(), eventsCommand(), acknowledgeCommand(), usageCommand(), reportCommand(), exportCommand(), runCommand(),
		collectCommand(), doctorCommand(), jobCommand(), recordCommand(), replayCommand(), metricsCommand(), whereCommand(), cleanCommand(),
	}
}

func doctorCommand() *command {
	return &command{
		name: "doctor", summary: "Check this host's set-up, and say how to fix what is wrong.",
		details:  "It changes nothing, and exits with 1 if it finds a problem.",
		examples: []string{"doctor"},
		general:  []string{"backend", "backend.timeout", "output.directory", defaultsFlag}, ofService: true,
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			if problems := doctor.Run(ctx, os.Stdout, o.Config, o.timerError(), log); problems > 0 {
				return exitFailed
			}
			return exitOK
		},
	}
}

// timerError returns why the timer's unit would refuse the defaults file, which the daemon may accept.
func (o *options) timerError() error {
	if o.defaults == "" {
		return nil
	}
	_, err := parse([]string{"--" + defaultsFlag + "=" + o.defaults, "--interval=0", "--path.rootfs=" + o.rootfs}, o.backends)
	return err
}

func metricsCommand() *command {
	return &command{
		name: "metrics", summary: "Print the catalogue of metrics.", examples: []string{"metrics | grep energy"},
		run: func(context.Context, *options, *slog.Logger) int {
			_, err := fmt.Print(collector.Catalogue())
			return report(err, exitFailed)
		},
	}
}

func whereCommand() *command {
	return &command{
		name: "where", summary: "Print the directory that the metrics go to.", examples: []string{"where"},
		general: []string{defaultsFlag}, ofService: true,
		run: func(_ context.Context, o *options, _ *slog.Logger) int {
			st := o.savedState()
			dir, err := o.OutputDir(&st)
			if dir != "" {
				fmt.Println(dir)
			}
			return report(err, exitFailed)
		},
	}
}

func cleanCommand() *command {
	return &command{
		name: "clean", summary: "Remove this program's files from the textfile directory.", examples: []string{"clean"},
		details: "It also removes them from the directory that the service last used, in any boot. Counters and records stay.",
		general: []string{"output.directory", defaultsFlag}, ofService: true,
		run: func(_ context.Context, o *options, _ *slog.Logger) int {
			st := o.savedState()
			earlier := []string{st.DetectedDir.Path, st.Owner.Directory, state.RecallOwner(o.DataDir).Directory}
			current, _ := o.OutputDir(&st) // no directory, no files
			var errs []error
			for _, dir := range append(earlier, current) {
				if dir != "" {
					errs = append(errs, textfile.Remove(dir))
				}
			}
			return report(errors.Join(errs...), exitFailed)
		},
	}
}

// savedState is empty if it cannot be read, and the directory is then detected afresh.
func (o *options) savedState() state.State {
	st, _ := (&state.Store{Dir: o.StateDir}).Peek(o.Root)
	return st
}
