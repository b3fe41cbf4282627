package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The cost model of the benchmark.
const (
	modelStartPerGPU = 50 * time.Millisecond
	modelCall        = 400 * time.Microsecond
	modelPCIeCall    = 20 * time.Millisecond

	pcieCall = "nvmlDeviceGetPcieThroughput"
)

const (
	recordedCycles = 10

	closeDriver    = "--no-backend.keep-open"
	keepDriverOpen = "--backend.keep-open"
)

// A recordedCycle is the part of a recording's line that has timings.
type recordedCycle struct {
	Took     time.Duration `json:"took_ns"`
	Snapshot struct {
		Startup time.Duration    `json:"startup_ns"`
		Devices []recordedDevice `json:"devices"`
	} `json:"snapshot"`
}

type recordedDevice struct {
	Calls []recordedCall `json:"calls"`
}

type recordedCall struct {
	Name string        `json:"name"`
	Took time.Duration `json:"took_ns"`
}

// saveRecording saves and returns a recording of about that length, also one that ended early.
func (c *check) saveRecording(ctx context.Context, name string, length time.Duration, driverFlag string) (string, error) {
	s, err := c.collector.newSession(driverFlag)
	if err != nil {
		return "", err
	}
	recording, recordErr := s.record(ctx, recordedCycles, length/recordedCycles)
	if recording == "" {
		return "", cmp.Or(recordErr, errors.New("the collector recorded nothing"))
	}
	err = os.WriteFile(filepath.Join(c.outDir, name), []byte(recording), 0o644)
	if err == nil {
		c.report.printf("Saved an anonymous recording as %s.\n", name)
	}
	return recording, errors.Join(recordErr, err)
}

// recordAndTime saves a recording, and reports the timings in it.
func (c *check) recordAndTime(ctx context.Context, name string, length time.Duration, driverFlag string) error {
	recording, recordErr := c.saveRecording(ctx, name, length, driverFlag)
	if recording == "" {
		return recordErr
	}
	var cycles []recordedCycle
	for line := range strings.Lines(recording) {
		var cycle recordedCycle
		err := json.Unmarshal([]byte(line), &cycle)
		if err != nil {
			return errors.Join(recordErr, fmt.Errorf("%s: %w", name, err))
		}
		cycles = append(cycles, cycle)
	}
	text, err := describeTimings(cycles, driverFlag == keepDriverOpen)
	c.report.printf("%s", text)
	return cmp.Or(recordErr, err)
}

// describeTimings sets the times of a recording beside the cost model. Its first cycle also has
// the slow readings, so the later ones are the steady cycles.
func describeTimings(cycles []recordedCycle, keptOpen bool) (string, error) {
	gpus := len(cycles[0].Snapshot.Devices)
	if gpus == 0 {
		return "", errors.New("the collector found no GPU; `gpu-textfile-collector doctor` says why")
	}
	if len(cycles) < 2 {
		return "", errors.New("the recording has no steady cycle")
	}
	var starts, steadyCycles []time.Duration
	for i, cycle := range cycles {
		if i == 0 || !keptOpen {
			starts = append(starts, cycle.Snapshot.Startup)
		}
		if i > 0 {
			steadyCycles = append(steadyCycles, cycle.Took)
		}
	}
	overview := [][]string{
		{"WHAT", "SAMPLES", "MEDIAN", "WORST", "MODEL"},
		timingRow("start of the worker and the driver", starts, milliseconds(time.Duration(gpus)*modelStartPerGPU)),
		timingRow("steady cycle", steadyCycles, "-"),
	}

	functions := timesByFunction(cycles)
	if len(functions) == 0 {
		return table(overview), skipf("the recording has no times of single calls")
	}
	ordinary, measured, modelled := steadyCalls(cycles[1:])
	if len(ordinary) > 0 {
		overview = append(overview,
			timingRow("a call of a steady cycle, without PCIe throughput", ordinary, milliseconds(modelCall)),
			timingRow("those calls of one GPU together", measured, milliseconds(median(modelled))))
	}
	return table(overview) + "\n" + table(functionRows(functions, cycles)), nil
}

func timingRow(what string, times []time.Duration, model string) []string {
	return []string{what, fmt.Sprint(len(times)), milliseconds(median(times)), milliseconds(slices.Max(times)), model}
}

// steadyCalls leaves out the PCIe throughput calls, which only wait. It returns the time of each
// other call, and their sum for each GPU and cycle, as measured and as modelled.
func steadyCalls(cycles []recordedCycle) (calls, measured, modelled []time.Duration) {
	for _, cycle := range cycles {
		for _, device := range cycle.Snapshot.Devices {
			var sum, model time.Duration
			for _, call := range device.Calls {
				if call.Name != pcieCall {
					calls = append(calls, call.Took)
					sum += call.Took
					model += modelCall
				}
			}
			measured = append(measured, sum)
			modelled = append(modelled, model)
		}
	}
	return calls, measured, modelled
}

func timesByFunction(cycles []recordedCycle) map[string][]time.Duration {
	times := map[string][]time.Duration{}
	for _, cycle := range cycles {
		for _, device := range cycle.Snapshot.Devices {
			for _, call := range device.Calls {
				times[call.Name] = append(times[call.Name], call.Took)
			}
		}
	}
	return times
}

// functionRows lists the slowest function first. The counts are per GPU and cycle.
func functionRows(times map[string][]time.Duration, cycles []recordedCycle) [][]string {
	names := slices.Sorted(maps.Keys(times))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(median(times[b]), median(times[a])) })
	first := timesByFunction(cycles[:1])
	gpus := float64(len(cycles[0].Snapshot.Devices))
	steadyCycles := float64(len(cycles) - 1)

	rows := [][]string{{"FUNCTION", "CALLS PER GPU: FIRST CYCLE", "STEADY", "MEDIAN", "WORST", "MODEL"}}
	var firstTotal, steadyTotal float64
	for _, name := range names {
		firstCount := float64(len(first[name])) / gpus
		steadyCount := float64(len(times[name])-len(first[name])) / gpus / steadyCycles
		firstTotal += firstCount
		steadyTotal += steadyCount
		model := modelCall
		if name == pcieCall {
			model = modelPCIeCall
		}
		rows = append(rows, []string{
			name, fmt.Sprintf("%.3g", firstCount), fmt.Sprintf("%.3g", steadyCount),
			milliseconds(median(times[name])), milliseconds(slices.Max(times[name])), milliseconds(model),
		})
	}
	return append(rows, []string{"all", fmt.Sprintf("%.4g", firstTotal), fmt.Sprintf("%.4g", steadyTotal)})
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.3f ms", d.Seconds()*1000)
}
