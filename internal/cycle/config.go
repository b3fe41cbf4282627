package cycle

import (
	"io"
	"slices"
	"time"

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
	// UsageRetention is how long usage records stay, or 0 for ever. NamesUsageRetention is set if a flag says so.
	UsageRetention      time.Duration
	NamesUsageRetention bool
}

// Output says where the metrics go. A cycle with the empty Output is a hook's: it only brings the
// counters up to date.
type Output struct {
	// Files writes to Directory, which is detected if empty.
	Files     bool
	Directory string
	Split     bool
	// None is set for a service that publishes no metrics.
	None bool
	// Print, if set, receives the metrics as text.
	Print io.Writer
	// Serve, if set, receives the metrics as text, or nil after a cycle that has none.
	Serve func([]byte)
}

func (o *Output) hasMetrics() bool { return o.Files || o.Serve != nil || o.Print != nil }

func (o *Output) onlyPrints() bool { return o.Print != nil && !o.Files && o.Serve == nil }

func (o *Output) isHook() bool { return !o.hasMetrics() && !o.None }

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
