package collector

// DCGMExporterOptions are the choices for the dcgm-exporter collector.
type DCGMExporterOptions struct{}

func dcgmExporterCollectors() []Collector { return nil }
