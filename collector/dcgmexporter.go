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

const dcgmCatalogueIntro = `[migrating.md](migrating.md#from-dcgm-exporter) has the labels. Names in bold are in that release's default list.
A counters file can ask for any name. The last column gives the new unit where it changed.

| Up to 4.8 | From 4.9 | Type | Under MIG | Meaning |
|---|---|---|---|---|
`

// dcgmCatalogue is the collector's section of the catalogue.
func dcgmCatalogue(c Collector) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## %s\n\nOff by default: %s.\n%s", c.Name, c.Help, dcgmCatalogueIntro)
	scopes := [...]string{scopeRepeated: "repeated", scopePerInstance: "per instance", scopeOnce: "once"}
	for _, row := range dcgmTable() {
		help := row.as(row.old).help
		if row.new.unit.name != row.old.unit.name {
			help += " From 4.9 in " + row.new.unit.name + "."
		}
		if row.new.kind != row.old.kind {
			help += " Both are rates, and the new one is a " + row.new.kind + "."
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s | %s |\n", row.old.markdown(), row.new.markdown(), row.old.kind, scopes[row.field.scope], help)
	}
	return page.String()
}

func (v dcgmVariant) markdown() string {
	if v.isDefault {
		return "**`" + v.name + "`**"
	}
	return "`" + v.name + "`"
}
