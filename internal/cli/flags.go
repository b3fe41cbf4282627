package cli

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/read/kubelet"
	"gpu-textfile-collector/internal/write/state"
	"gpu-textfile-collector/internal/write/web"
)

// options is the parsed command line.
type options struct {
	cycle.Config
	command  *command
	backends Backends
	// defaults is the path of the defaults file that was read, if any.
	defaults string
	web      web.Config
	// given holds the names of the flags that were on the command line.
	given map[string]bool

	// endSignal, if set by the command, is the signal by which the program is to end.
	endSignal syscall.Signal

	logLevel  *promslog.Level
	logFormat *promslog.Format

	// settle turns the following flags into Config.
	rootfs, countersFile, shared, unsupported string
	dcgmNames, nvlinkDetail                   string
	stdout, cleanOnExit, disableDefaults      bool
	priceKWh                                  string
	pricesGPUHour                             []string
	enabled                                   map[string]*bool
}

// define adds the general flags, which every command accepts.
func (o *options) define(app *kingpin.Application, backends []string) {
	text := func(into *string, name, placeholder, help string) {
		app.Flag(name, help).PlaceHolder(placeholder).StringVar(into)
	}
	choice := func(into *string, name, help string, choices ...string) {
		app.Flag(name, help).Default(choices[0]).HintOptions(choices...).EnumVar(into, choices...)
	}

	app.Flag("backend", "Where readings come from: "+strings.Join(backends, ", ")+". It never falls back to another.").
		Default("nvml").HintOptions(backends...).EnumVar(&o.Target.Name, backends...)
	app.Flag("backend.timeout", "Deadline for one cycle's driver work.").Default("30s").DurationVar(&o.Timeout)
	app.Flag("backend.keep-open", "Keep the driver open between cycles. It is cheaper, and DCGM profiling needs it, but it blocks GPU reset and driver unload.").
		BoolVar(&o.KeepOpen)
	app.Flag("backend.keep-open-while-busy", "In a loop, keep the driver open while a GPU has a process and none needs a reset or reboot. It saves most of the load on the driver.").
		BoolVar(&o.KeepOpenWhileBusy)
	text(&o.Target.Address, "backend.dcgm.address", "ADDRESS", "host:port or socket path of nv-hostengine. Without it, DCGM runs embedded.")
	text(&o.Target.LibraryPath, "backend.library-path", "DIR", "The directory of the driver's library, if it is not where the loader, the GPU Operator or GKE has it.")
	app.Flag("interval", "Time between cycles. 0 runs one cycle.").Default("0").DurationVar(&o.Interval)

	text(&o.Output.Directory, "output.directory", "DIR", "node_exporter's textfile directory. Without it, the directory is detected.")
	app.Flag("output.split", "Write one gpu_textfile_<collector>.prom per collector beside gpu_textfile.prom.").BoolVar(&o.Output.Split)
	app.Flag("output.clean-on-exit", "Remove the files when the loop is stopped, as in a container that may not come back.").BoolVar(&o.cleanOnExit)
	app.Flag("output.stdout", "Print the metrics instead of writing them.").BoolVar(&o.stdout)
	app.Flag("output.none", "Publish no metrics, and only keep health and usage: for a host without node_exporter.").BoolVar(&o.Output.None)
	choice(&o.unsupported, "unsupported", "zero publishes a placeholder 0 for some metrics that a card lacks; omit leaves them out.", "zero", "omit")
	o.StateDir = state.DefaultDir()
	text(&o.StateDir, "state.directory", "DIR",
		"Where the counters are kept between cycles: /run/"+program+" for root, else a directory under $XDG_RUNTIME_DIR or the user's cache.")
	text(&o.DataDir, "data.directory", "DIR",
		"Where events and usage records are kept across reboots: "+state.ServiceDataDir+" for root's default state directory, else the subdirectory data of the state directory.")
	app.Flag("path.rootfs", "Prefix of the host paths that are read. It does not apply to the output, state and data directories.").Default("/").StringVar(&o.rootfs)

	app.Flag("collector.disable-defaults", "Run only the collectors that are named.").BoolVar(&o.disableDefaults)
	o.Collectors = collector.All() // settle drops those that are off
	for _, c := range o.Collectors {
		byDefault := "on"
		if c.OffByDefault {
			byDefault = "off"
		}
		o.enabled[c.Name] = app.Flag("collector."+c.Name, fmt.Sprintf("Collect %s (default: %s).", c.Help, byDefault)).Bool()
	}
	app.Flag("collector.process.retention", "How long the series of an ended process or workload are kept.").Default("5m").DurationVar(&o.Fold.Ledger.Retention)
	choice(&o.shared, "collector.energy.shared",
		"apportion divides a shared GPU's energy by utilization; exclude credits only intervals that a process had to itself.", "apportion", "exclude")
	choice(&o.nvlinkDetail, "collector.nvlink.detail",
		"link publishes series for each NVLink; gpu publishes only sums for each GPU, which halves the series of an 8-GPU H100 host.", "link", "gpu")
	text(&o.Kubelet.Resource, "collector.metagpu.resource", "NAME", "The Kubernetes resource whose devices are the shares. Without it, any resource that splits a GPU.")
	app.Flag("collector.metagpu.shares", "Shares per GPU where kubelet does not say.").PlaceHolder("COUNT").IntVar(&o.Fold.Shares.Default)
	text(&o.Kubelet.Checkpoint, "collector.metagpu.checkpoint", "FILE", "kubelet's device checkpoint, if not "+kubelet.DefaultCheckpoint+" under the root prefix.")

	o.defineDCGMExporter(app)
	o.defineHealth(app)
	o.defineUsage(app)

	o.web = web.Config{Address: "0.0.0.0:9445", Path: "/metrics"}
	text(&o.web.Address, "web.listen-address", o.web.Address, "Serve the metrics over HTTP at this address. Any --web flag turns HTTP on, with an interval of 10s.")
	text(&o.web.Path, "web.telemetry-path", o.web.Path, "The HTTP path of the metrics.")
	text(&o.web.File, "web.config.file", "FILE", "TLS and basic authentication, in the format of Prometheus's exporter-toolkit.")
	text(&o.web.Address, "web-listen-address", "ADDRESS", "The same as --web.listen-address.")
	text(&o.web.Path, "web-telemetry-path", "PATH", "The same as --web.telemetry-path.")

	text(new(string), defaultsFlag, "FILE", "Insert the flags from the file's ARGS line here. Without this flag, commands such as status, check, doctor and usage read "+
		defaultsPath+". Name /dev/null to read none.")
	app.Flag("log.level", "The lowest severity that is logged: debug, info, warn or error.").Default("info").HintOptions(promslog.LevelFlagOptions...).SetValue(o.logLevel)
	app.Flag("log.format", "logfmt or json.").Default("logfmt").HintOptions(promslog.FormatFlagOptions...).SetValue(o.logFormat)
}
