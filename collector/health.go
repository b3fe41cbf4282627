package collector

func healthCollectors() []Collector { return nil }
