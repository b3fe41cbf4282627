package collector

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

// DCGMExporterName is the name of the collector that replaces dcgm-exporter.
const DCGMExporterName = "dcgm-exporter"

// DCGMExporterOptions configure that collector.
type DCGMExporterOptions struct {
	// List says which fields to publish. nil means the default list.
	List *DCGMList
}

func dcgmExporterCollector() Collector {
	return Collector{
		Name: DCGMExporterName, OffByDefault: true,
		Help:    "dcgm-exporter's DCGM_FI_* series; its profiling fields add 110 ms, unless --no-collector.profiling is given",
		Sources: observed.Sources{observed.FromDriver},
		collect: collectDCGM, catalogue: dcgmCatalogue,
	}
}

// AskForHolders makes a collector read the sources of allocations, so that it can name each GPU's
// holder. The collector still succeeds if those sources fail.
func (c *Collector) AskForHolders() {
	holders := allocationCollector()
	c.Need |= holders.Need
	c.Optional = slices.Concat(c.Optional, holders.Sources, holders.Optional)
}

// dcgmCatalogue is the collector's section of the catalogue.
func dcgmCatalogue(c Collector) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## %s\n\nOff by default: %s.\n[migrating.md](migrating.md#from-dcgm-exporter) has the labels. A counters file can ask for any row.\n\n", c.Name, c.Help)
	page.WriteString("| In the default list | Field | Type | Under MIG | Meaning |\n|---|---|---|---|---|\n")
	defaults, others := dcgmFields()
	for i, f := range slices.Concat(defaults, others) {
		listed := "yes"
		if i >= len(defaults) {
			listed = "no"
		}
		scope := [...]string{scopeRepeated: "repeated", scopePerInstance: "per instance", scopeOnce: "once"}[f.scope]
		fmt.Fprintf(&page, "| %s | `%s` | %s | %s | %s |\n", listed, f.name, f.kind, scope, f.help)
	}
	return page.String()
}
