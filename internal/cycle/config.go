package cycle

import (
	"io"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read"
)

// Config is what the command line decides.
type Config struct {
	read.Config
	Collectors []collector.Collector
	Fold       fold.Options
	Render     collector.Options
	Output     Output

	// Service is set if systemd started this run.
	Service bool
	// These are set if a flag says how to divide energy, and how long to retain processes.
	GivenShared, GivenRetention bool
}

// Output says where the metrics go. A cycle without any only brings the accounts up to date.
type Output struct {
	// Files writes to Directory, which is detected if empty.
	Files     bool
	Directory string
	Split     bool
	// Print, if set, receives the metrics as text.
	Print io.Writer
	// Serve, if set, receives the metrics as text, or nil after a cycle that has none.
	Serve func([]byte)
}

// lasting reports whether the metrics stay somewhere for a scraper.
func (o *Output) lasting() bool { return o.Files || o.Serve != nil }

// needs returns what the collectors ask of the driver and the host.
func (c *Config) needs() (need backend.Need, sources observed.Sources) {
	for _, collector := range c.Collectors {
		need |= collector.Need
		for _, source := range slices.Concat(collector.Sources, collector.Optional) {
			if !sources.Has(source) {
				sources = append(sources, source)
			}
		}
	}
	return need, sources
}
