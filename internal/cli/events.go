package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/report/events"
	"gpu-textfile-collector/internal/write/history"
)

func eventsCommand() *command {
	var format string
	return &command{
		name: "events", summary: "Print the history of faults, which outlives reboots.",
		details:  "Each problem's start and end and each Xid, with the kernel's line, the GPU's serial, and who was on it.",
		examples: []string{"events", "events --format=json"},
		general:  []string{"data.directory", defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Flag("format", "text, or json for JSON Lines.").Default("text").EnumVar(&format, "text", "json")
		},
		run: func(_ context.Context, o *options, _ *slog.Logger) int {
			o.useServiceData()
			// The state goes first, so that an event on its way to the file is in one of the two.
			pending := o.savedState().Health.Pending
			lines, skipped, err := history.Events(o.DataDir, pending)
			switch {
			case errors.Is(err, os.ErrPermission):
				return report(fmt.Errorf("%w; the events name users, so run as root", err), exitFailed)
			case err != nil:
				return report(err, exitFailed)
			case skipped > 0:
				fmt.Fprintf(os.Stderr, "%s: lines skipped in %s, as damaged or from a later release: %d\n", program, o.DataDir, skipped)
			case len(lines) == 0 && format == "text":
				fmt.Printf("No fault is recorded in %s.\n", o.DataDir)
			}
			if format == "json" {
				return report(events.WriteJSON(os.Stdout, lines), exitFailed)
			}
			return report(events.WriteText(os.Stdout, lines, time.Local), exitFailed)
		},
	}
}
