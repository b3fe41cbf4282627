package cli

import "github.com/alecthomas/kingpin/v2"

func (o *options) defineDCGMExporter(app *kingpin.Application) {
	app.Flag("collector.dcgm-exporter.counters", "dcgm-exporter's counters file, in place of its default list.").PlaceHolder("FILE").StringVar(&o.countersFile)
}

// settleDCGMExporter runs once o.Collectors holds only those that are on.
func (o *options) settleDCGMExporter() error { return nil }
