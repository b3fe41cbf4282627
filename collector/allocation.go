package collector

func allocationCollectors() []Collector { return nil }
