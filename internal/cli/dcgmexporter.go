package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/read/host"
)

const (
	countersFlag  = "collector.dcgm-exporter.counters"
	dcgmNamesFlag = "collector.dcgm-exporter.names"
)

func (o *options) defineDCGMExporter(app *kingpin.Application) {
	app.Flag(countersFlag, "dcgm-exporter's counters file, in place of its default list.").PlaceHolder("FILE").StringVar(&o.countersFile)
	names := []string{string(collector.DCGMNames48), string(collector.DCGMNames49), string(collector.DCGMNamesBoth)}
	app.Flag(dcgmNamesFlag, "Which release's default list to publish without a counters file: 4.8, 4.9 or both. 4.9 changed names and units.").
		Default(names[0]).HintOptions(names...).EnumVar(&o.dcgmNames, names...)
}

// settleDCGMExporter reads the list of DCGM fields, and makes the collector request all that they
// need, so that one flag is enough. It leaves out only what a --no-collector flag turns off.
func (o *options) settleDCGMExporter() error {
	if !slices.Contains([]string{collectName, "doctor", "record", "replay"}, o.command.name) {
		return nil // the other commands show no DCGM field, and a broken file must not stop a prolog or a health check
	}
	at := slices.IndexFunc(o.Collectors, func(c collector.Collector) bool { return c.Name == collector.DCGMExporterName })
	if at < 0 {
		for _, flag := range []string{countersFlag, dcgmNamesFlag} {
			if o.given[flag] && !o.turnedOff(collector.DCGMExporterName) {
				return errors.New("--" + flag + " needs --collector.dcgm-exporter")
			}
		}
		return nil
	}
	list, err := o.readCounters()
	if err != nil {
		return fmt.Errorf("--%s: %w", countersFlag, err)
	}
	switch {
	case o.turnedOff("profiling"):
		list.DropProfiling("--no-collector.profiling is given", "")
	case o.Target.Name == "dcgm" && !o.keepsDriverOpen():
		list.DropProfiling("DCGM gives profiling only while the driver stays open", "run the daemon with --backend.keep-open")
	}
	if o.turnedOff("xid") {
		list.DropXid("--no-collector.xid is given", "")
	}
	if err := list.Check(); err != nil {
		return fmt.Errorf("--%s: %s: %w", countersFlag, o.countersFile, err)
	}

	c := &o.Collectors[at]
	o.Render.DCGMExporter.List = list
	c.Need, c.Optional = list.Needs()
	if !o.turnedOff("allocation") {
		c.AskForHolders()
	}
	return nil
}

func (o *options) turnedOff(name string) bool { return o.given["collector."+name] && !*o.enabled[name] }

func (o *options) readCounters() (*collector.DCGMList, error) {
	if !o.given[countersFlag] {
		return collector.DefaultDCGMListOf(collector.DCGMNames(o.dcgmNames)), nil
	}
	if o.countersFile == "" {
		return nil, errors.New("it is empty; name a file, or leave the flag out for the default list")
	}
	text, err := host.ReadFile(o.countersFile, collector.CountersLimit)
	if err != nil {
		return nil, err
	}
	list, err := collector.ParseDCGMList(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.countersFile, err)
	}
	return list, nil
}
