package health

import "fmt"

// An expectation says how much of something there should be: GPUs, NVLinks, RDMA ports, PCIe lanes,
// or a link's speed. No fixed limit would fit all hosts, so it has three sources, of which any may be 0.
type expectation struct {
	// flag is from a --health.expected-* flag.
	flag float64
	// peers is what GPUs of the same model have, where they must be alike.
	peers float64
	// best is the most that the host, slot or port has shown in any boot since it was last acknowledged.
	best float64
}

// A shortfall is an expectation that is not met.
type shortfall struct {
	// words are as in "6 of the 8 GPUs that are expected".
	words string
	// ofFlag is set if a flag asks for more. Any other shortfall can be acknowledged.
	ofFlag bool
}

// compare reports whether an amount, of things that the noun names, falls short.
func (e expectation) compare(amount float64, noun string) (s shortfall, short bool) {
	words := func(wanted float64, why string) string {
		return fmt.Sprintf("%g of the %g %s %s", amount, wanted, noun, why)
	}
	switch {
	case amount < e.flag:
		return shortfall{words: words(e.flag, "that are expected"), ofFlag: true}, true
	case amount < e.best:
		return shortfall{words: words(e.best, "seen here before")}, true
	case amount < e.peers:
		return shortfall{words: words(e.peers, "that its peers have")}, true
	default:
		return shortfall{}, false
	}
}
