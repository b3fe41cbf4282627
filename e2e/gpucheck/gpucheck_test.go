package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/e2e/rig"
)

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// words returns a table's lines with single spaces.
func words(table string) []string {
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestADefaultRunEndsWithinEightMinutes(t *testing.T) {
	const children = 3 // two loads and a collector
	if worst := defaultLimit + children*stopLimit; worst >= 8*time.Minute {
		t.Errorf("it may take %v", worst)
	}
}

func TestChooseTarget(t *testing.T) {
	gpu := func(index, used string) record {
		return record{"index": index, "uuid": "GPU-" + index + "abc", "memory.used": used}
	}
	free := []record{gpu("0", "0 MiB"), gpu("1", "4 MiB")}
	inMIGMode := gpu("0", "0 MiB")
	inMIGMode["mig.mode.current"] = "Enabled"
	onSecond := []record{{"gpu_uuid": "GPU-1abc"}}
	only := func(ids ...string) gpuSelection { return gpuSelection{source: "the list", ids: ids} }

	cases := []struct {
		name            string
		gpus, processes []record
		wanted          gpuSelection
		share           bool
		// index is empty if no GPU may be loaded.
		index  string
		shared bool
	}{
		{name: "the last free one", gpus: free, index: "1"},
		{name: "not one with a process", gpus: free, processes: onSecond, index: "0"},
		{name: "a free one even with -share", gpus: free, processes: onSecond, share: true, index: "0"},
		{name: "not one whose process is hidden", gpus: []record{gpu("0", "520 MiB")}},
		{name: "not one that may be in use", gpus: []record{gpu("0", "[N/A]")}},
		{name: "a busy one with -share", gpus: []record{gpu("0", "520 MiB")}, share: true, index: "0", shared: true},
		{name: "never one in MIG mode", gpus: []record{inMIGMode}, share: true},
		{name: "by index", gpus: free, wanted: only("0"), index: "0"},
		{name: "by the start of a UUID", gpus: free, wanted: only("GPU-0a"), index: "0"},
		{name: "not a named one that is busy", gpus: free, processes: onSecond, wanted: only("1")},
		{name: "none of an empty list", gpus: free, wanted: only(""), share: true},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, err := chooseTarget(c.gpus, c.processes, c.wanted, c.share)
			_, skipped := errors.AsType[skip](err)
			same(t, c.index == "", skipped)
			same(t, c.index, got.index)
			same(t, c.shared, got.shared)
		})
	}
}

func TestCompareNumber(t *testing.T) {
	power := figure{field: field{metric: "milliwatts", unit: 1000, slack: 1}}
	cases := []struct {
		name, published string
		shown           []string
		ok              bool
	}{
		{"within the slack", "milliwatts 100900", []string{"100 W", "100 W"}, true},
		{"beyond the slack", "milliwatts 101100", []string{"100 W", "100 W"}, false},
		{"as far out as it moved", "milliwatts 120000", []string{"110 W", "100 W"}, true},
		{"further out", "milliwatts 88000", []string{"110 W", "100 W"}, false},
		{"a wrong unit", "milliwatts 105", []string{"110 W", "100 W"}, false},
		{"absent is not 0", "other 1", []string{"0 W"}, false},
		{"absent on both sides", "other 1", []string{"[N/A]"}, true},
		{"made up", "milliwatts 0", []string{"[N/A]"}, false},
		{"a placeholder", "milliwatts 0\nnvidia_unsupported{metric=\"milliwatts\"} 1", []string{"[N/A]"}, true},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			same(t, c.ok, power.compare(rig.Get(rig.Parse(c.published+"\n")), c.shown).ok)
		})
	}
}

func TestAnOldNvidiaSMIGetsOnlyTheFieldsThatItKnows(t *testing.T) {
	var names []string
	for _, f := range knownFields(`"name" or "gpu_name"` + "\n" + `"clocks_throttle_reasons.gpu_idle"`) {
		names = append(names, f.name)
	}
	same(t, []string{"name", "clocks_throttle_reasons.gpu_idle"}, names)
}

func TestAWarningIsNoRecord(t *testing.T) {
	records, err := parseCSV("GPU-a, 0\nWARNING: infoROM is corrupted, at gpu 0008:00:00.0\n", []string{"uuid", "index"})
	same(t, nil, err)
	same(t, []record{{"uuid": "GPU-a", "index": "0"}}, records)
}

func TestTimingsCountPerGPUAndCycle(t *testing.T) {
	const ms = time.Millisecond
	cycle := func(startup time.Duration, calls ...recordedCall) recordedCycle {
		c := recordedCycle{Took: startup + 50*ms}
		c.Snapshot.Startup = startup
		c.Snapshot.Devices = []recordedDevice{{calls}, {calls}}
		return c
	}
	pcie := recordedCall{pcieCall, 21 * ms}
	text, err := describeTimings([]recordedCycle{
		cycle(300*ms, recordedCall{"name", 9 * ms}, recordedCall{"power", 7 * ms}, pcie, pcie),
		cycle(100*ms, recordedCall{"power", 1 * ms}, recordedCall{"power", 1 * ms}, pcie, pcie),
		cycle(120*ms, recordedCall{"power", 3 * ms}, recordedCall{"power", 1 * ms}, pcie, pcie),
	}, false)
	same(t, nil, err)
	same(t, []string{
		"WHAT SAMPLES MEDIAN WORST MODEL",
		"start of the worker and the driver 3 120.000 ms 300.000 ms 100.000 ms",
		"steady cycle 2 160.000 ms 170.000 ms -",
		"a call of a steady cycle, without PCIe throughput 8 1.000 ms 3.000 ms 0.400 ms",
		"those calls of one GPU together 4 3.000 ms 4.000 ms 0.800 ms",
		"",
		"FUNCTION CALLS PER GPU: FIRST CYCLE STEADY MEDIAN WORST MODEL",
		"nvmlDeviceGetPcieThroughput 2 2 21.000 ms 21.000 ms 20.000 ms",
		"name 1 0 9.000 ms 9.000 ms 0.400 ms",
		"power 1 2 1.000 ms 7.000 ms 0.400 ms",
		"all 4 4",
	}, words(text))
}

func TestSlowdownIsTakenWithinEachRound(t *testing.T) {
	window := func(operations, longest float64) []lap {
		return []lap{{Operations: operations, Seconds: 10, LongestStep: longest}}
	}
	// The rates drift by far more than the timer costs.
	rounds := []round{
		{noCollector: window(1000, 0.001), timerMode: window(980, 0.2), daemonMode: window(1010, 0.002)},
		{noCollector: window(2000, 0.001), timerMode: window(1958, 0.3), daemonMode: window(1980, 0.002)},
		{noCollector: window(3000, 0.004), timerMode: window(2943, 0.1), daemonMode: window(3000, 0.002)},
	}
	same(t, []string{
		"COLLECTOR LAUNCHES/S SD CHANGE (95 % CI) LONGEST STEP: MEDIAN WORST BY ROUND (ms)",
		"none 200.0 50.00 % - 1.00 ms 4.00 ms [1.0 1.0 4.0]",
		"timer 196.0 50.07 % -2.00 ± 0.25 %, slower 200.00 ms 300.00 ms [200.0 300.0 100.0]",
		"daemon 199.7 49.84 % +0.00 ± 2.48 %, within the noise 2.00 ms 2.00 ms [2.0 2.0 2.0]",
	}, words(table(slowdownRows(launchLoad, rounds, 0))))
}

func TestSixRoundsHaveEveryOrder(t *testing.T) {
	orders := map[[3]mode]bool{}
	for n := range 6 {
		same(t, []mode{daemonMode, noCollector, timerMode}, slices.Sorted(slices.Values(roundOrder(n))))
		orders[[3]mode(roundOrder(n))] = true
	}
	same(t, 6, len(orders))
}
