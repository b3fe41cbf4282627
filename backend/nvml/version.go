package nvml

import (
	"slices"
	"strconv"
	"strings"
)

// A version is a driver version such as 580.82.07. It is empty if unknown, and an unknown
// driver is assumed to have every known bug.
type version []int

func parseVersion(s string) version {
	var v version
	for part := range strings.SplitSeq(s, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		v = append(v, n)
	}
	return v
}

func (v version) atLeast(other ...int) bool { return slices.Compare(v, other) >= 0 }

// listsProcesses is false where list entries are 32 bytes instead of 24, which gives wrong
// PIDs and overruns the buffer.
func (v version) listsProcesses() bool { return len(v) > 0 && (v[0] != 535 || v.atLeast(535, 98)) }

// timesSlowdowns is false where field ids 269 to 271 are absent or mean power-smoothing settings.
func (v version) timesSlowdowns() bool { return v.atLeast(580, 82, 7) }

// summarizesFabric is true where the fabric's information has a third version, with a health summary.
func (v version) summarizesFabric() bool { return v.atLeast(580) }
