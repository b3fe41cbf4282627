package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

// webInterval is the default of --interval when the HTTP server is on.
const webInterval = 10 * time.Second

// serving reports whether any --web flag was given, which turns the HTTP server on.
func (o *options) serving() bool {
	for name := range o.given {
		if strings.HasPrefix(name, "web.") || strings.HasPrefix(name, "web-") {
			return true
		}
	}
	return false
}

// checksOutput reports whether the command validates the --web flags. A broken certificate must
// not stop the other commands.
func (o *options) checksOutput() bool {
	return o.command.name == collectName || o.command.name == "doctor"
}

func (o *options) collectorIsOn(name string, byDefault bool) bool {
	if o.given["collector."+name] {
		return *o.enabled[name]
	}
	return byDefault && !o.disableDefaults
}

// settle completes Config from the parsed flags, and refuses invalid values and combinations.
func (o *options) settle() error {
	o.Collectors = slices.DeleteFunc(o.Collectors, func(c collector.Collector) bool {
		return !o.collectorIsOn(c.Name, !c.OffByDefault)
	})
	if o.serving() && !o.given["interval"] {
		o.Interval = webInterval
	}
	o.settleOutput()
	o.Fold.Ledger.ExcludeShared = o.shared == "exclude"
	o.Render.OmitUnsupported = o.unsupported == "omit"
	o.settleNVLink()
	o.Service = underSystemd()
	if !o.given["data.directory"] {
		o.DataDir = state.DataDir(o.StateDir)
	}
	o.setRoot(o.rootfs)
	o.NamesUsageRetention = o.given["usage.retention"]
	if err := cmp.Or(o.check(), o.settleHealth(), o.settleDCGMExporter()); err != nil {
		return err
	}
	if o.serving() && o.checksOutput() {
		return o.checkWeb()
	}
	return nil
}

// settleOutput decides where the metrics go. Without any flag for that, they are written to the
// detected directory, except that the demo prints them.
func (o *options) settleOutput() {
	hasDirectory := o.Output.Directory != ""
	hasOtherOutput := o.stdout || o.serving() || o.Output.None
	useDefault := !hasDirectory && !hasOtherOutput
	isDemo := o.Target.Name == "demo"

	o.Output.Files = hasDirectory || (useDefault && !isDemo)
	if o.stdout || (useDefault && isDemo) {
		o.Output.Print = os.Stdout
	}
	if hasDirectory {
		o.Output.Directory = filepath.Clean(o.Output.Directory)
	}
}

// settleNVLink turns on the sums per GPU. They are counted in the state, so they need it to be saved.
func (o *options) settleNVLink() {
	if o.nvlinkDetail != "gpu" {
		return
	}
	o.Fold.LinkSums = true
	o.Render.NVLinkPerGPU = true
	for i := range o.Collectors {
		if c := &o.Collectors[i]; c.Name == "nvlink" {
			c.Sources = append(c.Sources, observed.FromSavedState)
		}
	}
}

// keepsDriverOpen reports whether the driver stays open from one cycle to the next. Commands other
// than collect only describe the service, so its interval does not matter to them.
func (o *options) keepsDriverOpen() bool {
	singleCycle := o.Interval == 0 && o.command.name == collectName
	return o.KeepOpen && !singleCycle
}

func (o *options) setRoot(path string) {
	o.Root = host.Root(filepath.Clean(path))
	o.Target.Root = string(o.Root)
}

func (o *options) check() error {
	dcgm := o.Target.Name == "dcgm"
	root, rootErr := os.Stat(o.rootfs)
	return firstBroken([]rule{
		{o.Interval < 0, "--interval must not be negative"},
		{o.Timeout <= 0, "--backend.timeout must be above 0"},
		{o.Fold.Ledger.Retention < 0, "--collector.process.retention must not be negative"},
		{o.given["collector.metagpu.shares"] && o.Fold.Shares.Default < 1, "--collector.metagpu.shares must be at least 1"},
		{len(o.Collectors) == 0, "every collector is off: drop --collector.disable-defaults or a --no-collector flag, or name one, as in --collector.device"},
		{o.given["output.directory"] && o.Output.Directory == "", "--output.directory is empty"},
		{o.StateDir == "", "--state.directory is empty"},
		{o.DataDir == "", "--data.directory is empty"},
		{o.stdout && o.Output.Directory != "", "--output.stdout and --output.directory exclude each other"},
		{o.Output.None && (o.stdout || o.serving() || o.Output.Directory != ""), "--output.none does not go with --output.stdout, --output.directory or a --web flag"},
		{o.cleanOnExit && o.command.name == collectName && (!o.Output.Files || o.Interval == 0), "--output.clean-on-exit needs an --interval, and files to remove"},
		{o.Output.Split && !o.Output.Files, "--output.split needs files: pass --output.directory, and not --output.stdout"},
		{rootErr != nil || !root.IsDir(), "--path.rootfs: " + strconv.Quote(o.rootfs) + " is not a directory"},
		{o.given["path.rootfs"] && o.Target.Name == "demo", "--path.rootfs does not go with --backend=demo, which simulates its own host"},
		{o.Target.Address != "" && !dcgm, "--backend.dcgm.address needs --backend=dcgm"},
		{dcgm && *o.enabled["profiling"] && !o.keepsDriverOpen(),
			"--collector.profiling with --backend=dcgm needs --backend.keep-open and an --interval: DCGM gives those fields only while the driver stays open"},
	})
}

func (o *options) checkWeb() error {
	_, port, addressErr := net.SplitHostPort(o.web.Address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if err := o.web.CheckFile(); err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	return firstBroken([]rule{
		{o.Interval == 0, "the --web flags need an --interval above 0; under systemd, use " + program + "-daemon.service in place of the timer"},
		{addressErr != nil || portErr != nil, "--web.listen-address: " + strconv.Quote(o.web.Address) + " is not of the form host:port"},
		{!strings.HasPrefix(o.web.Path, "/"), "--web.telemetry-path must start with /"},
	})
}

// A rule is one condition on the flags, with the error message for when it is broken.
type rule struct {
	broken  bool
	message string
}

func firstBroken(rules []rule) error {
	for _, r := range rules {
		if r.broken {
			return errors.New(r.message)
		}
	}
	return nil
}
