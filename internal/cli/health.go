package cli

import (
	"os"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/write/state"
)

func (o *options) defineHealth(app *kingpin.Application) {
	opt := &o.Fold.Health
	app.Flag("health.expected-gpus", "Fewer GPUs than this are critical.").PlaceHolder("COUNT").IntVar(&opt.ExpectedGPUs)
	app.Flag("health.expected-nvlinks", "Fewer active NVLinks than this on a GPU are critical.").PlaceHolder("COUNT").IntVar(&opt.ExpectedNVLinks)
	app.Flag("health.expected-rdma-ports", "Fewer active InfiniBand and RoCE ports than this are critical.").PlaceHolder("COUNT").IntVar(&opt.ExpectedRDMAPorts)
	app.Flag("health.ignore", "Leave a problem, or one Xid as in xid:109, out of the metrics and of every command. Repeat it, or use commas, for more.").
		PlaceHolder("PROBLEM").SetValue(&opt.Ignore)
	app.Flag("backend.let-sleep", "Leave a runtime-suspended GPU alone, and read an idle one seldom enough that it can sleep.").BoolVar(&o.LetSleep)
}

func (o *options) settleHealth() error {
	opt := &o.Fold.Health
	judges := slices.ContainsFunc(o.Collectors, func(c collector.Collector) bool { return c.Name == "health" })
	listsProcesses := slices.ContainsFunc(o.Collectors, func(c collector.Collector) bool { return c.Need.Any(backend.NeedProcesses) })
	return firstBroken([]rule{
		{opt.ExpectedGPUs < 0, "--health.expected-gpus must not be negative"},
		{opt.ExpectedNVLinks < 0, "--health.expected-nvlinks must not be negative"},
		{opt.ExpectedRDMAPorts < 0, "--health.expected-rdma-ports must not be negative"},
		{opt.ExpectedNVLinks > 0 && !o.collectorIsOn("nvlink", true), "--health.expected-nvlinks needs the nvlink collector"},
		{opt.ExpectedRDMAPorts > 0 && !o.collectorIsOn("rdma", true), "--health.expected-rdma-ports needs the rdma collector"},
		{o.LetSleep && o.Target.Name == "dcgm", "--backend.let-sleep needs --backend=nvml: DCGM keeps every GPU awake"},
		{o.LetSleep && o.KeepOpen, "--backend.let-sleep and --backend.keep-open exclude each other: an open driver keeps every GPU awake"},
		{o.LetSleep && o.KeepOpenWhileBusy, "--backend.let-sleep and --backend.keep-open-while-busy exclude each other: an open driver keeps every GPU awake"},
		{o.KeepOpen && o.KeepOpenWhileBusy, "--backend.keep-open and --backend.keep-open-while-busy exclude each other; drop one"},
		{o.KeepOpenWhileBusy && !judges, "--backend.keep-open-while-busy needs the health collector, which says when a GPU needs a reset"},
		{o.KeepOpenWhileBusy && !listsProcesses, "--backend.keep-open-while-busy needs a collector that lists processes, such as --collector.process"},
	})
}

// judgeOnce makes the options those of one reading, with a verdict even if the service publishes none.
func (o *options) judgeOnce() {
	o.Interval = 0
	o.Collectors = slices.DeleteFunc(o.Collectors, func(c collector.Collector) bool { return c.Name == "health" || c.Name == "profiling" })
	for _, c := range collector.All() {
		if c.Name == "health" {
			o.Collectors = append(o.Collectors, c)
		}
	}
}

// useServiceData points a user who names no directory at the service's data, where there is any.
func (o *options) useServiceData() {
	if _, err := os.Stat(state.ServiceDataDir); err == nil && !o.given["state.directory"] && !o.given["data.directory"] && o.Target.Name != "demo" {
		o.DataDir = state.ServiceDataDir
	}
}
