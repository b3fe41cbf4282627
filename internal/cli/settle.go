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
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

const webInterval = 10 * time.Second

// parse reads the command line with its defaults file, and checks it.
func parse(args []string, backends Backends) (*options, error) {
	args, file, err := expandDefaults(args)
	if err != nil {
		return nil, err
	}
	o, err := parseFlags(args, backends, file != "")
	if err == nil && !o.given[defaultsFlag] && o.Target.Name != "demo" && o.command.ofService {
		path := host.Root(o.rootfs).Path(defaultsPath)
		if _, err := os.Stat(path); err == nil {
			return parse(append([]string{"--" + defaultsFlag + "=" + path}, args...), backends)
		}
	}
	if err == nil {
		o.defaults = file
		err = o.settle()
	}
	if err != nil && file != "" {
		err = fmt.Errorf("%w (some flags come from %s)", err, file)
	}
	return o, err
}

func (o *options) serving() bool {
	for name := range o.given {
		if strings.HasPrefix(name, "web.") || strings.HasPrefix(name, "web-") {
			return true
		}
	}
	return false
}

// checksOutput is false for the commands that a broken certificate must not stop.
func (o *options) checksOutput() bool {
	return o.command.name == collectName || o.command.name == "doctor"
}

func (o *options) collectorIsOn(name string, byDefault bool) bool {
	if o.given["collector."+name] {
		return *o.enabled[name]
	}
	return byDefault && !o.disableDefaults
}

// settle completes Config from the flags, and refuses what makes no sense.
func (o *options) settle() error {
	o.Collectors = slices.DeleteFunc(o.Collectors, func(c collector.Collector) bool {
		return !o.collectorIsOn(c.Name, !c.OffByDefault)
	})
	if o.serving() && !o.given["interval"] {
		o.Interval = webInterval
	}
	named := o.Output.Directory != ""
	elsewhere := o.stdout || o.serving() || o.Output.None
	o.Output.Files = named || (!elsewhere && o.Target.Name != "demo")
	if o.stdout || (!o.Output.Files && !elsewhere) {
		o.Output.Print = os.Stdout
	}
	if named {
		o.Output.Directory = filepath.Clean(o.Output.Directory)
	}
	o.Fold.Ledger.ExcludeShared, o.Render.OmitUnsupported = o.shared == "exclude", o.unsupported == "omit"
	o.Service = underSystemd()
	if !o.given["data.directory"] {
		o.DataDir = state.DataDir(o.StateDir)
	}
	o.setRoot(o.rootfs)
	if err := cmp.Or(o.check(), o.settleHealth(), o.settleUsage(), o.settleDCGMExporter()); err != nil || !o.serving() || !o.checksOutput() {
		return err
	}
	return o.checkWeb()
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
		{rootErr != nil || !root.IsDir(), "--path.rootfs: " + strconv.Quote(o.rootfs) + " is not a folder"},
		{o.given["path.rootfs"] && o.Target.Name == "demo", "--path.rootfs does not go with --backend=demo, which brings its own host"},
		{o.Target.Address != "" && !dcgm, "--backend.dcgm.address needs --backend=dcgm"},
		{dcgm && *o.enabled["profiling"] && (!o.KeepOpen || o.Interval == 0 && o.command.name == collectName),
			"--collector.profiling with --backend=dcgm needs --backend.keep-open and an --interval: DCGM gives those fields only to a lasting watch"},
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
