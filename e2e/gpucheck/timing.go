package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const recordedCycles = 5

// record returns a recording of a few cycles, each with a worker of its own.
func (c *check) record(interval time.Duration, flags ...string) (string, error) {
	args := []string{"record", fmt.Sprint("--cycles=", recordedCycles), fmt.Sprint("--interval=", interval)}
	return output(c.binary, slices.Concat(args, c.args, flags, []string{"--no-backend.keep-open"})...)
}

// timeDriver reports what the driver's start and its PCIe calls take, from cycles that read nothing else.
func (c *check) timeDriver() error {
	recording, err := c.record(100*time.Millisecond, "--collector.disable-defaults", "--collector.pcie")
	if err != nil {
		return err
	}
	var starts, reads []time.Duration
	var gpus int
	for line := range strings.Lines(recording) {
		var cycle struct {
			Took     time.Duration `json:"took_ns"`
			Snapshot struct {
				Startup time.Duration `json:"startup_ns"`
				Devices []struct{}    `json:"devices"`
			} `json:"snapshot"`
		}
		if err := json.Unmarshal([]byte(line), &cycle); err != nil {
			return fmt.Errorf("the recording: %w", err)
		}
		starts, reads = append(starts, cycle.Snapshot.Startup), append(reads, cycle.Took-cycle.Snapshot.Startup)
		gpus = len(cycle.Snapshot.Devices)
	}
	if len(starts) == 0 {
		return fmt.Errorf("%s recorded nothing", c.binary)
	}
	fmt.Fprintf(c.out, "The worker and the driver start in %s.\n", median(starts))
	fmt.Fprintf(c.out, "The PCIe calls take %s: about 20ms if they all overlap, and %dms if none do.\n", median(reads), 2*20*gpus)
	return nil
}

func median(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("%v (median of %d)", times[len(times)/2].Round(100*time.Microsecond), len(times))
}
