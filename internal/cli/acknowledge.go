package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/text"
)

func acknowledgeCommand() *command {
	var name string
	return &command{
		name: "acknowledge", summary: "End the problems that rest on history, once they are dealt with.",
		details: "Those are an Xid, fewer GPUs, links or ports than before, a link that was faster, and errors that were counted. " +
			"The present state becomes the normal one. A problem that the GPU still shows stays. The metrics follow with the service's next cycle.",
		examples: []string{"acknowledge", "acknowledge 00000000:3B:00.0", "acknowledge mlx5_0"},
		general:  []string{defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Arg("GPU", "A GPU's index, UUID or PCI address, an RDMA adapter's name or address, or host. Without one: all of them.").StringVar(&name)
		},
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			return report(o.acknowledge(ctx, log, name), exitFailed)
		},
	}
}

func (o *options) acknowledge(ctx context.Context, log *slog.Logger, name string) error {
	dataDir := o.DataDir
	o.useServiceData()
	if o.DataDir != dataDir {
		return errors.New("only root can acknowledge the service's problems; run as root, or name your own --state.directory")
	}
	if address, ok := observed.PCIAddress(name); ok {
		name = address
	}
	o.judgeOnce()
	runner := cycle.New(o.Config, log)
	view := runner.Acknowledge(ctx, name)
	runner.Close()
	if view == nil {
		return errors.New("nothing was acknowledged; fix the cause above, and try again")
	}
	verdict := &view.Health
	if name != "" && !verdict.Knows(name) {
		return fmt.Errorf("no GPU has the index, UUID or PCI address %q, and no RDMA adapter has that name; `%s status` lists the GPUs", name, program)
	}
	if len(verdict.Acknowledged) == 0 {
		fmt.Println("Nothing to acknowledge.")
	}
	printFaults("Acknowledged", verdict.Acknowledged)
	isOtherDevice := func(p health.Problem) bool { return name != "" && !p.HasID(name) }
	printFaults("Still there:", slices.DeleteFunc(slices.Clone(verdict.Problems), isOtherDevice))
	return nil
}

func printFaults(prefix string, problems []health.Problem) {
	for _, f := range check.GroupFaults(problems) {
		fmt.Println(text.Safe(fmt.Sprintf("%s %s on %s: %s", prefix, f.Name, f.Subject(), f.Description())))
	}
}
